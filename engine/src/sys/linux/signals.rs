//! Signals as descriptors.
//!
//! A handler puts each in the box for its number, and a set's descriptor is an epoll over the
//! boxes' pipes. `signalfd` would need every thread to block the signals: no call does that for
//! another thread, and children would inherit the mask.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::{io, mem, ptr};

use rustix::event::{Timespec, epoll};

use super::signal_box::SignalBox;
use crate::queue::Signal;
use crate::sys::{FAULT_SIGNALS, Handle, RawHandle, count, counted};

/// By number.
static BOXES: [SignalBox; 65] = [const { SignalBox::new() }; 65];

fn box_of(number: i32) -> Option<&'static SignalBox> {
    BOXES.get(usize::try_from(number).ok()?)
}

/// While this lives, its descriptor is readable whenever one of its signals is pending.
#[derive(Debug)]
pub(crate) struct SignalSet {
    numbers: Vec<i32>,
    pid: u32,
}

impl SignalSet {
    /// If it fails, no signal's handling has changed.
    pub fn open(numbers: &[i32]) -> io::Result<(Self, Handle)> {
        let mask = mask_of(numbers)?;
        let handle = counted(epoll::create(epoll::CreateFlags::CLOEXEC))?;
        let mut set = Self {
            numbers: Vec::new(),
            pid: std::process::id(),
        };
        for &number in numbers {
            if !set.numbers.contains(&number) {
                let data = epoll::EventData::new_u64(number as u64);
                BOXES[number as usize].join(|pipe| {
                    Ok(counted(epoll::add(
                        &handle,
                        pipe,
                        data,
                        epoll::EventFlags::IN,
                    ))?)
                })?;
                set.numbers.push(number);
            }
        }
        count(set.numbers.len() as u64 + 1);
        // SAFETY: all zeroes is a valid action, and the handler makes only calls that a handler may.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
            // A fiber's stack may have no room for a handler, and the signal stack has room for one.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
            libc::sigfillset(&mut action.sa_mask);
            for &number in &set.numbers {
                libc::sigaction(number, &action, ptr::null_mut());
            }
            // The process may have been started with them blocked.
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &mask, ptr::null_mut());
        }
        Ok((set, handle))
    }

    /// A forked child would take its parent's signals.
    pub fn check_process(&self) -> io::Result<()> {
        if self.pid == std::process::id() {
            return Ok(());
        }
        Err(io::Error::other(
            "this `Signals` was made before a fork; make another in the child",
        ))
    }
}

impl Drop for SignalSet {
    fn drop(&mut self) {
        if self.check_process().is_ok() {
            (self.numbers.iter()).for_each(|&number| BOXES[number as usize].leave());
        }
    }
}

fn mask_of(numbers: &[i32]) -> io::Result<libc::sigset_t> {
    // SAFETY: `sigemptyset` initialises the set, and `sigaddset` checks the number.
    unsafe {
        let mut mask = mem::zeroed();
        libc::sigemptyset(&mut mask);
        for &number in numbers {
            if matches!(number, libc::SIGKILL | libc::SIGSTOP)
                || FAULT_SIGNALS.contains(&number)
                || box_of(number).is_none()
                || libc::sigaddset(&mut mask, number) < 0
            {
                let message = format!("{number} is not a signal that a program can wait for");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
            }
        }
        Ok(mask)
    }
}

extern "C" fn on_signal(number: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: with `SA_SIGINFO` the record is valid and wholly written. Each call may be made in a handler.
    unsafe {
        let errno = *libc::__errno_location();
        if let Some(own) = box_of(number).filter(|own| own.is_of_this_process()) {
            let code = (*info).si_code;
            // For the other codes, the sender's place holds something else.
            let has_sender = (code <= 0 || number == libc::SIGCHLD)
                && !matches!(code, libc::SI_TIMER | libc::SI_SIGIO);
            own.put(Signal {
                number,
                code,
                sender_pid: if has_sender {
                    (*info).si_pid() as u32
                } else {
                    0
                },
                sender_uid: if has_sender { (*info).si_uid() } else { 0 },
            });
        } else {
            // A forked child, which fares as if it had called `exec`.
            libc::signal(number, libc::SIG_DFL);
            libc::raise(number);
        }
        *libc::__errno_location() = errno;
    }
}

/// Takes one pending signal of the set with that descriptor, lowest number first; would-block if there is none.
pub(crate) fn take_signal(signals: RawHandle) -> io::Result<Signal> {
    let mut room = [MaybeUninit::uninit(); BOXES.len()];
    let at_once = Timespec::default();
    let (events, _) = counted(epoll::wait(signals, &mut room, Some(&at_once)))?;
    events.sort_unstable_by_key(|event| { event.data }.u64());
    (events.iter())
        .filter_map(|event| box_of({ event.data }.u64() as i32))
        .filter(|own| own.is_of_this_process())
        .find_map(SignalBox::take)
        .ok_or(io::ErrorKind::WouldBlock.into())
}

/// Makes a signal pending again, with its sender.
pub(crate) fn restore_signal(signal: Signal) {
    if let Some(own) = box_of(signal.number).filter(|own| own.is_of_this_process()) {
        count(1);
        own.put(signal);
    }
}

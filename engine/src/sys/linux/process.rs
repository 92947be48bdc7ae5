//! Children and signals as descriptors.

use std::os::fd::FromRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, mem, ptr};

use rustix::process::{Pid, PidfdFlags};

use crate::sys::{Handle, RawHandle, count, counted};
use crate::{ChildExit, Signal};

/// A descriptor that is readable once the process has ended.
pub(crate) fn open_process(pid: u32) -> io::Result<Handle> {
    let pid = i32::try_from(pid)
        .ok()
        .and_then(Pid::from_raw)
        .ok_or(rustix::io::Errno::CHILD)?;
    Ok(counted(rustix::process::pidfd_open(
        pid,
        PidfdFlags::empty(),
    ))?)
}

/// Whether an ended child is collected, or left for a later wait.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reap {
    Now,
    Later,
}

/// The exit of that child, or of any; would-block while none has ended.
pub(crate) fn child_exit(pid: Option<u32>, reap: Reap) -> io::Result<ChildExit> {
    let (kind, id) = pid.map_or((libc::P_ALL, 0), |pid| (libc::P_PID, pid));
    let keep = if reap == Reap::Later {
        libc::WNOWAIT
    } else {
        0
    };
    // SAFETY: all zeroes is a valid `siginfo_t`; `waitid` fills in the child's fields or leaves them zero.
    let (pid, code, status) = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        if counted(libc::waitid(
            kind,
            id,
            &mut info,
            libc::WEXITED | libc::WNOHANG | keep,
        )) < 0
        {
            return Err(io::Error::last_os_error());
        }
        (info.si_pid(), info.si_code, info.si_status())
    };
    if pid == 0 {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    let status = ExitStatus::from_raw(match code {
        libc::CLD_EXITED => status << 8,
        libc::CLD_DUMPED => status | 0x80,
        _ => status,
    });
    Ok(ChildExit {
        pid: pid as u32,
        status,
    })
}

/// Blocks the signals on this thread, and returns a descriptor that is readable while one is pending.
pub(crate) fn open_signals(numbers: &[i32]) -> io::Result<Handle> {
    count(2);
    // SAFETY: the set is initialised before use, and a descriptor that `signalfd` returns is ours alone.
    unsafe {
        let mut set: libc::sigset_t = mem::zeroed();
        libc::sigemptyset(&mut set);
        for &number in numbers {
            if matches!(number, libc::SIGKILL | libc::SIGSTOP)
                || libc::sigaddset(&mut set, number) < 0
            {
                let message = format!("{number} is not a signal that a program can wait for");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
            }
        }
        let descriptor = libc::signalfd(-1, &set, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC);
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
        Ok(Handle::from_raw_fd(descriptor))
    }
}

/// Takes one pending signal; would-block if there is none.
pub(crate) fn take_signal(signals: RawHandle) -> io::Result<Signal> {
    let mut record = [0; size_of::<libc::signalfd_siginfo>()];
    crate::sys::read(signals, &mut record, None)?;
    // SAFETY: the record has the type's size, and any bits are a valid value of it.
    let info: libc::signalfd_siginfo = unsafe { ptr::read_unaligned(record.as_ptr().cast()) };
    Ok(Signal {
        number: info.ssi_signo as i32,
        code: info.ssi_code,
        sender_pid: info.ssi_pid,
        sender_uid: info.ssi_uid,
    })
}

/// Makes a signal pending again, with its sender.
pub(crate) fn restore_signal(signal: Signal) {
    /// The kernel's `siginfo_t` for a signal from a process; `libc` gives no way to write these fields.
    #[repr(C)]
    struct Info {
        /// Number, errno and code; with 64-bit pointers, also the padding before the sender.
        head: [i32; 2 + size_of::<usize>() / 4],
        sender: Sender,
        rest: [u8; 128],
    }
    #[repr(C)]
    struct Sender {
        pid: u32,
        uid: u32,
        value: usize,
    }
    let info = Info {
        head: std::array::from_fn(|at| [signal.number, 0, signal.code, 0][at]),
        sender: Sender {
            pid: signal.sender_pid,
            uid: signal.sender_uid,
            value: 0,
        },
        rest: [0; 128],
    };
    count(2);
    // A sender may be named only towards the caller's own thread id; the whole process still gets the signal.
    // SAFETY: `info` is at least as large as a `siginfo_t`, and is only read.
    unsafe {
        libc::syscall(
            libc::SYS_rt_sigqueueinfo,
            libc::gettid(),
            signal.number,
            &raw const info,
        )
    };
}

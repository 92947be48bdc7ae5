//! Children and signals.

use std::os::fd::AsRawFd;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, thread};

use ringmark_engine::stream::Source;
use ringmark_engine::{Descriptor, DescriptorKind, Operation, Request, wait_child};
use rustix::process::{Pid, PidfdFlags, Signal, WaitOptions, kill_process, pidfd_open, waitpid};

use crate::support::{Latch, OnDrop, ms, same, skip};
use crate::sys::{SIGNAL, set_blocked};

/// A child that exits when it is released. The case reaps it.
pub struct HeldChild {
    pub pid: u32,
    _input: Option<ChildStdin>,
}

impl HeldChild {
    #[allow(clippy::zombie_processes, reason = "reaping it is what the cases test")]
    pub fn exiting_with(code: i32) -> Self {
        if let Err(error) = pidfd_open(rustix::process::getpid(), PidfdFlags::empty()) {
            skip(format_args!("pidfd_open fails here: {error}"));
        }
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", &format!("read line; exit {code}")])
            .stdin(Stdio::piped());
        let mut child = shell
            .spawn()
            .unwrap_or_else(|error| skip(format_args!("cannot start /bin/sh: {error}")));
        Self {
            pid: child.id(),
            _input: child.stdin.take(),
        }
    }

    pub fn release(self) -> u32 {
        self.pid
    }

    pub fn wait_request(&self) -> Request {
        let process = pidfd_open(Pid::from_raw(self.pid as i32).unwrap(), PidfdFlags::empty());
        let descriptor = Descriptor::adopt(process.unwrap(), DescriptorKind::Pipe).unwrap();
        Request::new(Operation::WaitPid {
            child: Some((self.pid, descriptor)),
        })
    }
}

/// Reaps that child, or any, and checks its exit code.
#[track_caller]
pub fn exits_with(pid: Option<u32>, code: i32) {
    let exit = wait_child(pid, None).unwrap();
    same("the code", exit.status.code(), Some(code));
}

/// A copy of the case's process. A check that fails in it fails the case.
#[must_use]
pub struct Forked(Pid);

impl Forked {
    /// Only the child runs `body`.
    pub fn run(body: impl FnOnce()) -> Self {
        // SAFETY: the other threads of a case's process are the queue's, which must survive a fork,
        // and a test runner's, which only waits. The child never returns from here.
        match unsafe { libc::fork() } {
            0 => {
                super::prepare_case_process();
                body();
                if super::is_under_valgrind() {
                    // A child must abandon what the parent's threads own, and an exit would count that as lost.
                    use std::os::unix::process::CommandExt;
                    let _ = std::process::Command::new("/bin/sh")
                        .args(["-c", "exit 0"])
                        .exec();
                }
                // SAFETY: it has no preconditions.
                unsafe { libc::_exit(0) }
            }
            pid => Self(
                Pid::from_raw(pid.max(0))
                    .ok_or_else(io::Error::last_os_error)
                    .unwrap(),
            ),
        }
    }

    pub fn run_with_variable(name: &str, body: impl FnOnce()) -> Self {
        Self::run(|| {
            // SAFETY: a child has one thread.
            unsafe { std::env::set_var(name, "1") };
            body();
        })
    }

    #[track_caller]
    pub fn join(self) {
        same("the child's wait status", self.wait(), 0);
    }

    #[track_caller]
    pub fn join_killed_by(self, signal: i32) {
        same("the child's wait status", self.wait(), signal);
    }

    pub fn kill(self) {
        kill_process(self.0, Signal::KILL).unwrap();
        self.wait();
    }

    fn wait(&self) -> i32 {
        let waited = rustix::io::retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()));
        waited.unwrap().unwrap().1.as_raw()
    }
}

/// What a child that does not exec does with descriptors that it has no use for.
pub fn close_in_child(source: &Source) {
    let (null, descriptor) = (
        std::fs::File::open("/dev/null").unwrap(),
        source.descriptor().unwrap(),
    );
    // SAFETY: the number stays open, so its owner is none the worse.
    unsafe { libc::dup2(null.as_raw_fd(), descriptor.as_raw_fd()) };
}

static HANDLED: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count_one(_signal: i32) {
    HANDLED.fetch_add(1, Relaxed);
}

/// Handles [`SIGNAL`] without restarting calls, and unblocks it on this thread.
pub fn count_signals() {
    // SAFETY: all zeroes is an action with no flags, and the handler only touches an atomic.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = count_one as extern "C" fn(i32) as usize;
        libc::sigaction(SIGNAL, &action, std::ptr::null_mut());
    }
    set_blocked(false);
}

pub fn signals_handled() -> usize {
    HANDLED.load(Relaxed)
}

/// Sends the signal to this thread.
pub fn raise(signal: i32) {
    // SAFETY: it has no preconditions.
    unsafe { libc::raise(signal) };
}

pub fn send_to_process(signal: i32) {
    let signal = Signal::from_named_raw(signal).unwrap();
    kill_process(rustix::process::getpid(), signal).unwrap();
}

/// Returns the sender's id.
pub fn signal_from_another_process() -> u32 {
    let us = rustix::process::getpid();
    let sender = Forked::run(|| kill_process(us, Signal::USR1).unwrap());
    let pid = sender.0.as_raw_pid() as u32;
    sender.join();
    pid
}

/// Rust's runtime ignores SIGPIPE, which would hide it.
pub fn die_of_sigpipe() {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

/// Interrupts this thread every millisecond until it is dropped.
pub fn signal_storm() -> impl Sized {
    count_signals();
    let (process, target) = (std::process::id(), rustix::thread::gettid().as_raw_pid());
    let is_over = Latch::default();
    let seen_over = is_over.clone();
    let mut sender = Some(thread::spawn(move || {
        while !seen_over.is_open() {
            // SAFETY: it takes plain numbers, and the target joins this thread before it ends.
            unsafe { libc::syscall(libc::SYS_tgkill, process, target, SIGNAL) };
            thread::sleep(ms(1));
        }
    }));
    OnDrop(move || {
        is_over.open();
        drop(sender.take().map(thread::JoinHandle::join));
    })
}

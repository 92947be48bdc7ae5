//! What every Unix has.

use std::io;
use std::os::fd::AsFd;
use std::process::{Child, Command};
use std::time::Duration;
use std::{mem, ptr};

use ringmark_engine::socket2::{Domain, Socket, Type};
use rustix::event::{PollFd, PollFlags, Timespec};

/// The signal that cases send. It starts out blocked on every thread, a test runner's included.
pub const SIGNAL: i32 = libc::SIGUSR1;

/// Without caches and with one arena, the allocator's count of bytes in use is exact.
const ALLOCATOR_SETTINGS: &str = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1";

pub fn spawn_case_process(command: &mut Command) -> io::Result<Child> {
    let was_blocked = set_blocked(true);
    let child = command.env("GLIBC_TUNABLES", ALLOCATOR_SETTINGS).spawn();
    set_blocked(was_blocked);
    child
}

/// Blocks or unblocks [`SIGNAL`] on this thread, and says whether it was blocked.
pub fn set_blocked(blocked: bool) -> bool {
    let how = if blocked {
        libc::SIG_BLOCK
    } else {
        libc::SIG_UNBLOCK
    };
    // SAFETY: both sets are initialised before they are read.
    unsafe {
        let (mut set, mut before): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, SIGNAL);
        libc::pthread_sigmask(how, &set, ptr::from_mut(&mut before));
        libc::sigismember(&before, SIGNAL) == 1
    }
}

pub fn open_descriptors() -> Option<usize> {
    let is_linux = cfg!(target_os = "linux");
    let folder = if is_linux { "/proc/self/fd" } else { "/dev/fd" };
    Some(std::fs::read_dir(folder).ok()?.count())
}

pub fn cheap_socket_pair() -> (Socket, Socket) {
    Socket::pair(Domain::UNIX, Type::STREAM, None).unwrap()
}

/// Waits for at most `timeout`.
pub fn is_readable(handle: impl AsFd, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).unwrap();
    let poll = || rustix::event::poll(&mut [PollFd::new(&handle, PollFlags::IN)], Some(&timeout));
    rustix::io::retry_on_intr(poll).unwrap() > 0
}

pub fn poll_forgets_resets() -> bool {
    false
}

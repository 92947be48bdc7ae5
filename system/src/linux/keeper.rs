//! Keeps another program's processes, including those that leave its group or lose their parent.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FallocateFlags, fallocate, fstat};
use rustix::process::{Signal, getpid, set_child_subreaper};

use super::{raw, tree};
use crate::{Collected, child, unix};

/// The signals that ask a keeper to end.
pub const ENDINGS: &[i32] = &[libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// More than the harness shows of a log.
const KEPT_BYTES: u64 = 64 << 10;

/// Starts the program, and makes this process the heir of every orphan that it leaves.
pub fn start(mut command: Command) -> io::Result<u32> {
    set_child_subreaper(Some(getpid()))?;
    raw::tie_to_parent(&mut command);
    Ok(child::detach(&mut command).spawn()?.id())
}

/// Collects one process that has ended, without waiting.
pub fn collect() -> Collected {
    raw::collect(libc::WNOHANG)
}

/// Returns when no descendant is left.
pub fn end_descendants() {
    // Again and again, since a process may fork just as we look.
    loop {
        unix::signal(&tree::descendants(std::process::id()), Signal::KILL);
        if let Collected::NoneLeft = raw::collect(0) {
            return;
        }
        while let Collected::Ended(..) = collect() {}
    }
}

/// Rings when a child ends. It also does when one is stopped or continued, so a server's keeper has none.
pub struct Bell(UnixStream);

impl Bell {
    pub fn new() -> io::Result<Self> {
        let (heard, rung) = UnixStream::pair()?;
        heard.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(libc::SIGCHLD, rung)?;
        Ok(Self(heard))
    }
}

/// Waits for at most that long, or until the bell rings.
pub fn input_closes(within: Duration, bell: Option<&Bell>) -> bool {
    let input = io::stdin();
    let Some(Bell(bell)) = bell else {
        return child::wait_readable(&input, within).unwrap_or(true);
    };
    let mut both =
        [input.as_fd(), bell.as_fd()].map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
    // The bell's own signal may end the wait, and there may be nothing to read.
    let _ = poll(&mut both, Timespec::try_from(within).ok().as_ref());
    let _ = (&*bell).read(&mut [0; 256]);
    !both[0].revents().is_empty()
}

/// Frees all but the end of a log. The offsets stay, so no writer notices.
pub fn trim_log(log: impl AsFd) {
    let size = fstat(&log).map_or(0, |log| log.st_size as u64);
    if size > KEPT_BYTES {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Every file in memory allows it.
        let _ = fallocate(&log, hole, 0, size - KEPT_BYTES);
    }
}

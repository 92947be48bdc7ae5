//! Keeps another program's processes, including those that leave its group or lose their parent.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate, fstat};
use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions, getpid, set_child_subreaper, wait};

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
    collect_with(WaitOptions::NOHANG)
}

fn collect_with(options: WaitOptions) -> Collected {
    match wait(options) {
        Ok(Some((ended, status))) => {
            let id = ended.as_raw_nonzero().get().cast_unsigned();
            Collected::Ended(id, ExitStatus::from_raw(status.as_raw()))
        }
        Ok(None) | Err(Errno::INTR) => Collected::NoneEnded,
        Err(_) => Collected::NoneLeft,
    }
}

/// Returns when no descendant is left.
pub fn end_descendants() {
    // Again and again, since a process may fork just as we look.
    loop {
        unix::signal(&tree::descendants(std::process::id()), Signal::KILL);
        if let Collected::NoneLeft = collect_with(WaitOptions::empty()) {
            return;
        }
        while let Collected::Ended(..) = collect() {}
    }
}

pub fn input_closes(within: Duration) -> bool {
    child::wait_readable(&io::stdin(), within).unwrap_or(true)
}

/// Frees all but the end of standard error. The offsets stay, so no writer notices.
pub fn trim_log() {
    let size = fstat(io::stderr()).map_or(0, |log| log.st_size as u64);
    if size > KEPT_BYTES {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Every file in memory allows it.
        let _ = fallocate(io::stderr(), hole, 0, size - KEPT_BYTES);
    }
}

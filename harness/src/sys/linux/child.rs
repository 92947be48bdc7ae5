//! Child processes that end when we do, and not before.

use std::fs::File;
use std::io;

use rustix::fs::{MemfdFlags, OFlags, fcntl_setfl, memfd_create};
use rustix::process::{Signal, set_parent_process_death_signal};

pub use crate::sys::unix::child::*;

/// Has the kernel kill this process when its parent ends, even if it is hung or stopped then.
pub fn die_with_parent() -> io::Result<()> {
    Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// A nameless file in memory for what a child prints, so that it never blocks on a full pipe.
pub fn log_file() -> io::Result<File> {
    let log = memfd_create("ringmark-log", MemfdFlags::CLOEXEC)?;
    // Without it, processes that print at the same time would overwrite each other.
    fcntl_setfl(&log, OFlags::APPEND)?;
    Ok(log.into())
}

//! Children and signals, which only Linux offers as descriptors.

use std::io;

use crate::queue::{ChildExit, Signal};
use crate::sys::RawHandle;

pub(crate) enum Reap {
    Later,
}

fn unsupported() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "waits for children and signals need Linux",
    )
}

pub(crate) fn child_exit(_pid: Option<u32>, _reap: Reap) -> io::Result<ChildExit> {
    Err(unsupported())
}

pub(crate) fn take_signal(_signals: RawHandle) -> io::Result<Signal> {
    Err(unsupported())
}

/// None can have been taken.
pub(crate) fn restore_signal(_signal: Signal) {}

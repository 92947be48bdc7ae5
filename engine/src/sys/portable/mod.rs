//! What macOS and Windows share, where Linux has something better.

pub(crate) mod process;
#[allow(unsafe_code)]
mod stack;

use std::io;

pub(crate) use stack::{Stack, StackArena};

use crate::sys::RawHandle;

pub(crate) const CAN_READ_CACHED: bool = false;

pub(crate) use read_at_once as read_cached;

/// No read here can ask not to wait.
pub(crate) fn read_at_once(
    _file: RawHandle,
    _into: &mut [u8],
    _offset: Option<u64>,
) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

//! What macOS and Windows share, where Linux has something better.

pub(crate) mod process;
#[allow(unsafe_code)]
mod stack;

use std::io;

pub(crate) use stack::{Stack, StackArena};

use crate::sys::RawHandle;

pub(crate) const CAN_READ_CACHED: bool = false;

/// No call here refuses a read that the page cache cannot serve.
pub(crate) fn read_cached(
    _file: RawHandle,
    _into: &mut [u8],
    _offset: Option<u64>,
) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

//! Calls on regular files.

use std::io;

use rustix::io::{Errno, ReadWriteFlags};

use crate::SyncScope;
use crate::sys::{RawHandle, counted};

pub(crate) fn sync(file: RawHandle, scope: SyncScope) -> io::Result<()> {
    Ok(counted(match scope {
        SyncScope::All => rustix::fs::fsync(file),
        SyncScope::Data => rustix::fs::fdatasync(file),
    })?)
}

/// Reads what the page cache holds: would-block on a miss, unsupported where the file system cannot tell.
#[inline]
pub(crate) fn read_cached(
    file: RawHandle,
    into: &mut [u8],
    offset: Option<u64>,
) -> io::Result<usize> {
    let into = &mut [io::IoSliceMut::new(into)];
    let offset = offset.unwrap_or(u64::MAX);
    counted(rustix::io::preadv2(
        file,
        into,
        offset,
        ReadWriteFlags::NOWAIT,
    ))
    .map_err(|errno| match errno {
        Errno::OPNOTSUPP | Errno::NOSYS => io::ErrorKind::Unsupported.into(),
        errno => errno.into(),
    })
}

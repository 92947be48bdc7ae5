//! Calls on regular files.

use std::io::{self, SeekFrom};

use rustix::fs::{FileType, OFlags};
use rustix::io::{Errno, ReadWriteFlags};

use crate::queue::SyncScope;
use crate::sys::{RawHandle, counted};

pub(crate) fn sync(file: RawHandle, scope: SyncScope) -> io::Result<()> {
    Ok(counted(match scope {
        SyncScope::All => rustix::fs::fsync(file),
        SyncScope::Data => rustix::fs::fdatasync(file),
    })?)
}

pub(crate) fn is_uncached(file: RawHandle) -> io::Result<bool> {
    Ok(counted(rustix::fs::fcntl_getfl(file))?.contains(OFlags::DIRECT))
}

/// Reads what the page cache holds: would-block on a miss, unsupported where the file system cannot tell.
#[inline]
pub(crate) fn read_cached(
    file: RawHandle,
    into: &mut [u8],
    offset: Option<u64>,
) -> io::Result<usize> {
    match read_at_once(file, into, offset)? {
        // Linux 5.9 and 5.10 can answer a miss with zero (readv(2), BUGS).
        0 if !is_surely_the_end(file, offset) => Err(io::ErrorKind::WouldBlock.into()),
        count => Ok(count),
    }
}

/// A size of zero proves nothing: devices and the files of `/proc` have it.
#[cold]
fn is_surely_the_end(file: RawHandle, offset: Option<u64>) -> bool {
    let offset = offset.or_else(|| crate::sys::seek(file, SeekFrom::Current(0)).ok());
    counted(rustix::fs::fstat(file)).is_ok_and(|status| {
        FileType::from_raw_mode(status.st_mode).is_file()
            && offset.is_some_and(|offset| (1..=offset).contains(&(status.st_size as u64)))
    })
}

/// A read that asks not to wait; unsupported where that cannot be asked.
#[inline]
pub(crate) fn read_at_once(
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
        // A seccomp filter may refuse the call. If the cause is another, a plain read meets it again.
        Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM | Errno::INVAL => {
            io::ErrorKind::Unsupported.into()
        }
        errno => errno.into(),
    })
}

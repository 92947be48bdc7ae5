//! Calls on regular files.

use std::fs::File;
use std::io::{self, SeekFrom};
use std::os::fd::AsFd;

use rustix::fs::{AtFlags, FileType, OFlags, StatxFlags};
use rustix::io::{Errno, ReadWriteFlags};

use crate::direct::Alignment;
use crate::queue::SyncScope;
use crate::sys::{RawHandle, counted};

const TMPFS_MAGIC: u32 = 0x0102_1994;

pub(crate) fn sync(file: RawHandle, scope: SyncScope) -> io::Result<()> {
    Ok(counted(match scope {
        SyncScope::All => rustix::fs::fsync(file),
        SyncScope::Data => rustix::fs::fdatasync(file),
    })?)
}

pub(crate) fn is_uncached(file: RawHandle) -> io::Result<bool> {
    Ok(counted(rustix::fs::fcntl_getfl(file))?.contains(OFlags::DIRECT))
}

pub(crate) fn make_direct(file: File) -> io::Result<(File, Alignment)> {
    let flags = counted(rustix::fs::fcntl_getfl(&file))?;
    // tmpfs has accepted the flag since Linux 6.6.
    if counted(rustix::fs::fstatfs(&file)).is_ok_and(|about| about.f_type as u32 == TMPFS_MAGIC) {
        return Err(no_direct_io(
            "keeps its files in memory, so no I/O is direct",
        ));
    }
    let alignment = direct_alignment(&file)?;
    match counted(rustix::fs::fcntl_setfl(&file, flags | OFlags::DIRECT)) {
        Ok(()) => Ok((file, alignment)),
        Err(Errno::INVAL) => Err(no_direct_io("refuses O_DIRECT")),
        Err(errno) => Err(errno.into()),
    }
}

pub(crate) fn direct_alignment(file: impl AsFd) -> io::Result<Alignment> {
    let wanted = StatxFlags::DIOALIGN;
    match counted(rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, wanted)) {
        Ok(status) if status.stx_mask & wanted.bits() != 0 => {
            Alignment::reported(status.stx_dio_offset_align, status.stx_dio_mem_align).ok_or_else(
                || no_direct_io("says that it would cache this file in spite of O_DIRECT"),
            )
        }
        _ => Ok(Alignment::ASSUMED),
    }
}

fn no_direct_io(what_it_does: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        format!("the file system {what_it_does}"),
    )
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

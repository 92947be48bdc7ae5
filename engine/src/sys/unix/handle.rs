//! Descriptor numbers and their flags.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};

use rustix::fs::OFlags;

use super::{BorrowedHandle, Handle};
use crate::Descriptor;
use crate::sys::counted;

/// A descriptor's number, which may cross threads.
///
/// Whoever stores one also keeps its [`Handle`] open, or forgets the number before closing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawHandle(RawFd);

impl RawHandle {
    #[inline]
    pub fn of(handle: &impl AsRawFd) -> Self {
        Self(handle.as_raw_fd())
    }

    /// A small number that no other open handle has, for use as a table index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Here only the selector knows what it cannot watch.
    pub fn pollable(self) -> io::Result<Self> {
        Ok(self)
    }

    #[inline]
    pub fn number(self) -> RawFd {
        self.0
    }
}

impl AsFd for RawHandle {
    #[inline]
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the number came from an open descriptor, which its holder keeps open.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle().as_fd()
    }
}

impl AsRawFd for Descriptor {
    fn as_raw_fd(&self) -> RawFd {
        self.raw().0
    }
}

pub(crate) fn borrow_handle(handle: &Handle) -> BorrowedHandle<'_> {
    handle.as_fd()
}

pub(crate) fn is_nonblocking(handle: RawHandle) -> io::Result<bool> {
    Ok(counted(rustix::fs::fcntl_getfl(handle))?.contains(OFlags::NONBLOCK))
}

/// Sets or clears non-blocking mode, and says whether that changed anything.
pub(crate) fn set_nonblocking(handle: RawHandle, nonblocking: bool) -> io::Result<bool> {
    let mut flags = counted(rustix::fs::fcntl_getfl(handle))?;
    if flags.contains(OFlags::NONBLOCK) == nonblocking {
        return Ok(false);
    }
    flags.set(OFlags::NONBLOCK, nonblocking);
    counted(rustix::fs::fcntl_setfl(handle, flags))?;
    Ok(true)
}

pub(crate) fn duplicate(handle: BorrowedHandle<'_>) -> io::Result<Handle> {
    counted(handle.try_clone_to_owned())
}

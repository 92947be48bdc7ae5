//! What macOS spells its own way.

mod create;
mod notifier;

use std::fs::File;
use std::io;

pub(crate) use create::*;
pub(crate) use notifier::Notifier;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::SendFlags;

use crate::direct::Alignment;
use crate::queue::SyncScope;
use crate::sys::{RawHandle, counted};

pub(crate) const SEND_FLAGS: SendFlags = SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);
/// XNU's `send` waits for room in spite of `MSG_DONTWAIT`.
pub(crate) const SEND_CAN_REFUSE_TO_WAIT: bool = false;
pub(crate) const POLL_READ_HANG_UP: PollFlags = PollFlags::empty();

pub(crate) fn calls_per_polling_wait(_has_timeout: bool, _events: usize) -> u64 {
    1
}

/// Opening `/dev/fd/N` only duplicates here.
pub(crate) fn reopen(
    _handle: RawHandle,
    _status: &rustix::fs::Stat,
    _flags: rustix::fs::OFlags,
) -> Option<crate::sys::Handle> {
    None
}

/// No read is tried on the page cache alone here, so it makes no difference.
pub(crate) fn is_uncached(_file: RawHandle) -> io::Result<bool> {
    Ok(false)
}

pub(crate) fn make_direct(file: File) -> io::Result<(File, Alignment)> {
    counted(rustix::fs::fcntl_nocache(&file, true))?;
    Ok((file, Alignment::ASSUMED))
}

/// A misaligned call is served through the cache here.
pub(crate) fn direct_alignment(_file: RawHandle) -> io::Result<Alignment> {
    Ok(Alignment::ASSUMED)
}

/// A plain `fsync` leaves the data in the drive's cache. It is all that some file systems offer.
pub(crate) fn sync(file: RawHandle, _scope: SyncScope) -> io::Result<()> {
    Ok(match counted(rustix::fs::fcntl_fullfsync(file)) {
        Err(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL) => counted(rustix::fs::fsync(file)),
        result => result,
    }?)
}

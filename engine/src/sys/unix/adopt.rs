//! Finding out what a descriptor is, and so how to use it without changing its mode.

use std::io::{self, IsTerminal, SeekFrom};
use std::num::NonZeroU16;
use std::os::fd::AsFd;

use rustix::fs::{FileType, OFlags};

use crate::DescriptorKind;
use crate::sys::{self, Access, Adoption, RawHandle, Restore, counted};

/// A pipe that is ready has room for this much.
const PIPE_ROOM: Option<NonZeroU16> = NonZeroU16::new(rustix::pipe::PIPE_BUF as u16);
/// A terminal that is ready takes at least this much.
const TERMINAL_ROOM: Option<NonZeroU16> = NonZeroU16::new(256);

pub(crate) fn adopt(handle: RawHandle, kind: DescriptorKind) -> io::Result<Adoption> {
    match kind {
        DescriptorKind::File => Ok(Adoption::untouched(if sys::is_uncached(handle)? {
            Access::Uncached
        } else {
            Access::Plain
        })),
        DescriptorKind::Listener => Ok(Adoption {
            restore: if sys::is_nonblocking(handle)? {
                Restore::Never
            } else {
                Restore::OnClose
            },
            ..Adoption::untouched(Access::Listener)
        }),
        DescriptorKind::Socket | DescriptorKind::Datagram => adopt_socket(handle, kind),
        DescriptorKind::Pipe => adopt_as_pipe(handle),
    }
}

fn adopt_socket(handle: RawHandle, kind: DescriptorKind) -> io::Result<Adoption> {
    if sys::SEND_CAN_REFUSE_TO_WAIT {
        Ok(Adoption::untouched(Access::Socket))
    } else {
        Adoption::by_mode(handle, kind)
    }
}

fn adopt_as_pipe(handle: RawHandle) -> io::Result<Adoption> {
    let status = counted(rustix::fs::fstat(handle))?;
    let (access, room) = match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile | FileType::BlockDevice => {
            return Ok(Adoption::untouched(Access::Stored));
        }
        FileType::Socket => return adopt_socket(handle, DescriptorKind::Pipe),
        FileType::Fifo => (Access::Plain, PIPE_ROOM),
        _ if counted(handle.as_fd().is_terminal()) => (Access::Device, TERMINAL_ROOM),
        _ => (Access::Device, None),
    };
    let flags = counted(rustix::fs::fcntl_getfl(handle))?;
    if flags.contains(OFlags::NONBLOCK) {
        return Ok(Adoption::untouched(access));
    }
    // Only pipes and terminals are the same thing when they are opened again.
    Ok(
        match room.and_then(|_| sys::reopen(handle, &status, flags)) {
            None => Adoption::untouched(Access::Polled { room }),
            twin => Adoption {
                twin,
                ..Adoption::untouched(access)
            },
        },
    )
}

pub(crate) fn is_regular(handle: RawHandle) -> bool {
    counted(rustix::fs::fstat(handle))
        .is_ok_and(|status| FileType::from_raw_mode(status.st_mode).is_file())
}

/// Whether what was opened as a file has no position, as a named pipe or a terminal has none.
pub(crate) fn is_stream(handle: RawHandle) -> bool {
    sys::seek(handle, SeekFrom::Current(0))
        .is_err_and(|error| error.kind() == io::ErrorKind::NotSeekable)
}

//! Making descriptors. No call here takes flags, so they are set afterwards.

use std::io;

use rustix::io::FdFlags;
use socket2::{Domain, Socket, Type};

use crate::sys::{Handle, RawHandle, counted, set_nonblocking};

fn with_flags(handle: impl Into<Handle>) -> io::Result<Handle> {
    let handle = handle.into();
    counted(rustix::io::fcntl_setfd(&handle, FdFlags::CLOEXEC))?;
    set_nonblocking(RawHandle::of(&handle), true)?;
    Ok(handle)
}

pub(crate) fn socket(domain: Domain, kind: Type) -> io::Result<Handle> {
    with_flags(counted(Socket::new_raw(domain, kind, None))?)
}

pub(crate) fn socket_pair() -> io::Result<(Handle, Handle)> {
    let (one, other) = counted(Socket::pair_raw(Domain::UNIX, Type::STREAM, None))?;
    Ok((with_flags(one)?, with_flags(other)?))
}

/// The reading end, then the writing end.
pub(crate) fn pipe() -> io::Result<(Handle, Handle)> {
    let (reader, writer) = counted(rustix::pipe::pipe())?;
    Ok((with_flags(reader)?, with_flags(writer)?))
}

pub(crate) fn accept(listener: RawHandle) -> io::Result<Handle> {
    with_flags(counted(rustix::net::accept(listener))?)
}

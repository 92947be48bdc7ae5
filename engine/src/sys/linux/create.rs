//! Making descriptors that are non-blocking and close-on-exec from birth.

use std::io;

use rustix::net::SocketFlags;
use rustix::pipe::PipeFlags;
use socket2::{Domain, Socket, Type};

use crate::sys::{Handle, RawHandle, counted};

pub(crate) fn socket(domain: Domain, kind: Type) -> io::Result<Handle> {
    counted(Socket::new(domain, kind.nonblocking(), None)).map(Handle::from)
}

pub(crate) fn socket_pair() -> io::Result<(Handle, Handle)> {
    let (one, other) = counted(Socket::pair(Domain::UNIX, Type::STREAM.nonblocking(), None))?;
    Ok((one.into(), other.into()))
}

/// The reading end, then the writing end.
pub(crate) fn pipe() -> io::Result<(Handle, Handle)> {
    Ok(counted(rustix::pipe::pipe_with(
        PipeFlags::NONBLOCK | PipeFlags::CLOEXEC,
    ))?)
}

#[inline]
pub(crate) fn accept(listener: RawHandle) -> io::Result<Handle> {
    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    Ok(counted(rustix::net::accept_with(listener, flags))?)
}

//! The calls that move bytes.
//!
//! The frequent ones count before the call: after it the counter is cold, and the result would wait for it.

use std::io::{self, SeekFrom};

use rustix::io::Errno;
use rustix::net::RecvFlags;
use socket2::{SockAddr, SockRef};

use crate::sys::{Handle, RawHandle, SEND_FLAGS, count, counted};

#[inline(always)]
pub(crate) fn recv(socket: RawHandle, into: &mut [u8], peek: bool) -> io::Result<usize> {
    let mut flags = RecvFlags::DONTWAIT;
    flags.set(RecvFlags::PEEK, peek);
    count(1);
    Ok(rustix::net::recv(socket, into, flags)?.0)
}

pub(crate) fn recv_from(
    socket: RawHandle,
    into: &mut [u8],
) -> io::Result<(usize, std::net::SocketAddr)> {
    let (count, _, sender) = counted(rustix::net::recvfrom(socket, into, RecvFlags::DONTWAIT))?;
    Ok((count, sender.ok_or(Errno::AFNOSUPPORT)?.try_into()?))
}

#[inline(always)]
pub(crate) fn send(socket: RawHandle, bytes: &[u8]) -> io::Result<usize> {
    count(1);
    Ok(rustix::net::send(socket, bytes, SEND_FLAGS)?)
}

pub(crate) fn send_to(socket: RawHandle, bytes: &[u8], peer: &SockAddr) -> io::Result<usize> {
    with_socket(socket, |socket| {
        socket.send_to_with_flags(bytes, peer, SEND_FLAGS.bits() as _)
    })
}

/// Reads at `offset`, or at the position.
#[inline(always)]
pub(crate) fn read(handle: RawHandle, into: &mut [u8], offset: Option<u64>) -> io::Result<usize> {
    count(1);
    Ok(match offset {
        Some(offset) => rustix::io::pread(handle, into, offset),
        None => rustix::io::read(handle, into),
    }?)
}

/// Writes at `offset`, or at the position.
#[inline(always)]
pub(crate) fn write(handle: RawHandle, bytes: &[u8], offset: Option<u64>) -> io::Result<usize> {
    count(1);
    Ok(match offset {
        Some(offset) => rustix::io::pwrite(handle, bytes, offset),
        None => rustix::io::write(handle, bytes),
    }?)
}

pub(crate) fn seek(file: RawHandle, to: SeekFrom) -> io::Result<u64> {
    let to = match to {
        SeekFrom::Start(offset) => rustix::fs::SeekFrom::Start(offset),
        SeekFrom::End(offset) => rustix::fs::SeekFrom::End(offset),
        SeekFrom::Current(offset) => rustix::fs::SeekFrom::Current(offset),
    };
    Ok(counted(rustix::fs::seek(file, to))?)
}

/// A TCP listener with the longest backlog that the system allows.
pub(crate) fn listen(address: impl std::net::ToSocketAddrs) -> io::Result<Handle> {
    let listener = std::net::TcpListener::bind(address)?;
    SockRef::from(&listener).listen(i32::MAX)?;
    Ok(listener.into())
}

/// Makes one `socket2` call on the socket.
pub(crate) fn with_socket<T>(socket: RawHandle, call: impl FnOnce(&socket2::Socket) -> T) -> T {
    counted(call(&SockRef::from(&socket)))
}

/// Starts to connect. Would-block means that the attempt is under way.
pub(crate) fn connect(socket: RawHandle, address: &SockAddr) -> io::Result<()> {
    with_socket(socket, |socket| socket.connect(address)).or_else(connect_error)
}

/// Gives a failed `connect` the meaning that [`connect`] documents.
pub(crate) fn connect_error(error: io::Error) -> io::Result<()> {
    match Errno::from_io_error(&error) {
        Some(Errno::ISCONN) => Ok(()),
        Some(Errno::INPROGRESS | Errno::ALREADY) => Err(Errno::AGAIN.into()),
        // A Unix listener's backlog is full. Nothing is under way, so there is nothing to wait on.
        Some(Errno::AGAIN) => Err(io::ErrorKind::ResourceBusy.into()),
        _ => Err(error),
    }
}

/// Whether the process or the system has run out of what a new connection needs.
pub(crate) fn is_exhaustion(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS | Errno::NOMEM)
    )
}

/// How the attempt that [`connect`] started has ended; would-block while it goes on.
pub(crate) fn connect_outcome(socket: RawHandle) -> io::Result<()> {
    if with_socket(socket, |socket| socket.peer_addr()).is_ok() {
        return Ok(());
    }
    Err(with_socket(socket, |socket| socket.take_error())?.unwrap_or_else(|| Errno::AGAIN.into()))
}

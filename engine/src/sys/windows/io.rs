//! The calls that make sockets and move bytes.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::windows::fs::FileExt;
use std::ptr;
use std::time::Duration;

use socket2::{Domain, SockAddr, SockRef, Socket, Type};
use windows_sys::Win32::Networking::WinSock::{
    MSG_PEEK, WSAEALREADY, WSAEISCONN, WSAEMFILE, WSAEMSGSIZE, WSAENOBUFS, WSAEWOULDBLOCK,
};

use crate::Interest;
use crate::queue::SyncScope;
use crate::sys::{Handle, RawHandle, count, counted, poll};

/// `SOMAXCONN_HINT`: a negative number asks for that many. The largest positive one gives only some 200.
const LONGEST_BACKLOG: i32 = -65_535;

pub(crate) fn socket(domain: Domain, kind: Type) -> io::Result<Handle> {
    let socket = counted(Socket::new(domain, kind, None))?;
    counted(socket.set_nonblocking(true))?;
    Ok(socket.into())
}

/// A TCP listener with the longest backlog that the system allows. Only the first `listen` sets that.
pub(crate) fn listen(address: impl ToSocketAddrs) -> io::Result<Handle> {
    let mut outcome = Err(io::Error::new(
        io::ErrorKind::InvalidInput,
        "no address to listen on",
    ));
    for address in address.to_socket_addrs()? {
        outcome = outcome.or_else(|_| {
            let listener = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            listener.bind(&address.into())?;
            listener.listen(LONGEST_BACKLOG)?;
            Ok(listener.into())
        });
    }
    outcome
}

/// The connection takes its listener's non-blocking mode.
#[inline]
pub(crate) fn accept(listener: RawHandle) -> io::Result<Handle> {
    // A second call keeps it from children.
    count(1);
    Ok(counted(listener.socket()?.accept())?.0.into())
}

fn for_winsock(into: &mut [u8]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: the layout is the same, and a receive writes only initialised bytes.
    unsafe { &mut *(ptr::from_mut(into) as *mut [MaybeUninit<u8>]) }
}

#[inline]
pub(crate) fn recv(socket: RawHandle, into: &mut [u8], peek: bool) -> io::Result<usize> {
    let flags = if peek { MSG_PEEK } else { 0 };
    match counted(socket.socket()?.recv_with_flags(for_winsock(into), flags)) {
        // The datagram was cut to fit, which is no error elsewhere.
        Err(error) if error.raw_os_error() == Some(WSAEMSGSIZE) => Ok(into.len()),
        result => result,
    }
}

pub(crate) fn recv_from(socket: RawHandle, into: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
    // Only the vectored call returns the sender of a datagram that was cut.
    let room = into.len();
    let into = &mut [socket2::MaybeUninitSlice::new(for_winsock(into))];
    let (count, flags, sender) = counted(socket.socket()?.recv_from_vectored(into))?;
    let count = if flags.is_truncated() { room } else { count };
    Ok((
        count,
        sender.as_socket().ok_or(io::ErrorKind::InvalidInput)?,
    ))
}

pub(crate) fn send_to(socket: RawHandle, bytes: &[u8], peer: &SockAddr) -> io::Result<usize> {
    counted(socket.socket()?.send_to(bytes, peer))
}

#[inline]
pub(crate) fn send(socket: RawHandle, bytes: &[u8]) -> io::Result<usize> {
    counted(socket.socket()?.send(bytes))
}

/// Reads at `offset`, or at the position.
#[inline]
pub(crate) fn read(handle: RawHandle, into: &mut [u8], offset: Option<u64>) -> io::Result<usize> {
    match offset {
        Some(offset) => handle
            .file()?
            .at_offset(|file| file.seek_read(into, offset)),
        None if handle.is_socket() => recv(handle, into, false),
        None => handle.file()?.at_position(|mut file| file.read(into)),
    }
}

/// Writes at `offset`, or at the position.
#[inline]
pub(crate) fn write(handle: RawHandle, bytes: &[u8], offset: Option<u64>) -> io::Result<usize> {
    match offset {
        Some(offset) => handle
            .file()?
            .at_offset(|file| file.seek_write(bytes, offset)),
        None if handle.is_socket() => send(handle, bytes),
        None => handle.file()?.at_position(|mut file| file.write(bytes)),
    }
}

pub(crate) fn seek(file: RawHandle, to: SeekFrom) -> io::Result<u64> {
    file.file()?.at_position(|mut file| file.seek(to))
}

/// There is one flush, and it includes the metadata.
pub(crate) fn sync(file: RawHandle, _scope: SyncScope) -> io::Result<()> {
    counted(file.file()?.get().sync_all())
}

/// Makes one `socket2` call on the socket.
pub(crate) fn with_socket<T>(socket: RawHandle, call: impl FnOnce(&Socket) -> T) -> T {
    counted(call(&SockRef::from(&socket)))
}

/// Starts to connect. Would-block means that the attempt is under way.
pub(crate) fn connect(socket: RawHandle, address: &SockAddr) -> io::Result<()> {
    counted(socket.socket()?.connect(address)).or_else(connect_error)
}

/// Gives a failed `connect` the meaning that [`connect`] documents.
pub(crate) fn connect_error(error: io::Error) -> io::Result<()> {
    match error.raw_os_error() {
        Some(WSAEISCONN) => Ok(()),
        Some(WSAEALREADY) => Err(io::Error::from_raw_os_error(WSAEWOULDBLOCK)),
        _ => Err(error),
    }
}

/// Whether the process or the system has run out of what a new connection needs.
pub(crate) fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(WSAEMFILE | WSAENOBUFS))
        || error.kind() == io::ErrorKind::OutOfMemory
}

/// How the attempt that [`connect`] started has ended; would-block while it goes on.
pub(crate) fn connect_outcome(socket: RawHandle) -> io::Result<()> {
    // A socket has a peer address here from the start of the attempt, so that proves nothing.
    let mut has_ended = false;
    poll(
        &[(socket, Interest::Write)],
        Some(Duration::ZERO),
        |_, _| has_ended = true,
    )?;
    match counted(socket.socket()?.take_error())? {
        Some(error) => Err(error),
        None if has_ended => Ok(()),
        None => Err(io::ErrorKind::WouldBlock.into()),
    }
}

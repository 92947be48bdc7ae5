//! The plain calls that go with the overlapped ones.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::windows::io::AsRawSocket;
use std::{io, ptr};

use socket2::{SockAddr, Socket};
use windows_sys::Win32::Networking::WinSock::{
    SO_ACCEPTCONN, SOCKET, SOL_SOCKET, WSABUF, WSAEINVAL, WSAIoctl, getsockopt, setsockopt,
};

use crate::ring::syscall::Memory;
use crate::sys::{RawHandle, check, counted};

pub(super) fn buffer(memory: Memory) -> WSABUF {
    WSABUF {
        len: memory.len(),
        buf: memory.start(),
    }
}

/// Under Wine, an `AcceptEx` on a socket that does not listen would wait for ever.
pub(super) fn require_listening(socket: RawHandle) -> io::Result<()> {
    let (socket, mut listens, mut size) =
        (socket.number() as SOCKET, 0u32, size_of::<u32>() as i32);
    // SAFETY: the call writes at most `size` bytes.
    let result = unsafe {
        getsockopt(
            socket,
            SOL_SOCKET,
            SO_ACCEPTCONN,
            (&raw mut listens).cast(),
            &mut size,
        )
    };
    check(result == 0)?;
    (listens != 0)
        .then_some(())
        .ok_or_else(|| io::Error::from_raw_os_error(WSAEINVAL))
}

/// Unlike `connect`, `ConnectEx` does not do this itself.
pub(super) fn bind_if_unbound(socket: &Socket, peer: &SockAddr) -> io::Result<()> {
    let any = if peer.is_ipv6() {
        SocketAddr::from((Ipv6Addr::UNSPECIFIED, 0))
    } else {
        SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0))
    };
    match counted(socket.bind(&any.into())) {
        Err(error) if error.raw_os_error() == Some(WSAEINVAL) => Ok(()),
        result => result,
    }
}

/// Until this is done, the new connection has no addresses and cannot be shut down.
pub(super) fn update_context<T>(socket: &Socket, option: i32, value: &T) -> io::Result<()> {
    let (socket, size) = (socket.as_raw_socket() as SOCKET, size_of::<T>() as i32);
    // SAFETY: the pointer and the size are those of `value`, which is only read.
    check(
        unsafe {
            setsockopt(
                socket,
                SOL_SOCKET,
                option,
                ptr::from_ref(value).cast(),
                size,
            )
        } == 0,
    )
}

/// Asks Winsock about a socket.
///
/// # Safety
/// `code` must be answered with a valid `A`.
pub(super) unsafe fn query_socket<Q, A: Default>(
    socket: RawHandle,
    code: u32,
    question: &Q,
) -> io::Result<A> {
    let mut answer = A::default();
    // SAFETY: each pointer comes with its value's size, and with no record the call ends before it returns.
    let result = unsafe {
        WSAIoctl(
            socket.number() as SOCKET,
            code,
            ptr::from_ref(question).cast(),
            size_of::<Q>() as u32,
            (&raw mut answer).cast(),
            size_of::<A>() as u32,
            &mut 0,
            ptr::null_mut(),
            None,
        )
    };
    check(result == 0).map(|()| answer)
}

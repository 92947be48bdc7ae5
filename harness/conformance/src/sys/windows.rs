//! Windows, and Wine.

use std::io::{self, Read};
use std::os::windows::io::{AsRawSocket, AsSocket, BorrowedSocket, RawSocket};
use std::process::{Child, Command};
use std::time::Duration;

use ringmark_engine::socket2::{SockRef, Socket};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, SOCKET, WSAPOLLFD, WSAPoll};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};

/// Handles are multiples of four, and the lowest free one is taken first.
const HIGHEST_HANDLE: usize = 4 * 4096;

pub fn spawn_case_process(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// Sockets and files only: the system's libraries open other handles when they please.
pub fn open_descriptors() -> Option<usize> {
    // The first socket starts Winsock.
    std::net::UdpSocket::bind(crate::support::ANY_PORT).ok()?;
    let is_descriptor = |&number: &usize| {
        // SAFETY: both calls only ask, and fail for a number that is not open.
        unsafe {
            let socket = BorrowedSocket::borrow_raw(number as RawSocket);
            GetFileType(number as HANDLE) == FILE_TYPE_DISK
                || SockRef::from(&socket).r#type().is_ok()
        }
    };
    Some((4..HIGHEST_HANDLE).step_by(4).filter(is_descriptor).count())
}

pub fn cheap_socket_pair() -> (Socket, Socket) {
    crate::support::tcp_sockets()
}

/// Waits for at most `timeout`.
pub fn is_readable(handle: impl AsSocket, timeout: Duration) -> bool {
    let mut entry = WSAPOLLFD {
        fd: handle.as_socket().as_raw_socket() as SOCKET,
        events: POLLRDNORM,
        revents: 0,
    };
    // SAFETY: it is given one entry, and a count of one.
    let ready = unsafe { WSAPoll(&mut entry, 1, timeout.as_millis().try_into().unwrap()) };
    assert!(ready >= 0, "WSAPoll failed: {}", io::Error::last_os_error());
    ready > 0
}

/// Wine 8 takes a socket's error when it polls, so that a read after the poll finds only the end.
pub fn poll_forgets_resets() -> bool {
    let (mut ours, theirs) = crate::support::tcp_sockets();
    crate::support::Peer::new(theirs).reset();
    is_readable(&ours, crate::support::patience()) && matches!(ours.read(&mut [0]), Ok(0))
}

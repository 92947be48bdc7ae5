//! Windows, and Wine.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawSocket, AsSocket, BorrowedSocket, RawSocket};
use std::process::{Child, Command};
use std::time::Duration;

use ringmark_engine::Descriptor;
use ringmark_engine::queue::Handle;
use ringmark_engine::socket2::{SockRef, Socket};
use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, SOCKET, WSAPOLLFD, WSAPoll};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_DELETE_ON_CLOSE, FILE_TYPE_DISK, GetFileType,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

pub const COARSE_TIMERS: Option<&str> = Some("Windows lacks waits shorter than a millisecond");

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

/// The system starts and ends threads of its own in every process.
pub fn own_threads() -> Option<usize> {
    None
}

pub fn socket(descriptor: &Descriptor) -> SockRef<'_> {
    descriptor.into()
}

pub fn handle_of(socket: Socket) -> Handle {
    socket.into()
}

/// Unlike `tempfile`'s own, it can be opened again, so IOCP makes overlapped calls on it.
pub fn nameless_file() -> File {
    let mut options = File::options();
    options
        .read(true)
        .write(true)
        .create_new(true)
        .custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let file = tempfile::Builder::new()
        .disable_cleanup(true)
        .make(|path| options.open(path));
    file.unwrap().into_file()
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

/// Of all the process's threads, in whole clock ticks.
pub fn cpu_time() -> Option<Duration> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes only to those four.
    let known = unsafe {
        GetProcessTimes(
            GetCurrentProcess(),
            &mut created,
            &mut exited,
            &mut kernel,
            &mut user,
        )
    };
    let units =
        |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (known != 0).then(|| Duration::from_nanos(100 * (units(kernel) + units(user))))
}

/// A process may have millions of handles.
pub fn allow_descriptors(_count: u64) {}

//! One handle type for sockets and files, with what Windows will not tell about them later.

use std::fs::File;
use std::os::windows::io::{
    AsRawHandle, AsRawSocket, AsSocket, BorrowedSocket, OwnedHandle, OwnedSocket, RawSocket,
};
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};
use std::{fmt, io, net};

use socket2::Socket;

use super::file::OpenFile;
use crate::Descriptor;
use crate::sys::counted;

/// An open socket or file, closed on drop.
///
/// It converts from the standard library's sockets and files, and back with `try_from`.
pub struct Handle(Arc<Object>);

/// A borrowed socket: the only kind of handle that can be polled.
pub type BorrowedHandle<'a> = BorrowedSocket<'a>;

/// Tells one completion port from every other that the process has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PortId(pub u64);

struct Object {
    kind: Kind,
    /// The port that gets its completions, for life. `None` if an attempt to tie it failed.
    port: OnceLock<Option<PortId>>,
}

enum Kind {
    Socket(Socket),
    File(OpenFile),
}

impl Handle {
    fn new(kind: Kind) -> Self {
        Self(Arc::new(Object {
            kind,
            port: OnceLock::new(),
        }))
    }

    /// The socket, unless it is a file.
    pub fn as_socket(&self) -> Option<BorrowedSocket<'_>> {
        match &self.0.kind {
            Kind::Socket(socket) => Some(socket.as_socket()),
            Kind::File(_) => None,
        }
    }

    fn into_kind(self) -> Kind {
        Arc::into_inner(self.0)
            .expect("a handle has one owner")
            .kind
    }
}

macro_rules! socket_conversions {
    ($($socket:ty),*) => {$(
        impl From<$socket> for Handle {
            fn from(socket: $socket) -> Self {
                Self::new(Kind::Socket(socket.into()))
            }
        }

        impl TryFrom<Handle> for $socket {
            type Error = io::Error;

            fn try_from(handle: Handle) -> io::Result<Self> {
                match handle.into_kind() {
                    Kind::Socket(socket) => Ok(socket.into()),
                    Kind::File(_) => Err(not_a_socket()),
                }
            }
        }
    )*};
}

socket_conversions!(
    Socket,
    OwnedSocket,
    net::TcpStream,
    net::TcpListener,
    net::UdpSocket
);

impl From<File> for Handle {
    fn from(file: File) -> Self {
        Self::new(Kind::File(OpenFile::new(file)))
    }
}

impl From<OwnedHandle> for Handle {
    fn from(handle: OwnedHandle) -> Self {
        File::from(handle).into()
    }
}

impl TryFrom<Handle> for File {
    type Error = io::Error;

    fn try_from(handle: Handle) -> io::Result<Self> {
        match handle.into_kind() {
            Kind::File(file) => Ok(file.into_std()),
            Kind::Socket(_) => Err(not_a_file()),
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({:#x})", RawHandle::of(self).value)
    }
}

fn not_a_socket() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "not a socket; on Windows nothing else can be polled",
    )
}

fn not_a_file() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "a socket is not a file")
}

/// A handle's number and address, which may cross threads.
///
/// Whoever stores one also keeps its [`Handle`] open, or forgets this before closing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RawHandle {
    value: usize,
    object: NonNull<Object>,
}

// SAFETY: it stands for a shared reference to an `Object`, which is `Sync`.
unsafe impl Send for RawHandle {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawHandle {}

impl RawHandle {
    #[inline]
    pub fn of(handle: &Handle) -> Self {
        Self {
            value: match &handle.0.kind {
                Kind::Socket(socket) => socket.as_raw_socket() as usize,
                Kind::File(file) => file.get().as_raw_handle() as usize,
            },
            object: NonNull::from(&*handle.0),
        }
    }

    /// A small number that no other open handle has, for use as a table index.
    #[inline]
    pub fn index(self) -> usize {
        // Handles are multiples of four.
        self.value / 4
    }

    #[inline]
    pub fn number(self) -> RawSocket {
        self.value as RawSocket
    }

    /// Unsupported unless it is a socket.
    pub fn pollable(self) -> io::Result<Self> {
        self.socket().map(|_| self)
    }

    #[inline]
    fn object(&self) -> &Object {
        // SAFETY: it came from an open handle, which its holder keeps open.
        unsafe { self.object.as_ref() }
    }

    #[inline]
    pub fn socket(&self) -> io::Result<&Socket> {
        match &self.object().kind {
            Kind::Socket(socket) => Ok(socket),
            Kind::File(_) => Err(not_a_socket()),
        }
    }

    #[inline]
    pub fn is_socket(self) -> bool {
        matches!(self.object().kind, Kind::Socket(_))
    }

    #[inline]
    pub fn file(&self) -> io::Result<&OpenFile> {
        match &self.object().kind {
            Kind::File(file) => Ok(file),
            Kind::Socket(_) => Err(not_a_file()),
        }
    }

    /// Whether its completions go to `port`. The first port to ask gets to `tie` it.
    #[inline]
    pub fn belongs_to(self, port: PortId, tie: impl FnOnce() -> bool) -> bool {
        *self.object().port.get_or_init(|| tie().then_some(port)) == Some(port)
    }
}

impl AsSocket for RawHandle {
    /// Calls on it fail if it is a file.
    #[inline]
    fn as_socket(&self) -> BorrowedSocket<'_> {
        // SAFETY: the number came from an open handle, which its holder keeps open.
        unsafe { BorrowedSocket::borrow_raw(self.number()) }
    }
}

impl AsSocket for Descriptor {
    /// Calls on it fail if it is a file.
    fn as_socket(&self) -> BorrowedSocket<'_> {
        // SAFETY: the descriptor keeps its handle open.
        unsafe { BorrowedSocket::borrow_raw(self.raw().number()) }
    }
}

pub(crate) fn borrow_handle(socket: &Handle) -> BorrowedHandle<'_> {
    socket
        .as_socket()
        .expect("only notifiers are lent, and they are sockets")
}

pub(crate) fn duplicate(socket: BorrowedHandle<'_>) -> io::Result<Handle> {
    counted(socket.try_clone_to_owned()).map(Handle::from)
}

/// Sets or clears non-blocking mode. The mode cannot be read, so it is taken to have changed.
pub(crate) fn set_nonblocking(handle: RawHandle, nonblocking: bool) -> io::Result<bool> {
    counted(handle.socket()?.set_nonblocking(nonblocking)).map(|()| true)
}

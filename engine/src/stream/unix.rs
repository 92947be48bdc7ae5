//! Unix stream sockets.

use std::io;
use std::os::unix::net;
use std::path::Path;

use socket2::SockAddr;

use super::{Listener, Stream, kind};
use crate::sys;

/// A Unix stream socket. Descriptors that the peer passes along with its bytes are discarded.
pub type UnixStream = Stream<kind::Unix>;

/// A listening Unix stream socket.
pub type UnixListener = Listener<kind::Unix>;

impl UnixStream {
    /// Connects to the socket at `path`, waiting while its backlog is full.
    pub fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::connect_to(&SockAddr::unix(path)?, None)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = sys::socket_pair()?;
        Ok((Self::from_handle(one), Self::from_handle(other)))
    }

    /// Takes over a connection.
    pub fn from_std(stream: net::UnixStream) -> io::Result<Self> {
        Self::adopt_socket(stream)
    }
}

impl UnixListener {
    /// Listens at `path`, which must not exist.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::own_listener(net::UnixListener::bind(path)?)
    }

    /// Takes over a listener.
    pub fn from_std(listener: net::UnixListener) -> io::Result<Self> {
        Self::adopt_listener(listener)
    }
}

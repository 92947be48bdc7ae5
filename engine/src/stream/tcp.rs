//! TCP.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use socket2::Socket;

use super::race::connect_to_any;
use super::{Listener, Stream, kind, lookup_host};
use crate::sys;

/// A TCP connection.
pub type TcpStream = Stream<kind::Tcp>;

/// A listening TCP socket.
pub type TcpListener = Listener<kind::Tcp>;

impl TcpStream {
    /// Connects to an address.
    pub fn connect(address: SocketAddr) -> io::Result<Self> {
        Self::connect_to(&address.into(), None)
    }

    /// Connects to an address, or fails with [`io::ErrorKind::TimedOut`].
    pub fn connect_timeout(address: SocketAddr, timeout: Duration) -> io::Result<Self> {
        Self::connect_to(&address.into(), Instant::now().checked_add(timeout))
    }

    /// Looks the host up, unless it is numeric, and connects to the first address that answers, all within `timeout`.
    ///
    /// An address that is silent for 250 ms, or for its share of a short timeout, is joined by the next (RFC 8305).
    pub fn connect_host(host: &str, port: u16, timeout: Option<Duration>) -> io::Result<Self> {
        let deadline = sys::deadline_after(timeout);
        let addresses = lookup_host(host, timeout)?.into_iter();
        let addresses = addresses.map(|address| SocketAddr::new(address, port));
        let none = io::Error::new(io::ErrorKind::NotFound, format!("{host} has no address"));
        connect_to_any(addresses.collect(), deadline, none)
    }

    /// Takes over a connection.
    pub fn from_std(stream: std::net::TcpStream) -> io::Result<Self> {
        Self::adopt_socket(stream)
    }

    /// This end's address.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.internet_address(Socket::local_addr)
    }

    /// The other end's address.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.internet_address(Socket::peer_addr)
    }

    /// Sends small writes at once, instead of gathering them.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.with_socket(|socket| socket.set_tcp_nodelay(nodelay))
    }
}

impl TcpListener {
    /// Listens, with the longest backlog that the system allows. Looking up a host name here blocks the thread.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        Self::own_listener(sys::listen(address)?)
    }

    /// Takes over a listener. [`Descriptor::adopt`](crate::Descriptor::adopt) says what copies of it see.
    pub fn from_std(listener: std::net::TcpListener) -> io::Result<Self> {
        Self::adopt_listener(listener)
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.internet_address(Socket::local_addr)
    }
}

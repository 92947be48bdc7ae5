//! UDP.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::ops::Deref;

use socket2::Socket;

use super::Source;
use crate::queue::Released;
use crate::{Descriptor, DescriptorKind, Interest, sys};

/// A UDP socket. Any number of fibers may use it at once.
///
/// On every queue it waits with a Poll and makes the call itself, so a cancel cannot lose a datagram.
#[derive(Debug)]
pub struct UdpSocket(Source);

impl UdpSocket {
    /// Binds a socket. Looking up a host name here blocks the thread.
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = std::net::UdpSocket::bind(address)?;
        Descriptor::own(socket, DescriptorKind::Datagram).map(|it| Self(Source::new(it)))
    }

    /// Takes over a socket.
    pub fn from_std(socket: std::net::UdpSocket) -> io::Result<Self> {
        Descriptor::adopt(socket, DescriptorKind::Datagram).map(|it| Self(Source::new(it)))
    }

    /// Sets the peer of [`send`](Self::send), and receives from it only.
    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.with_socket(|socket| socket.connect(&peer.into()))
    }

    /// The address that it is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.internet_address(Socket::local_addr)
    }

    /// Receives one datagram. What does not fit is discarded.
    pub fn recv(&self, into: &mut [u8]) -> io::Result<usize> {
        self.retry_when_ready(Interest::Read, |socket| {
            sys::recv(socket.raw(), into, false)
        })
    }

    /// Receives one datagram, with its sender.
    pub fn recv_from(&self, into: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.retry_when_ready(Interest::Read, |socket| sys::recv_from(socket.raw(), into))
    }

    /// Sends one datagram to the connected peer.
    pub fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        self.retry_when_ready(Interest::Write, |socket| sys::send(socket.raw(), bytes))
    }

    /// Sends one datagram.
    pub fn send_to(&self, bytes: &[u8], peer: SocketAddr) -> io::Result<usize> {
        let peer = peer.into();
        self.retry_when_ready(Interest::Write, |socket| {
            sys::send_to(socket.raw(), bytes, &peer)
        })
    }

    /// See [`Source::release`].
    pub fn release(self) -> io::Result<Released> {
        self.0.release()
    }
}

impl Deref for UdpSocket {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.0
    }
}

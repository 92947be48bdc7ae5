//! A flag that any thread can raise and any poller can watch: a datagram socket that talks to itself.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};

use crate::sys::{Handle, RawHandle, count, recv, send};

#[derive(Debug)]
pub(crate) struct Notifier(Handle);

impl Notifier {
    pub fn new() -> io::Result<Self> {
        count(5);
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        // Connected, it receives from nobody else.
        socket.connect(socket.local_addr()?)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket.into()))
    }

    /// Makes the handle readable.
    pub fn raise(&self) {
        // A full socket drops the datagram, and is readable. Would-block says only that another
        // thread's send has not returned, and that one's datagram may have been cleared already.
        let would_block = |error: io::Error| error.kind() == io::ErrorKind::WouldBlock;
        while send(RawHandle::of(&self.0), &[1]).is_err_and(would_block) {
            std::thread::yield_now();
        }
    }

    pub fn clear(&self) {
        while recv(RawHandle::of(&self.0), &mut [0], false).is_ok() {}
    }

    pub fn handle(&self) -> &Handle {
        &self.0
    }
}

//! One connection of the load client. It has at most one request out, and verifies the reply.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use socket2::SockRef;

use crate::error::{Doing, Result};
use crate::payload::{Messages, Pattern, Verifier};

pub struct Connection {
    socket: TcpStream,
    index: usize,
    requests: Messages,
    verifier: Verifier,
    sent: u64,
    /// How much of the current request is written, while some of it is not.
    written: Option<usize>,
    /// Where the current request's latency runs from.
    pub since: Instant,
}

impl Connection {
    pub fn open(
        port: u16,
        patience: Duration,
        pattern: &Pattern,
        index: usize,
    ) -> io::Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let socket = std::net::TcpStream::connect_timeout(&address, patience)?;
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket: TcpStream::from_std(socket),
            index,
            requests: pattern.messages(index),
            verifier: pattern.verifier(index),
            sent: 0,
            written: None,
            since: Instant::now(),
        })
    }

    pub fn register(&mut self, registry: &Registry) -> Result<()> {
        let interest = Interest::READABLE | Interest::WRITABLE;
        registry
            .register(&mut self.socket, Token(self.index), interest)
            .doing("watching a connection")
    }

    pub fn deregister(&mut self, registry: &Registry) -> Result<()> {
        registry
            .deregister(&mut self.socket)
            .doing("watching a connection")
    }

    pub fn awaits_reply(&self) -> bool {
        self.verifier.whole() < self.sent
    }

    pub fn send(&mut self, since: Instant) -> Result<()> {
        self.since = since;
        self.sent += 1;
        self.written = Some(0);
        self.flush()
    }

    /// Does what the socket now allows, and says whether that completed the reply. Reading while
    /// still writing is what lets a request be larger than the sockets' buffers.
    pub fn advance(&mut self, scratch: &mut [u8]) -> Result<bool> {
        let awaited = self.awaits_reply();
        self.flush()?;
        while let Some(count) =
            unless_blocked(self.socket.read(scratch)).doing("reading a reply")?
        {
            self.verifier.check(&scratch[..count], self.sent)?;
            // A short read drained the socket, but on Windows only a failed one re-arms it.
            if cfg!(unix) && count < scratch.len() && !self.awaits_reply() {
                break;
            }
        }
        Ok(awaited && !self.awaits_reply())
    }

    fn flush(&mut self) -> Result<()> {
        while let Some(written) = self.written {
            let rest = &self.requests.current()[written..];
            match unless_blocked(self.socket.write(rest)).doing("writing a request")? {
                None => break,
                Some(count) if count < rest.len() => self.written = Some(written + count),
                Some(_) => {
                    self.written = None;
                    self.requests.advance();
                }
            }
        }
        Ok(())
    }

    /// Any bytes that are still to be read are a surplus.
    pub fn check_quiet(&mut self, scratch: &mut [u8]) -> Result<()> {
        match self.socket.read(scratch) {
            Ok(count @ 1..) => self.verifier.check(&scratch[..count], self.sent),
            _ => Ok(()),
        }
    }

    /// Ends the stream in order, as a bare reset would crash many simple servers. The reset that
    /// follows keeps the port out of TIME_WAIT, provided that the server has not closed yet.
    pub fn close(self) {
        // If either fails, the connection is gone already.
        let _ = SockRef::from(&self.socket).set_linger(Some(Duration::ZERO));
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

fn unless_blocked(outcome: io::Result<usize>) -> io::Result<Option<usize>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}

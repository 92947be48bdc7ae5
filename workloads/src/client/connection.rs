//! One connection of the load client. It has one batch of requests out at a time, and outlives its
//! socket where the protocol lets a server close.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use ringmark_engine::{Buffer, Completion};
use socket2::{Domain, Socket, Type};

use super::protocol::{Conversation, Manners, Reply};
use super::wire::{Arrival, Link, Wire};
use crate::Error;
use crate::error::{Doing, Result};

pub struct Connection {
    /// Among all the client's connections.
    pub number: usize,
    /// Among those of its lane.
    index: usize,
    address: SocketAddr,
    manners: Manners,
    pub conversation: Box<dyn Conversation>,
    link: Option<Link>,
    /// Whether the present socket has carried a reply.
    proven: bool,
    /// Kept from a socket that has ended, for the next.
    inbox: Option<Buffer>,
    owed: usize,
    pub traces: Traces,
}

/// What the replies were like.
#[derive(Clone, Copy, Default)]
pub struct Traces {
    pub replies: u64,
    pub body_bytes: u64,
    /// Sockets that the server closed unannounced, with a request unanswered.
    pub cuts: u64,
}

/// Without `patience` it does not wait, and a failure shows at the first send or receive.
pub fn dial(address: SocketAddr, patience: Option<Duration>) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_tcp_nodelay(true)?;
    if let Some(patience) = patience {
        socket.connect_timeout(&address.into(), patience)?;
    }
    socket.set_nonblocking(true)?;
    if patience.is_none()
        && let Err(error) = socket.connect(&address.into())
        && error.kind() != io::ErrorKind::WouldBlock
        && error.raw_os_error() != Some(libc::EINPROGRESS)
    {
        return Err(error);
    }
    Ok(socket)
}

impl Connection {
    pub fn new(
        number: usize,
        index: usize,
        address: SocketAddr,
        manners: Manners,
        conversation: Box<dyn Conversation>,
    ) -> Self {
        Self {
            number,
            index,
            address,
            manners,
            conversation,
            link: None,
            proven: false,
            inbox: None,
            owed: 0,
            traces: Traces::default(),
        }
    }

    pub fn attach(&mut self, socket: Socket, wire: &mut Wire) -> Result<()> {
        self.link = Some(Link::new(socket, self.index, self.manners.lasting, wire)?);
        self.proven = false;
        self.listen(wire);
        Ok(())
    }

    fn listen(&mut self, wire: &mut Wire) {
        if let Some(link) = &mut self.link {
            let fresh = || vec![0; self.manners.read_size].into();
            link.receive(self.inbox.take().unwrap_or_else(fresh), wire);
        }
    }

    /// Only while no request is out.
    pub fn change_wires(&mut self, from: &mut Wire, to: &mut Wire) -> Result<()> {
        if let Some(link) = &mut self.link {
            link.leave(from)?;
            link.join(to)?;
        }
        self.listen(to);
        Ok(())
    }

    pub fn send(&mut self, requests: usize, wire: &mut Wire) -> Result<()> {
        if self.link.is_none() {
            if !self.manners.reconnects {
                return Err(self.closed_early());
            }
            let socket = dial(self.address, None).doing("connecting to the server")?;
            self.attach(socket, wire)?;
        }
        let link = self.link.as_mut().expect("it has just been attached");
        self.owed = requests;
        self.conversation.write(requests, &mut link.outbox);
        link.flush(wire)
    }

    /// Says whether that brought the batch's last reply.
    pub fn complete(&mut self, completion: Completion, wire: &mut Wire) -> Result<bool> {
        let Some(link) = &mut self.link else {
            return Ok(false);
        };
        let awaited = self.owed > 0;
        let is_over = match link.complete(completion, wire)? {
            Arrival::Nothing => return Ok(false),
            Arrival::Bytes(buffer, count) => {
                let was_last = self.read(&buffer[..count])?;
                self.inbox = Some(buffer);
                was_last
            }
            Arrival::Closed => self.end(true).map(|()| true)?,
            Arrival::Reset => self.end(false).map(|()| true)?,
        };
        if is_over {
            self.close(wire)?;
            if self.owed > 0 {
                self.send(self.owed, wire)?;
            }
        } else {
            self.listen(wire);
        }
        Ok(awaited && self.owed == 0)
    }

    /// Says whether the socket has carried its last reply.
    fn read(&mut self, mut bytes: &[u8]) -> Result<bool> {
        let mut was_last = false;
        while !bytes.is_empty() {
            if self.owed == 0 || was_last {
                return Err(Error::WrongBytes(format!(
                    "connection {} got more than it asked for: {}",
                    self.number,
                    super::protocol::excerpt(bytes)
                )));
            }
            if let Some(reply) = self.conversation.read(&mut bytes)? {
                was_last = reply.is_last;
                self.count(reply);
            }
        }
        Ok(was_last)
    }

    /// A server may close a connection that it has served, and that can cross the next request.
    /// One that closes a new connection would never answer.
    fn end(&mut self, in_order: bool) -> Result<()> {
        match self.conversation.end(in_order)? {
            Some(reply) => self.count(reply),
            None if self.owed == 0 => {}
            None if self.proven && self.manners.reconnects => self.traces.cuts += 1,
            None => return Err(self.closed_early()),
        }
        Ok(())
    }

    fn count(&mut self, reply: Reply) {
        (self.owed, self.proven) = (self.owed - 1, true);
        self.traces.replies += 1;
        self.traces.body_bytes += reply.body_bytes;
    }

    fn closed_early(&self) -> Error {
        Error::Failed(format!("connection {} was closed early", self.number))
    }

    pub fn close(&mut self, wire: &mut Wire) -> Result<()> {
        self.link.take().map_or(Ok(()), |link| link.close(wire))
    }
}

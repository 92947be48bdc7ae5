//! The client's sockets, on one of the engine's queues.
//!
//! On io_uring each socket has a standing receive, and one system call sends a whole pass's
//! requests and reaps its replies. Elsewhere the Poll queue says what is ready, and the calls are made here.

use std::io::{self, ErrorKind, Read};
use std::mem;
use std::net::Shutdown;
use std::time::Duration;

use ringmark_engine::queue::Trigger;
use ringmark_engine::ring::UringFeatures;
use ringmark_engine::{
    BackendKind, Buffer, Completion, Descriptor, DescriptorKind, Interest, Operation,
    OperationQueue, Output, PollQueue, Registration, Request, Ring, Status, Submitted, Token,
};
use socket2::{SockRef, Socket};

use crate::Error;
use crate::error::{Doing, Result};

pub struct Wire {
    queue: Box<dyn OperationQueue>,
    multishot: bool,
    /// The most completions of one pass, so that other duties are never far away.
    batch: usize,
    arrived: Vec<Completion>,
    links_made: u32,
}

/// One socket. It has a receive pending, except while what that brought is looked at.
pub struct Link {
    descriptor: Descriptor,
    /// The connection's index, below a number that tells this socket from its earlier ones.
    tag: u64,
    registered: bool,
    receiving: Option<Token>,
    sending: Option<Token>,
    /// Bytes for the next [`Link::flush`].
    pub outbox: Vec<u8>,
    /// `None` while a send has it.
    spare: Option<Vec<u8>>,
}

pub enum Arrival {
    Nothing,
    /// That many bytes, in a buffer to hand back to [`Link::receive`].
    Bytes(Buffer, usize),
    Closed,
    Reset,
}

impl Wire {
    pub fn on_io_uring() -> Result<Self> {
        let ring = Ring::options().backend(BackendKind::IoUring).build();
        let ring = ring.map_err(|error| {
            Error::MachineLimit(format!(
                "creating the client's ring: {error}; RINGMARK_NO_IO_URING=1 does without"
            ))
        })?;
        let multishot = ring
            .uring_features()
            .contains(UringFeatures::MULTISHOT_RECV);
        // Half of the completions are those of sends.
        Ok(Self::new(Box::new(ring), multishot, 32))
    }

    pub fn polling(batch: usize) -> Result<Self> {
        let queue = PollQueue::new().doing("creating the client's poller")?;
        Ok(Self::new(Box::new(queue), false, batch))
    }

    fn new(queue: Box<dyn OperationQueue>, multishot: bool, batch: usize) -> Self {
        Self {
            queue,
            multishot,
            batch,
            arrived: Vec::new(),
            links_made: 0,
        }
    }

    /// Hands the system what was submitted, and collects what has ended within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Result<()> {
        let patience = patience * u32::from(self.arrived.is_empty());
        (self.queue)
            .wait_completions(Some(patience), self.batch, &mut self.arrived)
            .doing("waiting for replies")
    }

    /// Exchanges an empty list for what has been collected.
    pub fn take_arrived(&mut self, completions: &mut Vec<Completion>) {
        mem::swap(&mut self.arrived, completions);
    }

    fn submit(&mut self, operation: Operation, tag: u64) -> Option<Token> {
        match self.queue.submit(Request::new(operation).tagged(tag)) {
            Submitted::Pending(token) => Some(token),
            Submitted::Completed(completion) => {
                self.arrived.push(completion);
                None
            }
        }
    }
}

/// The index that was given to the completion's [`Link`].
pub fn index_of(completion: &Completion) -> usize {
    completion.tag as u32 as usize
}

impl Link {
    /// Takes a non-blocking socket. A registration pays only on one that is `lasting`.
    pub fn new(socket: Socket, index: usize, lasting: bool, wire: &mut Wire) -> Result<Self> {
        let socket = std::net::TcpStream::from(socket);
        let mut link = Self {
            descriptor: Descriptor::adopt(socket, DescriptorKind::Socket)
                .doing("adopting a connection")?,
            tag: index as u64,
            registered: lasting,
            receiving: None,
            sending: None,
            outbox: Vec::new(),
            spare: Some(Vec::new()),
        };
        link.join(wire)?;
        Ok(link)
    }

    pub fn join(&mut self, wire: &mut Wire) -> Result<()> {
        wire.links_made = wire.links_made.wrapping_add(1);
        self.tag = u64::from(wire.links_made) << 32 | u64::from(self.tag as u32);
        if !self.registered {
            return Ok(());
        }
        let registration = Registration {
            descriptor: self.descriptor.clone(),
            interest: Interest::Read,
            trigger: Trigger::Level,
            multishot: wire.multishot,
        };
        wire.queue.add(&registration).doing("watching a connection")
    }

    /// Gives up what is pending.
    pub fn leave(&mut self, wire: &mut Wire) -> Result<()> {
        let mut pending = self.receiving.take().into_iter().chain(self.sending.take());
        (pending.try_for_each(|token| wire.queue.cancel(token)))
            .and_then(|()| match self.registered {
                true => wire.queue.remove(&self.descriptor, Interest::Read),
                false => Ok(()),
            })
            .and_then(|()| wire.queue.settle(&self.descriptor))
            .doing("letting a connection go")
    }

    /// Ends the stream in order, as a bare reset would crash many simple servers. The reset that
    /// follows keeps the port out of TIME_WAIT, provided that the server has not closed yet.
    pub fn close(mut self, wire: &mut Wire) -> Result<()> {
        self.leave(wire)?;
        // If either fails, the connection is gone already.
        let _ = self.socket().set_linger(Some(Duration::ZERO));
        let _ = self.socket().shutdown(Shutdown::Write);
        Ok(())
    }

    fn socket(&self) -> SockRef<'_> {
        SockRef::from(&self.descriptor)
    }

    pub fn receive(&mut self, buffer: Buffer, wire: &mut Wire) {
        let operation = Operation::Recv {
            descriptor: self.descriptor.clone(),
            buffer,
            peek: false,
        };
        self.receiving = wire.submit(operation, self.tag);
    }

    /// Sends the outbox, now or after the send that is under way.
    pub fn flush(&mut self, wire: &mut Wire) -> Result<()> {
        let Some(spare) = self.spare.take_if(|_| !self.outbox.is_empty()) else {
            return Ok(());
        };
        let buffer = Buffer::from(mem::replace(&mut self.outbox, spare));
        let sent = match wire.queue.only_waits().then(|| self.socket().send(&buffer)) {
            None => Ok(0),
            // That is how macOS and Windows say that a socket is still connecting.
            Some(Err(error)) if error.kind() == ErrorKind::NotConnected => Ok(0),
            Some(sent) => sent,
        };
        self.go_on_sending(buffer, sent, wire)
    }

    fn go_on_sending(
        &mut self,
        mut buffer: Buffer,
        sent: io::Result<usize>,
        wire: &mut Wire,
    ) -> Result<()> {
        buffer.advance(match sent {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            // The receive hears of it too, after any replies that came first.
            Err(error) if is_reset(&error) => buffer.len(),
            sent => sent.doing("writing a request")?,
        });
        if !buffer.is_empty() {
            let descriptor = self.descriptor.clone();
            self.sending = wire.submit(Operation::Send { descriptor, buffer }, self.tag);
            return Ok(());
        }
        self.sending = None;
        self.spare.insert(buffer.into_vec()).clear();
        self.flush(wire)
    }

    pub fn complete(&mut self, completion: Completion, wire: &mut Wire) -> Result<Arrival> {
        if completion.tag != self.tag {
            return Ok(Arrival::Nothing);
        }
        let is_send = matches!(completion.operation, Operation::Send { .. });
        let mut buffer = completion.operation.into_buffer();
        let moved = match completion.status {
            Status::Done(Ok(Output::Count(count))) => Ok(count),
            Status::Done(Err(error)) => Err(error),
            Status::Ready if is_send => self.socket().send(&buffer),
            Status::Ready => (&*self.socket()).read(&mut buffer),
            other => unreachable!("a transfer with no deadline cannot end as {other:?}"),
        };
        if is_send {
            return self
                .go_on_sending(buffer, moved, wire)
                .map(|()| Arrival::Nothing);
        }
        self.receiving = None;
        Ok(match moved {
            Ok(0) => Arrival::Closed,
            Err(error) if is_reset(&error) => Arrival::Reset,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.receive(buffer, wire);
                Arrival::Nothing
            }
            moved => Arrival::Bytes(buffer, moved.doing("reading a reply")?),
        })
    }
}

fn is_reset(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    matches!(
        error.kind(),
        ConnectionReset | ConnectionAborted | BrokenPipe
    )
}

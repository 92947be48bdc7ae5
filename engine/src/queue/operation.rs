//! The closed set of operations.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use socket2::SockAddr;

use super::{Buffer, Completion, Descriptor, DescriptorKind, Interest, Output, Status, Submitted};
use crate::stream::Resolver;

/// Something to wait for or to perform. It owns its buffer and keeps its descriptor open.
#[derive(Clone, Debug)]
// A plain tag is cheaper to test than one hidden in a vector's capacity.
#[repr(u8)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Operation {
    /// Waits for readiness. Done with [`Output::Events`].
    Poll {
        descriptor: Descriptor,
        interest: Interest,
    },
    /// Done at the request's deadline, never inline. Without one it never ends.
    Timer,
    /// Done with [`Output::Members`] once any has finished; the rest are withdrawn.
    Any { members: Vec<Member> },
    /// Receives from a socket into the buffer's window. With `peek`, the bytes stay in the stream.
    Recv {
        descriptor: Descriptor,
        buffer: Buffer,
        peek: bool,
    },
    /// Sends the buffer's window, or the first part of it, on a socket.
    Send {
        descriptor: Descriptor,
        buffer: Buffer,
    },
    /// Takes a connection from a listener.
    Accept { descriptor: Descriptor },
    /// Connects a socket. After [`Attempt::WouldBlock`], waits for the attempt that is under way.
    Connect {
        descriptor: Descriptor,
        address: Box<SockAddr>,
    },
    /// Reads a pipe or a file: at `offset`, or else at the position, which then moves.
    Read {
        descriptor: Descriptor,
        buffer: Buffer,
        offset: Option<u64>,
    },
    /// Writes a pipe or a file: at `offset`, or else at the position, which then moves.
    Write {
        descriptor: Descriptor,
        buffer: Buffer,
        offset: Option<u64>,
    },
    /// Makes a file durable.
    Fsync {
        descriptor: Descriptor,
        scope: SyncScope,
    },
    /// Finds a host's addresses.
    GetAddrInfo(Box<Lookup<String>>),
    /// Finds an address's name.
    GetNameInfo(Box<Lookup<IpAddr>>),
    /// Waits for one child, given by its id and a descriptor for it, or for any.
    ///
    /// Done leaves the child to be reaped, so a cancelled wait cannot lose its status.
    WaitPid { child: Option<(u32, Descriptor)> },
    /// Takes a signal from a signal descriptor.
    SigWait { descriptor: Descriptor },
}

/// One part of an [`Operation::Any`].
#[derive(Clone, Debug)]
pub enum Member {
    /// Finishes when the descriptor is ready.
    Poll(Descriptor, Interest),
    /// Finishes at that instant.
    Timer(Instant),
}

/// How much of a file a sync makes durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncScope {
    /// Contents and all metadata.
    All,
    /// Contents, and the metadata needed to read them back.
    Data,
}

/// A question for a resolver.
#[derive(Clone)]
pub struct Lookup<Q> {
    /// The name or address to look up.
    pub question: Q,
    /// Who answers.
    pub resolver: Arc<dyn Resolver>,
}

impl<Q: fmt::Debug> fmt::Debug for Lookup<Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.question.fmt(f)
    }
}

impl Operation {
    /// The descriptor that the operation works on, if there is exactly one.
    #[inline]
    pub fn descriptor(&self) -> Option<&Descriptor> {
        match self {
            Self::Poll { descriptor, .. }
            | Self::Recv { descriptor, .. }
            | Self::Send { descriptor, .. }
            | Self::Accept { descriptor }
            | Self::Connect { descriptor, .. }
            | Self::Read { descriptor, .. }
            | Self::Write { descriptor, .. }
            | Self::Fsync { descriptor, .. }
            | Self::WaitPid {
                child: Some((_, descriptor)),
            }
            | Self::SigWait { descriptor } => Some(descriptor),
            _ => None,
        }
    }

    /// The readiness after which the operation's call would not block.
    ///
    /// `None` for timers, Any, lookups, regular files and a wait for any child.
    #[inline]
    pub fn readiness(&self) -> Option<(&Descriptor, Interest)> {
        let (descriptor, interest) = match self {
            Self::Poll {
                descriptor,
                interest,
            } => return Some((descriptor, *interest)),
            Self::Recv { descriptor, .. }
            | Self::Read { descriptor, .. }
            | Self::Accept { descriptor }
            | Self::SigWait { descriptor } => (descriptor, Interest::Read),
            Self::Send { descriptor, .. }
            | Self::Write { descriptor, .. }
            | Self::Connect { descriptor, .. } => (descriptor, Interest::Write),
            Self::WaitPid { child } => (&child.as_ref()?.1, Interest::Read),
            _ => return None,
        };
        (descriptor.kind() != DescriptorKind::File).then_some((descriptor, interest))
    }

    /// The descriptor and direction in which it must not overtake an orphan, and which it freezes as one.
    #[inline]
    pub fn direction(&self) -> Option<(&Descriptor, Interest)> {
        match self {
            Self::Recv { descriptor, .. }
            | Self::Read { descriptor, .. }
            | Self::Accept { descriptor } => Some((descriptor, Interest::Read)),
            Self::Send { descriptor, .. }
            | Self::Write { descriptor, .. }
            | Self::Fsync { descriptor, .. } => Some((descriptor, Interest::Write)),
            _ => None,
        }
    }

    pub(crate) fn is_file_work(&self) -> bool {
        self.descriptor().map(Descriptor::kind) == Some(DescriptorKind::File)
    }

    /// The buffer of a read or a write.
    #[inline]
    pub fn buffer_mut(&mut self) -> Option<&mut Buffer> {
        match self {
            Self::Recv { buffer, .. }
            | Self::Send { buffer, .. }
            | Self::Read { buffer, .. }
            | Self::Write { buffer, .. } => Some(buffer),
            _ => None,
        }
    }

    /// Takes the buffer out of a read or a write; empty for the other operations.
    pub fn into_buffer(mut self) -> Buffer {
        self.buffer_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Answers a read or an accept from what its descriptor has left over. Ask before you perform it.
    #[inline(always)]
    pub fn take_leftovers(&mut self) -> Option<Status> {
        let peek = matches!(self, Self::Recv { peek: true, .. });
        match self {
            Self::Accept { descriptor } => Some(Status::done(Output::Connection(
                descriptor.accept_leftover()?,
            ))),
            Self::Read { descriptor, .. } if descriptor.kind() == DescriptorKind::File => None,
            Self::Recv {
                descriptor, buffer, ..
            }
            | Self::Read {
                descriptor, buffer, ..
            } => {
                if buffer.is_empty() {
                    return Some(Status::done(Output::Count(0)));
                }
                let read = descriptor
                    .has_leftovers()
                    .then(|| descriptor.read_leftovers(buffer, peek))??;
                Some(Status::Done(read.map(Output::Count)))
            }
            _ => None,
        }
    }
}

/// What the submitter learnt from its last system call on the descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attempt {
    /// Nothing: the descriptor may be ready now, with no edge to come.
    #[default]
    None,
    /// It would have blocked, so the next change brings an edge.
    WouldBlock,
    /// A read came back short, so there is probably nothing left; the queue must not rely on it.
    ///
    /// Only queues with [`SKIP_DRAINED`](super::Capabilities::SKIP_DRAINED) see this.
    ShortRead,
}

/// An operation, as it is submitted.
#[derive(Debug)]
pub struct Request {
    /// What to do.
    pub operation: Operation,
    /// When to give up; for a Timer, when to complete.
    pub deadline: Option<Instant>,
    /// The submitter's own number, returned in the completion.
    pub tag: u64,
    /// What came before. For an Any, it holds for every member.
    pub attempt: Attempt,
}

impl Request {
    /// With no deadline, a tag of zero and no attempt before it.
    #[inline]
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            deadline: None,
            tag: 0,
            attempt: Attempt::None,
        }
    }

    /// Sets the deadline.
    #[inline]
    #[must_use]
    pub fn until(self, deadline: impl Into<Option<Instant>>) -> Self {
        let deadline = deadline.into();
        Self { deadline, ..self }
    }

    /// Sets the tag.
    #[inline]
    #[must_use]
    pub fn tagged(self, tag: u64) -> Self {
        Self { tag, ..self }
    }

    /// Sets the attempt that came before.
    #[inline]
    #[must_use]
    pub fn after(self, attempt: Attempt) -> Self {
        Self { attempt, ..self }
    }

    /// Ends the request.
    #[inline]
    pub fn complete(self, status: Status) -> Completion {
        Completion {
            operation: self.operation,
            tag: self.tag,
            status,
        }
    }

    /// Ends the request from within `submit`.
    #[inline]
    pub fn complete_inline(self, status: Status) -> Submitted {
        Submitted::Completed(self.complete(status))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn refuse_after_fork(self) -> Submitted {
        self.complete_inline(Status::failed(super::QueueError::Forked))
    }
}

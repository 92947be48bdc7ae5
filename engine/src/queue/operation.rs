//! The closed set of operations.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use socket2::SockAddr;

use super::{Buffer, Completion, Descriptor, DescriptorKind, Interest, Status, Submitted};
use crate::stream::Resolver;

/// Something to wait for or to perform. It owns its buffer and keeps its descriptor open.
#[derive(Debug)]
// A plain tag is cheaper to test than one hidden in a vector's capacity.
#[repr(u8)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Operation {
    /// Waits for readiness. Done with [`Output::Events`](super::Output::Events).
    Poll {
        descriptor: Descriptor,
        interest: Interest,
    },
    /// Done at the request's deadline, never inline. Without one it never ends.
    Timer,
    /// Done with [`Output::Members`](super::Output::Members) once any has finished; the rest are withdrawn.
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
    #[inline(always)]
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
    #[inline(always)]
    pub fn readiness(&self) -> Option<(&Descriptor, Interest)> {
        let interest = match self {
            Self::Poll {
                descriptor,
                interest,
            } => return Some((descriptor, *interest)),
            Self::Fsync { .. } => return None,
            Self::Send { .. } | Self::Write { .. } | Self::Connect { .. } => Interest::Write,
            _ => Interest::Read,
        };
        let descriptor = self.descriptor()?;
        (descriptor.kind() != DescriptorKind::File).then_some((descriptor, interest))
    }

    /// The descriptor and direction of a read or a write that is not on a regular file.
    #[inline(always)]
    pub(crate) fn transfer(&self) -> Option<(&Descriptor, Interest)> {
        let (descriptor, interest) = match self {
            Self::Recv { descriptor, .. } | Self::Read { descriptor, .. } => {
                (descriptor, Interest::Read)
            }
            Self::Send { descriptor, .. } | Self::Write { descriptor, .. } => {
                (descriptor, Interest::Write)
            }
            _ => return None,
        };
        (descriptor.kind() != DescriptorKind::File).then_some((descriptor, interest))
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
    #[inline(always)]
    pub fn into_buffer(self) -> Buffer {
        match self {
            Self::Recv {
                buffer,
                descriptor: _descriptor,
                ..
            }
            | Self::Send {
                buffer,
                descriptor: _descriptor,
            }
            | Self::Read {
                buffer,
                descriptor: _descriptor,
                ..
            }
            | Self::Write {
                buffer,
                descriptor: _descriptor,
                ..
            } => buffer,
            _ => Buffer::default(),
        }
    }

    /// The same operation with an empty buffer, to report a timeout while the backend holds the real one.
    pub(crate) fn stand_in(&self) -> Self {
        let buffer = Buffer::default();
        match self {
            Self::Poll {
                descriptor,
                interest,
            } => Self::Poll {
                descriptor: descriptor.clone(),
                interest: *interest,
            },
            Self::Timer => Self::Timer,
            Self::Any { members } => Self::Any {
                members: members.clone(),
            },
            Self::Recv {
                descriptor, peek, ..
            } => Self::Recv {
                descriptor: descriptor.clone(),
                buffer,
                peek: *peek,
            },
            Self::Send { descriptor, .. } => Self::Send {
                descriptor: descriptor.clone(),
                buffer,
            },
            Self::Accept { descriptor } => Self::Accept {
                descriptor: descriptor.clone(),
            },
            Self::Connect {
                descriptor,
                address,
            } => Self::Connect {
                descriptor: descriptor.clone(),
                address: address.clone(),
            },
            Self::Read {
                descriptor, offset, ..
            } => Self::Read {
                descriptor: descriptor.clone(),
                buffer,
                offset: *offset,
            },
            Self::Write {
                descriptor, offset, ..
            } => Self::Write {
                descriptor: descriptor.clone(),
                buffer,
                offset: *offset,
            },
            Self::Fsync { descriptor, scope } => Self::Fsync {
                descriptor: descriptor.clone(),
                scope: *scope,
            },
            Self::GetAddrInfo(lookup) => Self::GetAddrInfo(lookup.clone()),
            Self::GetNameInfo(lookup) => Self::GetNameInfo(lookup.clone()),
            Self::WaitPid { child } => Self::WaitPid {
                child: child.clone(),
            },
            Self::SigWait { descriptor } => Self::SigWait {
                descriptor: descriptor.clone(),
            },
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
    #[inline(always)]
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            deadline: None,
            tag: 0,
            attempt: Attempt::None,
        }
    }

    /// Sets the deadline.
    #[inline(always)]
    #[must_use]
    pub fn until(self, deadline: impl Into<Option<Instant>>) -> Self {
        Self {
            deadline: deadline.into(),
            ..self
        }
    }

    /// Sets the tag.
    #[inline(always)]
    #[must_use]
    pub fn tagged(self, tag: u64) -> Self {
        Self { tag, ..self }
    }

    /// Sets the attempt that came before.
    #[inline(always)]
    #[must_use]
    pub fn after(self, attempt: Attempt) -> Self {
        Self { attempt, ..self }
    }

    /// Ends the request.
    #[inline(always)]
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
}

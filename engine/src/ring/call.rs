//! An operation as a backend sees it: plain numbers and addresses.
//!
//! The memory and the descriptor that a call names belong to its operation. The Ring keeps that
//! operation, and touches neither, from the call's start to its last answer: in the ledger while
//! it is wanted, and among the orphans after that. Only heap memory is named, so the operation
//! itself may move. If the Ring cannot get an answer, it leaks the operation.

use std::io;
use std::ptr::NonNull;

use socket2::SockAddr;

use crate::poll::watcher::Target;
use crate::queue::SyncScope;
use crate::sys;
use crate::{Buffer, Descriptor, Interest, Operation, Output};

/// The most that Linux moves in one call; io_uring's lengths have 32 bits.
const MAX_TRANSFER_BYTES: usize = 0x7fff_f000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub target: Target,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Poll {
        interest: Interest,
        multishot: bool,
    },
    Accept {
        multishot: bool,
    },
    /// Receives, or reads a pipe, into the backend's own buffers until it is stopped.
    RecvAhead,
    Recv {
        memory: Memory,
        peek: bool,
    },
    Send {
        memory: Memory,
    },
    Connect {
        address: Address,
    },
    Read {
        memory: Memory,
        offset: Option<u64>,
    },
    Write {
        memory: Memory,
        offset: Option<u64>,
    },
    Sync(SyncScope),
}

/// The window of an operation's buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Memory(NonNull<[u8]>);

/// The boxed address of a Connect.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address(NonNull<SockAddr>);

// SAFETY: plain bytes that only the holder of the call uses until it answers.
unsafe impl Send for Memory {}
// SAFETY: as for `Memory`.
unsafe impl Send for Address {}

impl Memory {
    #[inline]
    fn of(buffer: &mut Buffer) -> Self {
        let len = buffer.len().min(MAX_TRANSFER_BYTES);
        Self(NonNull::from(&mut buffer[..len]))
    }

    pub fn start(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    pub fn len(self) -> u32 {
        self.0.len() as u32
    }
}

impl Address {
    pub fn get(&self) -> &SockAddr {
        // SAFETY: the operation outlives the call; see the module's note.
        unsafe { self.0.as_ref() }
    }
}

impl Call {
    #[inline]
    pub fn new(descriptor: &Descriptor, action: Action) -> Self {
        Self {
            target: descriptor.into(),
            action,
        }
    }

    /// The call that performs the operation, if one does. The caller keeps the module's rule.
    #[inline(always)]
    pub fn performing(operation: &mut Operation) -> Option<Self> {
        let (descriptor, action) = match operation {
            Operation::Recv {
                descriptor,
                buffer,
                peek,
            } => (
                descriptor,
                Action::Recv {
                    memory: Memory::of(buffer),
                    peek: *peek,
                },
            ),
            Operation::Send { descriptor, buffer } => (
                descriptor,
                Action::Send {
                    memory: Memory::of(buffer),
                },
            ),
            Operation::Read {
                descriptor,
                buffer,
                offset,
            } => (
                descriptor,
                Action::Read {
                    memory: Memory::of(buffer),
                    offset: *offset,
                },
            ),
            Operation::Write {
                descriptor,
                buffer,
                offset,
            } => (
                descriptor,
                Action::Write {
                    memory: Memory::of(buffer),
                    offset: *offset,
                },
            ),
            Operation::Connect {
                descriptor,
                address,
            } => (
                descriptor,
                Action::Connect {
                    address: Address(NonNull::from(&**address)),
                },
            ),
            Operation::Fsync { descriptor, scope } => (descriptor, Action::Sync(*scope)),
            _ => return None,
        };
        Some(Self::new(descriptor, action))
    }

    /// The readiness after which the call would not block.
    pub fn interest(&self) -> Interest {
        match self.action {
            Action::Poll { interest, .. } => interest,
            Action::Send { .. } | Action::Write { .. } | Action::Connect { .. } => Interest::Write,
            _ => Interest::Read,
        }
    }

    /// Whether it is a `read` or a `write` that would block a backend, unless [`make`](Self::make) makes it.
    #[inline(always)]
    pub fn needs_care(&self) -> bool {
        matches!(self.action, Action::Read { .. } | Action::Write { .. })
            && self.target.access.may_block()
    }

    /// Makes the system call on this thread. Only the holder of an unanswered call may.
    pub fn make(&self) -> io::Result<Output> {
        let Target { handle, access, .. } = self.target;
        // SAFETY: the operation outlives the call, and nobody else uses its buffer; see the module's note.
        let bytes = |mut memory: Memory| unsafe { memory.0.as_mut() };
        match self.action {
            Action::Recv { memory, peek } => {
                sys::recv(handle, bytes(memory), peek).map(Output::Count)
            }
            Action::Send { memory } => sys::send(handle, bytes(memory)).map(Output::Count),
            Action::Read { memory, offset } => access
                .read(handle, bytes(memory), offset)
                .map(Output::Count),
            Action::Write { memory, offset } => access
                .write(handle, bytes(memory), offset)
                .map(Output::Count),
            Action::Accept { .. } => access.accept(handle).map(Output::Connection),
            Action::Sync(scope) => sys::sync(handle, scope).map(|()| Output::Nothing),
            Action::Connect { address } => access
                .without_blocking(handle, Interest::Write, || {
                    sys::with_socket(handle, |socket| socket.connect(address.get()))
                })
                .map(|()| Output::Nothing),
            Action::Poll { .. } | Action::RecvAhead => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}

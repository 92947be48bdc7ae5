//! An operation as a backend sees it: plain numbers and addresses.

use std::io;
use std::ptr::NonNull;

use socket2::SockAddr;

use crate::poll::watcher::Target;
use crate::queue::SyncScope;
use crate::sys::process::{Reap, child_exit, take_signal};
use crate::sys::{self, Access};
use crate::{Attempt, Buffer, Descriptor, DescriptorKind, Interest, Operation, Output, direct};

/// The most that Linux moves in one call; io_uring's lengths have 32 bits.
const MAX_TRANSFER_BYTES: usize = 0x7fff_f000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Syscall {
    pub target: Target,
    pub opcode: Opcode,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Opcode {
    Poll {
        interest: Interest,
        multishot: bool,
    },
    Accept {
        multishot: bool,
    },
    /// Receives, or reads a pipe, into the backend's own buffers until it is stopped.
    RecvAhead,
    /// With whether it only peeks.
    Recv(Memory, bool),
    Send(Memory),
    Connect(Address),
    /// At an offset, or else at the position.
    Read(Memory, Option<u64>),
    Write(Memory, Option<u64>),
    Sync(SyncScope),
}

/// The window of an operation's buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Memory(NonNull<[u8]>);

/// The boxed address of a Connect.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address(NonNull<SockAddr>);

// SAFETY: it points to plain bytes and an address, which only the holder of the call uses until it answers.
unsafe impl Send for Opcode {}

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
        // SAFETY: whoever called `performing` keeps the operation for as long as this is used.
        unsafe { self.0.as_ref() }
    }
}

impl Syscall {
    #[inline]
    pub fn new(descriptor: &Descriptor, opcode: Opcode) -> Self {
        Self {
            target: descriptor.into(),
            opcode,
        }
    }

    pub fn poll(descriptor: &Descriptor, interest: Interest, multishot: bool) -> Self {
        Self::new(
            descriptor,
            Opcode::Poll {
                interest,
                multishot,
            },
        )
    }

    /// The call that performs the operation, if one does.
    ///
    /// # Safety
    /// It names the operation's heap memory and descriptor. For as long as any copy of it is used,
    /// by a backend or by the kernel, the operation may move but must be neither dropped nor
    /// read or written through. If no last answer can be had, leak the operation.
    #[inline(always)]
    pub unsafe fn performing(operation: &mut Operation) -> Option<Self> {
        let (descriptor, opcode) = match operation {
            Operation::Recv {
                descriptor,
                buffer,
                peek,
            } => (descriptor, Opcode::Recv(Memory::of(buffer), *peek)),
            Operation::Send { descriptor, buffer } => {
                (descriptor, Opcode::Send(Memory::of(buffer)))
            }
            Operation::Read {
                descriptor,
                buffer,
                offset,
            } => (descriptor, Opcode::Read(Memory::of(buffer), *offset)),
            Operation::Write {
                descriptor,
                buffer,
                offset,
            } => (descriptor, Opcode::Write(Memory::of(buffer), *offset)),
            Operation::Connect {
                descriptor,
                address,
            } => (descriptor, Opcode::Connect(Address((&**address).into()))),
            Operation::Fsync { descriptor, scope } => (descriptor, Opcode::Sync(*scope)),
            _ => return None,
        };
        Some(Self::new(descriptor, opcode))
    }

    pub fn is_on_file(&self) -> bool {
        self.target.kind == DescriptorKind::File
    }

    /// The readiness after which the call would not block.
    pub fn interest(&self) -> Interest {
        match self.opcode {
            Opcode::Poll { interest, .. } => interest,
            Opcode::Send(..) | Opcode::Write(..) | Opcode::Connect(..) => Interest::Write,
            _ => Interest::Read,
        }
    }

    /// Whether it is a `read` or a `write` that would block a backend, unless [`make`](Self::make) makes it.
    #[inline]
    pub fn could_block_backend(&self) -> bool {
        matches!(self.opcode, Opcode::Read(..) | Opcode::Write(..))
            && self.target.access.may_block()
    }

    /// Makes the system call on this thread.
    ///
    /// # Safety
    /// The call has not had its last answer, and no copy of it is being made or is with the kernel.
    pub unsafe fn make(&self) -> io::Result<Output> {
        let Target { handle, access, .. } = self.target;
        // SAFETY: by the caller's promise and that of `performing`, the buffer is alive and ours alone.
        let bytes = |mut memory: Memory| unsafe { memory.0.as_mut() };
        let count = match self.opcode {
            Opcode::Recv(memory, peek) => sys::recv(handle, bytes(memory), peek),
            Opcode::Send(memory) => sys::send(handle, bytes(memory)),
            Opcode::Read(memory, offset) => access.read(handle, bytes(memory), offset),
            Opcode::Write(memory, offset) => access.write(handle, bytes(memory), offset),
            Opcode::Accept { .. } => return access.accept(handle).map(Output::Connection),
            Opcode::Sync(scope) => return sys::sync(handle, scope).map(|()| Output::Nothing),
            Opcode::Connect(address) => {
                let connect = || sys::with_socket(handle, |socket| socket.connect(address.get()));
                access.without_blocking(handle, Interest::Write, connect)?;
                return Ok(Output::Nothing);
            }
            Opcode::Poll { .. } | Opcode::RecvAhead => Err(io::ErrorKind::Unsupported.into()),
        };
        count.map(Output::Count)
    }
}

/// Gives a call's bare result the form that its operation promises.
pub(super) fn interpret(operation: &Operation, result: io::Result<Output>) -> io::Result<Output> {
    match (operation, result) {
        (Operation::Connect { .. }, Err(error)) => sys::connect_error(error)?,
        (Operation::Connect { .. } | Operation::Fsync { .. }, Ok(_)) => {}
        (
            Operation::Read {
                descriptor,
                buffer,
                offset,
            }
            | Operation::Write {
                descriptor,
                buffer,
                offset,
            },
            Err(error),
        ) if descriptor.access() == Access::Uncached => {
            return Err(direct::explain(error, descriptor.raw(), buffer, *offset));
        }
        (_, result) => return result,
    }
    Ok(Output::Nothing)
}

impl Operation {
    /// Whether it reads or writes a file with direct I/O.
    #[inline]
    pub(super) fn is_direct_transfer(&self) -> bool {
        matches!(self, Self::Read { descriptor, .. } | Self::Write { descriptor, .. }
            if descriptor.access() == Access::Uncached)
    }

    /// Makes the operation's system call on this thread, after that attempt. Only on a file can it block.
    ///
    /// It fails with would-block until there is [`readiness`](Self::readiness), and as unsupported
    /// for a Poll, a Timer, an Any and a lookup.
    pub fn try_now(&mut self, attempt: Attempt) -> io::Result<Output> {
        match self {
            Self::Connect { descriptor, .. } if attempt == Attempt::WouldBlock => {
                sys::connect_outcome(descriptor.raw()).map(|()| Output::Nothing)
            }
            Self::Accept { descriptor: it } => it.access().accept(it.raw()).map(Output::Connection),
            Self::WaitPid { child } => {
                child_exit(child.as_ref().map(|(pid, _)| *pid), Reap::Later).map(Output::Child)
            }
            Self::SigWait { descriptor } => take_signal(descriptor.raw()).map(Output::Signal),
            _ => {
                // SAFETY: the call is made once, while the operation is borrowed.
                let result = unsafe { Syscall::performing(self).map(|call| call.make()) };
                interpret(self, result.ok_or(io::ErrorKind::Unsupported)?)
            }
        }
    }
}

//! Reading and writing, as actions, for owned buffers and for borrowed ones.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use super::kind::Kind;
use super::perform::{Action, Plan, Repeat, invalid_answer};
use crate::{
    Attempt, Buffer, Capabilities, Descriptor, DescriptorKind, Interest, Operation, Output, sys,
};

/// The most that one operation copies for a caller whose memory cannot be lent to the backend.
const MAX_SOCKET_COPY_BYTES: usize = 256 * 1024;
const MAX_FILE_COPY_BYTES: usize = 4 * 1024 * 1024;

/// The memory of a read or a write.
pub(super) trait Memory {
    fn bytes(&self) -> &[u8];

    #[inline(always)]
    fn address(&self) -> usize {
        self.bytes().as_ptr().addr()
    }

    /// A buffer for an operation to own.
    fn lend(&mut self, limit: usize) -> Buffer;
    /// The operation has filled the first `filled` bytes.
    fn take_back(&mut self, buffer: Buffer, filled: usize);
}

pub(super) trait MemoryMut: Memory {
    fn bytes_mut(&mut self) -> &mut [u8];
}

impl Memory for &mut Buffer {
    #[inline(always)]
    fn address(&self) -> usize {
        Buffer::address(self)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline(always)]
    fn lend(&mut self, _limit: usize) -> Buffer {
        std::mem::take(self)
    }

    #[inline]
    fn take_back(&mut self, buffer: Buffer, _filled: usize) {
        // What stood in for it is empty.
        std::mem::forget(std::mem::replace(*self, buffer));
    }
}

impl MemoryMut for &mut Buffer {
    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self
    }
}

/// A caller's slice, which may be on a fiber's stack. An operation gets the stream's scratch buffer instead.
pub(super) struct Borrowed<'a, S> {
    pub slice: S,
    pub scratch: &'a Cell<Vec<u8>>,
}

fn scratch_buffer(scratch: &Cell<Vec<u8>>, len: usize) -> Buffer {
    let mut bytes = scratch.take();
    if bytes.len() < len {
        // Fresh zeroed pages stay out of memory until they are written.
        bytes = vec![0; len.next_power_of_two()];
    }
    Buffer::window(bytes, 0..len)
}

impl Memory for Borrowed<'_, &[u8]> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.slice
    }

    #[inline(always)]
    fn lend(&mut self, limit: usize) -> Buffer {
        let len = self.slice.len().min(limit);
        let mut buffer = scratch_buffer(self.scratch, len);
        buffer.copy_from_slice(&self.slice[..len]);
        buffer
    }

    fn take_back(&mut self, buffer: Buffer, _filled: usize) {
        self.scratch.set(buffer.into_vec());
    }
}

impl Memory for Borrowed<'_, &mut [u8]> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.slice
    }

    #[inline(always)]
    fn lend(&mut self, limit: usize) -> Buffer {
        scratch_buffer(self.scratch, self.slice.len().min(limit))
    }

    fn take_back(&mut self, buffer: Buffer, filled: usize) {
        self.slice[..filled].copy_from_slice(&buffer[..filled]);
        self.scratch.set(buffer.into_vec());
    }
}

impl MemoryMut for Borrowed<'_, &mut [u8]> {
    #[inline]
    fn bytes_mut(&mut self) -> &mut [u8] {
        self.slice
    }
}

/// The memory, and how much of it an operation holds.
pub(super) struct Loan<M> {
    memory: M,
    lent: usize,
}

impl<M: Memory> Loan<M> {
    #[inline]
    pub fn of(memory: M) -> Self {
        Self { memory, lent: 0 }
    }

    #[inline(always)]
    fn lend(&mut self, kind: DescriptorKind, only_waits: bool) -> Buffer {
        let limit = if kind == DescriptorKind::File {
            MAX_FILE_COPY_BYTES
        } else {
            MAX_SOCKET_COPY_BYTES
        };
        if only_waits || self.memory.bytes().is_empty() {
            self.lent = 0;
            return Buffer::default();
        }
        let buffer = self.memory.lend(limit);
        self.lent = buffer.len();
        buffer
    }

    /// The count, if the operation moved bytes. An answer about an empty buffer only means "try now".
    #[inline(always)]
    fn end(
        &mut self,
        operation: &mut Operation,
        output: Option<&mut Output>,
    ) -> Option<io::Result<usize>> {
        if self.lent == 0 {
            return output
                .filter(|output| !matches!(output, Output::Count(0)))
                .map(|_| Err(invalid_answer()));
        }
        let buffer = operation
            .buffer_mut()
            .map(std::mem::take)
            .unwrap_or_default();
        let count = output.map(|output| match *output {
            Output::Count(count) if count <= self.lent.min(buffer.len()) => Some(count),
            _ => None,
        });
        self.memory.take_back(buffer, count.flatten().unwrap_or(0));
        count.map(|count| count.ok_or_else(invalid_answer))
    }
}

/// What the last read says about the next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastRead {
    Unknown,
    /// It has probably emptied the socket or pipe.
    Short,
    End,
}

/// A stream's memory of its reads.
pub(super) struct ReadState {
    pub last: Cell<LastRead>,
    /// Its file system can refuse a read that would block.
    pub can_read_cached: Cell<bool>,
}

pub(super) struct Reading<'a, K, M> {
    loan: Loan<M>,
    kind: PhantomData<K>,
    state: &'a ReadState,
    offset: Option<u64>,
    peek: bool,
}

impl<'a, K, M: MemoryMut> Reading<'a, K, M> {
    #[inline]
    pub fn new(memory: M, state: &'a ReadState, offset: Option<u64>, peek: bool) -> Self {
        Self {
            loan: Loan::of(memory),
            kind: PhantomData,
            state,
            offset,
            peek,
        }
    }

    #[inline(always)]
    fn note(&self, count: usize, room: usize) -> usize {
        self.state.last.set(match count {
            0 => LastRead::End,
            _ if count < room && !self.peek => LastRead::Short,
            _ => LastRead::Unknown,
        });
        count
    }

    #[inline(always)]
    fn read_file(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<usize> {
        let into = self.loan.memory.bytes_mut();
        if may_block || into.is_empty() {
            return sys::read(descriptor.raw(), into, self.offset);
        }
        if !self.state.can_read_cached.get() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        sys::read_cached(descriptor.raw(), into, self.offset).map_err(|error| {
            if error.kind() != io::ErrorKind::Unsupported {
                return error;
            }
            self.state.can_read_cached.set(false);
            io::ErrorKind::WouldBlock.into()
        })
    }
}

impl<K: Kind, M: MemoryMut> Action for Reading<'_, K, M> {
    type Value = usize;
    const ON_FILE: bool = matches!(K::DESCRIPTOR, DescriptorKind::File);

    #[inline(always)]
    fn interest(&self) -> Interest {
        Interest::Read
    }

    #[inline(always)]
    fn plan(&mut self, capabilities: Capabilities) -> Plan {
        let has = |capability| capabilities.contains(capability);
        // Forgotten now: if this read is killed after its edge, the next must not wait for another.
        let last = self.state.last.replace(LastRead::Unknown);
        let operation_first = match last {
            _ if K::DESCRIPTOR == DescriptorKind::File => (has(Capabilities::FILES)
                && !has(Capabilities::NOWAIT_READS))
            .then_some(Attempt::None),
            LastRead::End => None,
            LastRead::Short if has(Capabilities::SKIP_DRAINED) => Some(Attempt::ShortRead),
            _ => has(Capabilities::DIRECT_DATA).then_some(Attempt::None),
        };
        let registration = if has(Capabilities::MULTISHOT_RECV) {
            Repeat::Multishot
        } else {
            Repeat::Waits
        };
        Plan {
            operation_first,
            registration,
        }
    }

    fn use_leftovers(&mut self, descriptor: &Descriptor) -> Option<io::Result<usize>> {
        descriptor.read_leftovers(self.loan.memory.bytes_mut(), self.peek)
    }

    #[inline(always)]
    fn attempt(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<usize> {
        if K::DESCRIPTOR == DescriptorKind::File {
            return self.read_file(descriptor, may_block);
        }
        let into = self.loan.memory.bytes_mut();
        let room = into.len();
        let count = match K::DESCRIPTOR {
            DescriptorKind::Pipe => sys::read(descriptor.raw(), into, None)?,
            _ => sys::recv(descriptor.raw(), into, self.peek)?,
        };
        Ok(self.note(count, room))
    }

    #[inline(always)]
    fn memory_address(&self) -> usize {
        self.loan.memory.address()
    }

    #[inline(always)]
    fn operation(&mut self, descriptor: Descriptor, only_waits: bool) -> Operation {
        let buffer = self.loan.lend(K::DESCRIPTOR, only_waits);
        match K::DESCRIPTOR {
            DescriptorKind::Pipe | DescriptorKind::File => Operation::Read {
                descriptor,
                buffer,
                offset: self.offset,
            },
            _ => Operation::Recv {
                descriptor,
                buffer,
                peek: self.peek,
            },
        }
    }

    #[inline(always)]
    fn complete(
        &mut self,
        operation: &mut Operation,
        output: Option<&mut Output>,
    ) -> Option<io::Result<usize>> {
        Some(
            self.loan
                .end(operation, output)?
                .map(|count| self.note(count, self.loan.lent)),
        )
    }
}

pub(super) struct Writing<K, M> {
    pub loan: Loan<M>,
    pub kind: PhantomData<K>,
    pub offset: Option<u64>,
}

impl<K: Kind, M: Memory> Action for Writing<K, M> {
    type Value = usize;
    const ON_FILE: bool = matches!(K::DESCRIPTOR, DescriptorKind::File);

    #[inline(always)]
    fn interest(&self) -> Interest {
        Interest::Write
    }

    #[inline(always)]
    fn plan(&mut self, capabilities: Capabilities) -> Plan {
        let direct = match K::DESCRIPTOR {
            DescriptorKind::File => {
                capabilities.contains(Capabilities::FILES)
                    && !capabilities.contains(Capabilities::INLINE_WRITES)
            }
            _ => capabilities.contains(Capabilities::DIRECT_DATA),
        };
        Plan {
            operation_first: direct.then_some(Attempt::None),
            ..Plan::CALL_FIRST
        }
    }

    #[inline(always)]
    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<usize> {
        match K::DESCRIPTOR {
            DescriptorKind::Pipe | DescriptorKind::File => {
                sys::write(descriptor.raw(), self.loan.memory.bytes(), self.offset)
            }
            _ => sys::send(descriptor.raw(), self.loan.memory.bytes()),
        }
    }

    #[inline(always)]
    fn bytes_written(count: &usize) -> usize {
        *count
    }

    #[inline(always)]
    fn memory_address(&self) -> usize {
        self.loan.memory.address()
    }

    #[inline(always)]
    fn operation(&mut self, descriptor: Descriptor, only_waits: bool) -> Operation {
        let buffer = self.loan.lend(K::DESCRIPTOR, only_waits);
        match K::DESCRIPTOR {
            DescriptorKind::Pipe | DescriptorKind::File => Operation::Write {
                descriptor,
                buffer,
                offset: self.offset,
            },
            _ => Operation::Send { descriptor, buffer },
        }
    }

    #[inline(always)]
    fn complete(
        &mut self,
        operation: &mut Operation,
        output: Option<&mut Output>,
    ) -> Option<io::Result<usize>> {
        self.loan.end(operation, output)
    }
}

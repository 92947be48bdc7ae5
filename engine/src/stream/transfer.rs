//! Reading and writing, as actions, for owned buffers and for borrowed ones.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use super::action::{Action, Ended, First, Repeat};
use super::kind::Kind;
use super::memory::{Loan, Memory, MemoryMut};
use crate::fiber::Current;
use crate::sys::Access;
use crate::{Attempt, Capabilities, Descriptor, DescriptorKind, Interest, Operation, Output, sys};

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
    can_read_cached: Cell<bool>,
    /// How many have waited, up to the first that waited bare.
    waits: Cell<u8>,
    last_count: Cell<u16>,
}

impl Default for ReadState {
    fn default() -> Self {
        Self {
            last: Cell::new(LastRead::Unknown),
            can_read_cached: Cell::new(true),
            waits: Cell::new(0),
            last_count: Cell::new(0),
        }
    }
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

    #[inline]
    fn note(&self, count: usize, room: usize) -> usize {
        self.state.last.set(match count {
            0 => LastRead::End,
            _ if count < room && !self.peek => LastRead::Short,
            _ => LastRead::Unknown,
        });
        (self.state.last_count).set(count.try_into().unwrap_or(u16::MAX));
        count
    }

    #[inline(always)]
    fn read_file(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<usize> {
        let into = self.loan.memory.bytes_mut();
        if may_block || into.is_empty() {
            return descriptor
                .access()
                .read(descriptor.raw(), into, self.offset);
        }
        if !self.state.can_read_cached.get() || descriptor.access() == Access::Uncached {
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

    #[inline]
    fn first(&mut self, capabilities: Capabilities) -> First {
        let has = |capability| capabilities.contains(capability);
        // Forgotten now: if this read is killed after its edge, the next must not wait for another.
        match self.state.last.replace(LastRead::Unknown) {
            _ if Self::ON_FILE => {
                First::operation_if(has(Capabilities::FILES) && !has(Capabilities::NOWAIT_READS))
            }
            LastRead::End => First::SystemCall,
            LastRead::Short if has(Capabilities::SKIP_DRAINED) => {
                First::Operation(Attempt::ShortRead)
            }
            _ => First::operation_if(has(Capabilities::DIRECT_DATA)),
        }
    }

    /// A socket or a pipe is tried first, or waited for. A file's bytes are usually there.
    #[inline]
    fn joins_batch(&self, current: &Current<'_>, _follows_a_read: bool) -> bool {
        let length = self.loan.memory.bytes().len();
        Self::ON_FILE && current.batches(K::DESCRIPTOR, M::copied(length))
    }

    #[inline]
    fn waits_bare(&self, current: &Current<'_>) -> bool {
        let ReadState {
            waits, last_count, ..
        } = self.state;
        let Some(bare_after) = current
            .settings
            .choice
            .bare_after
            .filter(|_| !Self::ON_FILE)
        else {
            return false;
        };
        if waits.get() > bare_after {
            return !current.batches(K::DESCRIPTOR, M::copied(last_count.get().into()));
        }
        // One bare wait starts the standing poll, which then serves the operations too.
        waits.replace(waits.get() + 1) == bare_after
    }

    #[inline]
    fn repeat(&self, capabilities: Capabilities) -> Repeat {
        match capabilities.contains(Capabilities::MULTISHOT_RECV) {
            true => Repeat::Multishot,
            false => Repeat::Waits,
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
            DescriptorKind::Pipe => descriptor.access().read(descriptor.raw(), into, None)?,
            _ => sys::recv(descriptor.raw(), into, self.peek)?,
        };
        Ok(self.note(count, room))
    }

    #[inline]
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
    fn complete(&mut self, operation: &mut Operation, output: Option<&mut Output>) -> Ended<usize> {
        let count = self.loan.end(operation, output)?;
        Some(count.map(|count| self.note(count, self.loan.lent)))
    }
}

pub(super) struct Writing<K, M> {
    loan: Loan<M>,
    kind: PhantomData<K>,
    offset: Option<u64>,
}

impl<K, M: Memory> Writing<K, M> {
    pub fn new(memory: M, offset: Option<u64>) -> Self {
        let (loan, kind) = (Loan::of(memory), PhantomData);
        Self { loan, kind, offset }
    }
}

impl<K: Kind, M: Memory> Action for Writing<K, M> {
    type Value = usize;
    const ON_FILE: bool = matches!(K::DESCRIPTOR, DescriptorKind::File);

    fn interest(&self) -> Interest {
        Interest::Write
    }

    #[inline]
    fn first(&mut self, capabilities: Capabilities) -> First {
        let has = |capability| capabilities.contains(capability);
        First::operation_if(match Self::ON_FILE {
            true => has(Capabilities::FILES) && !has(Capabilities::INLINE_WRITES),
            false => has(Capabilities::DIRECT_DATA),
        })
    }

    /// Of a run of writes, each would wait for a pass, and wake the reader by itself.
    #[inline]
    fn joins_batch(&self, current: &Current<'_>, follows_a_read: bool) -> bool {
        let length = self.loan.memory.bytes().len();
        follows_a_read && current.batches(K::DESCRIPTOR, M::copied(length))
    }

    /// On a Ring, a standing poll for room would answer every read of the peer's.
    #[inline]
    fn waits_bare(&self, current: &Current<'_>) -> bool {
        !Self::ON_FILE && current.settings.only_waits
    }

    #[inline(always)]
    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<usize> {
        let (handle, bytes) = (descriptor.raw(), self.loan.memory.bytes());
        match K::DESCRIPTOR {
            DescriptorKind::Socket => sys::send(handle, bytes),
            _ => descriptor.access().write(handle, bytes, self.offset),
        }
    }

    fn bytes_written(count: &usize) -> usize {
        *count
    }

    #[inline]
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
    fn complete(&mut self, operation: &mut Operation, output: Option<&mut Output>) -> Ended<usize> {
        self.loan.end(operation, output)
    }
}

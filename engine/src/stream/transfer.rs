//! Reading and writing, as actions, for owned buffers and for borrowed ones.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;

use super::kind::Kind;
use super::memory::{Loan, Memory, MemoryMut};
use super::perform::{Action, Plan, Repeat};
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
            DescriptorKind::Pipe => descriptor.access().read(descriptor.raw(), into, None)?,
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
                descriptor
                    .access()
                    .write(descriptor.raw(), self.loan.memory.bytes(), self.offset)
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

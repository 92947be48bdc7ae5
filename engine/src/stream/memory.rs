//! The memory of a read or a write, and lending it to an operation.

use std::cell::Cell;
use std::io;

use super::perform::invalid_answer;
use crate::{Buffer, DescriptorKind, Operation, Output};

/// The copy that an operation gets, for a caller whose memory cannot be lent to the backend.
#[derive(Clone, Copy)]
pub(super) struct CopyRule {
    max_bytes: usize,
    alignment: usize,
}

impl CopyRule {
    #[inline(always)]
    const fn of(kind: DescriptorKind) -> Self {
        match kind {
            DescriptorKind::File => Self {
                max_bytes: 4 * 1024 * 1024,
                alignment: FILE_ALIGNMENT,
            },
            _ => Self {
                max_bytes: 256 * 1024,
                alignment: 1,
            },
        }
    }
}

/// Enough for unbuffered I/O on any device.
pub(super) const FILE_ALIGNMENT: usize = 4096;

/// How many bytes come before the first aligned one. `alignment` is a power of two.
#[inline(always)]
pub(super) fn padding(bytes: &[u8], alignment: usize) -> usize {
    bytes.as_ptr().addr().wrapping_neg() & (alignment - 1)
}

/// The memory of a read or a write.
pub(super) trait Memory {
    fn bytes(&self) -> &[u8];

    #[inline(always)]
    fn address(&self) -> usize {
        self.bytes().as_ptr().addr()
    }

    /// A buffer for an operation to own.
    fn lend(&mut self, copy: CopyRule) -> Buffer;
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
    fn lend(&mut self, _copy: CopyRule) -> Buffer {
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

#[inline]
fn scratch_buffer(scratch: &Cell<Vec<u8>>, wanted: usize, copy: CopyRule) -> Buffer {
    let (mut bytes, len) = (scratch.take(), wanted.min(copy.max_bytes));
    let slack = copy.alignment - 1;
    if bytes.len() < len + slack {
        // Fresh zeroed pages stay out of memory until they are written.
        bytes = vec![0; len.next_power_of_two() + slack];
    }
    let start = padding(&bytes, copy.alignment);
    Buffer::window(bytes, start..start + len)
}

impl Memory for Borrowed<'_, &[u8]> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.slice
    }

    #[inline(always)]
    fn lend(&mut self, copy: CopyRule) -> Buffer {
        let mut buffer = scratch_buffer(self.scratch, self.slice.len(), copy);
        let len = buffer.len();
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
    fn lend(&mut self, copy: CopyRule) -> Buffer {
        scratch_buffer(self.scratch, self.slice.len(), copy)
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
    pub memory: M,
    pub lent: usize,
}

impl<M: Memory> Loan<M> {
    #[inline]
    pub fn of(memory: M) -> Self {
        Self { memory, lent: 0 }
    }

    #[inline(always)]
    pub fn lend(&mut self, kind: DescriptorKind, only_waits: bool) -> Buffer {
        if only_waits || self.memory.bytes().is_empty() {
            self.lent = 0;
            return Buffer::default();
        }
        let buffer = self.memory.lend(CopyRule::of(kind));
        self.lent = buffer.len();
        buffer
    }

    /// The count, if the operation moved bytes. An answer about an empty buffer only means "try now".
    #[inline(always)]
    pub fn end(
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

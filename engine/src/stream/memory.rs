//! The memory of a read or a write, and lending it to an operation.

use std::cell::Cell;

use super::action::{Ended, invalid_answer};
use crate::{Buffer, DescriptorKind, Operation, Output};

/// Enough for unbuffered I/O on any device.
const FILE_ALIGNMENT: usize = 4096;

/// The most bytes, and the alignment, of the copy that an operation gets of a caller's slice.
pub(super) const fn copy_rule(kind: DescriptorKind) -> (usize, usize) {
    match kind {
        DescriptorKind::File => (4 * 1024 * 1024, FILE_ALIGNMENT),
        _ => (256 * 1024, 1),
    }
}

/// How many bytes come before the first aligned one. `alignment` is a power of two.
pub(super) fn padding(bytes: &[u8], alignment: usize) -> usize {
    bytes.as_ptr().addr().wrapping_neg() & (alignment - 1)
}

/// The memory of a read or a write.
pub(super) trait Memory {
    /// An operation gets a copy of it.
    const IS_BORROWED: bool = false;

    /// How many bytes an operation of that size would copy.
    #[inline]
    fn copied(bytes: usize) -> usize {
        if Self::IS_BORROWED { bytes } else { 0 }
    }

    fn bytes(&self) -> &[u8];

    #[inline]
    fn address(&self) -> usize {
        self.bytes().as_ptr().addr()
    }

    /// A buffer for an operation to own.
    fn lend(&mut self, kind: DescriptorKind) -> Buffer;
    /// The operation has filled the first `filled` bytes.
    fn take_back(&mut self, buffer: Buffer, filled: usize);
}

pub(super) trait MemoryMut: Memory {
    fn bytes_mut(&mut self) -> &mut [u8];
}

impl Memory for &mut Buffer {
    #[inline]
    fn address(&self) -> usize {
        Buffer::address(self)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self
    }

    #[inline]
    fn lend(&mut self, _kind: DescriptorKind) -> Buffer {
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
fn scratch_buffer(scratch: &Cell<Vec<u8>>, wanted: usize, kind: DescriptorKind) -> Buffer {
    let (max_bytes, alignment) = copy_rule(kind);
    let (mut bytes, len, slack) = (scratch.take(), wanted.min(max_bytes), alignment - 1);
    if bytes.len() < len + slack {
        // Fresh zeroed pages stay out of memory until they are written.
        bytes = vec![0; len.next_power_of_two() + slack];
    }
    let start = padding(&bytes, alignment);
    Buffer::window(bytes, start..start + len)
}

impl Memory for Borrowed<'_, &[u8]> {
    const IS_BORROWED: bool = true;

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.slice
    }

    #[inline]
    fn lend(&mut self, kind: DescriptorKind) -> Buffer {
        let mut buffer = scratch_buffer(self.scratch, self.slice.len(), kind);
        let len = buffer.len();
        buffer.copy_from_slice(&self.slice[..len]);
        buffer
    }

    fn take_back(&mut self, buffer: Buffer, _filled: usize) {
        self.scratch.set(buffer.into_vec());
    }
}

impl Memory for Borrowed<'_, &mut [u8]> {
    const IS_BORROWED: bool = true;

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.slice
    }

    #[inline]
    fn lend(&mut self, kind: DescriptorKind) -> Buffer {
        scratch_buffer(self.scratch, self.slice.len(), kind)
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

    #[inline]
    pub fn lend(&mut self, kind: DescriptorKind, only_waits: bool) -> Buffer {
        if only_waits || self.memory.bytes().is_empty() {
            self.lent = 0;
            return Buffer::default();
        }
        let buffer = self.memory.lend(kind);
        self.lent = buffer.len();
        buffer
    }

    /// The count, if the operation moved bytes. An answer about an empty buffer only means "try now".
    #[inline(always)]
    pub fn end(&mut self, operation: &mut Operation, output: Option<&mut Output>) -> Ended<usize> {
        if self.lent == 0 {
            return output
                .filter(|output| !matches!(output, Output::Count(0)))
                .map(|_| Err(invalid_answer()));
        }
        let buffer = (operation.buffer_mut()).map_or_else(Buffer::default, std::mem::take);
        let count = output.map(|output| match *output {
            Output::Count(count) if count <= self.lent.min(buffer.len()) => Some(count),
            _ => None,
        });
        self.memory.take_back(buffer, count.flatten().unwrap_or(0));
        count.map(|count| count.ok_or_else(invalid_answer))
    }
}

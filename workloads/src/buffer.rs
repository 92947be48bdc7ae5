//! The memory that a workload reads into and writes from.

use std::io;
use std::mem;
use std::ops::{Deref, Range};

/// A block of fixed size that fills from the front. It dereferences to the filled part.
///
/// All of it is initialised, so that every runtime can take it as it is.
pub struct Buffer {
    block: Box<[u8]>,
    /// Only an aligned buffer starts after its block does, or ends before.
    start: usize,
    filled_to: usize,
    end: usize,
}

/// Where in a lent block the contents are, and the room after them.
pub struct Parts {
    pub filled: Range<usize>,
    pub space: Range<usize>,
}

impl Buffer {
    pub fn new(capacity: usize) -> Self {
        Self::aligned(capacity, 1)
    }

    /// One whose address is a multiple of `alignment`, a power of two.
    pub fn aligned(capacity: usize, alignment: usize) -> Self {
        let block: Box<[u8]> = vec![0; capacity + alignment - 1].into();
        let start = block.as_ptr().align_offset(alignment);
        Self {
            block,
            start,
            filled_to: start,
            end: start + capacity,
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.filled_to = self.start;
    }

    #[inline]
    pub fn set(&mut self, bytes: &[u8]) {
        self.clear();
        self.space()[..bytes.len()].copy_from_slice(bytes);
        self.filled_to += bytes.len();
    }

    /// The part that is not filled yet.
    #[inline]
    pub fn space(&mut self) -> &mut [u8] {
        &mut self.block[self.filled_to..self.end]
    }

    /// Takes the outcome of a read into [`Self::space`], and passes it on.
    #[inline]
    pub fn grow(&mut self, outcome: io::Result<usize>) -> io::Result<usize> {
        outcome.inspect(|count| self.filled_to += count)
    }

    #[inline]
    fn parts(&self) -> Parts {
        Parts {
            filled: self.start..self.filled_to,
            space: self.filled_to..self.end,
        }
    }

    /// Hands the block to an operation that must own it.
    #[cfg_attr(not(all(feature = "peers", target_os = "linux")), expect(dead_code))]
    #[inline]
    pub async fn lend<T>(
        &mut self,
        operation: impl AsyncFnOnce(Box<[u8]>, Parts) -> (T, Box<[u8]>),
    ) -> T {
        let outcome;
        (outcome, self.block) = operation(mem::take(&mut self.block), self.parts()).await;
        outcome
    }

    /// The same, for a call that returns only once it is done with the block.
    #[inline]
    pub fn lend_now<T>(&mut self, call: impl FnOnce(Vec<u8>, Parts) -> (T, Vec<u8>)) -> T {
        let (outcome, block) = call(mem::take(&mut self.block).into(), self.parts());
        self.block = block.into();
        outcome
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.block[self.start..self.filled_to]
    }
}

/// Room to read `expected` bytes at once, within reason. The spare bytes let a runtime tell from a
/// short read that the stream is drained, and let a surplus show.
pub fn read_capacity(expected: usize) -> usize {
    expected.min(256 << 10) + 64
}

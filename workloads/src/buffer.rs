//! The memory that a workload reads into and writes from.

use std::io;
use std::mem;
use std::ops::Deref;

/// A block of fixed size that fills from the front. It dereferences to the filled part.
///
/// All of it is initialised, so that every runtime can take it as it is.
pub struct Buffer {
    block: Box<[u8]>,
    filled: usize,
}

impl Buffer {
    pub fn new(capacity: usize) -> Self {
        Self {
            block: vec![0; capacity].into(),
            filled: 0,
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    #[inline]
    pub fn set(&mut self, bytes: &[u8]) {
        self.block[..bytes.len()].copy_from_slice(bytes);
        self.filled = bytes.len();
    }

    /// The part that is not filled yet.
    #[inline]
    pub fn space(&mut self) -> &mut [u8] {
        &mut self.block[self.filled..]
    }

    /// Takes the outcome of a read into [`Self::space`], and passes it on.
    #[inline]
    pub fn grow(&mut self, outcome: io::Result<usize>) -> io::Result<usize> {
        outcome.inspect(|count| self.filled += count)
    }

    /// Hands the block, and how much of it is filled, to an operation that must own it.
    #[cfg_attr(not(all(feature = "peers", target_os = "linux")), expect(dead_code))]
    #[inline]
    pub async fn lend<T>(
        &mut self,
        operation: impl AsyncFnOnce(Box<[u8]>, usize) -> (T, Box<[u8]>),
    ) -> T {
        let outcome;
        (outcome, self.block) = operation(mem::take(&mut self.block), self.filled).await;
        outcome
    }

    /// The same, for a call that returns only once it is done with the block.
    #[inline]
    pub fn lend_now<T>(&mut self, call: impl FnOnce(Vec<u8>, usize) -> (T, Vec<u8>)) -> T {
        let (outcome, block) = call(mem::take(&mut self.block).into(), self.filled);
        self.block = block.into();
        outcome
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.block[..self.filled]
    }
}

/// Room to read `expected` bytes at once, within reason. The spare bytes let a runtime tell from a
/// short read that the stream is drained, and let a surplus show.
pub fn read_capacity(expected: usize) -> usize {
    expected.min(256 << 10) + 64
}

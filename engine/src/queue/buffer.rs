//! The memory that an operation owns.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};

/// A vector, and the window of it that a read fills or a write sends.
///
/// It dereferences to the window. The vector's length never changes.
#[derive(Clone, Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    window: Range<usize>,
}

impl Buffer {
    /// Uses `bytes[window]` only.
    ///
    /// # Panics
    /// If the window is not inside the vector's length.
    #[inline]
    #[track_caller]
    pub fn window(bytes: Vec<u8>, window: Range<usize>) -> Self {
        let _ = &bytes[window.clone()];
        Self { bytes, window }
    }

    /// Moves the window's start past `count` bytes, or to its end.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.window.start += count.min(self.window.len());
    }

    /// Moves the window's end, and says whether the vector had room for that.
    pub(crate) fn try_resize(&mut self, len: usize) -> bool {
        let fits = len <= self.bytes.len() - self.window.start;
        if fits {
            self.window.end = self.window.start + len;
        }
        fits
    }

    /// Where the window starts.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.bytes.as_ptr().addr() + self.window.start
    }

    /// Whether the window is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.window.start == self.window.end
    }

    /// The whole vector.
    #[inline]
    pub fn into_vec(self) -> Vec<u8> {
        self.bytes
    }
}

impl From<Vec<u8>> for Buffer {
    #[inline]
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            window: 0..bytes.len(),
            bytes,
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.window.clone()]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.window.clone()]
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({:?} of {} bytes)", self.window, self.bytes.len())
    }
}

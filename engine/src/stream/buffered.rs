//! Buffered reading.

use std::io::{self, BufRead, Read, Write};
use std::ops::Range;

use super::memory::{copy_rule, padding};
use super::{Stream, kind};
use crate::Buffer;

const DEFAULT_CAPACITY_BYTES: usize = 8 * 1024;

/// A stream that implements [`BufRead`].
///
/// Unlike [`io::BufReader`] it lends its own buffer to the backend, so nothing is copied on the
/// way in. Writes pass straight through.
#[derive(Debug)]
pub struct BufStream<K> {
    stream: Stream<K>,
    capacity: usize,
    /// Empty before the first read, and after one that left it with the backend.
    bytes: Vec<u8>,
    unread: Range<usize>,
}

impl<K> BufStream<K> {
    /// With a buffer of 8 KiB.
    pub fn new(stream: Stream<K>) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY_BYTES, stream)
    }

    /// With a buffer of that many bytes, and at least one.
    pub fn with_capacity(capacity: usize, stream: Stream<K>) -> Self {
        Self {
            stream,
            capacity: capacity.max(1),
            bytes: Vec::new(),
            unread: 0..0,
        }
    }

    /// The stream. A read or a select on it does not see what is buffered here.
    pub fn get_ref(&self) -> &Stream<K> {
        &self.stream
    }

    /// What has been read ahead.
    pub fn buffer(&self) -> &[u8] {
        &self.bytes[self.unread.clone()]
    }

    /// The stream, and what had been read ahead.
    pub fn into_parts(self) -> (Stream<K>, Vec<u8>) {
        let unread = self.buffer().to_vec();
        (self.stream, unread)
    }
}

impl<K: kind::Readable> BufRead for BufStream<K> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            self.unread = 0..0;
            let (_, alignment) = copy_rule(K::DESCRIPTOR);
            self.bytes.resize(self.capacity + (alignment - 1), 0);
            let start = padding(&self.bytes, alignment);
            let window = start..start + self.capacity;
            let buffer = Buffer::window(std::mem::take(&mut self.bytes), window);
            let (count, bytes) = self.stream.read_owned(buffer);
            self.bytes = bytes;
            self.unread = start..start + count?;
        }
        Ok(self.buffer())
    }

    fn consume(&mut self, count: usize) {
        self.unread.start += count.min(self.unread.len());
    }
}

impl<K: kind::Readable> Read for BufStream<K> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && (into.len() >= self.capacity || into.is_empty()) {
            return self.stream.read(into);
        }
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl<K: kind::Socket> Write for BufStream<K> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

//! The byte stream behind sockets, pipes and files.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::{fmt, io};

use super::action::Action;
use super::memory::{Borrowed, Memory, MemoryMut};
use super::transfer::{LastRead, ReadState, Reading, Writing};
use super::{Source, kind};
use crate::queue::Released;
use crate::{Buffer, Descriptor, DescriptorKind, Interest};

/// Bytes in order, with calls that suspend the fiber.
///
/// It implements [`io::Read`] and [`io::Write`], also through a shared reference, so one fiber
/// can read while another writes. A second reader, or writer, at the same time is refused with
/// [`io::ErrorKind::ResourceBusy`].
///
/// The `_owned` calls move their buffer into the operation, and so never copy. They return it,
/// except when a close or a file's timeout leaves it with the backend: then it comes back empty.
#[repr(C)]
pub struct Stream<K> {
    reads: ReadState,
    /// For reads and for writes.
    in_use: [Cell<bool>; 2],
    source: Source,
    scratch: [Cell<Vec<u8>>; 2],
    _kind: PhantomData<K>,
}

pub(super) struct InUse<'a>(&'a Cell<bool>);

impl Drop for InUse<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(false);
    }
}

#[cold]
fn busy() -> io::Error {
    io::Error::new(
        io::ErrorKind::ResourceBusy,
        "another fiber is using this direction of the stream",
    )
}

fn refuse_offset(offset: Option<u64>) -> io::Result<()> {
    offset.map_or(Ok(()), |_| Err(io::ErrorKind::NotSeekable.into()))
}

impl<K: kind::Kind> Stream<K> {
    pub(super) fn new(descriptor: Descriptor) -> Self {
        Self {
            source: Source::new(descriptor),
            reads: ReadState::default(),
            in_use: Default::default(),
            scratch: Default::default(),
            _kind: PhantomData,
        }
    }

    /// See [`Source::release`].
    pub fn release(self) -> io::Result<Released> {
        self.source.release()
    }

    /// Whether it was opened as a file, and turned out to have no position.
    #[inline]
    pub(super) fn is_pipe_as_file(&self) -> bool {
        K::DESCRIPTOR == DescriptorKind::File && self.source.kind != DescriptorKind::File
    }

    /// A file's reads and writes share its position, and so count as one direction.
    #[inline]
    pub(super) fn claim(&self, interest: Interest) -> io::Result<InUse<'_>> {
        let in_use = &self.in_use[usize::from(
            interest == Interest::Write
                && (K::DESCRIPTOR != DescriptorKind::File || self.is_pipe_as_file()),
        )];
        if in_use.replace(true) {
            Err(busy())
        } else {
            Ok(InUse(in_use))
        }
    }

    #[inline]
    pub(super) fn borrowed<S>(&self, interest: Interest, slice: S) -> Borrowed<'_, S> {
        Borrowed {
            slice,
            scratch: &self.scratch[usize::from(interest == Interest::Write)],
        }
    }

    #[inline(always)]
    pub(super) fn read_into(
        &self,
        memory: impl MemoryMut,
        offset: Option<u64>,
        peek: bool,
    ) -> io::Result<usize> {
        if memory.bytes().is_empty() {
            return self.open().map(|_| 0);
        }
        let claim = || self.claim(Interest::Read);
        let _in_use = offset.is_none().then(claim).transpose()?;
        if self.is_pipe_as_file() {
            refuse_offset(offset)?;
            return self.perform(&mut Reading::<kind::PipeRead, _>::new(
                memory,
                &self.reads,
                None,
                peek,
            ));
        }
        self.perform(&mut Reading::<K, _>::new(memory, &self.reads, offset, peek))
    }

    #[inline(always)]
    pub(super) fn write_from(&self, memory: impl Memory, offset: Option<u64>) -> io::Result<usize> {
        if memory.bytes().is_empty() {
            return self.open().map(|_| 0);
        }
        if self.is_pipe_as_file() {
            refuse_offset(offset)?;
            return self.perform(&mut Writing::<kind::PipeWrite, _>::new(memory, offset));
        }
        self.perform(&mut Writing::<K, _>::new(memory, offset))
    }
}

/// Runs an owned-buffer call, and hands the vector back with its result.
#[inline(always)]
pub(super) fn with_owned<T>(
    buffer: impl Into<Buffer>,
    call: impl FnOnce(&mut Buffer) -> io::Result<T>,
) -> (io::Result<T>, Vec<u8>) {
    let mut buffer = buffer.into();
    (call(&mut buffer), buffer.into_vec())
}

impl<K: kind::Readable> Stream<K> {
    /// Reads into the start of the buffer's window; for a plain vector, that is its whole length.
    #[inline]
    pub fn read_owned(&self, buffer: impl Into<Buffer>) -> (io::Result<usize>, Vec<u8>) {
        with_owned(buffer, |buffer| self.read_into(buffer, None, false))
    }

    /// Reads what is there now, or fails with [`io::ErrorKind::WouldBlock`]. It never submits an operation.
    pub fn try_read(&self, into: &mut [u8]) -> io::Result<usize> {
        let _in_use = self.claim(Interest::Read)?;
        let descriptor = self.open()?;
        if descriptor.is_frozen(Interest::Read) && !descriptor.has_leftovers() {
            self.leave_home();
        }
        let memory = self.borrowed(Interest::Read, into);
        let mut reading = Reading::<K, _>::new(memory, &self.reads, None, false);
        self.reads.last.set(LastRead::Unknown);
        reading
            .use_leftovers(&descriptor)
            .unwrap_or_else(|| reading.attempt(&descriptor, true))
    }
}

impl<K: kind::Writable> Stream<K> {
    /// Writes the buffer's window, or the first part of it.
    #[inline]
    pub fn write_owned(&self, buffer: impl Into<Buffer>) -> (io::Result<usize>, Vec<u8>) {
        with_owned(buffer, |buffer| {
            let _in_use = self.claim(Interest::Write)?;
            self.write_from(buffer, None)
        })
    }

    /// Writes all of the buffer's window.
    #[inline]
    pub fn write_all_owned(&self, buffer: impl Into<Buffer>) -> (io::Result<()>, Vec<u8>) {
        with_owned(buffer, |buffer| {
            let _in_use = self.claim(Interest::Write)?;
            match buffer.len() {
                0 => Ok(()),
                all => match self.write_from(&mut *buffer, None)? {
                    count if count == all => Ok(()),
                    count => self.write_rest(buffer, count),
                },
            }
        })
    }

    /// Apart, since a loop would slow the usual single write.
    #[inline(never)]
    fn write_rest(&self, buffer: &mut Buffer, mut written: usize) -> io::Result<()> {
        while written > 0 {
            buffer.advance(written);
            if buffer.is_empty() {
                return Ok(());
            }
            written = self.write_from(&mut *buffer, None)?;
        }
        Err(io::ErrorKind::WriteZero.into())
    }
}

impl<K: kind::Readable> io::Read for &Stream<K> {
    #[inline]
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.read_into(self.borrowed(Interest::Read, into), None, false)
    }
}

impl<K: kind::Readable> io::Read for Stream<K> {
    #[inline]
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        (&*self).read(into)
    }
}

impl<K: kind::Writable> io::Write for &Stream<K> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _in_use = self.claim(Interest::Write)?;
        self.write_from(self.borrowed(Interest::Write, bytes), None)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<K: kind::Writable> io::Write for Stream<K> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<K> Deref for Stream<K> {
    type Target = Source;

    #[inline]
    fn deref(&self) -> &Source {
        &self.source
    }
}

impl<K> fmt::Debug for Stream<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

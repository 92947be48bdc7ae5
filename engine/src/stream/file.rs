//! Regular files.

use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use super::action::{Action, Ended, First};
use super::bytes::with_owned;
use super::{Stream, kind};
use crate::direct::AlignedBuffer;
use crate::queue::SyncScope;
use crate::{Buffer, Capabilities, Descriptor, DescriptorKind, Interest, Operation, Output, sys};

/// A regular file. Without [`Capabilities::FILES`] its calls block the thread; opening always does.
///
/// Any number of fibers may read and write at offsets, and sync, at the same time. What has no
/// position, such as a named pipe or a terminal, is read and written as a pipe is.
///
/// For [direct I/O](crate::direct), offsets, lengths and memory must be aligned as they must for `std`.
pub type File = Stream<kind::File>;

impl File {
    /// Opens a file for reading.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        std::fs::File::open(path).and_then(Self::from_std)
    }

    /// Creates or truncates a file, for reading and writing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = std::fs::File::options();
        options.read(true).write(true).create(true).truncate(true);
        options.open(path).and_then(Self::from_std)
    }

    /// Takes over an open file.
    pub fn from_std(file: std::fs::File) -> io::Result<Self> {
        let handle = sys::Handle::from(file);
        let kind = if sys::is_stream(sys::RawHandle::of(&handle)) {
            DescriptorKind::Pipe
        } else {
            DescriptorKind::File
        };
        Ok(Self::new(Descriptor::adopt(handle, kind)?))
    }

    /// Reads at `offset`, leaving the position alone.
    #[inline]
    pub fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read_into(self.borrowed(Interest::Read, into), at(offset)?, false)
    }

    /// Writes at `offset`, leaving the position alone.
    #[inline]
    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        self.write_from(self.borrowed(Interest::Write, bytes), at(offset)?)
    }

    /// [`read_at`](Self::read_at) with an owned buffer.
    #[inline]
    pub fn read_at_owned(
        &self,
        buffer: impl Into<Buffer>,
        offset: u64,
    ) -> (io::Result<usize>, Vec<u8>) {
        with_owned(buffer, |buffer| self.read_into(buffer, at(offset)?, false))
    }

    /// [`write_at`](Self::write_at) with an owned buffer.
    #[inline]
    pub fn write_at_owned(
        &self,
        buffer: impl Into<Buffer>,
        offset: u64,
    ) -> (io::Result<usize>, Vec<u8>) {
        with_owned(buffer, |buffer| self.write_from(buffer, at(offset)?))
    }

    /// [`read_at`](Self::read_at) for [direct I/O](crate::direct), with no copy.
    ///
    /// A close or a timeout can leave the memory with the backend. The buffer is then empty, and
    /// is refused until it is [resized](AlignedBuffer::resize).
    #[inline]
    pub fn read_aligned_at(&self, into: &mut AlignedBuffer, offset: u64) -> io::Result<usize> {
        self.read_into(into.lend()?, at(offset)?, false)
    }

    /// [`write_at`](Self::write_at) in the manner of [`read_aligned_at`](Self::read_aligned_at).
    #[inline]
    pub fn write_aligned_at(&self, bytes: &mut AlignedBuffer, offset: u64) -> io::Result<usize> {
        self.write_from(bytes.lend()?, at(offset)?)
    }

    /// Makes the contents and all metadata durable.
    pub fn sync_all(&self) -> io::Result<()> {
        self.perform(&mut Syncing(SyncScope::All))
    }

    /// Makes the contents durable.
    pub fn sync_data(&self) -> io::Result<()> {
        self.perform(&mut Syncing(SyncScope::Data))
    }
}

/// The system takes offsets as signed, and some of its calls give -1 a meaning.
#[inline]
fn at(offset: u64) -> io::Result<Option<u64>> {
    i64::try_from(offset).map_err(|_| io::ErrorKind::InvalidInput)?;
    Ok(Some(offset))
}

struct Syncing(SyncScope);

impl Action for Syncing {
    type Value = ();
    const ON_FILE: bool = true;

    fn interest(&self) -> Interest {
        Interest::Write
    }

    fn first(&mut self, capabilities: Capabilities) -> First {
        First::operation_if(capabilities.contains(Capabilities::FILES))
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<()> {
        sys::sync(descriptor.raw(), self.0)
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::Fsync {
            descriptor,
            scope: self.0,
        }
    }

    fn complete(&mut self, _: &mut Operation, output: Option<&mut Output>) -> Ended<()> {
        output.map(|_| Ok(()))
    }
}

/// Its operation, an empty read, only waits for the orphans that may yet move the position.
struct Seeking(SeekFrom);

impl Action for Seeking {
    type Value = u64;
    const ON_FILE: bool = true;

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<u64> {
        sys::seek(descriptor.raw(), self.0)
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        Operation::Read {
            descriptor,
            buffer: Buffer::default(),
            offset: Some(0),
        }
    }
}

impl Seek for &File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if self.is_pipe_as_file() {
            return sys::seek(self.open()?.raw(), to);
        }
        let _in_use = self.claim(Interest::Read)?;
        self.perform(&mut Seeking(to))
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        (&*self).seek(to)
    }
}

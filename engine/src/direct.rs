//! Direct I/O: reads and writes that pass the page cache by.
//!
//! ```no_run
//! use ringmark_engine::File;
//! use ringmark_engine::direct::{self, AlignedBuffer};
//!
//! let (file, alignment) = direct::enable(std::fs::File::open("table.db")?)?;
//! let file = File::from_std(file)?;
//! let mut block = AlignedBuffer::new(alignment.block(), alignment);
//! let count = file.read_aligned_at(&mut block, 7 * alignment.block() as u64)?;
//! println!("{:?}", &block[..count]);
//! # std::io::Result::Ok(())
//! ```

use std::io::{self, ErrorKind, SeekFrom};
use std::ops::{Deref, DerefMut};

use crate::Buffer;
use crate::sys::{self, RawHandle};

/// The smallest page of memory, and a block size that nearly every device accepts.
const PAGE_BYTES: usize = 4096;

/// Turns direct I/O on, and returns the file with the alignment that its calls then need.
///
/// On Linux this sets `O_DIRECT`, on macOS `F_NOCACHE`; both affect the file's clones too. On Windows
/// it opens the file again with `FILE_FLAG_NO_BUFFERING`, so the file must be shared, and its
/// position moves back to the start of its block.
/// A direct write still needs a sync to be durable.
///
/// # Errors
/// [`ErrorKind::Unsupported`] if the file system refuses, or is known to accept and go on caching,
/// as tmpfs does, and ext4 with `data=journal`.
pub fn enable(file: std::fs::File) -> io::Result<(std::fs::File, Alignment)> {
    sys::make_direct(file)
}

/// What a file's direct calls must be aligned to, in bytes. Both figures are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignment {
    block: usize,
    memory: usize,
    is_reported: bool,
}

impl Alignment {
    pub(crate) const ASSUMED: Self = Self {
        block: PAGE_BYTES,
        memory: PAGE_BYTES,
        is_reported: false,
    };

    /// `None` for figures that are no alignment, such as zero.
    #[cfg_attr(target_os = "macos", allow(dead_code))]
    pub(crate) fn reported(block: u32, memory: u32) -> Option<Self> {
        (block.is_power_of_two() && memory.is_power_of_two()).then_some(Self {
            block: block as usize,
            memory: memory as usize,
            is_reported: true,
        })
    }

    /// Offsets and lengths must be multiples of this.
    pub fn block(self) -> usize {
        self.block
    }

    /// A buffer's address must be a multiple of this.
    pub fn memory(self) -> usize {
        self.memory
    }

    /// A multiple of [`memory`](Self::memory) that is also one of a page, so that a transfer spans the fewest pages.
    pub fn best_memory(self) -> usize {
        self.memory.max(PAGE_BYTES)
    }

    /// Whether the file system gave the figures. If not, as before Linux 6.1, both are 4 KiB.
    pub fn is_reported(self) -> bool {
        self.is_reported
    }

    /// What is wrong with a call, and the remedy.
    fn fault(self, bytes: &[u8], offset: u64) -> Option<String> {
        let Self { block, memory, .. } = self;
        let length = bytes.len();
        if !offset.is_multiple_of(block as u64) {
            Some(format!(
                "an offset that is a multiple of {block}, not {offset}"
            ))
        } else if !length.is_multiple_of(block) {
            Some(format!(
                "a length that is a multiple of {block}, not {length}"
            ))
        } else if !bytes.as_ptr().addr().is_multiple_of(memory) {
            Some(format!(
                "memory that is aligned to {memory} bytes: use an AlignedBuffer"
            ))
        } else {
            None
        }
    }
}

/// The system says only "invalid argument" of a misaligned call. Other errors pass unchanged.
#[cold]
pub(crate) fn explain(
    error: io::Error,
    file: RawHandle,
    bytes: &[u8],
    offset: Option<u64>,
) -> io::Error {
    if error.kind() != ErrorKind::InvalidInput || error.raw_os_error().is_none() {
        return error;
    }
    let offset = offset.or_else(|| sys::seek(file, SeekFrom::Current(0)).ok());
    match offset.and_then(|offset| sys::direct_alignment(file).ok()?.fault(bytes, offset)) {
        Some(need) => io::Error::new(
            error.kind(),
            format!("direct I/O on this file needs {need}"),
        ),
        None => error,
    }
}

/// Memory for direct I/O, which [`File::read_aligned_at`](crate::File::read_aligned_at) and
/// [`write_aligned_at`](crate::File::write_aligned_at) move into their operation, with no copy.
///
/// It dereferences to its bytes. It also converts into a [`Buffer`], for the `_owned` calls and for
/// an [`Operation`](crate::Operation) of your own.
#[derive(Debug)]
pub struct AlignedBuffer {
    buffer: Buffer,
    alignment: Alignment,
}

impl AlignedBuffer {
    /// `len` zeroes, at an address that suits `alignment`.
    pub fn new(len: usize, alignment: Alignment) -> Self {
        let bytes = vec![0; len.saturating_add(alignment.best_memory() - 1)];
        let start = bytes.as_ptr().align_offset(alignment.best_memory());
        let buffer = Buffer::window(bytes, start..start + len);
        Self { buffer, alignment }
    }

    /// Cuts it, or adds zeroes. It allocates only to grow past its greatest length so far.
    pub fn resize(&mut self, len: usize) {
        let old_len = self.len();
        if self.buffer.try_resize(len) {
            self[old_len.min(len)..].fill(0);
        } else {
            let mut grown = Self::new(len, self.alignment);
            grown[..old_len].copy_from_slice(self);
            *self = grown;
        }
    }

    /// An empty one is refused, or a read after a timeout would look like the end of the file.
    #[inline]
    pub(crate) fn lend(&mut self) -> io::Result<&mut Buffer> {
        if self.buffer.is_empty() {
            let message = "the buffer is empty, as it is after a timeout or a close: resize it";
            return Err(io::Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(&mut self.buffer)
    }
}

impl Clone for AlignedBuffer {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.len(), self.alignment);
        copy.copy_from_slice(self);
        copy
    }
}

impl From<AlignedBuffer> for Buffer {
    #[inline]
    fn from(aligned: AlignedBuffer) -> Self {
        aligned.buffer
    }
}

impl Deref for AlignedBuffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.buffer
    }
}

impl DerefMut for AlignedBuffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_resizes_as_a_vector_does_and_stays_aligned() {
        let mut random = (1..).map(|step: usize| step * step * 7919 % 20_011);
        for memory in [4, 512, 1 << 16] {
            let alignment = Alignment::reported(512, memory).unwrap();
            let (mut buffer, mut model) = (AlignedBuffer::new(1, alignment), vec![0]);
            for len in random.by_ref().take(50).chain([0, 0, 512]) {
                buffer.resize(len);
                model.resize(len, 0);
                for one in [&buffer, &buffer.clone()] {
                    assert_eq!(**one, model);
                    assert!(one.as_ptr().addr().is_multiple_of(alignment.best_memory()));
                }
                buffer.fill(len as u8 | 1);
                model.fill(len as u8 | 1);
            }
        }
    }

    #[test]
    fn a_buffer_that_was_left_with_a_backend_is_refused_until_it_is_resized() {
        let mut buffer = AlignedBuffer::new(512, Alignment::ASSUMED);
        drop(std::mem::take(buffer.lend().unwrap()));
        buffer.resize(0);
        assert!(buffer.lend().unwrap_err().to_string().contains("resize"));
        buffer.resize(512);
        assert_eq!(**buffer.lend().unwrap(), [0; 512]);
    }

    #[test]
    fn a_fault_names_what_is_misaligned() {
        let alignment = Alignment::reported(512, 4).unwrap();
        let bytes = AlignedBuffer::new(1024, alignment);
        let fault = |bytes, offset| alignment.fault(bytes, offset).unwrap_or_default();
        assert_eq!(fault(&bytes[4..516], 1536), "");
        assert!(fault(&bytes, 100).ends_with("offset that is a multiple of 512, not 100"));
        assert!(fault(&bytes[..513], 0).ends_with("length that is a multiple of 512, not 513"));
        assert!(fault(&bytes[2..514], 0).contains("aligned to 4 bytes"));
        assert_eq!(Alignment::reported(0, 0), None);
    }
}

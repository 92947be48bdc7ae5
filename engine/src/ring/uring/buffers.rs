//! The buffers that multishot receives fill.
//!
//! Each is copied out and returned within the pass that reaps it. A slow reader therefore
//! holds none, and cannot starve the other streams.

use std::ffi::c_void;
use std::{io, ptr, slice};

use io_uring::Submitter;
use io_uring::types::BufRingEntry;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::ring::backend::Chunk;
use crate::sys::counted;

pub(super) const BUFFER_GROUP: u16 = 0;
const BUFFER_COUNT: u16 = 64;
/// An odd number of cache lines, so that the buffers' first lines do not evict each other.
const BUFFER_BYTES: usize = 64 * 1024 + 64;

const RING_BYTES: usize = BUFFER_COUNT as usize * size_of::<BufRingEntry>();
const MAPPING_BYTES: usize = RING_BYTES + BUFFER_COUNT as usize * BUFFER_BYTES;

/// One mapping: the ring's entries, then the buffers. Drop it only when no receive is armed.
pub(super) struct BufferRing {
    mapping: *mut c_void,
    tail: u16,
}

impl BufferRing {
    pub fn register(submitter: &Submitter<'_>) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let mapping = counted(unsafe {
            mm::mmap_anonymous(ptr::null_mut(), MAPPING_BYTES, access, MapFlags::PRIVATE)
        })?;
        let mut buffers = Self { mapping, tail: 0 };
        // SAFETY: the mapping is page-aligned, has room for the entries, and outlives every receive.
        unsafe {
            // After a fork, copy-on-write would part our view of the entries from the kernel's.
            counted(mm::madvise(mapping, MAPPING_BYTES, Advice::LinuxDontFork))?;
            counted(submitter.register_buf_ring_with_flags(
                mapping as u64,
                BUFFER_COUNT,
                BUFFER_GROUP,
                0,
            ))?;
        }
        (0..BUFFER_COUNT).for_each(|id| buffers.provide(id));
        Ok(buffers)
    }

    #[inline]
    pub fn bytes_of(&self, chunk: Chunk) -> &[u8] {
        assert!(
            chunk.id < BUFFER_COUNT && chunk.len <= BUFFER_BYTES,
            "the kernel named a buffer that we never gave it"
        );
        // SAFETY: the range is in the mapping, and the kernel leaves a buffer alone until it is provided again.
        unsafe { slice::from_raw_parts(self.buffer(chunk.id), chunk.len) }
    }

    #[inline]
    fn buffer(&self, id: u16) -> *mut u8 {
        self.mapping
            .cast::<u8>()
            .wrapping_add(RING_BYTES + usize::from(id) * BUFFER_BYTES)
    }

    #[inline]
    pub fn provide(&mut self, id: u16) {
        let entries = self.mapping.cast::<BufRingEntry>();
        // SAFETY: there are as many entries as buffers, so the kernel is done with the one at the tail.
        let entry = unsafe { &mut *entries.add(usize::from(self.tail % BUFFER_COUNT)) };
        entry.set_addr(self.buffer(id) as u64);
        entry.set_len(BUFFER_BYTES as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
        // SAFETY: `entries` is the registered ring.
        unsafe { BufRingEntry::publish_tail(entries, self.tail) };
    }
}

impl Drop for BufferRing {
    fn drop(&mut self) {
        // SAFETY: the Ring has drained, so nothing writes here any more.
        let _ = counted(unsafe { mm::munmap(self.mapping, MAPPING_BYTES) });
    }
}

//! The buffers that the kernel picks from for a multishot receive, or for a bundle of sends.

use std::io;
use std::mem::size_of;
use std::ptr;

use io_uring::Submitter;
use io_uring::types::BufRingEntry;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use super::Pool;

/// One mapping: the ring's entries, then the buffers.
pub struct BufferRing {
    entries: *mut BufRingEntry,
    pool: Pool,
    tail: u16,
}

impl BufferRing {
    /// # Safety
    /// It must not be dropped while a request that selects from it is in flight.
    pub unsafe fn register(submitter: &Submitter<'_>, group: u16, pool: Pool) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping =
            unsafe { mmap_anonymous(ptr::null_mut(), length(pool), access, MapFlags::PRIVATE) }?;
        let ring = Self {
            entries: mapping.cast(),
            pool,
            tail: 0,
        };
        // SAFETY: the mapping is page-aligned and holds `count` entries; the caller keeps it alive.
        unsafe { submitter.register_buf_ring_with_flags(mapping as u64, pool.count, group, 0) }?;
        Ok(ring)
    }

    /// Offers every buffer to be filled. Only once, on a ring for receiving.
    pub fn offer_all(&mut self) {
        (0..self.pool.count).for_each(|id| self.give_back(id));
        self.publish();
    }

    /// Queues bytes to be sent: a copy of them, or the bytes themselves.
    ///
    /// # Safety
    /// The ring must have a free entry. Bytes that are not copied must stay as they are until they are sent.
    #[inline]
    pub unsafe fn stage(&mut self, bytes: &[u8], copy: bool) {
        let id = self.tail & (self.pool.count - 1);
        let mut address = bytes.as_ptr();
        if copy {
            assert!(bytes.len() <= self.pool.size);
            // SAFETY: the buffer is large enough, and free, as the entry of the same number is.
            unsafe { ptr::copy_nonoverlapping(address, self.address(id), bytes.len()) };
            address = self.address(id);
        }
        self.append(address, bytes.len(), id);
    }

    fn address(&self, id: u16) -> *mut u8 {
        assert!(id < self.pool.count);
        let buffers = self
            .entries
            .wrapping_add(self.pool.count.into())
            .cast::<u8>();
        buffers.wrapping_add(usize::from(id) * self.pool.size)
    }

    /// Shows a filled buffer to `read`, then queues it to be filled again.
    ///
    /// # Safety
    /// `id` and `count` must come from one completion, which is used only once.
    #[inline]
    pub unsafe fn consume<T>(&mut self, id: u16, count: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: the kernel wrote `count` bytes there, and leaves them alone until they are published again.
        let outcome = read(unsafe { std::slice::from_raw_parts(self.address(id), count) });
        self.give_back(id);
        outcome
    }

    #[inline]
    fn give_back(&mut self, id: u16) {
        self.append(self.address(id), self.pool.size, id);
    }

    #[inline]
    fn append(&mut self, address: *const u8, length: usize, id: u16) {
        // SAFETY: the slot is inside the mapping, and past the published tail, so the kernel is not reading it.
        let entry = unsafe { &mut *self.entries.add((self.tail & (self.pool.count - 1)).into()) };
        entry.set_addr(address as u64);
        entry.set_len(length as u32);
        entry.set_bid(id);
        self.tail = self.tail.wrapping_add(1);
    }

    /// Hands the consumed buffers back to the kernel.
    pub fn publish(&mut self) {
        // SAFETY: `entries` is the base of the registered ring, and every entry before `tail` is filled in.
        unsafe { BufRingEntry::publish_tail(self.entries, self.tail) }
    }
}

fn length(pool: Pool) -> usize {
    usize::from(pool.count) * (size_of::<BufRingEntry>() + pool.size)
}

impl Drop for BufferRing {
    fn drop(&mut self) {
        // SAFETY: by the promise made to `register`, the kernel no longer writes to the buffers.
        let _ = unsafe { munmap(self.entries.cast(), length(self.pool)) };
    }
}

//! Fiber stacks, carved from large mappings, each above a guard.

use std::ffi::c_void;
use std::ops::Range;
use std::rc::Rc;
use std::{io, ptr};

use corosensei::stack::StackPointer;
use corosensei::stack::valgrind::ValgrindStackRegistration;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
use rustix::param::page_size;

use crate::sys::{GUARD_BYTES, counted};

const STACKS_PER_MAPPING: usize = 64;

/// Guards that split no mapping, and so do not count against `vm.max_map_count`. Linux 6.13 and later.
const MADV_GUARD_INSTALL: libc::c_int = 102;
const MADV_POPULATE_READ: libc::c_int = 22;

/// Stack tops start at different cache lines. All at a page's end, they would evict each other.
const STAGGER_STEPS: usize = 16;
const STAGGER_BYTES: usize = 64;

struct Mapping {
    start: *mut c_void,
    len: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every stack in the mapping holds it alive, so none is left.
        let _ = counted(unsafe { mm::munmap(self.start, self.len) });
    }
}

/// The place of one stack in a mapping. Both figures are whole pages.
#[derive(Clone, Copy)]
struct Layout {
    guard_bytes: usize,
    stride: usize,
}

impl Layout {
    fn new(stack_bytes: usize, page_bytes: usize) -> Self {
        let usable = (stack_bytes + STAGGER_STEPS * STAGGER_BYTES).next_multiple_of(page_bytes);
        let guard_bytes = GUARD_BYTES.next_multiple_of(page_bytes);
        Self {
            guard_bytes,
            stride: guard_bytes + usable,
        }
    }
}

/// Makes stacks of one size.
pub(crate) struct StackArena {
    layout: Layout,
    /// Whether `MADV_GUARD_INSTALL` does what it says; unknown until it has succeeded once.
    advice_works: Option<bool>,
    made: usize,
    mapping: Option<Rc<Mapping>>,
}

impl StackArena {
    pub fn new(stack_bytes: usize) -> Self {
        Self {
            layout: Layout::new(stack_bytes, page_size()),
            advice_works: None,
            made: 0,
            mapping: None,
        }
    }

    /// Reserves address space only: a page becomes resident when a fiber reaches it.
    pub fn allocate(&mut self) -> io::Result<Stack> {
        let Layout {
            guard_bytes,
            stride,
        } = self.layout;
        let mapping = match &self.mapping {
            Some(mapping) => Rc::clone(mapping),
            None => Rc::clone(
                self.mapping
                    .insert(Rc::new(map(stride * STACKS_PER_MAPPING)?)),
            ),
        };
        let guard = mapping
            .start
            .wrapping_byte_add(self.made % STACKS_PER_MAPPING * stride);
        // SAFETY: the pages are in the mapping, and no stack has been given them.
        unsafe { self.install_guard(guard) }?;
        let stagger = self.made % STAGGER_STEPS * STAGGER_BYTES;
        self.made += 1;
        if self.made.is_multiple_of(STACKS_PER_MAPPING) {
            self.mapping = None;
        }
        Ok(Stack {
            _valgrind: ValgrindStackRegistration::new(guard.cast(), stride),
            guard,
            guard_bytes,
            len: stride - stagger,
            _mapping: mapping,
        })
    }

    /// # Safety
    /// The guard's pages are mapped, and nothing uses them.
    unsafe fn install_guard(&mut self, guard: *mut c_void) -> io::Result<()> {
        let len = self.layout.guard_bytes;
        // SAFETY: the caller vouches for the pages, here and below.
        let advise = |advice| match counted(unsafe { libc::madvise(guard, len, advice) }) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error().raw_os_error()),
        };
        // An emulator or a sandbox may accept any advice and do nothing. A real guard cannot be read in.
        let is_real = || advise(MADV_POPULATE_READ) == Err(Some(libc::EFAULT));
        let is_guarded = self.advice_works != Some(false)
            && advise(MADV_GUARD_INSTALL).is_ok()
            && *self.advice_works.get_or_insert_with(is_real);
        if !is_guarded {
            // SAFETY: as above.
            counted(unsafe { mm::mprotect(guard, len, MprotectFlags::empty()) })?;
        }
        Ok(())
    }
}

fn map(len: usize) -> io::Result<Mapping> {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE | MapFlags::STACK;
    // SAFETY: a new anonymous mapping touches no existing memory, and the advice changes no contents.
    unsafe {
        let start = counted(mm::mmap_anonymous(
            ptr::null_mut(),
            len,
            ProtFlags::READ | ProtFlags::WRITE,
            flags,
        ))?;
        // A huge page would make several whole stacks resident at the first touch.
        let _ = counted(mm::madvise(start, len, Advice::LinuxNoHugepage));
        Ok(Mapping { start, len })
    }
}

pub(crate) struct Stack {
    _valgrind: ValgrindStackRegistration,
    guard: *mut c_void,
    guard_bytes: usize,
    len: usize,
    _mapping: Rc<Mapping>,
}

impl Stack {
    /// The stack's addresses, its guard included.
    pub fn addresses(&self) -> Range<usize> {
        let start = self.guard.expose_provenance();
        start..start + self.len
    }

    /// Gives the resident pages back to the system.
    pub fn release_memory(&mut self) {
        let usable = self.guard.wrapping_byte_add(self.guard_bytes);
        // SAFETY: a coroutine owns its stack, so `&mut self` shows that none runs on this one.
        let _ = counted(unsafe {
            mm::madvise(usable, self.len - self.guard_bytes, Advice::LinuxDontNeed)
        });
    }
}

// SAFETY: the range is mapped while `self` lives, is ours alone, is aligned, and starts with a guard.
unsafe impl corosensei::stack::Stack for Stack {
    #[inline]
    fn base(&self) -> StackPointer {
        StackPointer::new(self.addresses().end).expect("a mapping is never at address zero")
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        StackPointer::new(self.addresses().start).expect("a mapping is never at address zero")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_size_gives_a_whole_guard_and_the_whole_stack() {
        for page in [4, 16, 64].map(|kib| kib * 1024) {
            for asked in [16 * 1024, 65_537, 256 * 1024] {
                let Layout {
                    guard_bytes,
                    stride,
                } = Layout::new(asked, page);
                assert_eq!((guard_bytes, stride % page), (64 * 1024, 0));
                assert!(stride - guard_bytes - STAGGER_STEPS * STAGGER_BYTES >= asked);
            }
        }
    }
}

//! Fiber stacks, carved from large mappings, each above a guard.

use std::ffi::c_void;
use std::ops::Range;
use std::rc::Rc;
use std::{io, ptr};

use corosensei::stack::StackPointer;
use corosensei::stack::valgrind::ValgrindStackRegistration;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, ProtFlags};
use rustix::param::page_size;

use crate::sys::counted;

const STACKS_PER_MAPPING: usize = 64;

/// Guards that split no mapping, and so do not count against `vm.max_map_count`. Linux 6.13 and later.
const MADV_GUARD_INSTALL: libc::c_int = 102;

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

/// Makes stacks of one size.
pub(crate) struct StackArena {
    stride: usize,
    made: usize,
    mapping: Option<Rc<Mapping>>,
}

impl StackArena {
    pub fn new(stack_bytes: usize) -> Self {
        let usable = (stack_bytes + STAGGER_STEPS * STAGGER_BYTES).next_multiple_of(page_size());
        Self {
            stride: usable + page_size(),
            made: 0,
            mapping: None,
        }
    }

    /// Reserves address space only: a page becomes resident when a fiber reaches it.
    pub fn allocate(&mut self) -> io::Result<Stack> {
        let mapping = match &self.mapping {
            Some(mapping) => Rc::clone(mapping),
            None => Rc::clone(
                self.mapping
                    .insert(Rc::new(map(self.stride * STACKS_PER_MAPPING)?)),
            ),
        };
        let guard = mapping
            .start
            .wrapping_byte_add(self.made % STACKS_PER_MAPPING * self.stride);
        // SAFETY: the page is in the mapping, and no stack has been given it.
        unsafe {
            if counted(libc::madvise(guard, page_size(), MADV_GUARD_INSTALL)) != 0 {
                counted(mm::mprotect(guard, page_size(), MprotectFlags::empty()))?;
            }
        }
        let stagger = self.made % STAGGER_STEPS * STAGGER_BYTES;
        self.made += 1;
        if self.made.is_multiple_of(STACKS_PER_MAPPING) {
            self.mapping = None;
        }
        Ok(Stack {
            _valgrind: ValgrindStackRegistration::new(guard.cast(), self.stride),
            guard,
            len: self.stride - stagger,
            _mapping: mapping,
        })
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
        let usable = self.guard.wrapping_byte_add(page_size());
        // SAFETY: a coroutine owns its stack, so `&mut self` shows that none runs on this one.
        let _ =
            counted(unsafe { mm::madvise(usable, self.len - page_size(), Advice::LinuxDontNeed) });
    }
}

// SAFETY: the range is mapped while `self` lives, is ours alone, is aligned, and starts with a guard page.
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

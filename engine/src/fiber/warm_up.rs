//! Loading a fiber's memory ahead of its turn.
//!
//! In a crowd, a fiber that waited is cold by the time it runs. Its memory loads while the one before it is in the kernel.
//! That is worth about a tenth on TCP; loading more of the stack, or the queue's records, gains nothing.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use super::Current;
use super::cells::peek;
use super::task::Task;

const LINE_BYTES: usize = 64;
const LINES_PER_STEP: usize = 4;
/// How much of a stack is worth loading ahead, and how far its next calls reach below where it stopped.
const STACK_BYTES: usize = 2048;
const CALL_BYTES: usize = 128;

/// Addresses that a fiber uses first after a wait. They are only ever prefetched, so they may be stale.
#[derive(Default)]
pub(super) struct WorkingSet {
    /// Where it stopped, and where its `Current` is.
    stack: Cell<(usize, usize)>,
    objects: Cell<[usize; 3]>,
}

impl WorkingSet {
    /// Call it on the fiber, in the frame that suspends. Its `Current` is in its outermost frame.
    #[inline(always)]
    pub fn note_stack(&self, current: &Current<'_>) {
        self.stack
            .set((stack_pointer(), ptr::from_ref(current).addr()));
    }

    #[inline]
    pub fn note_objects(&self, objects: [usize; 3]) {
        self.objects.set(objects);
    }
}

impl Task {
    /// Also loads the record of the fiber behind it, which the next call reads.
    #[inline]
    pub fn warm_up(&self) {
        peek(&self.next, |next| prefetch::<2>(Rc::as_ptr(next).addr()));
        let (pointer, current) = self.working_set.stack.get();
        let mut at = pointer.saturating_sub(CALL_BYTES);
        let end = current.min(at + STACK_BYTES);
        while at < end {
            prefetch::<LINES_PER_STEP>(at);
            at += LINES_PER_STEP * LINE_BYTES;
        }
        prefetch::<2>(current);
        let objects = self.working_set.objects.get();
        if objects[0] != 0 {
            objects.into_iter().for_each(prefetch::<2>);
        }
        peek(&self.runner, |runner| {
            prefetch::<2>(ptr::from_ref(&**runner).addr())
        });
    }
}

#[inline]
fn prefetch<const LINES: usize>(_start: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..LINES {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = ptr::without_provenance(_start.wrapping_add(line * LINE_BYTES));
        // SAFETY: a prefetch never faults, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
}

/// Zero where nothing is prefetched.
#[inline(always)]
fn stack_pointer() -> usize {
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
    let mut pointer = 0;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it only reads a register.
    unsafe {
        std::arch::asm!("mov {}, rsp", inout(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}

//! Fiber stacks of one mapping each, as `corosensei` makes them.

use std::io;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack as _, StackPointer};

use crate::sys::count;

/// Reserving, then setting up the guard.
const CALLS_PER_STACK: u64 = 3;

/// Makes stacks of one size.
pub(crate) struct StackArena {
    stack_bytes: usize,
}

impl StackArena {
    pub fn new(stack_bytes: usize) -> Self {
        Self { stack_bytes }
    }

    pub fn allocate(&mut self) -> io::Result<Stack> {
        count(CALLS_PER_STACK);
        Ok(Stack {
            memory: guarded(self.stack_bytes)?,
            stack_bytes: self.stack_bytes,
        })
    }
}

#[cfg(windows)]
fn guarded(stack_bytes: usize) -> io::Result<DefaultStack> {
    DefaultStack::new(stack_bytes)
}

/// `corosensei`'s guard is a single page.
#[cfg(unix)]
fn guarded(stack_bytes: usize) -> io::Result<DefaultStack> {
    use rustix::mm::{MprotectFlags, mprotect};

    use crate::sys::GUARD_BYTES;

    let stack = DefaultStack::new(stack_bytes + GUARD_BYTES)?;
    let start = std::ptr::with_exposed_provenance_mut(stack.limit().get());
    // SAFETY: these are the lowest pages of a stack that nothing uses yet.
    unsafe { mprotect(start, GUARD_BYTES, MprotectFlags::empty()) }?;
    Ok(stack)
}

pub(crate) struct Stack {
    memory: DefaultStack,
    stack_bytes: usize,
}

impl Stack {
    /// The stack's addresses, its guard included.
    pub fn addresses(&self) -> Range<usize> {
        self.memory.limit().get()..self.memory.base().get()
    }

    /// Gives the resident pages back to the system, by changing to a fresh mapping.
    pub fn release_memory(&mut self) {
        if let Ok(fresh) = StackArena::new(self.stack_bytes).allocate() {
            *self = fresh;
        }
    }
}

// SAFETY: every answer is that of the `DefaultStack`, which is replaced only while no coroutine owns it.
unsafe impl corosensei::stack::Stack for Stack {
    #[inline]
    fn base(&self) -> StackPointer {
        self.memory.base()
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    #[inline]
    fn teb_fields(&self) -> corosensei::stack::StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    #[inline]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.memory
            .update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}

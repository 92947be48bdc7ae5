//! Fiber stacks of one mapping each, as `corosensei` makes them.

use std::io;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack as _, StackPointer};

use crate::sys::count;

/// Reserving, then setting up the guard.
const CALLS_PER_STACK: u64 = if cfg!(windows) { 3 } else { 2 };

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
            memory: DefaultStack::new(self.stack_bytes)?,
            stack_bytes: self.stack_bytes,
        })
    }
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

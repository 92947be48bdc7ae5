//! Completions on their way from the queue to their fibers.
//!
//! They stay where the queue put them, and each fiber reads its own in place. Every fiber that a
//! wait has answered runs before the next wait, so one batch is enough.

use std::cell::{RefCell, RefMut};
use std::mem;
use std::ops::{Deref, DerefMut};

use crate::queue::Woken;
use crate::{Completion, Operation, Status};

/// Owns nothing, and so need not be dropped.
const SPENT: Completion = Completion {
    operation: Operation::Timer,
    tag: 0,
    status: Status::Ready,
};

pub(super) struct Deliveries {
    batch: RefCell<Vec<Completion>>,
    /// What a `submit` has just returned.
    inline: RefCell<Completion>,
    pub woken: RefCell<Vec<Woken>>,
}

impl Default for Deliveries {
    fn default() -> Self {
        Self {
            batch: RefCell::default(),
            inline: RefCell::new(SPENT),
            woken: RefCell::default(),
        }
    }
}

impl Deliveries {
    /// The batch, emptied. What is put in it must be spent: by [`take`], or through [`at`](Self::at).
    #[inline]
    pub fn new_batch(&self) -> RefMut<'_, Vec<Completion>> {
        let mut batch = self.batch.borrow_mut();
        while let Some(spent) = batch.pop() {
            debug_assert!(matches!(spent.operation, Operation::Timer) && spent.status.is_plain());
            mem::forget(spent);
        }
        batch
    }

    #[inline]
    pub fn at(&self, position: usize) -> Delivered<'_> {
        Delivered(RefMut::map(self.batch.borrow_mut(), |batch| {
            &mut batch[position]
        }))
    }

    #[inline(always)]
    pub fn hold(&self, completion: Completion) -> Delivered<'_> {
        let mut place = self.inline.borrow_mut();
        mem::forget(mem::replace(&mut *place, completion));
        Delivered(place)
    }
}

/// Moves the completion out, and leaves a spent one.
#[inline]
pub(super) fn take(completion: &mut Completion) -> Completion {
    mem::replace(completion, SPENT)
}

/// A fiber's completion. Drop it before anything can suspend or kill a fiber.
pub(crate) struct Delivered<'a>(RefMut<'a, Completion>);

impl Delivered<'_> {
    #[inline]
    pub fn take(mut self) -> Completion {
        take(&mut self.0)
    }
}

impl Deref for Delivered<'_> {
    type Target = Completion;

    #[inline]
    fn deref(&self) -> &Completion {
        &self.0
    }
}

impl DerefMut for Delivered<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Completion {
        &mut self.0
    }
}

impl Drop for Delivered<'_> {
    #[inline]
    fn drop(&mut self) {
        let completion = &mut *self.0;
        completion.operation = Operation::Timer;
        if completion.status.is_plain() {
            mem::forget(mem::replace(&mut completion.status, Status::Ready));
        } else {
            completion.status = Status::Ready;
        }
    }
}

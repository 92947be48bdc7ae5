//! Fibers that wait for a turn, oldest first, linked through their records.

use std::cell::Cell;
use std::rc::Rc;

use super::cells::{fill, peek};
use super::task::Task;

/// A fiber is in at most one of these at a time.
#[derive(Default)]
pub(super) struct RunQueue {
    head: Cell<Option<Rc<Task>>>,
    tail: Cell<Option<Rc<Task>>>,
    len: Cell<usize>,
}

impl RunQueue {
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn push(&self, task: Rc<Task>) {
        self.link(Rc::clone(&task), task, 1);
    }

    /// Moves all of `other` to the end.
    #[inline]
    pub fn append(&self, other: &Self) {
        if let Some(head) = other.head.take()
            && let Some(tail) = other.tail.take()
        {
            self.link(head, tail, other.len.take());
        }
    }

    #[inline]
    fn link(&self, head: Rc<Task>, tail: Rc<Task>, count: usize) {
        self.len.update(|len| len + count);
        match self.tail.replace(Some(tail)) {
            Some(last) => fill(&last.next, head),
            None => fill(&self.head, head),
        }
    }

    #[inline]
    pub fn pop(&self) -> Option<Rc<Task>> {
        let task = self.head.take()?;
        self.len.update(|len| len - 1);
        match task.next.take() {
            Some(next) => fill(&self.head, next),
            None => self.tail.set(None),
        }
        Some(task)
    }

    /// `look` must not use the queue.
    #[inline]
    pub fn look_at_first<T>(&self, look: impl FnOnce(&Task) -> T) -> Option<T> {
        peek(&self.head, |task| look(task))
    }
}

/// One by one, or a long chain would be dropped recursively.
impl Drop for RunQueue {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

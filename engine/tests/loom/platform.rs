//! Each of loom's threads stands for a scheduler with one fiber, which sleeps behind the real inbox.

use std::sync::Arc;
use std::time::Duration;

use loom::sync::Condvar;
pub use loom::sync::atomic::{AtomicU8, AtomicUsize};
pub use loom::sync::{Mutex, MutexGuard};

use crate::inbox::Inbox;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub fn take_turn() {}

pub struct Deadline;

pub fn deadline_after(timeout: Option<Duration>) -> Option<Deadline> {
    timeout.map(|_| Deadline)
}

#[derive(Debug, PartialEq)]
pub enum GaveUp {
    TimedOut,
    Unwinding,
}

#[derive(Default)]
struct Address {
    inbox: Inbox,
    is_raised: Mutex<bool>,
    notifier: Condvar,
}

#[derive(Clone, Default)]
pub struct Waker(Arc<Address>);

loom::thread_local! {
    static OWN: Waker = Waker::default();
}

impl Waker {
    pub fn current() -> Self {
        OWN.with(Self::clone)
    }

    pub fn wake(&self) {
        if self.0.inbox.post(0) {
            *lock(&self.0.is_raised) = true;
            self.0.notifier.notify_one();
        }
    }

    fn sleep(&self) {
        let mut mail = Vec::new();
        while mail.is_empty() {
            if self.0.inbox.fall_asleep() {
                let mut is_raised = lock(&self.0.is_raised);
                while !std::mem::take(&mut *is_raised) {
                    is_raised = self.0.notifier.wait(is_raised).unwrap();
                }
            }
            self.0.inbox.collect(&mut mail);
        }
    }
}

/// With a deadline it gives up with no second attempt, as a killed fiber does. Loom tries every
/// moment for that, before and after the waiter has been called.
pub fn wait_for_waker<T>(
    deadline: Option<Deadline>,
    mut attempt: impl FnMut() -> Option<T>,
) -> Result<T, GaveUp> {
    loop {
        match attempt() {
            Some(result) => return Ok(result),
            None if deadline.is_some() => return Err(GaveUp::TimedOut),
            None => Waker::current().sleep(),
        }
    }
}

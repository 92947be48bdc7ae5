//! The tags of the fibers that other threads have woken, and whether their scheduler sleeps.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use super::platform::{AtomicU8, Mutex, lock};

const AWAKE: u8 = 0;
const ASLEEP: u8 = 1;
const HAS_MAIL: u8 = 2;

#[derive(Default)]
pub struct Inbox {
    state: AtomicU8,
    tags: Mutex<Vec<u64>>,
}

impl Inbox {
    /// Says whether the caller must end the scheduler's sleep.
    #[must_use]
    pub fn post(&self, tag: u64) -> bool {
        lock(&self.tags).push(tag);
        self.state.swap(HAS_MAIL, AcqRel) == ASLEEP
    }

    pub fn has_mail(&self) -> bool {
        self.state.load(Acquire) == HAS_MAIL
    }

    /// Says whether the scheduler may sleep, which it may not with mail.
    pub fn fall_asleep(&self) -> bool {
        (self.state.compare_exchange(AWAKE, ASLEEP, AcqRel, Acquire)).is_ok()
    }

    /// Ends the sleep, and moves the mail into `empty`.
    #[inline]
    pub fn collect(&self, empty: &mut Vec<u64>) {
        if self.state.load(Acquire) != AWAKE && self.state.swap(AWAKE, AcqRel) == HAS_MAIL {
            std::mem::swap(empty, &mut lock(&self.tags));
        }
    }
}

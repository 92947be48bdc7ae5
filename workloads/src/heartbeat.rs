//! Signs of life, so that slow work is not taken for a hang.

use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Heartbeat {
    beat: fn(),
    due: Instant,
}

impl Heartbeat {
    pub fn new(beat: fn()) -> Self {
        Self {
            beat,
            due: Instant::now() + INTERVAL,
        }
    }

    /// Whoever listens has just heard from us.
    pub fn postpone(&mut self, now: Instant) {
        self.due = now + INTERVAL;
    }

    /// Some work has been done.
    #[inline]
    pub fn progress(&mut self, now: Instant) {
        if now >= self.due {
            (self.beat)();
            self.postpone(now);
        }
    }
}

//! Planted slowdowns: real work, in an exact proportion.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::sys;

/// Works for at least `length`, and returns how long that took, its own first look at the clock included.
pub fn spin(length: Duration) -> Duration {
    let began = Instant::now();
    let mut looks = 0;
    loop {
        looks += 1;
        let spent = began.elapsed();
        if spent >= length {
            return spent + spent / looks;
        }
    }
}

/// Spends a stream of tiny amounts. One spin overshoots by up to a look at the clock, so the next makes up for it.
#[derive(Default)]
pub struct Spender {
    credit: Duration,
}

impl Spender {
    /// An overshoot beyond this was a preemption, which is not work.
    const MOST_CREDIT: Duration = Duration::from_nanos(250);

    pub fn spend(&mut self, amount: Duration) {
        self.credit = match self.credit.checked_sub(amount) {
            Some(left) => left,
            None => {
                let owed = amount - self.credit;
                (spin(owed) - owed).min(Self::MOST_CREDIT)
            }
        };
    }
}

/// The servers in this process, which have equal loads and one CPU clock.
pub static SERVERS: AtomicU32 = AtomicU32::new(0);

/// `slow=` for a server, which knows nothing of slices: each request pays its share of the CPU
/// time that the previous window of requests took.
pub struct Drag {
    share: f64,
    per_request: Duration,
    requests: u32,
    window_began: Duration,
    spender: Spender,
}

impl Drag {
    const WINDOW: u32 = 256;

    pub fn new(share: f64) -> Self {
        Self {
            share,
            per_request: Duration::ZERO,
            requests: 0,
            window_began: sys::cpu_time(),
            spender: Spender::default(),
        }
    }

    pub fn request(&mut self) {
        let share = self.share;
        self.request_at(|| share);
    }

    /// `share` is asked for the next window's, when one closes.
    pub fn request_at(&mut self, share: impl FnOnce() -> f64) {
        self.spender.spend(self.per_request);
        self.requests += 1;
        if self.requests == Self::WINDOW {
            self.share = share();
            self.close_window(sys::cpu_time(), SERVERS.load(Ordering::Relaxed).max(1));
        }
    }

    fn close_window(&mut self, cpu_time: Duration, servers: u32) {
        let own_work = ((cpu_time - self.window_began) / (Self::WINDOW * servers))
            .saturating_sub(self.per_request);
        self.per_request = own_work.mul_f64(self.share);
        self.window_began = cpu_time;
        self.requests = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spending_is_never_short() {
        let (began, mut spender) = (Instant::now(), Spender::default());
        (0..100).for_each(|_| spender.spend(Duration::from_micros(20)));
        assert!(began.elapsed() >= Duration::from_micros(1950));
    }

    #[test]
    fn a_drag_does_not_charge_for_its_own_spinning() {
        let mut drag = Drag::new(0.03);
        for servers in 1..4 {
            let window = (Duration::from_micros(10) + drag.per_request) * Drag::WINDOW;
            drag.close_window(drag.window_began + window * servers, servers);
            assert_eq!(drag.per_request, Duration::from_nanos(300));
        }
    }
}

//! The checks that end every case. A figure that this platform cannot give is left out.

use std::time::Instant;

use super::{after, check, ms, patience, same};
use crate::sys;

/// Room for what the C library keeps for good, such as the resolver's settings.
const HEAP_ALLOWANCE_BYTES: usize = 96 * 1024;

pub struct Baseline {
    descriptors: Option<usize>,
    threads: Option<usize>,
    heap_bytes: Option<usize>,
}

impl Baseline {
    pub fn take() -> Self {
        Self {
            descriptors: sys::open_descriptors(),
            threads: sys::own_threads(),
            heap_bytes: sys::heap_bytes(),
        }
    }

    pub fn check(&self) {
        // A thread can take a moment to leave the system's list, and a look during that may miss another.
        let give_up = after(patience());
        let look = || {
            sys::own_threads()
                .zip(self.threads)
                .map_or(0, |(now, before)| now.saturating_sub(before))
        };
        while let leaked @ 1.. = look().max(look()) {
            if Instant::now() > give_up {
                same("threads leaked", leaked, 0);
            }
            std::thread::sleep(ms(1));
        }
        // Where threads cannot be counted, one that is ending may still hold a descriptor.
        while self.threads.is_none()
            && sys::open_descriptors() > self.descriptors
            && Instant::now() < give_up
        {
            std::thread::sleep(ms(1));
        }
        if let Some((now, before)) = sys::open_descriptors().zip(self.descriptors) {
            same("descriptors leaked", now as isize - before as isize, 0);
        }
        if let Some((now, before)) = sys::heap_bytes().zip(self.heap_bytes) {
            let leaked = now.saturating_sub(before);
            check(
                leaked <= HEAP_ALLOWANCE_BYTES,
                "every buffer is freed",
                format_args!("{leaked} bytes leaked"),
            );
        }
    }
}

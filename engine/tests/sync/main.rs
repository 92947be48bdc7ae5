//! Channels, locks, events, timeouts and select sets, on every queue.

mod channels;
#[path = "../common/mod.rs"]
mod common;
mod locks;
mod select_set;
mod storm;
mod threads;
mod timeouts;

use std::time::Duration;

use ringmark_engine::{JoinHandle, spawn, yield_now};

const BRIEF: Duration = Duration::from_millis(2);
const NEVER: Duration = Duration::from_secs(600);

fn in_a_fiber(test: impl Fn()) {
    common::on_every_queue(|scheduler| scheduler.block_on(&test).unwrap());
}

/// Spawns a fiber, and lets it run until it suspends.
fn start<T: 'static>(body: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    let handle = spawn(body);
    yield_now();
    handle
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

//! The workers, the offload pool and the watchdog, beyond the conformance cases.

#[path = "../common/mod.rs"]
mod common;
mod fibers;
mod jobs;
mod offload;
mod serve;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ringmark_engine::sleep;

/// Never reached, unless the test fails.
const PATIENCE: Duration = Duration::from_secs(30);

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never came true");
        sleep(Duration::from_millis(1));
    }
}

#[derive(Clone, Default)]
struct Gate(Arc<AtomicBool>);

impl Gate {
    fn open(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_open(&self) -> bool {
        self.0.load(SeqCst)
    }

    fn pass(&self) {
        eventually(|| self.is_open());
    }
}

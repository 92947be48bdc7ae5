//! For cases about stacks, workers and the offload pool.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::{ms, patience};

/// A flag that fibers and threads can wait for.
#[derive(Clone, Default)]
pub struct Latch(Arc<AtomicBool>);

impl Latch {
    pub fn open(&self) {
        self.0.store(true, SeqCst);
    }

    pub fn is_open(&self) -> bool {
        self.0.load(SeqCst)
    }

    /// Suspends a fiber, and blocks a thread.
    #[track_caller]
    pub fn pass(&self) {
        let give_up = super::after(patience());
        while !self.is_open() {
            let is_in_time = std::time::Instant::now() < give_up || self.is_open();
            super::check(is_in_time, "the wait ends", "it went on");
            ringmark_engine::sleep(ms(2));
        }
    }
}

/// The same for two calls from the same depth of the same stack.
#[inline(never)]
pub fn stack_address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(black_box(&marker)).addr()
}

/// Recurses until that much stack has been written, and calls `at_bottom` there.
pub fn use_stack(bytes: usize, at_bottom: &dyn Fn()) {
    let mut frame = [1u8; 2048];
    black_box(&mut frame);
    match bytes.checked_sub(frame.len()) {
        Some(rest) => use_stack(rest, at_bottom),
        None => at_bottom(),
    }
    black_box(&frame);
}

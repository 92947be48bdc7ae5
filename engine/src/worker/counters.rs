//! What the workers are doing.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::thread::with_worker;

/// Counts over all workers. Each reports after a pass of its scheduler, so they may trail by one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Fibers of requests and of idle connections, and those that they spawned.
    pub live_fibers: usize,
    /// Requests that hold a slot.
    pub in_flight: usize,
    /// Requests and jobs that wait for a slot.
    pub queued: usize,
    /// Open connections, apart from the queued ones.
    pub connections: usize,
    /// Requests and jobs whose handler has returned.
    pub completed: u64,
    /// Errors that a handler returned, and accepts that failed.
    pub errors: u64,
    /// Handlers that panicked.
    pub panicked: u64,
    /// Jobs that were refused because the queue was full.
    pub rejected: u64,
}

/// On a worker: the counters of all the workers that it belongs to.
pub fn counters() -> Option<Counters> {
    with_worker(|worker| Some(worker?.group.counters()))
}

/// One worker's counters. Only that worker writes them.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Gauges {
    pub live_fibers: AtomicUsize,
    pub in_flight: AtomicUsize,
    pub resuming: AtomicUsize,
    pub connections: AtomicUsize,
    pub completed: Tally,
    pub errors: Tally,
    pub panicked: Tally,
}

impl Gauges {
    pub fn add_to(&self, sum: &mut Counters) {
        sum.live_fibers += self.live_fibers.load(Relaxed);
        sum.in_flight += self.in_flight.load(Relaxed);
        sum.queued += self.resuming.load(Relaxed);
        sum.connections += self.connections.load(Relaxed);
        sum.completed += self.completed.0.load(Relaxed);
        sum.errors += self.errors.0.load(Relaxed);
        sum.panicked += self.panicked.0.load(Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Tally(AtomicU64);

impl Tally {
    /// With one writer, it needs no locked instruction.
    #[inline]
    pub fn add_one(&self) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
    }
}

//! The engine's count of its own system calls.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sync::lock;

/// Only one thread at a time writes a counter, so counting needs no locked instruction.
#[repr(align(128))]
struct Counter(AtomicU64);

struct Counters {
    all: Vec<&'static Counter>,
    /// Their threads have ended. They keep their counts.
    free: Vec<&'static Counter>,
}

static COUNTERS: Mutex<Counters> = Mutex::new(Counters {
    all: Vec::new(),
    free: Vec::new(),
});

/// Frees the thread's counter when the thread ends.
struct Lease;

thread_local! {
    static OWN: Cell<Option<&'static Counter>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

/// How many system calls the engine has made in this process, on all threads.
///
/// Calls that the allocator, a contended lock or a resolver makes are not seen.
pub fn system_calls() -> u64 {
    lock(&COUNTERS)
        .all
        .iter()
        .map(|counter| counter.0.load(Relaxed))
        .sum()
}

#[inline]
pub(crate) fn count(calls: u64) {
    if let Some(Counter(count)) = OWN.get().or_else(lease_counter) {
        count.store(count.load(Relaxed) + calls, Relaxed);
    }
}

/// Passes on the result of one system call.
#[inline]
pub(crate) fn counted<T>(result: T) -> T {
    count(1);
    result
}

/// None while the thread ends, or if the list is busy: after a fork, its holder may not exist.
#[cold]
fn lease_counter() -> Option<&'static Counter> {
    LEASE.try_with(|_| ()).ok()?;
    let mut counters = COUNTERS.try_lock().ok()?;
    let counter = counters.free.pop().unwrap_or_else(|| {
        let counter = &*Box::leak(Box::new(Counter(AtomicU64::new(0))));
        counters.all.push(counter);
        counter
    });
    OWN.set(Some(counter));
    Some(counter)
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(counter), Ok(mut counters)) = (OWN.take(), COUNTERS.try_lock()) {
            counters.free.push(counter);
        }
    }
}

//! The engine's count of its own system calls.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const SHARD_COUNT: usize = 64;

/// On a cache line of its own, so that threads do not slow each other by counting.
#[repr(align(128))]
struct Shard(AtomicU64);

static SHARDS: [Shard; SHARD_COUNT] = [const { Shard(AtomicU64::new(0)) }; SHARD_COUNT];
static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_SHARD: Cell<Option<&'static Shard>> = const { Cell::new(None) };
}

/// How many system calls the engine has made in this process, on all threads.
///
/// Calls that the allocator, a contended lock or a resolver makes are not seen.
pub fn system_calls() -> u64 {
    SHARDS.iter().map(|shard| shard.0.load(Relaxed)).sum()
}

#[inline]
pub(crate) fn count(calls: u64) {
    let shard = OWN_SHARD.get().unwrap_or_else(choose_shard);
    shard.0.fetch_add(calls, Relaxed);
}

/// Passes on the result of one system call.
#[inline]
pub(crate) fn counted<T>(result: T) -> T {
    count(1);
    result
}

#[cold]
fn choose_shard() -> &'static Shard {
    let shard = &SHARDS[THREADS_SEEN.fetch_add(1, Relaxed) % SHARD_COUNT];
    OWN_SHARD.set(Some(shard));
    shard
}

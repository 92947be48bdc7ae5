//! Locks for the engine's own threads.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use crate::sys;

/// Ignores poison: no user code runs under our locks, and a killed fiber's unwinding would set it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a lock that two busy threads take all the time. The one that finds it held stays away for
/// a while, so that the other gets on with the cache line to itself.
#[inline]
pub(crate) fn lock_by_turns<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    try_lock(mutex).unwrap_or_else(|| back_off(mutex))
}

#[cold]
fn back_off<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const TRIES: usize = 16;
    const SPINS_PER_TRY: usize = 30;
    let taken = (0..TRIES).find_map(|_| {
        (0..SPINS_PER_TRY).for_each(|_| std::hint::spin_loop());
        try_lock(mutex)
    });
    taken.unwrap_or_else(|| lock(mutex))
}

#[inline]
fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// A condition variable whose system calls are counted.
#[derive(Debug, Default)]
pub(crate) struct Bell(Condvar);

impl Bell {
    /// May return early for no reason.
    pub fn wait<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Option<Duration>,
    ) -> MutexGuard<'a, T> {
        sys::counted(match timeout {
            Some(timeout) => {
                self.0
                    .wait_timeout(guard, timeout)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0
            }
            None => self.0.wait(guard).unwrap_or_else(PoisonError::into_inner),
        })
    }

    /// Call it with the lock released, or the woken thread runs straight into it.
    pub fn ring_one(&self) {
        sys::count(1);
        self.0.notify_one();
    }
}

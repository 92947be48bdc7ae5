//! Locks for the engine's own threads.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::sys;

/// Ignores poison: no user code runs under our locks, and a killed fiber's unwinding would set it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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

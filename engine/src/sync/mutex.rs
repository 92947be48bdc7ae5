//! A lock that may be held across a suspension.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::waiting::Patience;
use super::{Permit, Semaphore, WaitError};

/// A mutex whose holder may suspend. Waiting for it suspends only the fiber.
///
/// It is never poisoned: a panic, a kill or a [`timeout`](crate::timeout) releases it, and leaves
/// the value as it was at that moment. Where nothing suspends under the lock, [`std::sync::Mutex`]
/// serves as well.
pub struct Mutex<T: ?Sized> {
    /// It has one permit.
    semaphore: Semaphore,
    value: UnsafeCell<T>,
}

// SAFETY: only the holder of the one permit reaches the value, so threads get it in turn.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    /// A mutex that nobody holds.
    pub fn new(value: T) -> Self {
        Self {
            semaphore: Semaphore::new(1),
            value: UnsafeCell::new(value),
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Takes the lock, waiting while another holds it. It fails only in a fiber that is unwinding.
    #[inline]
    pub fn lock(&self) -> Result<MutexGuard<'_, T>, WaitError> {
        self.lock_within(Patience::Endless)
    }

    /// Like [`lock`](Self::lock), but it waits for at most `timeout`.
    pub fn lock_timeout(&self, timeout: Duration) -> Result<MutexGuard<'_, T>, WaitError> {
        self.lock_within(Patience::For(timeout))
    }

    /// Like [`lock`](Self::lock), but it never suspends.
    #[inline]
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, WaitError> {
        self.lock_within(Patience::None)
    }

    #[inline(always)]
    fn lock_within(&self, patience: Patience) -> Result<MutexGuard<'_, T>, WaitError> {
        Ok(MutexGuard {
            _permit: Permit::acquire(&self.semaphore, patience)?,
            mutex: self,
            _shared_as: PhantomData,
        })
    }

    /// The value, which nobody else can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

/// Holds a [`Mutex`] until it is dropped.
#[must_use = "dropping the guard releases the lock"]
pub struct MutexGuard<'a, T: ?Sized> {
    mutex: &'a Mutex<T>,
    _permit: Permit<&'a Semaphore>,
    _shared_as: PhantomData<&'a mut T>,
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the one permit for longer than this borrow lasts.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and the guard itself is borrowed exclusively.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: ?Sized> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutex").finish_non_exhaustive()
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

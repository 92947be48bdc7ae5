//! Counted permits.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::WaitError;
use super::line::Line;
use super::platform::{AtomicUsize, take_turn};
use super::waiting::{Monitor, Patience, State, Supply};

/// In place of the count, while that is under the lock.
const LOCKED_AWAY: usize = usize::MAX;
const MOST_PERMITS: usize = LOCKED_AWAY - 1;

/// Lets a limited number of fibers or threads do something at once.
pub struct Semaphore {
    /// The count is here while nobody is in line, so that then no call needs the lock.
    permits: AtomicUsize,
    monitor: Monitor<Stock>,
}

#[derive(Default)]
pub struct Stock {
    permits: usize,
    line: Line,
}

impl State for Stock {
    #[inline]
    fn lines(&mut self) -> impl Iterator<Item = (&mut Line, usize)> {
        std::iter::once(Semaphore::line(self))
    }
}

impl Supply for Semaphore {
    type State = Stock;

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut Stock) -> R) -> R {
        self.monitor.change(|stock| {
            if stock.line.is_empty() {
                stock.permits = self.permits.swap(LOCKED_AWAY, Acquire);
            }
            let changed = change(stock);
            if stock.line.is_empty() {
                self.permits.store(stock.permits, Release);
            }
            changed
        })
    }

    #[inline]
    fn line(stock: &mut Stock) -> (&mut Line, usize) {
        (&mut stock.line, stock.permits)
    }
}

impl Semaphore {
    /// A semaphore with that many permits.
    pub fn new(permits: usize) -> Self {
        Self {
            permits: AtomicUsize::new(permits.min(MOST_PERMITS)),
            monitor: Monitor::new(Stock::default()),
        }
    }

    /// Takes a permit, waiting while there is none.
    #[inline]
    pub fn acquire(&self) -> Result<Permit<&Self>, WaitError> {
        Permit::acquire(self, Patience::Endless)
    }

    /// Like [`acquire`](Self::acquire), for a permit that can move into another fiber or thread.
    pub fn acquire_owned(self: &Arc<Self>) -> Result<Permit<Arc<Self>>, WaitError> {
        Permit::acquire(Arc::clone(self), Patience::Endless)
    }

    /// Like [`acquire`](Self::acquire), but it waits for at most `timeout`.
    pub fn acquire_timeout(&self, timeout: Duration) -> Result<Permit<&Self>, WaitError> {
        Permit::acquire(self, Patience::For(timeout))
    }

    /// Like [`acquire`](Self::acquire), but it never suspends.
    #[inline]
    pub fn try_acquire(&self) -> Result<Permit<&Self>, WaitError> {
        Permit::acquire(self, Patience::None)
    }

    /// Adds permits. It never suspends.
    #[inline]
    pub fn add_permits(&self, count: usize) {
        let add = |permits: usize| permits.saturating_add(count).min(MOST_PERMITS);
        let add_here = |permits| (permits != LOCKED_AWAY).then(|| add(permits));
        if (self.permits.fetch_update(Release, Relaxed, add_here)).is_err() {
            self.recount(add);
        }
    }

    /// How many permits could be taken now.
    pub fn available_permits(&self) -> usize {
        self.change(|stock| stock.line.unreserved(stock.permits))
    }

    #[inline(never)]
    fn recount(&self, recount: impl FnOnce(usize) -> usize) {
        self.change(|stock| stock.permits = recount(stock.permits));
    }

    #[inline]
    fn take_without_lock(&self) -> bool {
        let take = |permits: usize| permits.checked_sub(1).filter(|_| permits != LOCKED_AWAY);
        self.permits.fetch_update(Acquire, Relaxed, take).is_ok()
    }

    #[inline(never)]
    fn take_in_line(&self, patience: Patience) -> Result<(), WaitError> {
        self.take(patience, |stock, _| stock.permits -= 1)
    }
}

/// One of a [`Semaphore`]'s permits, which goes back when this is dropped.
#[must_use = "dropping a permit gives it back"]
#[derive(Debug)]
pub struct Permit<S: Deref<Target = Semaphore>>(Option<S>);

impl<S: Deref<Target = Semaphore>> Permit<S> {
    #[inline(always)]
    pub(super) fn acquire(semaphore: S, patience: Patience) -> Result<Self, WaitError> {
        if !matches!(patience, Patience::None) {
            take_turn();
        }
        if !semaphore.take_without_lock() {
            semaphore.take_in_line(patience)?;
        }
        Ok(Self(Some(semaphore)))
    }

    /// Uses the permit up.
    pub fn forget(mut self) {
        self.0 = None;
    }
}

impl<S: Deref<Target = Semaphore>> Drop for Permit<S> {
    #[inline]
    fn drop(&mut self) {
        if let Some(semaphore) = &self.0 {
            semaphore.add_permits(1);
        }
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let permits = self.available_permits();
        f.debug_tuple("Semaphore").field(&permits).finish()
    }
}

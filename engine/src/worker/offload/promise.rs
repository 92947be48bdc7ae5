//! A task and its promise: two views of one allocation.

use std::convert::Infallible;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::AwaitError;
use super::tasks::{Awaiting, Task, note_withdrawal};
use crate::fiber::{Cost, GaveUp, Panic, Waker, wait_for_waker, with_current};
use crate::sync::lock;
use crate::sys;

/// Orders the ends of all tasks, so that a race is decided rightly however late it looks.
static ENDINGS: AtomicU64 = AtomicU64::new(1);

type Outcome<T, E> = Result<T, AwaitError<E>>;

/// When and how a task ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ending(u64);

impl Ending {
    fn now(succeeded: bool) -> Self {
        Self(ENDINGS.fetch_add(1, Relaxed) << 1 | u64::from(succeeded))
    }

    pub fn succeeded(self) -> bool {
        self.0 & 1 == 1
    }
}

struct Shared<T, E, W: ?Sized> {
    /// An [`Ending`], or zero. It is set under the lock of `slot`.
    ending: AtomicU64,
    cancelled: AtomicBool,
    slot: Mutex<Slot<T, E>>,
    work: W,
}

struct Slot<T, E> {
    outcome: Option<Outcome<T, E>>,
    quorum: Option<Arc<Quorum>>,
}

/// The closure, until it starts.
trait Unstarted: Send + Sync {
    /// Drops it, and says whether it was still there.
    fn withdraw(&self) -> bool;
}

impl<F: Send> Unstarted for Mutex<Option<F>> {
    fn withdraw(&self) -> bool {
        let work = lock(self).take();
        work.is_some()
    }
}

impl<T, E, F> Task for Shared<T, E, Mutex<Option<F>>>
where
    T: Send,
    E: Send,
    F: FnOnce() -> Result<T, E> + Send,
{
    fn run(&self) {
        let Some(work) = lock(&self.work).take() else {
            return;
        };
        let outcome = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(result) => result.map_err(AwaitError::Failed),
            Err(payload) => Err(AwaitError::Panicked(Panic::new(payload).message())),
        };
        if !self.is_cancelled() {
            lock(&self.slot).outcome = Some(outcome);
        }
    }

    fn announce(&self) {
        let mut slot = lock(&self.slot);
        let ending = Ending::now(matches!(slot.outcome, Some(Ok(_))));
        self.ending.store(ending.0, Release);
        let quorum = slot.quorum.take();
        drop(slot);
        if let Some(quorum) = quorum.filter(|quorum| quorum.count(ending)) {
            quorum.waker.wake();
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Acquire)
    }
}

/// The result of an offloaded task, to come.
///
/// Dropping it cancels the task: a queued one never starts, and a running one sees
/// [`is_cancelled`](super::is_cancelled). [`detach`](Self::detach) lets it run instead.
#[must_use = "dropping a promise cancels its task; await it, or call `detach`"]
pub struct Promise<T, E = Infallible> {
    /// `None` once the result has been taken.
    shared: Option<Arc<Shared<T, E, dyn Unstarted>>>,
}

impl<T: Send + 'static, E: Send + 'static> Promise<T, E> {
    pub(super) fn of(
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> (Self, Arc<dyn Task>) {
        let shared = Arc::new(Shared {
            ending: AtomicU64::new(0),
            cancelled: AtomicBool::new(false),
            slot: Mutex::new(Slot {
                outcome: None,
                quorum: None,
            }),
            work: Mutex::new(Some(work)),
        });
        let task = shared.clone();
        let shared: Arc<Shared<T, E, dyn Unstarted>> = shared;
        (
            Self {
                shared: Some(shared),
            },
            task,
        )
    }
}

impl<T, E> Promise<T, E> {
    /// Suspends until the task has ended.
    pub fn wait(self) -> Result<T, AwaitError<E>> {
        self.wait_within(None)
    }

    /// Like [`wait`](Self::wait), but after `timeout` it cancels the task. A result that is there by then wins.
    pub fn wait_timeout(self, timeout: Duration) -> Result<T, AwaitError<E>> {
        self.wait_within(Some(timeout))
    }

    fn wait_within(mut self, timeout: Option<Duration>) -> Result<T, AwaitError<E>> {
        super::await_race(std::slice::from_mut(&mut self), timeout).map(|(_, value)| value)
    }

    /// Lets the task run to its end, with nobody to take its result.
    pub fn detach(mut self) {
        self.shared = None;
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        self.is_spent() || self.ending().is_some()
    }

    /// Whether [`await_race`](super::await_race) or [`await_any`](super::await_any) has taken its result.
    pub fn is_spent(&self) -> bool {
        self.shared.is_none()
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        let ending = self.shared.as_ref()?.ending.load(Acquire);
        (ending != 0).then_some(Ending(ending))
    }

    /// For a promise that has an ending, or is spent.
    pub(super) fn take(&mut self) -> Outcome<T, E> {
        let shared = self.shared.take().ok_or(AwaitError::NothingToAwait)?;
        let outcome = lock(&shared.slot).outcome.take();
        outcome.unwrap_or(Err(AwaitError::NothingToAwait))
    }
}

impl<T, E> Drop for Promise<T, E> {
    fn drop(&mut self) {
        if let Some(shared) = self.shared.take() {
            shared.cancelled.store(true, Release);
            if shared.work.withdraw() {
                note_withdrawal();
            }
        }
    }
}

impl<T, E> fmt::Debug for Promise<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Promise")
            .field("finished", &self.is_finished())
            .finish()
    }
}

/// How many successes, or how many failures, end a wait.
#[derive(Clone, Copy)]
pub(super) struct Needed {
    pub successes: usize,
    pub failures: usize,
}

/// Counts endings down, so that a wait for many tasks is woken once.
struct Quorum {
    /// Of failures, and of successes.
    missing: [AtomicIsize; 2],
    waker: Waker,
}

impl Quorum {
    /// Says whether this ending completes it.
    fn count(&self, ending: Ending) -> bool {
        self.missing[usize::from(ending.succeeded())].fetch_sub(1, AcqRel) == 1
    }

    fn is_met(&self) -> bool {
        self.missing.iter().any(|count| count.load(Acquire) <= 0)
    }
}

/// Keeps tasks that end after the wait from waking anybody.
struct Dissolve<'a>(&'a Quorum);

impl Drop for Dissolve<'_> {
    fn drop(&mut self) {
        (self.0.missing.iter()).for_each(|count| count.store(0, Release));
    }
}

pub(super) fn wait_for<T, E>(
    promises: &[Promise<T, E>],
    needed: Needed,
    timeout: Option<Duration>,
) -> Result<(), GaveUp> {
    let deadline = sys::deadline_after(timeout);
    with_current(|current| _ = current.inspect(|current| current.spend(Cost::Usual)));
    let mut ended = [0, 0];
    for ending in promises.iter().filter_map(Promise::ending) {
        ended[usize::from(ending.succeeded())] += 1;
    }
    if ended[0] >= needed.failures || ended[1] >= needed.successes {
        return Ok(());
    }
    let quorum = Arc::new(Quorum {
        missing: [needed.failures, needed.successes].map(|count| AtomicIsize::new(count as isize)),
        waker: Waker::current(),
    });
    let _dissolve = Dissolve(&quorum);
    for promise in promises {
        let Some(shared) = &promise.shared else {
            continue;
        };
        let mut slot = lock(&shared.slot);
        match promise.ending() {
            Some(ending) => _ = quorum.count(ending),
            None => slot.quorum = Some(Arc::clone(&quorum)),
        }
    }
    let _awaiting = Awaiting::begin();
    wait_for_waker(deadline, || quorum.is_met().then_some(()))
}

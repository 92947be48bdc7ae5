//! Admitting tasks to a pool, and what a running task knows of itself.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{io, thread};

use super::{CHOSEN, OffloadCounters, OffloadError, OffloadOptions, chosen};
use crate::pool::{Duty, Locked, Pool};
use crate::sys::fork::Birthplace;

/// Queued tasks that were ever cancelled. When it has moved, a full queue is worth a purge.
static WITHDRAWALS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static RUNNING: RefCell<Option<Arc<dyn Task>>> = const { RefCell::new(None) };
    /// A task may run a scheduler, and so several waits at once.
    static WAITS: Cell<usize> = const { Cell::new(0) };
}

pub(super) trait Task: Send + Sync {
    /// Runs the closure, unless it has been withdrawn.
    fn run(&self);
    /// Lets the promise see the result.
    fn announce(&self);
    fn is_cancelled(&self) -> bool;
}

pub(super) fn note_withdrawal() {
    WITHDRAWALS.fetch_add(1, Release);
}

/// In an offloaded task: whether its promise has been dropped or has timed out, so that it may stop early.
pub fn is_cancelled() -> bool {
    running_task().is_some_and(|task| task.is_cancelled())
}

/// The destructor of another thread-local may ask, after this one is gone.
fn running_task() -> Option<Arc<dyn Task>> {
    RUNNING.try_with(|task| task.borrow().clone()).ok()?
}

pub(super) struct Tasks {
    options: OffloadOptions,
    pub birthplace: Birthplace,
    purged_at: AtomicU64,
    rejected: AtomicU64,
}

impl Duty for Tasks {
    type Job = Arc<dyn Task>;
    type Outcome = Option<Arc<dyn Task>>;
    const MAY_SPIN: bool = true;

    fn start_thread(&self, pool: Arc<Pool<Self>>) -> io::Result<()> {
        let work = move || {
            CHOSEN.set(Some(Arc::clone(&pool)));
            pool.work();
        };
        let builder = thread::Builder::new().name("ringmark-offload".into());
        builder.spawn(work).map(drop)
    }

    fn run(&self, task: Self::Job) -> Self::Outcome {
        RUNNING.set(Some(task));
        surviving(|| RUNNING.with_borrow(|task| task.iter().for_each(|task| task.run())));
        RUNNING.take()
    }

    fn announce(&self, task: Self::Outcome) {
        surviving(|| task.into_iter().for_each(|task| task.announce()));
    }
}

/// The destructor of a result that nobody takes may panic, and so may that panic's payload.
fn surviving(call: impl FnOnce()) {
    std::mem::forget(catch_unwind(AssertUnwindSafe(call)));
}

impl Pool<Tasks> {
    pub(super) fn for_tasks(options: OffloadOptions) -> Arc<Self> {
        let tasks = Tasks {
            options,
            birthplace: Birthplace::here(),
            purged_at: AtomicU64::new(0),
            rejected: AtomicU64::new(0),
        };
        Self::new(tasks, options.threads, options.idle_timeout)
    }

    pub(super) fn submit(self: &Arc<Self>, task: Arc<dyn Task>) -> Result<(), OffloadError> {
        if self.duty.birthplace.is_elsewhere() {
            return Err(OffloadError::Forked);
        }
        let mut state = self.lock();
        let admitted = self.admit(&mut state);
        admitted.inspect_err(|_| _ = self.duty.rejected.fetch_add(1, Relaxed))?;
        // A subtask goes first, or every queued parent would get a thread to wait on.
        let is_subtask = running_task().is_some();
        match is_subtask {
            true => state.urgent.push_back(task),
            false => state.jobs.push_back(task),
        }
        // A thread that is neither awaiting, nor about to await this task, will get to it.
        let may_await = usize::from(is_subtask && WAITS.get() == 0);
        match self.summon(state) {
            Err((error, state)) if state.threads.alive <= state.threads.awaiting + may_await => {
                Err(OffloadError::NoThread(error))
            }
            _ => Ok(()),
        }
    }

    fn admit(&self, state: &mut Locked<'_, Tasks>) -> Result<(), OffloadError> {
        let options = &self.duty.options;
        let room = options.threads.saturating_add(options.queue_capacity);
        let is_full = |state: &Locked<'_, Tasks>| state.threads.running + state.queued() >= room;
        if options.threads == 0 {
            return Err(OffloadError::Disabled);
        }
        if is_full(state) {
            self.purge(state);
        }
        if is_full(state) {
            return Err(OffloadError::Full(options.queue_capacity));
        }
        Ok(())
    }

    /// Takes the cancelled tasks out. Their closures are gone, so no user code runs.
    fn purge(&self, state: &mut Locked<'_, Tasks>) {
        let withdrawals = WITHDRAWALS.load(Acquire);
        if self.duty.purged_at.swap(withdrawals, Relaxed) != withdrawals {
            state.jobs.retain(|task| !task.is_cancelled());
            state.urgent.retain(|task| !task.is_cancelled());
        }
    }

    pub(super) fn counters(&self) -> OffloadCounters {
        let mut state = self.lock();
        self.purge(&mut state);
        OffloadCounters {
            threads: state.threads.alive,
            running: state.threads.running,
            queued: state.queued(),
            rejected: self.duty.rejected.load(Relaxed),
        }
    }
}

/// While this lives, a task that awaits leaves its place to another.
pub(super) struct Awaiting(Arc<Pool<Tasks>>);

impl Awaiting {
    pub fn begin() -> Option<Self> {
        let pool = running_task().and_then(|_| chosen())?;
        if WAITS.replace(WAITS.get() + 1) == 0 {
            let mut state = pool.lock();
            state.threads.awaiting += 1;
            // Without a new thread, the subtask waits for one that is running.
            drop(pool.summon(state));
        }
        Some(Self(pool))
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        if WAITS.replace(WAITS.get() - 1) == 1 {
            self.0.lock().threads.awaiting -= 1;
        }
    }
}

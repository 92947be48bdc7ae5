//! The pool's queue and threads.
//!
//! A thread is running a task, searching for one, or asleep. A submission wakes nobody while one
//! is searching; a thread that takes a task and leaves more behind summons the next. So a batch
//! costs its submitter one wake-up, and tasks that block still get a thread each.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{CHOSEN, OffloadCounters, OffloadError, OffloadOptions, chosen};
use crate::sync::lock;
use crate::sys::{self, fork::Birthplace};

/// About what it costs to sleep and be woken. One thread spins this long, and only while tasks come that fast.
const SPIN: Duration = Duration::from_micros(30);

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
    /// Lets the promise see the result. By then the task's place in the pool is free.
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

pub(super) struct Threads {
    options: OffloadOptions,
    birthplace: Birthplace,
    state: Mutex<State>,
    /// What the spinning thread looks at, without the lock.
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Arc<dyn Task>>,
    /// Submitted by tasks. They go first, or every queued parent would get a thread to wait on.
    subtasks: VecDeque<Arc<dyn Task>>,
    alive: usize,
    running: usize,
    /// Of the running ones, those that await a promise.
    awaiting: usize,
    searching: usize,
    /// The last to fall asleep is woken first, so that the others can time out.
    asleep: Vec<Thread>,
    is_spinning: bool,
    purged_at: u64,
    rejected: u64,
    closed: bool,
}

impl State {
    fn queued(&self) -> usize {
        self.queue.len() + self.subtasks.len()
    }

    /// Takes the cancelled tasks out. Their closures are gone, so no user code runs.
    fn purge(&mut self) {
        let withdrawals = WITHDRAWALS.load(Acquire);
        if std::mem::replace(&mut self.purged_at, withdrawals) != withdrawals {
            self.queue.retain(|task| !task.is_cancelled());
            self.subtasks.retain(|task| !task.is_cancelled());
        }
    }
}

impl Threads {
    pub fn new(options: OffloadOptions) -> Self {
        Self {
            options,
            birthplace: Birthplace::here(),
            state: Mutex::default(),
            has_news: AtomicBool::new(false),
        }
    }

    pub fn submit(self: &Arc<Self>, task: Arc<dyn Task>) -> Result<(), OffloadError> {
        if self.birthplace.is_elsewhere() {
            return Err(OffloadError::Forked);
        }
        let mut state = lock(&self.state);
        if let Err(error) = self.admit(&mut state) {
            state.rejected += 1;
            return Err(error);
        }
        if running_task().is_some() {
            state.subtasks.push_back(task);
        } else {
            state.queue.push_back(task);
        }
        self.summon(state)
    }

    fn admit(&self, state: &mut State) -> Result<(), OffloadError> {
        let OffloadOptions {
            threads,
            queue_capacity,
            ..
        } = self.options;
        let is_full = |state: &State| {
            state.running + state.queued() >= threads.saturating_add(queue_capacity)
        };
        if threads == 0 {
            return Err(OffloadError::Disabled);
        }
        if is_full(state) {
            state.purge();
        }
        if is_full(state) {
            return Err(OffloadError::Full(queue_capacity));
        }
        Ok(())
    }

    fn can_start_task(&self, state: &State) -> bool {
        state.queued() > 0 && state.running - state.awaiting < self.options.threads
    }

    /// Sees to it that a thread is searching, if a task could start.
    fn summon(self: &Arc<Self>, mut state: MutexGuard<'_, State>) -> Result<(), OffloadError> {
        if !self.can_start_task(&state) {
            return Ok(());
        }
        if state.searching > 0 {
            let must_tell = std::mem::take(&mut state.is_spinning);
            drop(state);
            if must_tell {
                self.has_news.store(true, Relaxed);
            }
            return Ok(());
        }
        if let Some(sleeper) = state.asleep.pop() {
            state.searching += 1;
            drop(state);
            sleeper.unpark();
            sys::count(1);
            return Ok(());
        }
        // Under the lock, so that no other submitter counts on a thread that fails to start.
        let pool = Arc::clone(self);
        let builder = thread::Builder::new().name("ringmark-offload".into());
        match builder.spawn(move || pool.work()) {
            Ok(_) => {
                state.alive += 1;
                state.searching += 1;
                Ok(())
            }
            Err(_) if state.alive > state.awaiting + usize::from(is_unblocked_task()) => Ok(()),
            Err(error) => Err(OffloadError::NoThread(error)),
        }
    }

    fn work(self: Arc<Self>) {
        CHOSEN.set(Some(Arc::clone(&self)));
        // On one CPU a spinning thread only delays the submitter.
        let may_spin = thread::available_parallelism().is_ok_and(|cpus| cpus.get() > 1);
        let mut last_gap = Duration::MAX;
        let mut ended = None;
        let mut state = lock(&self.state);
        loop {
            if self.can_start_task(&state) {
                let task = (state.subtasks.pop_front()).or_else(|| state.queue.pop_front());
                state.searching -= 1;
                state.running += 1;
                // This thread comes back for what no other takes.
                let _ = self.summon(state);
                announce(ended.take());
                ended = run(task);
                state = lock(&self.state);
                state.running -= 1;
                state.searching += 1;
            } else if ended.is_some() {
                drop(state);
                announce(ended.take());
                state = lock(&self.state);
            } else {
                let since = Instant::now();
                if may_spin && last_gap < SPIN && state.searching == 1 {
                    state = self.spin(state, since + SPIN);
                }
                if !self.can_start_task(&state) {
                    let Some(woken) = self.sleep(state) else {
                        return;
                    };
                    state = woken;
                }
                // A gap that was slept through includes the wake-up.
                last_gap = since.elapsed().saturating_sub(SPIN);
            }
        }
    }

    fn spin<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        until: Instant,
    ) -> MutexGuard<'a, State> {
        self.has_news.store(false, Relaxed);
        state.is_spinning = true;
        drop(state);
        while !self.has_news.load(Relaxed) && Instant::now() < until {
            // The scheduler that this thread has just woken may be waiting for this CPU.
            thread::yield_now();
            sys::count(1);
        }
        let mut state = lock(&self.state);
        state.is_spinning = false;
        state
    }

    /// Returns once it is summoned, or with `None` when the thread is to end.
    fn sleep<'a>(&'a self, mut state: MutexGuard<'a, State>) -> Option<MutexGuard<'a, State>> {
        let me = thread::current();
        let deadline = Instant::now().checked_add(self.options.idle_timeout);
        state.searching -= 1;
        state.asleep.push(me.clone());
        while let Some(place) = (state.asleep.iter()).rposition(|other| other.id() == me.id()) {
            let left = sys::time_left(deadline).unwrap_or(Duration::MAX);
            if state.closed || left.is_zero() {
                state.asleep.remove(place);
                state.alive -= 1;
                return None;
            }
            drop(state);
            thread::park_timeout(left);
            sys::count(1);
            state = lock(&self.state);
        }
        Some(state)
    }

    pub fn close(&self) {
        if !self.birthplace.is_elsewhere() {
            let mut state = lock(&self.state);
            state.closed = true;
            state.asleep.iter().for_each(Thread::unpark);
        }
    }

    pub fn counters(&self) -> OffloadCounters {
        let mut state = lock(&self.state);
        state.purge();
        OffloadCounters {
            threads: state.alive,
            running: state.running,
            queued: state.queued(),
            rejected: state.rejected,
        }
    }
}

/// Whether the caller is a task that is not awaiting yet, and may well await what it submits.
fn is_unblocked_task() -> bool {
    running_task().is_some() && WAITS.get() == 0
}

fn run(task: Option<Arc<dyn Task>>) -> Option<Arc<dyn Task>> {
    RUNNING.set(task);
    surviving(|| RUNNING.with_borrow(|task| task.iter().for_each(|task| task.run())));
    RUNNING.take()
}

fn announce(task: Option<Arc<dyn Task>>) {
    surviving(|| task.into_iter().for_each(|task| task.announce()));
}

/// The destructor of a result that nobody takes may panic, and so may that panic's payload.
fn surviving(call: impl FnOnce()) {
    std::mem::forget(catch_unwind(AssertUnwindSafe(call)));
}

/// While this lives, a task that awaits leaves its place to another.
pub(super) struct Awaiting(Arc<Threads>);

impl Awaiting {
    pub fn begin() -> Option<Self> {
        let pool = running_task().and_then(|_| chosen())?;
        if WAITS.replace(WAITS.get() + 1) == 0 {
            let mut state = lock(&pool.state);
            state.awaiting += 1;
            // Without a new thread, the subtask waits for one that is running.
            let _ = pool.summon(state);
        }
        Some(Self(pool))
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        if WAITS.replace(WAITS.get() - 1) == 1 {
            lock(&self.0.state).awaiting -= 1;
        }
    }
}

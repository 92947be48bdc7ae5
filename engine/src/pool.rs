//! Threads that start on demand and share a queue of jobs: the Ring's, and the offload pool's.
//!
//! A thread is running a job, searching for one, or asleep. A submission wakes nobody while one
//! is searching; a thread that takes a job and leaves more behind summons the next. So a batch
//! costs its submitter one wake-up, and jobs that block still get a thread each.
//!
//! The threads keep the default priority. `SCHED_BATCH` gains a tenth on syncs, but such a thread
//! cannot preempt a busy loop on its CPU.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::sync::lock;
use crate::sys;

/// About what it costs to sleep and be woken. One thread spins this long, and only while jobs come that fast.
const SPIN: Duration = Duration::from_micros(30);

/// What a pool's threads do. Nothing here may unwind.
pub(crate) trait Duty: Sized {
    type Job;
    type Outcome;
    const MAY_SPIN: bool;

    /// Starts a thread that calls [`Pool::work`].
    fn start_thread(&self, pool: Arc<Pool<Self>>) -> io::Result<()>;
    fn run(&self, job: Self::Job) -> Self::Outcome;
    /// By now the job's place in the pool is free, so its successor needs no second thread.
    fn announce(&self, outcome: Self::Outcome);
}

pub(crate) struct Pool<D: Duty> {
    pub duty: D,
    /// How many jobs run at once.
    limit: usize,
    idle_timeout: Duration,
    state: Mutex<State<D::Job>>,
    /// What the spinning thread looks at, without the lock.
    has_news: AtomicBool,
}

pub(crate) struct State<J> {
    pub jobs: VecDeque<J>,
    /// They go before the other jobs.
    pub urgent: VecDeque<J>,
    pub threads: Threads,
}

#[derive(Default)]
pub(crate) struct Threads {
    pub alive: usize,
    pub running: usize,
    /// Of the running ones, those that wait for another job, and so do not count against the limit.
    pub awaiting: usize,
    searching: usize,
    /// The last to fall asleep is woken first, so that the others can time out.
    asleep: Vec<Thread>,
    is_spinning: bool,
    closed: bool,
}

pub(crate) type Locked<'a, D> = MutexGuard<'a, State<<D as Duty>::Job>>;

impl<J> State<J> {
    pub fn queued(&self) -> usize {
        self.jobs.len() + self.urgent.len()
    }
}

impl<D: Duty> Pool<D> {
    pub fn new(duty: D, limit: usize, idle_timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            duty,
            limit,
            idle_timeout,
            state: Mutex::new(State {
                jobs: VecDeque::new(),
                urgent: VecDeque::new(),
                threads: Threads::default(),
            }),
            has_news: AtomicBool::new(false),
        })
    }

    pub fn lock(&self) -> Locked<'_, D> {
        lock(&self.state)
    }

    fn can_start_job(&self, state: &State<D::Job>) -> bool {
        state.queued() > 0 && state.threads.running - state.threads.awaiting < self.limit
    }

    /// Sees to it that a thread is searching, if a job could start. If the system refuses one, the lock comes back.
    pub fn summon<'a>(
        self: &Arc<Self>,
        mut state: Locked<'a, D>,
    ) -> Result<(), (io::Error, Locked<'a, D>)> {
        if !self.can_start_job(&state) {
            return Ok(());
        }
        if state.threads.searching > 0 {
            let must_tell = std::mem::take(&mut state.threads.is_spinning);
            drop(state);
            if must_tell {
                self.has_news.store(true, Relaxed);
            }
        } else if let Some(sleeper) = state.threads.asleep.pop() {
            state.threads.searching += 1;
            drop(state);
            sleeper.unpark();
            sys::count(1);
        } else {
            // Under the lock, so that no other submitter counts on a thread that fails to start.
            if let Err(error) = self.duty.start_thread(Arc::clone(self)) {
                return Err((error, state));
            }
            state.threads.alive += 1;
            state.threads.searching += 1;
        }
        Ok(())
    }

    pub fn work(self: Arc<Self>) {
        // On one CPU a spinning thread only delays the submitter.
        let may_spin = D::MAY_SPIN && thread::available_parallelism().is_ok_and(|n| n.get() > 1);
        let (mut last_gap, mut unannounced) = (Duration::MAX, None);
        let mut state = self.lock();
        loop {
            if self.can_start_job(&state) {
                let job = state.urgent.pop_front().or_else(|| state.jobs.pop_front());
                state.threads.searching -= 1;
                state.threads.running += 1;
                // This thread comes back for what no other takes.
                drop(self.summon(state));
                if let Some(outcome) = unannounced.take() {
                    self.duty.announce(outcome);
                }
                unannounced = job.map(|job| self.duty.run(job));
                state = self.lock();
                state.threads.running -= 1;
                state.threads.searching += 1;
            } else if let Some(outcome) = unannounced.take() {
                drop(state);
                self.duty.announce(outcome);
                state = self.lock();
            } else {
                let since = Instant::now();
                if may_spin && last_gap < SPIN && state.threads.searching == 1 {
                    state = self.spin(state, since + SPIN);
                }
                if !self.can_start_job(&state) {
                    let Some(woken) = self.sleep(state, since) else {
                        return;
                    };
                    state = woken;
                }
                // A gap that was slept through includes the wake-up.
                last_gap = since.elapsed().saturating_sub(SPIN);
            }
        }
    }

    fn spin<'a>(&'a self, mut state: Locked<'a, D>, until: Instant) -> Locked<'a, D> {
        self.has_news.store(false, Relaxed);
        state.threads.is_spinning = true;
        drop(state);
        while !self.has_news.load(Relaxed) && Instant::now() < until {
            // The scheduler that this thread has just woken may be waiting for this CPU.
            thread::yield_now();
            sys::count(1);
        }
        let mut state = self.lock();
        state.threads.is_spinning = false;
        state
    }

    /// Returns once it is summoned, or with `None` when the thread is to end.
    fn sleep<'a>(&'a self, mut state: Locked<'a, D>, since: Instant) -> Option<Locked<'a, D>> {
        let (me, deadline) = (thread::current(), since.checked_add(self.idle_timeout));
        state.threads.searching -= 1;
        state.threads.asleep.push(me.clone());
        while let Some(place) = (state.threads.asleep.iter()).rposition(|it| it.id() == me.id()) {
            let left = sys::time_left(deadline);
            if state.threads.closed || left == Some(Duration::ZERO) {
                state.threads.asleep.remove(place);
                state.threads.alive -= 1;
                return None;
            }
            drop(state);
            left.map_or_else(thread::park, thread::park_timeout);
            sys::count(1);
            state = self.lock();
        }
        Some(state)
    }

    /// The threads finish the jobs that are left, and end.
    pub fn close(&self) {
        let mut state = self.lock();
        state.threads.closed = true;
        state.threads.asleep.iter().for_each(Thread::unpark);
    }
}

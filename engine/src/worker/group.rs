//! Starting and stopping the workers.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::backlog::{Backlog, Level};
use super::counters::Gauges;
use super::thread::{Service, work};
use super::{Counters, WorkerOptions};
use crate::fiber::{Panic, Waker};
use crate::sync::{Event, Semaphore, lock};
use crate::sys;

const GRACE_ON_DROP: Duration = Duration::from_secs(30);

/// How long after the deadline a worker may take to unwind, before it counts as stuck.
const UNWINDING_ALLOWANCE: Duration = Duration::from_secs(2);

/// Threads that run requests on fibers.
///
/// Dropping them is a [`shutdown`](Self::shutdown) with 30 s of grace.
#[must_use = "dropping the workers shuts them down"]
pub struct Workers {
    group: Arc<Group>,
    threads: Vec<JoinHandle<()>>,
}

/// What a shutdown cut short. All zero, it was clean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shutdown {
    /// Fibers that were unwound at the deadline.
    pub unwound: usize,
    /// Queued requests and jobs that never started.
    pub unstarted: usize,
    /// Workers left behind, because a fiber still held their thread 2 s after the deadline.
    pub stuck_workers: usize,
}

/// What all workers share.
pub(super) struct Group {
    pub options: WorkerOptions,
    pub gauges: Box<[Gauges]>,
    pub level: Arc<Level>,
    close_backlog: Box<dyn Fn() + Send + Sync>,
    /// Set by a shutdown, to its deadline if it has one.
    stop: OnceLock<Option<Instant>>,
    pub stopping: Arc<Event>,
    progress: Mutex<Progress>,
    /// Gains a permit whenever a worker has started or ended.
    reports: Semaphore,
}

#[derive(Default)]
struct Progress {
    ended: usize,
    unwound: usize,
    failure: Option<io::Error>,
    dispatchers: Vec<Waker>,
}

impl Group {
    #[inline]
    pub fn stop(&self) -> Option<Option<Instant>> {
        self.stop.get().copied()
    }

    pub fn counters(&self) -> Counters {
        let mut sum = Counters {
            queued: self.level.queued(),
            rejected: self.level.rejected.load(Relaxed),
            ..Counters::default()
        };
        (self.gauges.iter()).for_each(|gauges| gauges.add_to(&mut sum));
        sum
    }

    /// The caller is a worker's dispatcher, which a shutdown must wake.
    pub fn note_started(&self) {
        lock(&self.progress).dispatchers.push(Waker::current());
        self.reports.add_permits(1);
    }

    fn note_ended(&self, outcome: io::Result<usize>) {
        let has_failed = outcome.is_err();
        let mut progress = lock(&self.progress);
        progress.ended += 1;
        match outcome {
            Ok(unwound) => progress.unwound += unwound,
            Err(error) => _ = progress.failure.get_or_insert(error),
        }
        drop(progress);
        // Going on with fewer workers would hide the failure.
        if has_failed {
            self.begin_shutdown(GRACE_ON_DROP);
        }
        self.reports.add_permits(1);
    }

    fn begin_shutdown(&self, grace: Duration) {
        // First, so that a worker that finds the backlog empty after the stop can leave.
        (self.close_backlog)();
        self.stop.get_or_init(|| Instant::now().checked_add(grace));
        self.stopping.set();
        (lock(&self.progress).dispatchers.iter()).for_each(Waker::wake);
    }

    fn wait_until(&self, deadline: Option<Instant>, is_met: impl Fn(&Progress) -> bool) -> bool {
        while !is_met(&lock(&self.progress)) {
            let left = sys::time_left(deadline).unwrap_or(Duration::MAX);
            match self.reports.acquire_timeout(left) {
                Ok(report) => report.forget(),
                Err(_) => return false,
            }
        }
        true
    }
}

impl Workers {
    /// The default settings, to change, and then to [`serve`](WorkerOptions::serve) or [`process`](WorkerOptions::process) with.
    pub fn options() -> WorkerOptions {
        WorkerOptions::default()
    }

    /// Returns once every worker has made its scheduler and its service.
    pub(super) fn start<J: Send + 'static, S: Service<J>>(
        options: WorkerOptions,
        backlog: &Arc<Backlog<J>>,
        make_service: impl Fn(usize) -> io::Result<S> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        options.check()?;
        let (count, to_close) = (options.threads, Arc::downgrade(backlog));
        let mut workers = Self {
            group: Arc::new(Group {
                options,
                gauges: (0..count).map(|_| Gauges::default()).collect(),
                level: Arc::clone(&backlog.level),
                close_backlog: Box::new(move || _ = to_close.upgrade().inspect(|it| it.close())),
                stop: OnceLock::new(),
                stopping: Arc::default(),
                progress: Mutex::default(),
                reports: Semaphore::new(0),
            }),
            threads: Vec::new(),
        };
        let make_service = Arc::new(make_service);
        for number in 0..count {
            let (group, backlog) = (Arc::clone(&workers.group), Arc::clone(backlog));
            let make_service = Arc::clone(&make_service);
            let body = move || {
                let run = || work(&group, number, backlog, move || make_service(number));
                let outcome = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
                    let message = Panic::new(payload).message();
                    Err(io::Error::other(format!("a worker panicked: {message}")))
                });
                group.note_ended(outcome);
            };
            let builder = thread::Builder::new().name(format!("ringmark-worker-{number}"));
            workers.threads.push(builder.spawn(body)?);
        }
        let group = &workers.group;
        group.wait_until(None, |progress| {
            progress.dispatchers.len() == count || progress.failure.is_some()
        });
        let failure = lock(&group.progress).failure.take();
        failure.map_or(Ok(workers), Err)
    }

    /// Their counters, as they are now.
    pub fn counters(&self) -> Counters {
        self.group.counters()
    }

    /// False once a worker's queue has failed, which stops them all. [`shutdown`](Self::shutdown) gives the error.
    pub fn is_running(&self) -> bool {
        self.group.stop().is_none()
    }

    /// The event that is set when they begin to stop, which before a shutdown means that a queue has failed.
    pub fn shutdown_event(&self) -> Arc<Event> {
        Arc::clone(&self.group.stopping)
    }

    /// Suspends for as long as they run, which is until a queue fails, and returns that error.
    pub fn wait(self) -> io::Result<()> {
        let _ = self.group.stopping.wait();
        self.shutdown(GRACE_ON_DROP).map(drop)
    }

    /// Takes no more connections or jobs, closes the idle connections, and waits for the rest.
    ///
    /// What is running, what is queued and the fibers that they spawned have `grace` to finish.
    /// Then they are unwound, and their destructors run.
    ///
    /// # Errors
    /// If a worker's queue had failed.
    pub fn shutdown(mut self, grace: Duration) -> io::Result<Shutdown> {
        self.finish(grace)
    }

    fn finish(&mut self, grace: Duration) -> io::Result<Shutdown> {
        let (group, threads) = (&self.group, std::mem::take(&mut self.threads));
        let count = threads.len();
        group.begin_shutdown(grace);
        let patience =
            (group.stop().flatten()).and_then(|due| due.checked_add(UNWINDING_ALLOWANCE));
        if group.wait_until(patience, |progress| progress.ended == count) {
            threads.into_iter().for_each(|thread| _ = thread.join());
        }
        let mut progress = lock(&group.progress);
        progress.failure.take().map_or(Ok(()), Err)?;
        Ok(Shutdown {
            unwound: progress.unwound,
            unstarted: group.level.queued(),
            stuck_workers: count - progress.ended,
        })
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if !self.threads.is_empty() {
            let _ = self.finish(GRACE_ON_DROP);
        }
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workers").field(&self.counters()).finish()
    }
}

//! The workers' settings.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io, thread};

use super::OffloadPool;
use crate::{BackendKind, MixedQueue, PollQueue, Ring, Scheduler, SchedulerBuilder, Watchdog};

type MakeScheduler = dyn Fn() -> io::Result<SchedulerBuilder> + Send + Sync;
type ReportError = dyn Fn(&io::Error) + Send + Sync;

/// The settings of [`Workers`](super::Workers).
#[derive(Clone)]
#[must_use]
pub struct WorkerOptions {
    pub(super) threads: usize,
    pub(super) max_in_flight: usize,
    pub(super) queue_capacity: usize,
    pub(super) io_timeout: Option<Duration>,
    pub(super) keep_alive: Option<Duration>,
    pub(super) server_speaks_first: bool,
    pub(super) offload_pool: Option<OffloadPool>,
    pub(super) on_error: Arc<ReportError>,
    scheduler: Arc<MakeScheduler>,
    stack_size: Option<usize>,
    watchdog: Option<Watchdog>,
}

impl Default for WorkerOptions {
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().map_or(1, |cpus| (cpus.get() / 2).max(1)),
            max_in_flight: 256,
            queue_capacity: 16_384,
            io_timeout: Some(Duration::from_secs(30)),
            keep_alive: Some(Duration::from_secs(120)),
            server_speaks_first: false,
            offload_pool: None,
            on_error: Arc::new(|_| {}),
            scheduler: Arc::new(fastest_queue),
            stack_size: None,
            watchdog: None,
        }
    }
}

/// On a Ring's threads, every pass of sockets would cost two switches between threads.
fn fastest_queue() -> io::Result<SchedulerBuilder> {
    let ring = Ring::new()?;
    Ok(match ring.backend() {
        BackendKind::IoUring => Scheduler::builder(ring),
        _ => Scheduler::builder(MixedQueue::new(PollQueue::new()?, ring)?),
    })
}

impl WorkerOptions {
    /// How many workers; by default half the CPUs, and at least one.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How many requests each worker runs at once; 256 by default. The rest wait, and none is dropped.
    pub fn max_in_flight(mut self, max_in_flight: usize) -> Self {
        self.max_in_flight = max_in_flight;
        self
    }

    /// How many jobs may wait in the [`JobQueue`](super::JobQueue); 16,384 by default.
    pub fn queue_capacity(mut self, queue_capacity: usize) -> Self {
        self.queue_capacity = queue_capacity;
        self
    }

    /// Chooses the queue, and the scheduler's other settings. It is called on each worker's thread.
    ///
    /// The default is a [`Ring`] on io_uring, and a [`MixedQueue`] where there is none. On
    /// both, neither files nor lookups block a worker.
    pub fn scheduler(
        mut self,
        make: impl Fn() -> io::Result<SchedulerBuilder> + Send + Sync + 'static,
    ) -> Self {
        self.scheduler = Arc::new(make);
        self
    }

    /// See [`SchedulerBuilder::stack_size`].
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// See [`SchedulerBuilder::watchdog`].
    pub fn watchdog(mut self, watchdog: Watchdog) -> Self {
        self.watchdog = Some(watchdog);
        self
    }

    /// The pool that [`offload`](super::offload()) uses on these workers, in place of the process's default.
    pub fn offload_pool(mut self, pool: OffloadPool) -> Self {
        self.offload_pool = Some(pool);
        self
    }

    /// Bounds each read and write of a request, so that a client that stalls frees its slot; 30 s by default.
    pub fn io_timeout(self, io_timeout: Option<Duration>) -> Self {
        Self { io_timeout, ..self }
    }

    /// How long a connection may be silent between requests before it is closed; 2 minutes by default.
    pub fn keep_alive(self, keep_alive: Option<Duration>) -> Self {
        Self { keep_alive, ..self }
    }

    /// Calls the handler for a new connection without waiting for its first bytes, as SMTP needs.
    pub fn server_speaks_first(mut self, server_speaks_first: bool) -> Self {
        self.server_speaks_first = server_speaks_first;
        self
    }

    /// Is called, on the worker, with each error of a handler or an accept. By default they are only counted.
    pub fn on_error(mut self, report: impl Fn(&io::Error) + Send + Sync + 'static) -> Self {
        self.on_error = Arc::new(report);
        self
    }

    pub(super) fn check(&self) -> io::Result<()> {
        let counts = [
            ("threads", self.threads),
            ("max_in_flight", self.max_in_flight),
            ("queue_capacity", self.queue_capacity),
        ];
        match counts.into_iter().find(|(_, count)| *count == 0) {
            Some((setting, _)) => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("the workers' `{setting}` must be at least 1"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn build_scheduler(&self) -> io::Result<Scheduler> {
        let mut builder = (self.scheduler)()?;
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        if let Some(watchdog) = &self.watchdog {
            builder = builder.watchdog(watchdog.clone());
        }
        Ok(builder.build()?)
    }
}

impl fmt::Debug for WorkerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerOptions")
            .field("threads", &self.threads)
            .field("max_in_flight", &self.max_in_flight)
            .finish_non_exhaustive()
    }
}

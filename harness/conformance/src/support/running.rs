//! A subject's queue, by itself or under a scheduler.

use std::rc::Rc;
use std::time::Duration;

use ringmark_engine::{
    Capabilities, Completion, Descriptor, JoinError, JoinHandle, OperationQueue, QueueError,
    Request, Ring, RingOptions, Scheduler, SchedulerBuilder, Status, Submitted, Token, spawn,
    yield_now,
};

use super::{Audited, Log, check};
use crate::Subject;

/// With these off, every call on a file is an operation.
pub const FILE_SHORTCUTS: Capabilities =
    Capabilities::NOWAIT_READS.union(Capabilities::INLINE_WRITES);

impl Subject {
    pub(crate) fn queue(&self) -> Audited {
        self.tuned_queue(|options| options)
    }

    /// `tune` changes the settings of the Ring, if the subject has one.
    pub(crate) fn tuned_queue(&self, tune: impl FnOnce(RingOptions) -> RingOptions) -> Audited {
        self.audit(self.open_tuned(tune).unwrap())
    }

    /// For cases about the Ring itself.
    pub(crate) fn ring_with(&self, tune: impl FnOnce(RingOptions) -> RingOptions) -> Audited<Ring> {
        let spec = self.ring().expect("the case is about the Ring");
        self.audit(tune(spec.ring_options()).build().unwrap())
    }

    fn audit<Q: OperationQueue>(&self, queue: Q) -> Audited<Q> {
        let mut queue = Audited::new(queue);
        queue.registers_with = self.is_switched().then(|| self.capabilities_on(&queue));
        queue
    }

    /// A scheduler's settings, with the subject's capabilities.
    pub(crate) fn builder(&self) -> SchedulerBuilder {
        self.builder_on(self.queue())
    }

    pub(crate) fn builder_on(&self, queue: impl OperationQueue + 'static) -> SchedulerBuilder {
        self.switch(Scheduler::builder(queue))
    }

    /// Runs `body` as a fiber. The fibers that it leaves behind are killed.
    pub(crate) fn run<T>(&self, body: impl FnOnce() -> T) -> T {
        run_on(self.builder(), body)
    }

    /// Like `run`, with a log of what the queue is asked.
    pub(crate) fn run_logged(&self, body: impl FnOnce(&Log)) {
        self.run_logged_on(self.queue(), body);
    }

    pub(crate) fn run_logged_on<Q: OperationQueue + 'static>(
        &self,
        mut queue: Audited<Q>,
        body: impl FnOnce(&Log),
    ) {
        let log = queue.start_log();
        run_on(self.builder_on(queue), || body(&log));
    }

    /// Like `run_logged`, but a request that `script` answers never reaches the subject's queue.
    pub(crate) fn run_scripted(
        &self,
        script: impl FnMut(&Request) -> Option<Status> + 'static,
        body: impl FnOnce(&Log),
    ) {
        let queue = Scripted {
            inner: self.open().unwrap(),
            script,
        };
        self.run_logged_on(Audited::new(queue), body);
    }
}

pub fn run_on<T>(builder: SchedulerBuilder, body: impl FnOnce() -> T) -> T {
    builder.build().unwrap().block_on(body).unwrap()
}

/// Starts a fiber, and lets it run until it waits and the queue has had a pass.
pub fn spawn_parked<T: 'static>(body: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    let handle = spawn(body);
    yield_now();
    handle
}

/// Like [`spawn_parked`], for a fiber that works on something which the caller keeps too.
pub fn spawn_on<S: 'static, T: 'static>(
    shared: &Rc<S>,
    body: impl FnOnce(&S) -> T + 'static,
) -> JoinHandle<T> {
    let shared = Rc::clone(shared);
    spawn_parked(move || body(&shared))
}

#[track_caller]
pub fn join_all(fibers: impl IntoIterator<Item = JoinHandle<()>>) {
    for fiber in fibers {
        fiber.join().unwrap();
    }
}

/// Kills a fiber and waits until it has unwound.
#[track_caller]
pub fn kill<T: std::fmt::Debug + 'static>(handle: JoinHandle<T>) {
    handle.kill();
    let joined = handle.join();
    check(
        matches!(joined, Err(JoinError::Killed)),
        "the fiber is killed",
        joined,
    );
}

/// Runs `body` until it waits, lets `cause` complete the wait, and kills the fiber before it can resume.
#[track_caller]
pub fn kill_after_completion<T: std::fmt::Debug + 'static>(
    subject: &Subject,
    body: impl FnOnce() -> T + 'static,
    cause: impl FnOnce(),
) -> Scheduler {
    let mut queue = subject.queue();
    let log = queue.start_log();
    let scheduler = subject.builder_on(queue).build().unwrap();
    let fiber = scheduler.spawn(body);
    // The fibers that a pass wakes run only in the next one.
    scheduler.run_pass(Duration::ZERO).unwrap();
    cause();
    super::eventually("the operation completes", || {
        if log.answers().is_empty() {
            scheduler.run_pass(super::MOMENT).unwrap();
        }
        !log.answers().is_empty()
    });
    kill(fiber);
    scheduler
}

/// Calls its closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Claims every capability, so that a script can play any provider.
///
/// It passes no registration on: a script's answers bypass the queue, so the queue must not
/// remember edges or read ahead.
struct Scripted<F> {
    inner: Box<dyn OperationQueue>,
    script: F,
}

impl<F: FnMut(&Request) -> Option<Status>> OperationQueue for Scripted<F> {
    fn submit(&mut self, request: Request) -> Submitted {
        match (self.script)(&request) {
            Some(status) => request.complete_inline(status),
            None => self.inner.submit(request),
        }
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.inner.cancel(token)
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        self.inner.wait_completions(timeout, max, completions)
    }

    fn count_pending(&self) -> usize {
        self.inner.count_pending()
    }

    fn default_capabilities(&self) -> Capabilities {
        self.inner.default_capabilities()
    }

    fn supported_capabilities(&self) -> Capabilities {
        Capabilities::all()
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        self.inner.settle(descriptor)
    }
}

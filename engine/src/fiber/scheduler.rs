//! The scheduler, as programs see it.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use super::abandon::ThreadEnd;
use super::choice::Choice;
use super::current::CallSettings;
use super::runner::with_borrowing;
use super::stacks::Stacks;
use super::watchdog::Pulse;
use super::{Core, Cost, JoinError, JoinHandle, Watchdog, overflow};
use crate::stream::{Resolver, SystemResolver};
use crate::testing::Lean;
use crate::{Capabilities, OperationQueue, QueueError, sys};

const STACK_SIZES: RangeInclusive<usize> = 16 * 1024..=1024 * 1024 * 1024;

/// Runs fibers on this thread, over one queue.
///
/// A pass runs the fibers that are ready, then asks the queue once. Dropping the scheduler kills
/// the fibers that are left, lets them unwind, and then drops the queue.
///
/// Drop it before its thread ends. From the destructor of a thread-local, no suspended fiber is
/// resumed or unwound, since it may borrow a thread-local that is gone. It counts as killed, and
/// what it owns is leaked.
pub struct Scheduler {
    core: Rc<Core>,
}

/// The settings of a [`Scheduler`].
#[must_use]
pub struct SchedulerBuilder {
    queue: Box<dyn OperationQueue>,
    capabilities: Capabilities,
    automatic: Capabilities,
    lean: Option<Lean>,
    stack_size: usize,
    spare_stacks: usize,
    turn_budget: u32,
    resolver: Arc<dyn Resolver>,
    watchdog: Option<Watchdog>,
}

/// A setting that cannot work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SchedulerError {
    /// The queue lacks these capabilities.
    #[error("this queue does not support {0:?}; ask it for `supported_capabilities`")]
    Unsupported(Capabilities),
    /// The stack size is out of range.
    #[error("a `stack_size` of {0} bytes is out of range; use 16 KiB to 1 GiB")]
    StackSize(usize),
    /// The system refused a thread.
    #[error("cannot start the `watchdog`: {0}")]
    Watchdog(io::Error),
}

impl From<SchedulerError> for io::Error {
    fn from(error: SchedulerError) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

/// Like [`Scheduler::builder`], without a second box for every call to go through.
impl From<Box<dyn OperationQueue>> for SchedulerBuilder {
    fn from(queue: Box<dyn OperationQueue>) -> Self {
        Self {
            capabilities: queue.default_capabilities(),
            automatic: queue.automatic_capabilities(),
            lean: None,
            queue,
            stack_size: 256 * 1024,
            spare_stacks: 64,
            turn_budget: 128,
            resolver: Arc::new(SystemResolver),
            watchdog: None,
        }
    }
}

impl SchedulerBuilder {
    /// Uses exactly these, in place of the queue's defaults and of its automatic choices.
    pub fn capabilities(mut self, capabilities: Capabilities) -> Self {
        self.capabilities = capabilities;
        self.automatic = Capabilities::empty();
        self
    }

    /// Always uses these.
    pub fn enable(mut self, capabilities: Capabilities) -> Self {
        self.capabilities |= capabilities;
        self.automatic -= capabilities;
        self
    }

    /// Never uses these.
    pub fn disable(mut self, capabilities: Capabilities) -> Self {
        self.capabilities -= capabilities;
        self.automatic -= capabilities;
        self
    }

    /// For tests: tilts the choices that streams make among the queue's automatic capabilities.
    pub fn lean(self, lean: Option<Lean>) -> Self {
        Self { lean, ..self }
    }

    /// The bytes of stack for each fiber; 256 KiB by default. Only the pages that it reaches are resident.
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size, ..self }
    }

    /// How many idle stacks keep their memory; 64 by default. The rest give it back after a second or two unused.
    pub fn spare_stacks(mut self, spare_stacks: usize) -> Self {
        self.spare_stacks = spare_stacks;
        self
    }

    /// How many calls may succeed at once before their fiber yields; 128 by default, and at least 1.
    ///
    /// Eight accepts count as one call, and a long write as one for every 512 bytes.
    pub fn turn_budget(mut self, calls: u32) -> Self {
        self.turn_budget = calls.max(1);
        self
    }

    /// Who answers the fibers' lookups; the [`SystemResolver`] by default.
    pub fn resolver(self, resolver: Arc<dyn Resolver>) -> Self {
        Self { resolver, ..self }
    }

    /// Reports fibers that hold the thread too long. There is none by default.
    pub fn watchdog(mut self, watchdog: Watchdog) -> Self {
        self.watchdog = Some(watchdog);
        self
    }

    /// Makes the scheduler.
    pub fn build(mut self) -> Result<Scheduler, SchedulerError> {
        let missing = self.capabilities - self.queue.supported_capabilities();
        if !missing.is_empty() {
            return Err(SchedulerError::Unsupported(missing));
        }
        if !STACK_SIZES.contains(&self.stack_size) {
            return Err(SchedulerError::StackSize(self.stack_size));
        }
        let watchdog = self.watchdog.take().map(Watchdog::start).transpose();
        Ok(self.assemble(watchdog.map_err(SchedulerError::Watchdog)?))
    }

    fn assemble(self, watchdog: Option<Pulse>) -> Scheduler {
        sys::catch_overflows(overflow::explain);
        let only_waits = self.queue.only_waits();
        let core = Core {
            settings: CallSettings {
                turn_budget: self.turn_budget.saturating_mul(Cost::Usual as u32),
                capabilities: self.capabilities,
                only_waits,
                choice: Choice::new(self.capabilities, self.automatic, only_waits, self.lean),
            },
            queue: RefCell::new(self.queue),
            resolver: self.resolver,
            stack_size: self.stack_size,
            thread: std::thread::current(),
            watchdog,
            stacks: RefCell::new(Stacks::new(self.stack_size, self.spare_stacks)),
            fibers: Default::default(),
            deliveries: Default::default(),
            remote: Default::default(),
            errands: Default::default(),
            running: Cell::new(false),
            next_running: Cell::new(None),
            thread_end: ThreadEnd::watch(),
            last_kill: RefCell::default(),
            entered_while_panicking: Cell::new(false),
            closing: Cell::new(false),
        };
        Scheduler {
            core: Rc::new(core),
        }
    }
}

impl Scheduler {
    /// A scheduler with the default settings and the queue's default capabilities.
    pub fn new(queue: impl OperationQueue + 'static) -> Self {
        Self::builder(queue).assemble(None)
    }

    /// Settings to make one from.
    pub fn builder(queue: impl OperationQueue + 'static) -> SchedulerBuilder {
        SchedulerBuilder::from(Box::new(queue) as Box<dyn OperationQueue>)
    }

    /// Starts a fiber. It first runs when the scheduler does.
    ///
    /// It must [never suspend while a scoped thread-local is set](crate#thread-locals).
    ///
    /// # Panics
    /// If [`try_spawn`](Self::try_spawn) would fail.
    #[track_caller]
    pub fn spawn<T: 'static>(&self, body: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
        self.try_spawn(body).expect("cannot start a fiber")
    }

    /// Like [`spawn`](Self::spawn), but returns an error if no stack can be reserved.
    pub fn try_spawn<T: 'static>(
        &self,
        body: impl FnOnce() -> T + 'static,
    ) -> io::Result<JoinHandle<T>> {
        self.core.spawn(body)
    }

    /// Runs `body` as a fiber, with the others, until it returns. The others then stay as they are.
    ///
    /// # Errors
    /// If the queue fails or finds a deadlock, or the fiber is killed. It has then been unwound.
    ///
    /// # Panics
    /// With `body`'s panic, and if it is called from one of this scheduler's fibers.
    pub fn block_on<T>(&self, body: impl FnOnce() -> T) -> Result<T, QueueError> {
        self.core.assert_not_running();
        let mut result = None;
        let joined = with_borrowing(
            || result = Some(body()),
            |work| {
                let handle = self.core.spawn(work)?;
                let unwind = UnwindOnDrop(&self.core, handle.fiber());
                self.core.drive(None, &|| handle.is_finished())?;
                drop(unwind);
                Ok::<_, QueueError>(handle.join())
            },
        )?;
        match joined {
            Err(JoinError::Panicked(panic)) => std::panic::resume_unwind(panic.into_payload()),
            _ => Ok(result.ok_or_else(|| io::Error::other(JoinError::Killed.to_string()))?),
        }
    }

    /// Runs until every fiber has finished.
    ///
    /// # Panics
    /// If it is called from one of this scheduler's fibers.
    pub fn run(&self) -> Result<(), QueueError> {
        self.run_until(&|| self.live_fibers() == 0)
    }

    /// `is_done` is asked in every pass, once the ready fibers have run.
    pub(crate) fn run_until(&self, is_done: &dyn Fn() -> bool) -> Result<(), QueueError> {
        self.core.drive(None, is_done)
    }

    /// Runs the ready fibers, then asks the queue once, waiting at most `timeout` if none is ready.
    ///
    /// The fibers that this wakes run in the next pass. While any is suspended, each call makes one
    /// system call more than a pass of [`run`](Self::run), to see that the thread is not ending.
    ///
    /// # Panics
    /// If it is called from one of this scheduler's fibers.
    pub fn run_pass(&self, timeout: Duration) -> Result<(), QueueError> {
        self.core.drive(Some(timeout), &|| false)
    }

    /// Fibers that have been spawned and have not finished.
    pub fn live_fibers(&self) -> usize {
        self.core.fibers.live.get()
    }

    /// The queue's [`count_pending`](OperationQueue::count_pending).
    pub fn count_pending(&self) -> usize {
        self.core.queue.borrow().count_pending()
    }

    /// The capabilities that are always in use.
    pub fn capabilities(&self) -> Capabilities {
        self.core.settings.capabilities
    }
}

/// Ends a fiber that borrows from the caller, however the caller leaves.
struct UnwindOnDrop<'a>(&'a Rc<Core>, super::Fiber);

impl Drop for UnwindOnDrop<'_> {
    fn drop(&mut self) {
        self.1.kill();
        self.0.unwind_until(&|| self.1.is_finished());
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.core.close();
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("live_fibers", &self.live_fibers())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for SchedulerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchedulerBuilder")
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}

//! What a running fiber can do: wait, yield and park.

use std::cell::{Cell, RefMut};
use std::hint::cold_path;
use std::io;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use super::choice::Choice;
use super::deliveries::Delivered;
use super::runner::{self, Switch};
use super::task::{Killed, State, Task};
use super::{Core, Fiber};
use crate::{Capabilities, Completion, Operation, OperationQueue, Request, Submitted};

/// What a call that may succeed at once takes from the turn's budget.
#[derive(Clone, Copy)]
pub(crate) enum Cost {
    /// Cheap, because a connection left in the backlog waits a whole pass for its next chance.
    Accept = 1,
    /// A call on a channel or a lock, which makes no system call.
    Coordinate = 2,
    Usual = 8,
}

/// Counts a call on a channel or a lock against the turn of the calling fiber, if there is one.
#[inline]
pub(crate) fn take_turn() {
    runner::with_current(|current| _ = current.inspect(|it| it.spend(Cost::Coordinate)));
}

/// Makes 512 bytes count as one call.
const BYTES_PER_COST: usize = 64;

/// A fiber that has caught its kill this often is taken to be in a loop, and is abandoned.
const MOST_KILLS_RAISED: u8 = 100;

/// The calling fiber, as its own code sees it. It lies at the base of that fiber's stack.
pub(crate) struct Current<'a> {
    pub core: Rc<Core>,
    pub(super) task: Rc<Task>,
    pub(super) switch: &'a Switch,
    pub(super) stack: Range<usize>,
    spent: Cell<u64>,
    pub(super) has_just_read: Cell<bool>,
    /// How many calls of `timeout` it is in.
    pub(super) timeouts: Cell<u32>,
    /// A copy, which spares a call that succeeds at once a look at the core.
    pub settings: CallSettings,
}

/// The settings of a scheduler that every call reads.
#[derive(Clone, Copy)]
pub(crate) struct CallSettings {
    pub(super) turn_budget: u32,
    pub capabilities: Capabilities,
    pub only_waits: bool,
    pub choice: Choice,
}

impl<'a> Current<'a> {
    #[inline]
    pub(super) fn new(
        core: Rc<Core>,
        task: Rc<Task>,
        switch: &'a Switch,
        stack: Range<usize>,
    ) -> Self {
        task.state.set(State::Runnable);
        Self {
            settings: core.settings,
            core,
            task,
            switch,
            stack,
            spent: Cell::new(0),
            has_just_read: Cell::new(false),
            timeouts: Cell::new(0),
        }
    }

    #[inline]
    pub fn fiber(&self) -> Fiber {
        Fiber::of(&self.task)
    }

    /// Yields if the turn has been long. Call it before the work, so that a kill loses nothing.
    #[inline]
    pub fn spend(&self, cost: Cost) {
        if self.spent.get() >= self.settings.turn_budget.into() {
            self.yield_now();
        }
        self.spent.update(|spent| spent + cost as u64);
    }

    /// Counts bytes that a call has written. A bulk writer then yields while its reader still finds them in the cache.
    #[inline]
    pub fn charge(&self, bytes: usize) {
        let beyond_the_call = (bytes / BYTES_PER_COST).saturating_sub(Cost::Usual as usize);
        self.spent.update(|spent| spent + beyond_the_call as u64);
    }

    #[inline]
    pub fn yield_now(&self) {
        if self.may_suspend() {
            self.suspend(State::Runnable);
        }
    }

    /// Submits, and suspends until the completion. A close of the stream, or unwinding, is an error.
    pub fn perform(&self, request: Request) -> io::Result<Completion> {
        let wait = self.prepare_wait()?;
        let request = request.tagged(wait.tag());
        wait.perform(request).map(Delivered::take)
    }

    /// [`perform`](Self::perform) in steps, so that neither the request nor the completion is moved.
    #[inline(always)]
    pub fn prepare_wait(&self) -> io::Result<Wait<'_>> {
        self.may_wait()?;
        Ok(Wait {
            current: self,
            queue: self.core.queue.borrow_mut(),
        })
    }

    /// Unwinds a killed fiber, and fails in one that is unwinding.
    #[inline(always)]
    pub fn may_wait(&self) -> io::Result<()> {
        self.may_suspend().then_some(()).ok_or_else(cannot_wait)
    }

    /// Names what the fiber will use after the wait that follows, so that it can be loaded ahead.
    #[inline]
    pub fn will_use(&self, objects: [usize; 3]) {
        self.task.working_set.note_objects(objects);
    }

    /// Says whether it was unparked.
    #[inline(always)]
    pub fn park(&self, deadline: Option<Instant>) -> bool {
        if self.may_suspend() && !self.task.unparked.get() {
            self.suspend_parked(deadline);
        }
        self.task.unparked.replace(false)
    }

    /// Parks for the engine's own purposes: it may end for no reason, and uses up no unpark.
    #[inline(always)]
    pub fn pause(&self, deadline: Option<Instant>) {
        if self.may_suspend() {
            self.suspend_parked(deadline);
        }
    }

    #[inline(always)]
    fn suspend_parked(&self, deadline: Option<Instant>) {
        let timer = |due| {
            Request::new(Operation::Timer)
                .until(due)
                .tagged(self.task.tag())
        };
        match deadline.map(|due: Instant| self.core.submit(timer(due))) {
            None => self.suspend(State::Parked),
            Some(Submitted::Pending(timer)) => self.suspend(State::ParkedUntil(timer)),
            Some(Submitted::Completed(_)) => self.suspend(State::Runnable),
        }
    }

    /// Suspends until `other`, a fiber of the same scheduler, has finished. False if it cannot.
    #[inline]
    pub(super) fn wait_for(&self, other: &Rc<Task>) -> bool {
        let can_wait = self.may_suspend() && !Rc::ptr_eq(other, &self.task);
        if can_wait {
            other.joiner.set(Some(Rc::clone(&self.task)));
            self.suspend(State::Joining);
        }
        can_wait
    }

    /// Unwinds a killed fiber. One that is unwinding must not suspend: the other fibers would find the thread panicking.
    #[inline]
    fn may_suspend(&self) -> bool {
        !(self.task.killed.get() || std::thread::panicking()) || self.may_suspend_in_trouble()
    }

    #[cold]
    fn may_suspend_in_trouble(&self) -> bool {
        if !self.is_unwinding() && self.task.killed.get() {
            self.unwind();
        }
        !self.is_unwinding()
    }

    #[inline]
    pub fn is_unwinding(&self) -> bool {
        std::thread::panicking() && self.owns_the_panic()
    }

    /// Whether calls on files go to the queue, and so must not block the thread.
    #[inline]
    pub fn offloads_files(&self) -> bool {
        self.settings.capabilities.contains(Capabilities::FILES) && !self.is_unwinding()
    }

    /// A scheduler that a destructor runs, or drops, finds the thread panicking already.
    #[cold]
    fn owns_the_panic(&self) -> bool {
        !self.core.entered_while_panicking.get()
            || (self.task.kills_raised.get() > 0 && self.core.last_kill.borrow().strong_count() > 0)
    }

    #[cold]
    fn unwind(&self) -> ! {
        if self.task.kills_raised.get() == MOST_KILLS_RAISED {
            self.abandon();
        }
        self.task.kills_raised.update(|raised| raised + 1);
        let _in_flight = Arc::new(());
        self.core.last_kill.replace(Arc::downgrade(&_in_flight));
        std::panic::resume_unwind(Box::new(Killed { _in_flight }))
    }

    #[inline(always)]
    pub(super) fn suspend(&self, state: State) {
        self.task.state.set(state);
        self.task.working_set.note_stack(self);
        runner::suspend(self, self.switch);
        self.spent.set(0);
        if self.task.killed.get() {
            self.unwind();
        }
    }
}

/// Holds the queue, for a fiber that may suspend.
pub(crate) struct Wait<'a> {
    current: &'a Current<'a>,
    queue: RefMut<'a, Box<dyn OperationQueue>>,
}

impl<'a> Wait<'a> {
    /// What the request must be tagged with.
    #[inline]
    pub fn tag(&self) -> u64 {
        self.current.task.tag()
    }

    #[inline(always)]
    pub fn perform(self, request: Request) -> io::Result<Delivered<'a>> {
        let Self { current, mut queue } = self;
        let submitted = queue.submit(request);
        drop(queue);
        match submitted {
            Submitted::Completed(completion) => {
                cold_path();
                Ok(current.core.deliveries.hold(completion))
            }
            Submitted::Pending(token) => {
                current.suspend(State::Waiting(token));
                match current.task.state.replace(State::Runnable) {
                    State::Answered(position) => Ok(current.core.deliveries.at(position)),
                    _ => Err(crate::stream::closed()),
                }
            }
        }
    }
}

#[cold]
fn cannot_wait() -> io::Error {
    io::Error::other("the fiber is unwinding, and cannot wait")
}

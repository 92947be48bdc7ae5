//! The scheduler's state and its loop.
//!
//! No cell here is borrowed while a fiber runs.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::{self, Arc};
use std::thread::Thread;
use std::time::Duration;

use super::JoinHandle;
use super::abandon::ThreadEnd;
use super::cells::{fill, peek};
use super::deliveries::{self, Deliveries};
use super::remote::{NOTIFIER_TAG, Remote};
use super::run_queue::RunQueue;
use super::running::{Link, Running};
use super::stacks::Stacks;
use super::task::{State, Task};
use super::turn::CallSettings;
use super::watchdog::Pulse;
use crate::stream::Resolver;
use crate::{OperationQueue, QueueError, Request, Submitted, Token};

/// Fibers that are woken during a pass may run in it, up to this many, before the queue is polled.
const EXTRA_TURNS_PER_PASS: usize = 128;

/// With fewer fibers woken at once, they are in the cache anyway.
const WARM_UP_FROM_FIBERS: usize = 8;

/// One pass unwinds every fiber. The rest are for those that destructors spawn, which may never stop.
const MOST_PASSES_TO_CLOSE: usize = 16;

pub(crate) struct Core {
    pub queue: RefCell<Box<dyn OperationQueue>>,
    pub settings: CallSettings,
    pub resolver: Arc<dyn Resolver>,
    pub(super) stack_size: usize,
    pub(super) thread: Thread,
    pub(super) watchdog: Option<Pulse>,

    pub(super) stacks: RefCell<Stacks>,
    pub(super) fibers: Fibers,
    pub(super) deliveries: Deliveries,
    pub(super) remote: Remote,
    pub(super) running: Cell<bool>,
    pub(super) next_running: Link,
    pub(super) thread_end: ThreadEnd,
    pub(super) entered_while_panicking: Cell<bool>,
    /// Alive until the kill that was last raised has been caught and dropped.
    pub(super) last_kill: RefCell<sync::Weak<()>>,
    /// The scheduler has been dropped.
    pub(super) closing: Cell<bool>,
}

#[derive(Default)]
pub(super) struct Fibers {
    all: RefCell<Vec<Rc<Task>>>,
    unused: RefCell<Vec<Rc<Task>>>,
    live: Cell<usize>,
    ready: RunQueue,
    /// Ready once the queue has been polled.
    yielded: RunQueue,
    turns_left: Cell<usize>,
    on_turn: Cell<Option<Rc<Task>>>,
    /// How many fibers have been woken since `ready` was last empty.
    woken: Cell<usize>,
}

impl Core {
    pub(super) fn live_fibers(&self) -> usize {
        self.fibers.live.get()
    }

    #[inline]
    pub(super) fn spawn<T: 'static>(
        self: &Rc<Self>,
        body: impl FnOnce() -> T + 'static,
    ) -> io::Result<JoinHandle<T>> {
        let unused = self.fibers.unused.borrow_mut().pop();
        let task = match unused {
            Some(task) => task,
            None => self.new_task()?,
        };
        task.begin_life(body);
        task.killed.set(self.closing.get());
        self.fibers.live.update(|live| live + 1);
        self.fibers.ready.push(Rc::clone(&task));
        Ok(JoinHandle::new(task))
    }

    #[cold]
    fn new_task(self: &Rc<Self>) -> io::Result<Rc<Task>> {
        let mut all = self.fibers.all.borrow_mut();
        // A stack for every record: no more fibers than that are ever alive.
        self.stacks.borrow_mut().reserve_one()?;
        let task = Rc::new(Task::new(Rc::downgrade(self), all.len() as u32));
        all.push(Rc::clone(&task));
        Ok(task)
    }

    #[inline]
    pub(super) fn finish(&self, task: Rc<Task>) {
        self.fibers.on_turn.set(None);
        self.end(&task, State::Finished);
        if !task.has_handle.get() {
            self.recycle(task);
        }
    }

    #[inline(always)]
    pub(super) fn end(&self, task: &Task, state: State) {
        task.state.set(state);
        self.fibers.live.update(|live| live - 1);
        if let Some(joiner) = task
            .joiner
            .take()
            .filter(|joiner| joiner.state.get() == State::Joining)
        {
            self.wake(joiner);
        }
    }

    #[inline]
    pub(super) fn recycle(&self, task: Rc<Task>) {
        self.fibers.unused.borrow_mut().push(task);
    }

    #[inline(always)]
    pub(super) fn wake(&self, task: Rc<Task>) {
        task.state.set(State::Runnable);
        self.fibers.woken.update(|woken| woken + 1);
        self.fibers.ready.push(task);
    }

    #[inline(always)]
    pub(super) fn submit(&self, request: Request) -> Submitted {
        self.queue.borrow_mut().submit(request)
    }

    /// Ends whatever the fiber is suspended in, with no completion.
    #[inline(always)]
    pub(super) fn interrupt(&self, task: &Rc<Task>) {
        match task.state.get() {
            State::Parked | State::Joining => {}
            State::Waiting(token) | State::ParkedUntil(token) => self.cancel(token),
            State::New | State::Runnable | State::Answered(_) => return,
            State::Finished | State::Abandoned => return,
        }
        self.wake(Rc::clone(task));
    }

    #[inline(never)]
    pub(super) fn cancel(&self, token: Token) {
        // It fails only in a forked child, where the operation does not exist.
        let _ = self.queue.borrow_mut().cancel(token);
    }

    pub(super) fn kill(&self, task: &Rc<Task>) {
        task.killed.set(true);
        if let State::Answered(position) = task.state.get() {
            task.state.set(State::Runnable);
            let completion = self.deliveries.at(position).take();
            self.queue.borrow_mut().restore(completion);
        }
        self.interrupt(task);
    }

    #[inline]
    pub(super) fn fiber_on_turn(&self) -> Option<Rc<Task>> {
        peek(&self.fibers.on_turn, Rc::clone)
    }

    /// Gives the turn to the next ready fiber, if it has not run yet and so can use the caller's runner.
    #[inline]
    pub(super) fn pass_turn_to_new_fiber(&self) -> bool {
        let Some(turns_left) = self.fibers.turns_left.get().checked_sub(1) else {
            return false;
        };
        let ready = &self.fibers.ready;
        let is_new = ready.look_at_first(|task| task.state.get() == State::New);
        let Some(task) = (is_new == Some(true)).then(|| ready.pop()).flatten() else {
            return false;
        };
        self.fibers.turns_left.set(turns_left);
        self.begin_turn(task);
        true
    }

    #[inline(always)]
    fn begin_turn(&self, task: Rc<Task>) {
        let index = task.index;
        fill(&self.fibers.on_turn, task);
        if let Some(watchdog) = &self.watchdog {
            watchdog.begin_turn(index);
        }
    }

    /// The fiber whose operations have that tag, unless its record has been recycled.
    pub(super) fn find(&self, tag: u64) -> Option<Rc<Task>> {
        owner(&self.fibers.all.borrow(), tag).cloned()
    }

    /// Every record, in use or not.
    pub(super) fn all_fibers(&self) -> Vec<Rc<Task>> {
        self.fibers.all.borrow().clone()
    }

    pub(super) fn retain_ready(&self, keep: impl Fn(&Task) -> bool) {
        let Fibers { ready, yielded, .. } = &self.fibers;
        self.release_yielded();
        std::iter::from_fn(|| ready.pop())
            .filter(|task| keep(task))
            .for_each(|task| yielded.push(task));
        self.release_yielded();
    }

    #[inline(always)]
    fn run_ready(self: &Rc<Self>) {
        let fibers = &self.fibers;
        fibers
            .turns_left
            .set(fibers.ready.len() + EXTRA_TURNS_PER_PASS);
        while let Some(turns_left) = fibers.turns_left.get().checked_sub(1) {
            let Some(task) = self.next_ready() else {
                break;
            };
            fibers.turns_left.set(turns_left);
            let runner = task.runner.take();
            self.begin_turn(task);
            let mut runner = runner.unwrap_or_else(|| self.stacks.borrow_mut().take(self));
            runner.resume();
            match fibers.on_turn.take() {
                Some(suspended) => {
                    fill(&suspended.runner, runner);
                    if suspended.state.get() == State::Runnable {
                        fibers.yielded.push(suspended);
                    }
                }
                None => self.stacks.borrow_mut().put(runner),
            }
        }
        if let Some(watchdog) = &self.watchdog {
            watchdog.end_turns();
        }
    }

    #[inline(always)]
    fn next_ready(&self) -> Option<Rc<Task>> {
        let Fibers { ready, woken, .. } = &self.fibers;
        let task = ready.pop();
        if ready.is_empty() {
            woken.set(0);
        } else if woken.get() >= WARM_UP_FROM_FIBERS {
            ready.look_at_first(Task::warm_up);
        }
        task
    }

    /// Wakes the fibers whose operations have completed, waiting at most `timeout` if none is ready.
    #[inline(always)]
    fn poll(&self, timeout: Option<Duration>) -> Result<(), QueueError> {
        let polled = if self.remote.is_awaited() {
            self.poll_with_inbox(timeout)
        } else {
            self.poll_queue(timeout)
        };
        self.release_yielded();
        polled
    }

    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.fibers.yielded.is_empty() && self.fibers.ready.is_empty()
    }

    #[inline(always)]
    pub(super) fn poll_queue(&self, timeout: Option<Duration>) -> Result<(), QueueError> {
        if self.is_idle() {
            let next_trim = self.stacks.borrow_mut().trim();
            self.collect_completions(timeout.into_iter().chain(next_trim).min())
        } else if self.queue.borrow().count_pending() > 0 {
            self.collect_completions(Some(Duration::ZERO))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn release_yielded(&self) {
        self.fibers.ready.append(&self.fibers.yielded);
    }

    #[inline(always)]
    fn collect_completions(&self, timeout: Option<Duration>) -> Result<(), QueueError> {
        let mut batch = self.deliveries.new_batch();
        let mut queue = self.queue.borrow_mut();
        let waited = queue.wait_completions(timeout, usize::MAX, &mut batch);
        let all = self.fibers.all.borrow();
        for (position, completion) in batch.iter_mut().enumerate() {
            match owner(&all, completion.tag).map(|task| (task, task.state.get())) {
                Some((task, State::Waiting(_))) => {
                    self.wake(Rc::clone(task));
                    task.state.set(State::Answered(position));
                }
                Some((task, State::ParkedUntil(_))) => {
                    deliveries::take(completion);
                    self.wake(Rc::clone(task));
                }
                None if completion.tag == NOTIFIER_TAG => {
                    self.remote.end_poll(&deliveries::take(completion).status);
                }
                _ => queue.restore(deliveries::take(completion)),
            }
        }
        waited
    }

    /// Runs passes until `is_done`, or with a timeout just one. The caller has checked that none is running.
    pub(super) fn drive(
        self: &Rc<Self>,
        timeout: Option<Duration>,
        is_done: &dyn Fn() -> bool,
    ) -> Result<(), QueueError> {
        let _running = Running::enter(self);
        self.abandon_if_thread_ends();
        self.release_yielded();
        loop {
            self.run_ready();
            if is_done() {
                return Ok(());
            }
            self.poll(timeout)?;
            if timeout.is_some() {
                return Ok(());
            }
        }
    }

    /// Runs fibers without the queue, which is enough for killed ones to unwind.
    pub(super) fn unwind_until(self: &Rc<Self>, is_done: &dyn Fn() -> bool) {
        let _running = Running::enter(self);
        while !is_done() {
            self.release_yielded();
            if self.fibers.ready.is_empty() {
                return;
            }
            self.run_ready();
        }
    }

    /// Kills every fiber, and frees what holds the core alive.
    pub(super) fn close(self: &Rc<Self>) {
        self.closing.set(true);
        self.all_fibers().iter().for_each(|task| self.kill(task));
        // If one of its own fibers dropped the scheduler, whoever drives it calls again.
        if !self.running.get() {
            self.abandon_if_thread_ends();
            let passes = Cell::new(0);
            self.unwind_until(&|| passes.replace(passes.get() + 1) == MOST_PASSES_TO_CLOSE);
            self.leak_unstarted();
            self.unwind_until(&|| self.live_fibers() == 0);
            self.stacks.borrow_mut().retire_all();
        }
    }
}

#[inline(always)]
fn owner(all: &[Rc<Task>], tag: u64) -> Option<&Rc<Task>> {
    all.get(tag as u32 as usize)
        .filter(|task| task.tag() == tag)
}

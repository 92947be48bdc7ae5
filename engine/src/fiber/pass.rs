//! The scheduler's loop. Each pass gives the ready fibers a turn, and then asks the queue once.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::cells::fill;
use super::core::{Core, Fibers, owner};
use super::deliveries;
use super::errands::is_errand;
use super::remote::NOTIFIER_TAG;
use super::running::Running;
use super::task::{State, Task};
use crate::QueueError;
use crate::queue::Woken;

/// Fibers that are woken during a pass may run in it, up to this many, before the queue is polled.
const EXTRA_TURNS_PER_PASS: usize = 128;

/// With fewer fibers woken at once, they are in the cache anyway.
const WARM_UP_FROM_FIBERS: usize = 8;

/// One pass unwinds every fiber. The rest are for those that destructors spawn, which may never stop.
const MOST_PASSES_TO_CLOSE: usize = 16;

impl Core {
    /// Runs passes until `is_done`, or with a timeout just one.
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
            let polled = match self.remote.is_awaited() {
                true => self.poll_with_inbox(timeout),
                false => self.poll_queue(timeout),
            };
            self.act_on_errands();
            self.release_yielded();
            polled?;
            if timeout.is_some() {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn run_ready(self: &Rc<Self>) {
        let fibers = &self.fibers;
        fibers.crowd.set(fibers.ready.len());
        (fibers.turns_left).set(fibers.ready.len() + EXTRA_TURNS_PER_PASS);
        while let Some(turns_left) = fibers.turns_left.get().checked_sub(1)
            && let Some(task) = self.next_ready()
        {
            fibers.turns_left.set(turns_left);
            let runner = task.runner.take();
            self.begin_turn(task);
            let mut runner = runner.unwrap_or_else(|| self.stacks.borrow_mut().take(self));
            runner.resume();
            // A runner that ran its fibers to their end comes back with none on turn.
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

    #[inline]
    fn begin_turn(&self, task: Rc<Task>) {
        let index = task.index;
        fill(&self.fibers.on_turn, task);
        if let Some(watchdog) = &self.watchdog {
            watchdog.begin_turn(index);
        }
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

    /// Wakes the fibers whose operations have completed, waiting at most `timeout` if none is ready.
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
                None if is_errand(completion.tag) => {
                    self.errands.note(deliveries::take(completion));
                }
                _ => queue.restore(deliveries::take(completion)),
            }
        }
        let mut woken = self.deliveries.woken.borrow_mut();
        queue.take_woken(&mut woken);
        for &Woken { token, tag } in woken.iter() {
            // Its timer may have come first.
            let waits = |task: &&Rc<Task>| task.state.get() == State::Waiting(token);
            if let Some(task) = all.get(tag as usize).filter(waits) {
                self.wake(Rc::clone(task));
                task.state.set(State::Woken);
            }
        }
        woken.clear();
        waited
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.fibers.yielded.is_empty() && self.fibers.ready.is_empty()
    }

    #[inline]
    fn release_yielded(&self) {
        self.fibers.ready.append(&self.fibers.yielded);
    }

    pub(super) fn retain_ready(&self, keep: impl Fn(&Task) -> bool) {
        let Fibers { ready, yielded, .. } = &self.fibers;
        self.release_yielded();
        std::iter::from_fn(|| ready.pop())
            .filter(|task| keep(task))
            .for_each(|task| yielded.push(task));
        self.release_yielded();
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
            self.unwind_until(&|| self.fibers.live.get() == 0);
            self.stacks.borrow_mut().retire_all();
        }
    }
}

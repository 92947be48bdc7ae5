//! Handles to fibers.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use super::task::{State, Task};
use super::with_current;
use crate::QueueError;
use crate::sync::lock;

/// Names a fiber. Once the fiber has finished, its methods do nothing.
#[derive(Clone)]
pub struct Fiber {
    task: Rc<Task>,
    life: u64,
}

impl Fiber {
    #[inline]
    pub(super) fn of(task: &Rc<Task>) -> Self {
        Self {
            task: Rc::clone(task),
            life: task.life.get(),
        }
    }

    /// Whether it has returned, panicked or unwound after a kill.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.life != self.task.life.get() || self.task.state.get().has_ended()
    }

    /// Ends its [`park`](super::park), or else its next one.
    #[inline]
    pub fn unpark(&self) {
        if !self.is_finished() {
            self.task.unparked.set(true);
            if self.task.state.get().is_parked() {
                self.interrupt();
            }
        }
    }

    /// Cancels what it waits for, and makes it unwind when it next runs. Nothing that it was about to receive is lost.
    ///
    /// Its destructors run. In them, a call that would wait fails, and a sleep returns at once.
    /// As with a panic, a `Mutex` that it holds is poisoned.
    ///
    /// If it catches the unwinding, its next wait unwinds it again. After 100 catches it is never
    /// resumed, and what it owns is leaked. The fiber of a [`block_on`](super::Scheduler::block_on)
    /// borrows from its caller and cannot be leaked, so there the process aborts.
    pub fn kill(&self) {
        if !self.is_finished()
            && let Some(core) = self.task.core.upgrade()
        {
            core.kill(&self.task);
        }
    }

    /// Kills it only as far as its timeout at that depth, unless it is to be unwound further already.
    pub(super) fn expire(&self, depth: u32) {
        let task = &self.task;
        if !task.killed.get() || depth < task.unwinds_to.get() {
            self.kill();
            task.unwinds_to.set(depth);
        }
    }

    /// Small, and shared with no other live fiber of its scheduler.
    #[inline]
    pub(crate) fn index(&self) -> usize {
        self.task.index as usize
    }

    pub(crate) fn is_killed(&self) -> bool {
        self.task.killed.get()
    }

    /// Ends its `Current::pause`.
    pub(crate) fn end_pause(&self) {
        if self.task.state.get().is_parked() {
            self.interrupt();
        }
    }

    #[inline]
    pub(crate) fn interrupt(&self) {
        if let Some(core) = self.task.core.upgrade() {
            core.interrupt(&self.task);
        }
    }
}

impl PartialEq for Fiber {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.task, &other.task) && self.life == other.life
    }
}

impl Eq for Fiber {}

impl fmt::Debug for Fiber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fiber({}.{})", self.task.index, self.life)
    }
}

/// Why a join has no result.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    /// The fiber panicked.
    #[error("the fiber panicked: {}", .0.message())]
    Panicked(Panic),
    /// It was killed, or its scheduler was dropped.
    #[error("the fiber was killed")]
    Killed,
    /// The caller is that fiber, is unwinding, or is in a coroutine that the scheduler does not own.
    #[error("the fiber cannot be waited for from here")]
    CannotWait,
    /// The join ran the scheduler, whose queue failed or found a deadlock.
    #[error(transparent)]
    Queue(Box<QueueError>),
}

/// What a fiber panicked with. Unlike the bare payload, it can be shared between threads.
#[derive(Debug)]
pub struct Panic(Box<Mutex<Box<dyn Any + Send>>>);

impl Panic {
    pub(crate) fn new(payload: Box<dyn Any + Send>) -> Self {
        Self(Box::new(Mutex::new(payload)))
    }

    /// The text that `panic!` was given.
    pub fn message(&self) -> String {
        let payload = lock(&self.0);
        let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
        (text.or_else(|| payload.downcast_ref().cloned())).unwrap_or("(no message)".into())
    }

    /// The payload, for [`std::panic::resume_unwind`].
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Owns a fiber's result. Dropping it lets the fiber run on.
pub struct JoinHandle<T> {
    task: Rc<Task>,
    /// Invariant, since the result is found again by its exact type.
    _result: PhantomData<fn(T) -> T>,
}

impl<T: 'static> JoinHandle<T> {
    #[inline]
    pub(super) fn new(task: Rc<Task>) -> Self {
        Self {
            task,
            _result: PhantomData,
        }
    }

    /// Suspends until the fiber has finished. Outside a fiber, it runs the scheduler until then.
    #[inline]
    pub fn join(self) -> Result<T, JoinError> {
        if !self.is_finished() {
            wait_for(&self.task)?;
        }
        self.task
            .parcel
            .take()
            .unwrap_or_else(|| Err(why_no_outcome(&self.task)))
    }

    /// See [`Fiber::kill`].
    pub fn kill(&self) {
        self.fiber().kill();
    }

    /// Whether [`join`](Self::join) would return at once.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.task.state.get().has_ended()
    }

    /// The fiber itself.
    #[inline]
    pub fn fiber(&self) -> Fiber {
        Fiber::of(&self.task)
    }
}

#[cold]
fn why_no_outcome(task: &Task) -> JoinError {
    match task.state.get() {
        State::Abandoned => JoinError::Killed,
        _ => JoinError::CannotWait,
    }
}

fn wait_for(task: &Rc<Task>) -> Result<(), JoinError> {
    let waited = with_current(|current| {
        let current = current
            .filter(|current| std::ptr::eq(Rc::as_ptr(&current.core), task.core.as_ptr()))?;
        Some(current.wait_for(task))
    });
    match waited {
        Some(true) => Ok(()),
        Some(false) => Err(JoinError::CannotWait),
        None => {
            let core = task.core.upgrade().filter(|core| !core.running.get());
            let core = core.ok_or(JoinError::CannotWait)?;
            let driven = core.drive(None, &|| task.state.get().has_ended());
            if core.closing.get() {
                core.close();
            }
            driven.map_err(|error| JoinError::Queue(Box::new(error)))
        }
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        self.task.has_handle.set(false);
        if self.task.state.get() != State::Finished {
            return self.task.joiner.set(None);
        }
        self.task.parcel.discard();
        if let Some(core) = self.task.core.upgrade() {
            core.recycle(Rc::clone(&self.task));
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinHandle")
            .field(&Fiber::of(&self.task))
            .finish()
    }
}

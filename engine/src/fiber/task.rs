//! The record of one fiber. Records are recycled, so spawning allocates nothing once warm.

use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::local::{Belongings, DropBelongings};
use super::parcel::{Parcel, fits};
use super::runner::Runner;
use super::warm_up::WorkingSet;
use super::{Core, Current, JoinError, Panic};
use crate::Token;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum State {
    /// Ready, and has not run yet.
    New,
    /// Running, or ready to.
    Runnable,
    Waiting(Token),
    /// Ready, with its completion at this position among the deliveries.
    Answered(usize),
    /// Ready, as its bare wait has ended.
    Woken,
    Parked,
    /// Parked, with the timer that ends it.
    ParkedUntil(Token),
    Joining,
    #[default]
    Finished,
    /// It will never run again, and its record is not recycled.
    Abandoned,
}

impl State {
    pub fn is_parked(self) -> bool {
        matches!(self, Self::Parked | Self::ParkedUntil(_))
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Finished | Self::Abandoned)
    }
}

/// What a killed fiber unwinds with.
pub(super) struct Killed {
    pub _in_flight: Arc<()>,
}

/// The fields that every switch touches come first, to share a cache line.
#[derive(Default)]
#[repr(C)]
pub(super) struct Task {
    pub state: Cell<State>,
    /// Its stack, while it is suspended.
    pub runner: Cell<Option<Box<Runner>>>,
    /// Behind it in its run queue.
    pub next: Cell<Option<Rc<Task>>>,
    pub killed: Cell<bool>,
    pub kills_raised: Cell<u8>,
    pub unparked: Cell<bool>,
    pub has_handle: Cell<bool>,
    pub index: u32,
    /// Tells this fiber from the earlier ones that had the record.
    pub life: Cell<u64>,
    pub working_set: WorkingSet,
    pub core: Weak<Core>,
    /// On its stack. Stale until it has started, and once it has ended.
    pub current: Cell<*const Current<'static>>,
    pub body: Cell<Option<fn(&Task)>>,
    pub joiner: Cell<Option<Rc<Task>>>,
    /// It may have a name or local state to drop.
    pub has_belongings: Cell<bool>,
    pub awaits_waker: Cell<bool>,
    /// While it is killed: the depth of the timeout that ends the unwinding, or zero for none.
    pub unwinds_to: Cell<u32>,
    pub parcel: Parcel,
    pub belongings: OnceCell<Box<Belongings>>,
}

impl Task {
    #[inline]
    pub fn begin_life<T: 'static, F: FnOnce() -> T + 'static>(&self, body: F) {
        self.life.update(|life| life + 1);
        self.state.set(State::New);
        self.killed.set(false);
        self.kills_raised.set(0);
        self.unparked.set(false);
        self.has_handle.set(true);
        if fits::<F>() {
            self.set_body(body);
        } else {
            // Called through a pointer, it stays on the heap. By value, the stack would hold several copies.
            self.set_body(Box::new(body) as Box<dyn FnOnce() -> T>);
        }
    }

    #[inline]
    fn set_body<T: 'static, F: FnOnce() -> T + 'static>(&self, body: F) {
        self.body.set(Some(Self::run::<T, F>));
        self.parcel.put(body);
    }

    /// Runs the closure and keeps what came of it for the joiner. It never unwinds.
    fn run<T: 'static, F: FnOnce() -> T + 'static>(&self) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let _belongings = DropBelongings(self);
            let body = self.parcel.take::<F>().filter(|_| !self.killed.get());
            body.map(|body| body()).ok_or(JoinError::Killed)
        }));
        let outcome = outcome.unwrap_or_else(|payload| {
            Err(if payload.is::<Killed>() {
                JoinError::Killed
            } else {
                JoinError::Panicked(Panic::new(payload))
            })
        });
        if self.has_handle.get() {
            self.parcel.put(outcome);
        } else {
            // A destructor's panic has been printed, and its payload might panic in turn.
            std::mem::forget(catch_unwind(AssertUnwindSafe(|| {
                let _belongings = DropBelongings(self);
                drop(outcome);
            })));
        }
    }

    /// What its operations are tagged with.
    #[inline]
    pub fn tag(&self) -> u64 {
        self.life.get() << 32 | u64::from(self.index)
    }
}

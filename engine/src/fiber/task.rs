//! The record of one fiber. Records are recycled, so spawning allocates nothing once warm.

use std::cell::{Cell, OnceCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};

use super::local::{Belongings, DropBelongings};
use super::parcel::Parcel;
use super::runner::{Runner, prefetch};
use super::{Core, JoinError};
use crate::{Completion, Token};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    /// Ready, and has not run yet.
    New,
    /// Running, or ready to.
    Runnable,
    Waiting(Token),
    /// With the timer that ends it, if any.
    Parked(Option<Token>),
    Joining,
    Finished,
}

#[derive(Clone, Copy, Default)]
pub(super) struct WorkingSet {
    pub stack_pointer: usize,
    pub stack_top: usize,
    pub objects: [usize; 3],
}

/// How much of a stack, and of an object, is worth loading ahead.
const STACK_PREFETCH_BYTES: usize = 2048;
const OBJECT_PREFETCH_BYTES: usize = 128;

/// What a killed fiber unwinds with.
pub(super) struct Killed;

/// The fields that every switch touches come first, to share a cache line.
#[repr(C)]
pub(super) struct Task {
    pub state: Cell<State>,
    /// Its stack, while it is suspended.
    pub runner: Cell<Option<Box<Runner>>>,
    pub killed: Cell<bool>,
    /// Its kill has been raised.
    pub unwinding: Cell<bool>,
    pub unparked: Cell<bool>,
    pub has_handle: Cell<bool>,
    pub index: u32,
    /// Tells this fiber from the earlier ones that had the record.
    pub life: Cell<u64>,
    /// Addresses that it uses first after a wait. They are only ever prefetched.
    pub working_set: Cell<WorkingSet>,
    pub core: Weak<Core>,
    pub body: Cell<fn(&Task)>,
    pub joiner: Cell<Option<Rc<Task>>>,
    /// It may have a name or local state to drop.
    pub has_belongings: Cell<bool>,
    pub awaits_waker: Cell<bool>,
    pub parcel: Parcel,
    pub completion: Cell<Option<Completion>>,
    pub belongings: OnceCell<Box<Belongings>>,
}

impl Task {
    pub fn new(core: Weak<Core>, index: u32) -> Self {
        Self {
            state: Cell::new(State::Finished),
            runner: Cell::new(None),
            killed: Cell::new(false),
            unwinding: Cell::new(false),
            unparked: Cell::new(false),
            has_handle: Cell::new(false),
            index,
            life: Cell::new(0),
            working_set: Cell::default(),
            core,
            body: Cell::new(|_| {}),
            joiner: Cell::new(None),
            has_belongings: Cell::new(false),
            awaits_waker: Cell::new(false),
            parcel: Parcel::empty(),
            completion: Cell::new(None),
            belongings: OnceCell::new(),
        }
    }

    #[inline]
    pub fn begin_life<T: 'static, F: FnOnce() -> T + 'static>(&self, body: F) {
        self.life.update(|life| life + 1);
        self.state.set(State::New);
        self.killed.set(false);
        self.unwinding.set(false);
        self.unparked.set(false);
        self.has_handle.set(true);
        self.body.set(Self::run::<T, F>);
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
                JoinError::Panicked(payload)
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

    #[inline]
    pub fn prefetch_record(&self) {
        let start = std::ptr::from_ref(self).addr();
        prefetch(start..start + size_of::<Self>());
    }

    #[inline]
    pub fn prefetch_working_set(&self) {
        let WorkingSet {
            stack_pointer,
            stack_top,
            objects,
        } = self.working_set.get();
        let runner = self.runner.take();
        let runner_address = runner
            .as_deref()
            .map_or(0, |runner| std::ptr::from_ref(runner).addr());
        self.runner.set(runner);
        prefetch(stack_pointer..stack_top.min(stack_pointer + STACK_PREFETCH_BYTES));
        for start in objects
            .into_iter()
            .chain([runner_address])
            .filter(|start| *start != 0)
        {
            prefetch(start..start + OBJECT_PREFETCH_BYTES);
        }
    }

    /// What its operations are tagged with.
    #[inline]
    pub fn tag(&self) -> u64 {
        self.life.get() << 32 | u64::from(self.index)
    }
}

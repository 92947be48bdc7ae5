//! Switching stacks, and finding the fiber that is running.
//!
//! A runner is a coroutine that runs one fiber after another. A fiber gets its runner when it
//! starts, so fibers that never suspend share one, and follow each other without a switch.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use corosensei::{Coroutine, Yielder};

use super::task::State;
use super::{Core, Turn, running};
use crate::sys::Stack;

/// Nothing is handed over in a switch: the core says whose turn it is.
pub(super) type Switch = Yielder<(), ()>;

thread_local! {
    /// A short cut: null, or the turn of some fiber that is on turn, which lives on that fiber's stack.
    ///
    /// It is never restored to an earlier value, since that fiber may have ended meanwhile.
    static CURRENT: Cell<*const Turn<'static>> = const { Cell::new(ptr::null()) };
}

pub(super) struct Runner(Coroutine<(), (), (), Stack>);

impl Runner {
    pub fn new(mut core: Rc<Core>, stack: Stack) -> Box<Self> {
        let addresses = stack.addresses();
        Box::new(Self(Coroutine::with_stack(
            stack,
            move |switch: &Switch, ()| {
                while let Some(task) = core.fiber_on_turn() {
                    let turn = Turn::new(core, task, switch, addresses.clone());
                    turn.task.turn.set(ptr::from_ref(&turn).cast());
                    enter(&turn);
                    turn.task.body.get()(&turn.task);
                    CURRENT.set(ptr::null());
                    core = turn.core;
                    core.finish(turn.task);
                    if !core.pass_turn_to_new_fiber() {
                        switch.suspend(());
                    }
                }
            },
        )))
    }

    /// Goes on with the runner's own fiber. An idle runner starts the fiber that is on turn.
    #[inline(always)]
    pub fn resume(&mut self) {
        self.0.resume(());
        CURRENT.set(ptr::null());
    }

    /// Ends an idle runner, while no fiber is on turn.
    pub fn retire(mut self) -> Stack {
        self.resume();
        self.0.into_stack()
    }
}

#[inline(always)]
fn enter(turn: &Turn<'_>) {
    CURRENT.set(ptr::from_ref(turn).cast());
}

/// Switches to the scheduler, and returns when the fiber is resumed.
#[inline(always)]
pub(super) fn suspend(turn: &Turn<'_>, switch: &Switch) {
    switch.suspend(());
    enter(turn);
}

/// Calls `visit` with the calling fiber's turn, or with none if the caller is not on a fiber's stack.
#[inline(always)]
pub(crate) fn with_turn<T>(visit: impl FnOnce(Option<&Turn<'_>>) -> T) -> T {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    // SAFETY: the caller is on the stack that holds the turn, so it is called from that frame and cannot outlive it.
    visit(unsafe { turn_at(marker.as_ptr().addr()).as_ref() })
}

/// For a fault handler, which is on a stack of its own: the turn of the fiber whose stack has that address.
pub(super) fn with_faulting_turn<T>(
    address: usize,
    visit: impl FnOnce(Option<&Turn<'_>>) -> T,
) -> T {
    // SAFETY: every fiber of this thread stands still until the handler returns.
    visit(unsafe { turn_at(address).as_ref() })
}

/// Of the fibers that are on turn, the one whose stack has that address; or null.
#[inline(always)]
fn turn_at(address: usize) -> *const Turn<'static> {
    // SAFETY: it is cleared whenever a fiber suspends or ends.
    match unsafe { CURRENT.get().as_ref() } {
        Some(turn) if turn.stack.contains(&address) => turn,
        _ => search_turns(address),
    }
}

#[cold]
#[inline(never)]
fn search_turns(address: usize) -> *const Turn<'static> {
    let found = running::find_map(|core| {
        let task = (core.fiber_on_turn()).filter(|task| task.state.get() != State::New)?;
        // SAFETY: a fiber notes its turn as it starts, and is no longer on turn once it has ended.
        unsafe { task.turn.get().as_ref() }.filter(|turn| turn.stack.contains(&address))
    });
    (found.inspect(|turn| enter(turn))).map_or(ptr::null(), ptr::from_ref)
}

/// Runs `work` as a `'static` closure, although it borrows.
///
/// `run` gets the closure and must return; if the closure has by then been neither called to its
/// end nor dropped, the process aborts.
pub(super) fn with_borrowing<R>(
    work: impl FnOnce(),
    run: impl FnOnce(Box<dyn FnOnce()>) -> R,
) -> R {
    struct AbortIfShared(Rc<()>);
    impl Drop for AbortIfShared {
        fn drop(&mut self) {
            if Rc::strong_count(&self.0) > 1 {
                eprintln!(
                    "the fiber of `block_on` keeps catching its kill; pass it on with `resume_unwind`"
                );
                std::process::abort();
            }
        }
    }
    let check = AbortIfShared(Rc::new(()));
    // A tuple drops its fields in order, so the witness goes last also when nothing is called.
    let captured = (work, Rc::clone(&check.0));
    let work: Box<dyn FnOnce() + '_> = Box::new(move || {
        let captured = captured;
        (captured.0)();
    });
    // SAFETY: only the lifetime changes, and `check` keeps this frame from ending while the closure lives.
    run(unsafe { std::mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(work) })
}

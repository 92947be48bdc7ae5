//! Switching stacks, and finding the fiber that is running.
//!
//! A runner is a coroutine that runs one fiber after another. A fiber gets its runner when it
//! starts, so fibers that never suspend share one, and follow each other without a switch.
//!
//! The switch is corosensei's own. One by jumps would spare two mispredicted returns, but gains at
//! most 2% on streams.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use corosensei::{Coroutine, Yielder};

use super::task::State;
use super::{Core, Current, running};
use crate::sys::Stack;

/// Nothing is handed over in a switch: the core says whose turn it is.
pub(super) type Switch = Yielder<(), ()>;

thread_local! {
    /// A short cut: null, or the `Current` of some fiber that is on turn, which lives on that fiber's stack.
    ///
    /// It is never restored to an earlier value, since that fiber may have ended meanwhile.
    static CURRENT: Cell<*const Current<'static>> = const { Cell::new(ptr::null()) };
}

pub(super) struct Runner(Coroutine<(), (), (), Stack>);

impl Runner {
    pub fn new(mut core: Rc<Core>, stack: Stack) -> Box<Self> {
        let addresses = stack.addresses();
        Box::new(Self(Coroutine::with_stack(
            stack,
            move |switch: &Switch, ()| {
                while let Some(task) = core.fiber_on_turn() {
                    let current = Current::new(core, task, switch, addresses.clone());
                    current.task.current.set(ptr::from_ref(&current).cast());
                    enter(&current);
                    current.task.body.get().inspect(|body| body(&current.task));
                    CURRENT.set(ptr::null());
                    core = current.core;
                    core.finish(current.task);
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

#[inline]
fn enter(current: &Current<'_>) {
    CURRENT.set(ptr::from_ref(current).cast());
}

/// Switches to the scheduler, and returns when the fiber is resumed.
#[inline(always)]
pub(super) fn suspend(current: &Current<'_>, switch: &Switch) {
    switch.suspend(());
    enter(current);
}

/// Calls `visit` with the calling fiber, or with none if the caller is not on a fiber's stack.
#[inline(always)]
pub(crate) fn with_current<T>(visit: impl FnOnce(Option<&Current<'_>>) -> T) -> T {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    // SAFETY: the caller is on the stack that holds it, so it is called from that frame and cannot outlive it.
    visit(unsafe { current_at(marker.as_ptr().addr()).as_ref() })
}

/// For a fault handler, which is on a stack of its own: the fiber whose stack has that address.
pub(super) fn with_faulting_fiber<T>(
    address: usize,
    visit: impl FnOnce(Option<&Current<'_>>) -> T,
) -> T {
    // SAFETY: every fiber of this thread stands still until the handler returns.
    visit(unsafe { current_at(address).as_ref() })
}

/// Of the fibers that are on turn, the one whose stack has that address; or null.
#[inline]
fn current_at(address: usize) -> *const Current<'static> {
    // SAFETY: it is cleared whenever a fiber suspends or ends.
    match unsafe { CURRENT.get().as_ref() } {
        Some(current) if current.stack.contains(&address) => current,
        _ => search_running(address),
    }
}

#[cold]
#[inline(never)]
fn search_running(address: usize) -> *const Current<'static> {
    let found = running::find_map(|core| {
        let task = (core.fiber_on_turn()).filter(|task| task.state.get() != State::New)?;
        // SAFETY: a fiber notes its `Current` as it starts, and is no longer on turn once it has ended.
        unsafe { task.current.get().as_ref() }.filter(|current| current.stack.contains(&address))
    });
    (found.inspect(|current| enter(current))).map_or(ptr::null(), ptr::from_ref)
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

//! Switching stacks, and finding the fiber that is running.
//!
//! A runner is a coroutine that runs one fiber after another. A fiber gets its runner when it
//! starts, so fibers that never suspend share one, and follow each other without a switch.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::task::Task;
use super::{Core, Turn};
use crate::sys::Stack;

/// In: the fiber to start, for an idle runner; none retires it. Out: the fiber that suspended; none when idle.
type Handover = Option<Rc<Task>>;
pub(super) type Switch = Yielder<Handover, Handover>;

thread_local! {
    /// The turn of the innermost running fiber, which lives on that fiber's stack.
    static CURRENT: Cell<*const Turn<'static>> = const { Cell::new(ptr::null()) };
}

pub(super) struct Runner(Coroutine<Handover, Handover, (), Stack>);

impl Runner {
    pub fn new(core: Rc<Core>, stack: Stack) -> Box<Self> {
        let addresses = stack.addresses();
        Box::new(Self(Coroutine::with_stack(
            stack,
            move |switch: &Switch, mut next: Handover| {
                while let Some(task) = next {
                    let turn = Turn::new(&core, &task, switch, addresses.clone());
                    enter(&turn);
                    task.body.get()(&task);
                    CURRENT.set(ptr::null());
                    core.finish(task);
                    next = core.take_new_fiber().or_else(|| switch.suspend(None));
                }
            },
        )))
    }

    /// Starts `task`, or with none goes on with the runner's own. Returns the fiber that suspended, if one did.
    #[inline(always)]
    pub fn resume(&mut self, task: Handover) -> Handover {
        /// A scheduler may itself run inside a fiber.
        struct Restore(*const Turn<'static>);
        impl Drop for Restore {
            #[inline(always)]
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _outer = Restore(CURRENT.get());
        match self.0.resume(task) {
            CoroutineResult::Yield(suspended) => suspended,
            CoroutineResult::Return(()) => None,
        }
    }

    /// Ends an idle runner.
    pub fn retire(mut self) -> Stack {
        self.resume(None);
        self.0.into_stack()
    }
}

#[inline(always)]
fn enter(turn: &Turn<'_>) {
    CURRENT.set(ptr::from_ref(turn).cast());
}

/// Switches to the scheduler, and returns when the fiber is resumed.
#[inline(always)]
pub(super) fn suspend(turn: &Turn<'_>, switch: &Switch, task: Rc<Task>) {
    // A resumed runner is handed nothing, so there is nothing to drop.
    std::mem::forget(switch.suspend(Some(task)));
    enter(turn);
}

/// Calls `visit` with the calling fiber's turn, or with none if the caller is not on a fiber's stack.
#[inline(always)]
pub(crate) fn with_turn<T>(visit: impl FnOnce(Option<&Turn<'_>>) -> T) -> T {
    // SAFETY: the pointer is set only while its fiber runs, and the fiber's frame holds the turn.
    // If the caller is on that stack, it is called from that frame and cannot outlive it; otherwise
    // the reference ends here.
    let turn = unsafe { CURRENT.get().as_ref() };
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    visit(turn.filter(|turn| turn.stack.contains(&marker.as_ptr().addr())))
}

/// Asks the processor to load these addresses, which need not be valid.
#[inline(always)]
pub(super) fn prefetch(addresses: std::ops::Range<usize>) {
    const LINE_BYTES: usize = 64;
    for _line in (addresses.start & !(LINE_BYTES - 1)..addresses.end).step_by(LINE_BYTES) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch never faults, and every x86-64 processor has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
                ptr::without_provenance(_line),
            );
        }
    }
}

/// For a fault handler, which is on a stack of its own: the turn of the fiber that it interrupted.
pub(super) fn with_interrupted_turn<T>(visit: impl FnOnce(Option<&Turn<'_>>) -> T) -> T {
    // SAFETY: the pointer is set only while its fiber runs, and the fiber stands still until the handler returns.
    visit(unsafe { CURRENT.get().as_ref() })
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

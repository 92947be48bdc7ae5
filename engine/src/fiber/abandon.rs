//! Fibers that must never run again, and so cannot be unwound.
//!
//! There are two kinds: one that keeps catching its kill, and one that is still suspended when its
//! thread ends, since it may borrow a thread-local that is gone. Its stack is leaked whole, because
//! what lies there may be pinned, or lent to a scoped thread.

use std::rc::Rc;

use super::cells::peek;
use super::task::{State, Task};
use super::{Core, Current};
use crate::sys;

struct Witness;

impl Drop for Witness {
    /// Having a destructor is what makes it inaccessible once the thread ends.
    fn drop(&mut self) {}
}

thread_local! {
    static WITNESS: Witness = const { Witness };
}

/// Tells that the destructors of thread-locals may have begun, which `std` has no call for.
///
/// A thread loses its sign of life before the first of them. On Unix that is the signal stack, which
/// `std` removes, and a thread that `std` did not start has only the witness.
/// Thread-locals end newest first there, so it ends before any that holds the scheduler and had been
/// used by the time that a fiber was first left suspended.
pub(super) struct ThreadEnd {
    had_sign_of_life: bool,
}

impl ThreadEnd {
    pub fn watch() -> Self {
        Self {
            had_sign_of_life: sys::has_sign_of_life(),
        }
    }

    fn has_begun(&self) -> bool {
        WITNESS.try_with(|_| ()).is_err() || (self.had_sign_of_life && !sys::has_sign_of_life())
    }
}

impl Core {
    /// Call it whenever the scheduler stops running.
    pub(super) fn post_witness(&self) {
        if self.stacks.borrow().any_in_use() {
            let _ = WITNESS.try_with(|_| ());
        }
    }

    /// Call it before the scheduler starts running.
    #[inline]
    pub(super) fn abandon_if_thread_ends(self: &Rc<Self>) {
        if self.stacks.borrow().any_in_use() && self.thread_end.has_begun() {
            self.abandon_suspended();
        }
    }

    #[cold]
    fn abandon_suspended(self: &Rc<Self>) {
        let has_started = |task: &Task| peek(&task.runner, |_| ()).is_some();
        // A kill cancels the fiber's wait, and makes it ready.
        (self.all_fibers().iter())
            .filter(|task| has_started(task))
            .for_each(|task| self.kill(task));
        self.retain_ready(|task| {
            if has_started(task) {
                // SAFETY: it is suspended, and leaves the run queue here.
                unsafe { self.abandon(task) };
            }
            !has_started(task)
        });
    }

    /// The fibers that have not started will end without dropping their closures.
    pub(super) fn leak_unstarted(&self) {
        (self.all_fibers().iter())
            .filter(|task| task.state.get() == State::New)
            .for_each(|task| task.parcel.put(()));
    }

    /// Counts the fiber as ended. Its record and its stack keep each other alive.
    ///
    /// # Safety
    /// It is this scheduler's, has started, and is not put on turn again. If it is the caller, it
    /// suspends next.
    unsafe fn abandon(self: &Rc<Self>, task: &Task) {
        self.end(task, State::Abandoned);
        self.stop_awaiting_waker(task);
        self.stacks.borrow_mut().note_leak();
        // The share in its `Current` would keep the queue, with its descriptors and threads, for ever.
        // SAFETY: that holds one share, and is neither used nor dropped from now on.
        drop(unsafe { std::ptr::read(self) });
    }
}

impl Current<'_> {
    /// The calling fiber gives up the thread for good.
    pub(super) fn abandon(&self) -> ! {
        // SAFETY: a running fiber is in no run queue, and nothing wakes one that has ended.
        unsafe { self.core.abandon(&self.task) };
        self.switch.suspend(());
        std::process::abort()
    }
}

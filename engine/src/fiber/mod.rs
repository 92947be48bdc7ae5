//! Stackful fibers: blocking-style code that suspends itself and not its thread.
//!
//! Outside a fiber, and inside a coroutine that the program made itself, every call here blocks
//! the thread instead.

#[allow(unsafe_code)]
mod abandon;
mod bare;
mod cells;
mod choice;
mod core;
mod current;
mod deliveries;
mod errands;
mod handle;
mod local;
mod overflow;
#[allow(unsafe_code)]
mod parcel;
mod pass;
mod remote;
mod run_queue;
#[allow(unsafe_code)]
mod runner;
mod running;
mod scheduler;
mod stacks;
mod task;
mod timeout;
#[allow(unsafe_code)]
mod warm_up;
mod watchdog;

use std::io;
use std::time::{Duration, Instant};

pub(crate) use self::core::Core;
pub(crate) use current::{Cost, Current, take_turn};
pub(crate) use errands::{Errand, Purpose};
pub use handle::{Fiber, JoinError, JoinHandle, Panic};
pub use local::{FiberLocal, name, set_name};
pub(crate) use remote::{GaveUp, Waker, wait_for_waker};
pub(crate) use runner::with_current;
pub use scheduler::{Scheduler, SchedulerBuilder, SchedulerError};
pub use timeout::timeout;
pub use watchdog::{Stall, Watchdog};

use crate::{Operation, Request, Status};

/// Starts a fiber on the calling fiber's scheduler. It first runs once the caller suspends.
///
/// Fibers share their thread's thread-locals. **Never suspend while a scoped thread-local
/// (`scoped-tls` and its like) is set**: see [the crate's first page](crate#thread-locals).
///
/// # Panics
/// Outside a fiber, where [`Scheduler::spawn`] serves, and if [`try_spawn`] would fail.
#[inline]
#[track_caller]
pub fn spawn<T: 'static>(body: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
    try_spawn(body).expect("cannot start a fiber")
}

/// Like [`spawn`], but returns an error outside a fiber, or if no stack can be reserved.
#[inline]
pub fn try_spawn<T: 'static>(body: impl FnOnce() -> T + 'static) -> io::Result<JoinHandle<T>> {
    with_current(|current| match current {
        Some(current) => current.core.spawn(body),
        None => Err(io::Error::other(
            "`spawn` needs a fiber; outside one, use `Scheduler::spawn`",
        )),
    })
}

/// The calling fiber, if there is one.
#[inline]
pub fn current() -> Option<Fiber> {
    with_current(|current| current.map(Current::fiber))
}

/// Lets every other ready fiber run, and the queue be polled, before the caller goes on.
#[inline]
pub fn yield_now() {
    with_current(|current| match current {
        Some(current) => current.yield_now(),
        None => std::thread::yield_now(),
    });
}

/// Suspends for at least that long. It is not rounded to a millisecond, and a zero sleep yields.
pub fn sleep(duration: Duration) {
    sleep_to(Instant::now().checked_add(duration));
}

/// Suspends until that instant.
///
/// It is one wait. Waking early to wait again, or spinning, would be more punctual for twice the CPU or more.
pub fn sleep_until(deadline: Instant) {
    sleep_to(Some(deadline));
}

fn sleep_to(deadline: Option<Instant>) {
    let must_block = with_current(|current| {
        let Some(current) = current else { return true };
        let delivered = current.prepare_wait().and_then(|wait| {
            let timer = Request {
                deadline,
                tag: wait.tag(),
                ..Request::new(Operation::Timer)
            };
            wait.perform(timer)
        });
        // An error means that the fiber is unwinding, and waits for nothing more.
        delivered.is_ok_and(|completion| !matches!(completion.status, Status::Done(Ok(_))))
    });
    if must_block {
        std::thread::sleep(crate::sys::time_left(deadline).unwrap_or(Duration::MAX));
    }
}

/// Suspends until [`Fiber::unpark`]. An unpark that came earlier ends it at once.
#[inline]
pub fn park() {
    with_current(|current| match current {
        Some(current) => _ = current.park(None),
        None => std::thread::park(),
    });
}

/// Like [`park`], but only until `deadline`. Says whether it was unparked.
#[inline]
pub fn park_until(deadline: Instant) -> bool {
    with_current(|current| match current {
        Some(current) => current.park(Some(deadline)),
        None => {
            std::thread::park_timeout(deadline.saturating_duration_since(Instant::now()));
            Instant::now() < deadline
        }
    })
}

/// Submits an operation to the calling fiber's queue and suspends until it completes.
///
/// The request's tag is replaced. Outside a fiber the status is [`Status::Unsupported`].
///
/// # Errors
/// While the fiber unwinds, when it can no longer wait.
pub fn perform(request: Request) -> io::Result<crate::Completion> {
    with_current(|current| match current {
        Some(current) => current.perform(request),
        None => Ok(request.complete(Status::Unsupported)),
    })
}

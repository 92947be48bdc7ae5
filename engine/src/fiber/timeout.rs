//! A limit on the time that any code may wait.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use super::errands::Purpose;
use super::task::Killed;
use super::{Current, Scheduler, with_current};
use crate::{Operation, PollQueue, Request, sys};

/// Runs `body`, but fails with [`io::ErrorKind::TimedOut`] if that is still waiting after `limit`.
///
/// ```
/// use std::io::ErrorKind;
/// use std::time::Duration;
///
/// use ringmark_engine::{sleep, timeout};
///
/// let late = timeout(Duration::from_millis(1), || sleep(Duration::from_secs(60)));
/// assert_eq!(late.unwrap_err().kind(), ErrorKind::TimedOut);
/// ```
///
/// `body` is then unwound as by a [kill](super::Fiber::kill), from whatever call it is suspended
/// in, and the fiber goes on. Its destructors run, and the bytes, message or permit that it was
/// about to get go to the next caller. A write may or may not have gone out. Code that never
/// suspends cannot be stopped. Timeouts may be nested.
///
/// Outside a fiber, `body` runs as the fiber of a new scheduler on a [`PollQueue`].
pub fn timeout<T>(limit: Duration, body: impl FnOnce() -> T) -> io::Result<T> {
    with_current(|current| match current {
        Some(current) => current.run_within(limit, body),
        None => Scheduler::new(PollQueue::new()?).block_on(|| {
            with_current(|current| current.expect("this is a fiber").run_within(limit, body))
        })?,
    })
}

impl Current<'_> {
    fn run_within<T>(&self, limit: Duration, body: impl FnOnce() -> T) -> io::Result<T> {
        let (task, depth) = (&self.task, self.timeouts.get() + 1);
        let timer = Request::new(Operation::Timer).until(sys::deadline_after(Some(limit)));
        let timer = (self.core).start_errand(timer, Purpose::Expire(self.fiber(), depth))?;
        self.timeouts.set(depth);
        let outcome = catch_unwind(AssertUnwindSafe(body));
        self.timeouts.set(depth - 1);
        drop(timer);

        let has_expired = task.killed.get() && task.unwinds_to.get() == depth;
        if has_expired {
            task.killed.set(false);
            task.kills_raised.set(0);
        }
        outcome.map_err(|payload| match has_expired && payload.is::<Killed>() {
            true => io::ErrorKind::TimedOut.into(),
            false => resume_unwind(payload),
        })
    }
}

//! Workers that are fed from a job queue.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, io};

use super::backlog::{Backlog, NoRoom, Ticket};
use super::thread::{Service, Worker};
use super::{WorkerOptions, Workers};
use crate::fiber::wait_for_waker;

impl WorkerOptions {
    /// Starts the workers, and returns them with the queue that feeds them.
    ///
    /// `make_handler` is called once on each worker, in a fiber, with the worker's number. What the
    /// handler captures is that worker's state: it need not be `Send`, and its jobs share it.
    pub fn process<J, H>(
        self,
        make_handler: impl Fn(usize) -> H + Send + Sync + 'static,
    ) -> io::Result<(Workers, JobQueue<J>)>
    where
        J: Send + 'static,
        H: Fn(J) + 'static,
    {
        let backlog = Arc::new(Backlog::new(self.queue_capacity));
        let workers = Workers::start(self, &backlog, move |number| Ok(Jobs(make_handler(number))))?;
        Ok((workers, JobQueue(backlog)))
    }
}

struct Jobs<H>(H);

impl<J, H: Fn(J) + 'static> Service<J> for Jobs<H> {
    #[inline]
    fn run(self: &Rc<Self>, worker: &Rc<Worker>, job: J) {
        worker.run_request(|| (self.0)(job));
    }
}

/// Feeds jobs to [`Workers`], from any thread or fiber. They start in order.
pub struct JobQueue<J>(Arc<Backlog<J>>);

/// Why a job was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SubmitError {
    /// This many jobs are waiting, and the caller does not or cannot.
    #[error("the job queue is full, with {0} jobs waiting; try later, or raise `queue_capacity`")]
    Full(usize),
    /// The workers are shutting down, or have ended.
    #[error("the workers have been shut down")]
    ShutDown,
}

/// What was not taken, and why.
pub struct Refused<T> {
    /// The job or jobs, given back.
    pub unsent: T,
    /// Why.
    pub reason: SubmitError,
}

impl<J> JobQueue<J> {
    /// Adds a job. If the queue is full, it suspends until a batch of it has been taken: at most half.
    pub fn submit(&self, job: J) -> Result<(), Refused<J>> {
        self.submit_one(job, |jobs| self.offer_patiently(jobs))
    }

    /// Adds a job, unless the queue is full.
    pub fn try_submit(&self, job: J) -> Result<(), Refused<J>> {
        self.submit_one(job, |jobs| self.0.offer(jobs, None))
    }

    /// Like [`submit`](Self::submit) for each, but at a fraction of the cost.
    pub fn submit_all(&self, jobs: impl IntoIterator<Item = J>) -> Result<(), Refused<Vec<J>>> {
        let mut jobs = Vec::from_iter(jobs).into_iter();
        self.offer_patiently(&mut jobs)
            .map_err(|no_room| self.refuse(jobs.collect(), no_room))
    }

    /// Takes back the jobs that have not started, such as those that a shutdown's deadline left.
    pub fn take_unstarted(&self) -> Vec<J> {
        self.0.take_all()
    }

    fn submit_one(
        &self,
        job: J,
        offer: impl FnOnce(&mut std::array::IntoIter<J, 1>) -> Result<(), NoRoom>,
    ) -> Result<(), Refused<J>> {
        let mut jobs = [job].into_iter();
        match (offer(&mut jobs), jobs.next()) {
            (Err(no_room), Some(job)) => Err(self.refuse(job, no_room)),
            _ => Ok(()),
        }
    }

    fn offer_patiently(&self, jobs: &mut impl ExactSizeIterator<Item = J>) -> Result<(), NoRoom> {
        struct InLine<'a, J>(&'a Backlog<J>, Arc<Ticket>);
        impl<J> Drop for InLine<'_, J> {
            fn drop(&mut self) {
                self.0.leave_line(&self.1);
            }
        }

        let mut offered = self.0.offer(jobs, None);
        if matches!(offered, Err(NoRoom::Full)) {
            let in_line = InLine(&self.0, Ticket::new());
            // A fiber that is unwinding cannot wait, and is told that the queue is full.
            let _ = wait_for_waker(None, || {
                offered = self.0.offer(jobs, Some(&in_line.1));
                (!matches!(offered, Err(NoRoom::Full))).then_some(())
            });
        }
        offered
    }

    fn refuse<T>(&self, unsent: T, no_room: NoRoom) -> Refused<T> {
        let reason = match no_room {
            NoRoom::Full => {
                self.0.level.rejected.fetch_add(1, Relaxed);
                SubmitError::Full(self.0.capacity())
            }
            NoRoom::Closed => SubmitError::ShutDown,
        };
        Refused { unsent, reason }
    }
}

impl<J> Clone for JobQueue<J> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<J> fmt::Debug for JobQueue<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobQueue")
            .field("queued", &self.0.level.queued())
            .finish()
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refused").field(&self.reason).finish()
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl<T> std::error::Error for Refused<T> {}

impl<T> From<Refused<T>> for io::Error {
    fn from(refused: Refused<T>) -> Self {
        let kind = match refused.reason {
            SubmitError::Full(_) => io::ErrorKind::QuotaExceeded,
            SubmitError::ShutDown => io::ErrorKind::BrokenPipe,
        };
        Self::new(kind, refused.reason)
    }
}

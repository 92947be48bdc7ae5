//! Why a task was refused, or has no result.

use std::convert::Infallible;
use std::error::Error;
use std::{fmt, io};

use crate::fiber::GaveUp;

/// Why a pool refused a task.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OffloadError {
    /// It has no threads.
    #[error("the offload pool is disabled; set its `threads` above 0")]
    Disabled,
    /// Its queue holds this many tasks already.
    #[error(
        "the offload pool is full, with {0} tasks waiting; try later, or raise its `queue_capacity`"
    )]
    Full(usize),
    /// It has no thread, and the system refused one.
    #[error("the offload pool cannot start a thread: {0}; check `ulimit -u` and the memory limit")]
    NoThread(io::Error),
    /// Its threads were left behind by `fork`.
    #[error("this offload pool belongs to another process; make a new one after the fork")]
    Forked,
}

impl From<OffloadError> for io::Error {
    fn from(error: OffloadError) -> Self {
        match error {
            OffloadError::Disabled => Self::new(io::ErrorKind::Unsupported, error),
            OffloadError::Full(_) => Self::new(io::ErrorKind::QuotaExceeded, error),
            _ => Self::other(error),
        }
    }
}

/// Why an await has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AwaitError<E = Infallible> {
    /// The task returned this error.
    #[error("{0}")]
    Failed(E),
    /// The task panicked, with this message.
    #[error("the offloaded task panicked: {0}")]
    Panicked(String),
    /// The timeout came first.
    #[error("the offloaded task did not end in time")]
    TimedOut,
    /// The list is empty, or every result has been taken.
    #[error("there is no promise left to await")]
    NothingToAwait,
    /// The caller is unwinding.
    #[error("the fiber is unwinding, and cannot wait")]
    CannotWait,
}

impl<E> AwaitError<E> {
    pub(super) fn after(gave_up: GaveUp) -> Self {
        match gave_up {
            GaveUp::TimedOut => Self::TimedOut,
            GaveUp::Unwinding => Self::CannotWait,
        }
    }
}

/// A task's own `io::Error` comes out as it is.
impl<E: Into<Box<dyn Error + Send + Sync>>> From<AwaitError<E>> for io::Error {
    fn from(error: AwaitError<E>) -> Self {
        let other = |error: AwaitError| Self::other(error);
        match error {
            AwaitError::Failed(error) => {
                (error.into().downcast::<Self>()).map_or_else(Self::other, |error| *error)
            }
            AwaitError::TimedOut => {
                Self::new(io::ErrorKind::TimedOut, AwaitError::<Infallible>::TimedOut)
            }
            AwaitError::Panicked(message) => other(AwaitError::Panicked(message)),
            AwaitError::NothingToAwait => other(AwaitError::NothingToAwait),
            AwaitError::CannotWait => other(AwaitError::CannotWait),
        }
    }
}

/// Why [`await_any`](super::await_any) found no success.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnyError<E = Infallible> {
    /// Every failure so far, with its promise's position, in the list's order.
    pub failures: Vec<(usize, AwaitError<E>)>,
    /// What ended the wait, such as the timeout. `None` if every promise failed.
    pub cut_short: Option<AwaitError>,
}

impl<E: fmt::Display> fmt::Display for AnyError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cut_short {
            Some(reason) => reason.fmt(f)?,
            None => f.write_str("every offloaded task failed")?,
        }
        (self.failures.iter()).try_for_each(|(at, failure)| write!(f, "; task {at}: {failure}"))
    }
}

impl<E: fmt::Debug + fmt::Display> Error for AnyError<E> {}

impl<E: fmt::Debug + fmt::Display + Send + Sync + 'static> From<AnyError<E>> for io::Error {
    fn from(error: AnyError<E>) -> Self {
        match error.cut_short {
            Some(AwaitError::TimedOut) => Self::new(io::ErrorKind::TimedOut, error),
            _ => Self::other(error),
        }
    }
}

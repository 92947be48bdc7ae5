//! Why a call on a channel, a lock or an event has no result.

use std::{fmt, io};

use super::platform::GaveUp;

/// Why nothing was sent, received or acquired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WaitError {
    /// Every receiver is gone; or every sender is, and no message is left.
    #[error("the other end of the channel is gone")]
    Closed,
    /// A `try_` call would have had to wait.
    #[error("the call would have to wait")]
    WouldBlock,
    /// The timeout came first.
    #[error("the wait timed out")]
    TimedOut,
    /// A destructor made the call, while its fiber was unwinding.
    #[error("the fiber is unwinding, and cannot wait")]
    CannotWait,
}

impl WaitError {
    pub(crate) fn after(gave_up: GaveUp) -> Self {
        match gave_up {
            GaveUp::TimedOut => Self::TimedOut,
            GaveUp::Unwinding => Self::CannotWait,
        }
    }
}

impl From<WaitError> for io::Error {
    fn from(error: WaitError) -> Self {
        let kind = match error {
            WaitError::Closed => io::ErrorKind::BrokenPipe,
            WaitError::WouldBlock => io::ErrorKind::WouldBlock,
            WaitError::TimedOut => io::ErrorKind::TimedOut,
            WaitError::CannotWait => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

/// A message that was not sent, and why.
#[derive(PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Unsent<T> {
    /// The message, given back.
    pub message: T,
    /// Why.
    pub reason: WaitError,
}

impl<T> fmt::Debug for Unsent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Unsent").field(&self.reason).finish()
    }
}

impl<T> From<Unsent<T>> for io::Error {
    fn from(unsent: Unsent<T>) -> Self {
        unsent.reason.into()
    }
}

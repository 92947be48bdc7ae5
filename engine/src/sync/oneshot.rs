//! A channel for one message.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::line::{ENDLESS, Line};
use super::waiting::{Monitor, Patience, State, Supply};
use super::{Unsent, WaitError};

/// Makes a channel for one message, such as the answer to a request, in one allocation.
pub fn oneshot<T>() -> (OneshotSender<T>, OneshotReceiver<T>) {
    let slot = Arc::new(Monitor::new(Slot {
        message: None,
        is_closed: false,
        line: Line::default(),
    }));
    let sender = OneshotSender(Some(Arc::clone(&slot)));
    (sender, OneshotReceiver(slot))
}

pub struct Slot<T> {
    message: Option<T>,
    /// One of the ends is gone.
    is_closed: bool,
    line: Line,
}

impl<T> State for Slot<T> {
    #[inline]
    fn lines(&mut self) -> impl Iterator<Item = (&mut Line, usize)> {
        std::iter::once(OneshotReceiver::line(self))
    }
}

/// The sending end of a [`oneshot`]. If it is dropped unused, the receiver gets [`WaitError::Closed`].
pub struct OneshotSender<T>(Option<Arc<Monitor<Slot<T>>>>);

impl<T> OneshotSender<T> {
    /// Never suspends. It fails if the receiver is gone.
    pub fn send(mut self, message: T) -> Result<(), Unsent<T>> {
        let reason = WaitError::Closed;
        (self.close(Some(message))).map_or(Ok(()), |message| Err(Unsent { message, reason }))
    }

    /// Returns the message if nobody will get it.
    fn close(&mut self, message: Option<T>) -> Option<T> {
        self.0.take()?.change(|slot| {
            if std::mem::replace(&mut slot.is_closed, true) {
                return message;
            }
            slot.message = message;
            None
        })
    }
}

impl<T> Drop for OneshotSender<T> {
    fn drop(&mut self) {
        self.close(None);
    }
}

/// The receiving end of a [`oneshot`]. After a timeout it can be asked again.
pub struct OneshotReceiver<T>(Arc<Monitor<Slot<T>>>);

impl<T> Supply for OneshotReceiver<T> {
    type State = Slot<T>;

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut Slot<T>) -> R) -> R {
        self.0.change(change)
    }

    #[inline]
    fn line(slot: &mut Slot<T>) -> (&mut Line, usize) {
        (&mut slot.line, if slot.is_closed { ENDLESS } else { 0 })
    }
}

impl<T> OneshotReceiver<T> {
    /// Waits for the message. It fails if the sender was dropped, or the message has been taken.
    #[inline]
    pub fn recv(&self) -> Result<T, WaitError> {
        self.recv_within(Patience::Endless)
    }

    /// Like [`recv`](Self::recv), but it waits for at most `timeout`.
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, WaitError> {
        self.recv_within(Patience::For(timeout))
    }

    /// Like [`recv`](Self::recv), but it never suspends.
    pub fn try_recv(&self) -> Result<T, WaitError> {
        self.recv_within(Patience::None)
    }

    #[inline(always)]
    fn recv_within(&self, patience: Patience) -> Result<T, WaitError> {
        self.take(patience, |slot, _| slot.message.take())?
            .ok_or(WaitError::Closed)
    }
}

impl<T> Drop for OneshotReceiver<T> {
    fn drop(&mut self) {
        // Mostly the sender is gone, and nobody is left to tell.
        if Arc::strong_count(&self.0) > 1 {
            self.change(|slot| slot.is_closed = true);
        }
    }
}

impl<T> fmt::Debug for OneshotSender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OneshotSender").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for OneshotReceiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OneshotReceiver").finish_non_exhaustive()
    }
}

//! The bounded channel.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::line::{ENDLESS, Line};
use super::waiting::{Monitor, Patience, State, Supply};
use super::{Unsent, WaitError};

/// Makes a channel that holds up to `capacity` messages, in order. Both ends can be cloned, and
/// each message goes to one receiver. Memory is taken only as messages need it.
///
/// # Panics
/// If `capacity` is zero.
#[track_caller]
pub fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    assert!(capacity > 0, "a channel's capacity must be at least 1");
    let channel = Arc::new(Monitor::new(Channel {
        messages: VecDeque::new(),
        capacity,
        senders: End::new(),
        receivers: End::new(),
    }));
    (Sender(Arc::clone(&channel)), Receiver(channel))
}

pub struct Channel<T> {
    messages: VecDeque<T>,
    capacity: usize,
    senders: End,
    receivers: End,
}

struct End {
    handles: usize,
    line: Line,
}

impl End {
    fn new() -> Self {
        Self {
            handles: 1,
            line: Line::default(),
        }
    }
}

impl<T> State for Channel<T> {
    #[inline(always)]
    fn lines(&mut self) -> impl Iterator<Item = (&mut Line, usize)> {
        let (messages, room) = (Receiver::line(self).1, Sender::line(self).1);
        [
            (&mut self.receivers.line, messages),
            (&mut self.senders.line, room),
        ]
        .into_iter()
    }
}

/// The sending end of a [`channel`].
pub struct Sender<T>(Arc<Monitor<Channel<T>>>);

impl<T> Supply for Sender<T> {
    type State = Channel<T>;

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut Channel<T>) -> R) -> R {
        self.0.change(change)
    }

    #[inline(always)]
    fn line(channel: &mut Channel<T>) -> (&mut Line, usize) {
        let room = match channel.receivers.handles {
            0 => ENDLESS,
            _ => channel.capacity - channel.messages.len(),
        };
        (&mut channel.senders.line, room)
    }
}

impl<T> Sender<T> {
    /// Adds a message, waiting while the channel is full. It fails once every receiver is gone.
    ///
    /// A fiber that is unwound meanwhile has sent nothing, and drops the message with all else
    /// that it owns. [`send_timeout`](Self::send_timeout) gives it back.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), Unsent<T>> {
        self.send_within(message, Patience::Endless)
    }

    /// Like [`send`](Self::send), but it waits for at most `timeout`.
    pub fn send_timeout(&self, message: T, timeout: Duration) -> Result<(), Unsent<T>> {
        self.send_within(message, Patience::For(timeout))
    }

    /// Like [`send`](Self::send), but it never suspends.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), Unsent<T>> {
        self.send_within(message, Patience::None)
    }

    #[inline(always)]
    fn send_within(&self, message: T, patience: Patience) -> Result<(), Unsent<T>> {
        let mut unsent = Some(message);
        let waited = self.take(patience, |channel, _| {
            if let Some(message) = unsent.take_if(|_| channel.receivers.handles > 0) {
                channel.messages.push_back(message);
            }
        });
        unsent.map_or(Ok(()), |message| {
            let reason = waited.err().unwrap_or(WaitError::Closed);
            Err(Unsent { message, reason })
        })
    }
}

/// The receiving end of a [`channel`]. When the last is dropped, so are the messages that are left.
pub struct Receiver<T>(Arc<Monitor<Channel<T>>>);

impl<T> Supply for Receiver<T> {
    type State = Channel<T>;

    #[inline(always)]
    fn change<R>(&self, change: impl FnOnce(&mut Channel<T>) -> R) -> R {
        self.0.change(change)
    }

    #[inline(always)]
    fn line(channel: &mut Channel<T>) -> (&mut Line, usize) {
        let messages = match channel.senders.handles {
            0 => ENDLESS,
            _ => channel.messages.len(),
        };
        (&mut channel.receivers.line, messages)
    }
}

impl<T> Receiver<T> {
    /// Takes the oldest message, waiting while there is none. It fails once none is left and every
    /// sender is gone.
    #[inline]
    pub fn recv(&self) -> Result<T, WaitError> {
        self.recv_within(Patience::Endless)
    }

    /// Like [`recv`](Self::recv), but it waits for at most `timeout`.
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, WaitError> {
        self.recv_within(Patience::For(timeout))
    }

    /// Like [`recv`](Self::recv), but it never suspends.
    #[inline]
    pub fn try_recv(&self) -> Result<T, WaitError> {
        self.recv_within(Patience::None)
    }

    #[inline(always)]
    fn recv_within(&self, patience: Patience) -> Result<T, WaitError> {
        self.take(patience, |channel, _| channel.messages.pop_front())?
            .ok_or(WaitError::Closed)
    }

    /// Waits as [`recv`](Self::recv) does, appends up to `most` of the messages that are there, and
    /// returns how many.
    pub fn recv_many(&self, batch: &mut Vec<T>, most: usize) -> Result<usize, WaitError> {
        self.take(Patience::Endless, |channel, units| {
            let count = most.min(units).min(channel.messages.len());
            let is_closed = channel.messages.is_empty();
            batch.extend(channel.messages.drain(..count));
            (!is_closed).then_some(count)
        })?
        .ok_or(WaitError::Closed)
    }

    /// The messages, as they come, until [`recv`](Self::recv) fails.
    pub fn iter(&self) -> impl Iterator<Item = T> {
        std::iter::from_fn(|| self.recv().ok())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.change(|channel| channel.senders.handles += 1);
        Self(Arc::clone(&self.0))
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        self.change(|channel| channel.receivers.handles += 1);
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.change(|channel| channel.senders.handles -= 1);
    }
}

impl<T> Drop for Receiver<T> {
    /// A message may hold the way to answer it, for which its sender waits.
    fn drop(&mut self) {
        let unreceived = self.change(|channel| {
            channel.receivers.handles -= 1;
            (channel.receivers.handles == 0).then(|| std::mem::take(&mut channel.messages))
        });
        drop(unreceived);
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

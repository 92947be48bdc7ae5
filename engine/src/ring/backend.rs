//! The seam between the Ring and the mechanism that performs its calls.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::mailbox::Mailbox;
use super::syscall::Syscall;
use super::{BackendKind, UringFeatures};
use crate::poll::watcher::Target;
use crate::queue::Trigger;
use crate::sys::{Notifier, RawHandle};
use crate::{Attempt, Capabilities, DescriptorKind, Interest, Output, Token};

/// Names a call. No two unanswered calls share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// The call of one operation.
    Operation(Token),
    /// The poll that serves the waiters of the descriptor with that table index.
    Poll(u32, Interest),
    /// The accept that feeds a listener.
    Connections(u32),
    /// The multishot receive that feeds a stream.
    Bytes(u32),
}

/// What a backend says about a call. Every call gets exactly one answer without `more`.
#[derive(Debug)]
pub(super) struct Answer {
    pub key: Key,
    pub reply: Reply,
    /// The call is a multishot, and stays armed.
    pub more: bool,
}

#[derive(Debug)]
pub(super) enum Reply {
    /// Would-block asks the Ring to poll and try again.
    Done(io::Result<Output>),
    /// Bytes in one of the backend's own buffers.
    Chunk(Chunk),
    /// It ended with nothing done: cancelled, or out of buffers.
    Stopped,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Chunk {
    pub id: u16,
    pub len: usize,
}

impl Answer {
    pub fn last(key: Key, reply: Reply) -> Self {
        let more = false;
        Self { key, reply, more }
    }
}

pub(super) trait Backend {
    fn kind(&self) -> BackendKind;

    /// What it adds to the capabilities that every Ring has.
    fn capabilities(&self) -> Capabilities;

    /// Those of them that streams use where they pay.
    fn automatic_capabilities(&self) -> Capabilities {
        Capabilities::empty()
    }

    fn features(&self) -> UringFeatures {
        UringFeatures::empty()
    }

    /// Whether a worker thread must make this call.
    fn needs_worker(&self, call: &Syscall) -> bool;

    /// Whether it can receive ahead on this kind of descriptor.
    fn can_receive_ahead(&mut self, _kind: DescriptorKind) -> bool {
        false
    }

    /// Takes a call. It need not begin before the next `flush` or `wait`.
    fn start(&mut self, key: Key, call: Syscall, attempt: Attempt);

    /// Hurries a call to its last answer, without blocking. It may have been answered already.
    fn cancel(&mut self, key: Key, handle: RawHandle);

    fn register(&mut self, _: Target, _: Interest, _: Trigger) -> io::Result<()> {
        Ok(())
    }

    fn unregister(&mut self, _handle: RawHandle, _interest: Interest) {}

    /// Sets everything that was started or cancelled going.
    fn flush(&mut self) -> io::Result<()>;

    /// Flushes, sleeps through [`Mailbox::sleep`] for at most `timeout`, and appends answers.
    fn wait(
        &mut self,
        timeout: Option<Duration>,
        mailbox: &Mailbox,
        answers: &mut Vec<Answer>,
    ) -> io::Result<()>;

    /// Whether a zero-timeout `wait` has work to do.
    fn has_work(&mut self) -> bool;

    /// Only for a chunk that has not been given back.
    fn bytes_of(&self, _chunk: Chunk) -> &[u8] {
        &[]
    }

    /// Lets the backend fill the chunk's buffer again.
    fn give_back(&mut self, _chunk: Chunk) {}

    /// Gives the mailbox a way to end a `wait` from another thread. Called before the first job.
    fn listen_to(&mut self, mailbox: &Mailbox) -> io::Result<()>;

    /// Called before `announce_on`, if no call is unanswered and nothing is registered.
    fn prepare_for_embedding(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// From now on, raises the notifier for every answer that does not come through the mailbox.
    fn announce_on(&mut self, notifier: &Arc<Notifier>) -> io::Result<()>;

    /// The notifier was cleared, and must rise again for sockets and pipes.
    fn announce_again(&mut self, _notifier: &Arc<Notifier>) -> io::Result<()> {
        Ok(())
    }
}

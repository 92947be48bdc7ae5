//! Feeds: the standing accept of a listener, and the multishot receive of a stream.
//!
//! What a feed produces goes to the longest waiter, or else among the descriptor's leftovers.
//! No accept is itself with the backend, so cancelling one cannot lose a connection.

use std::io;

use super::backend::{Chunk, Key, Reply};
use super::lifecycle::Place;
use super::state::State;
use super::syscall::{Opcode, Syscall};
use super::watch::{Standing, Watch, index_of};
use crate::queue::ledger::Ledger;
use crate::queue::waiters::present_state;
use crate::{Attempt, Descriptor, DescriptorKind, Interest, Operation, Output, Status};

/// A feed stops at these, and what the backend had taken by then is kept too.
const PAUSE_AT_CONNECTIONS: usize = 32;
const PAUSE_AT_BYTES: usize = 64 * 1024;
const RESUME_BELOW_CONNECTIONS: usize = 16;

fn is_full(descriptor: &Descriptor) -> bool {
    descriptor.with_leftovers(|left| {
        left.connections.len() >= PAUSE_AT_CONNECTIONS || left.bytes.len() >= PAUSE_AT_BYTES
    })
}

impl Watch {
    fn feed_key(&self) -> Key {
        let index = index_of(&self.descriptor);
        if self.feed_accepts {
            Key::Connections(index)
        } else {
            Key::Bytes(index)
        }
    }

    /// Copies straight into the longest waiter's buffer where it can, and keeps the rest.
    #[inline]
    fn take_bytes(&mut self, mut bytes: &[u8], ledger: &mut Ledger<Place>) {
        if let Some(token) = self.takers.front()
            && ledger.finish_with(token, |entry| match &mut entry.request.operation {
                Operation::Recv { peek: true, .. } => None,
                Operation::Recv { buffer, .. } | Operation::Read { buffer, .. } => {
                    let (taken, rest) = bytes.split_at(bytes.len().min(buffer.len()));
                    buffer[..taken.len()].copy_from_slice(taken);
                    bytes = rest;
                    Some(Status::done(Output::Count(taken.len())))
                }
                _ => None,
            })
        {
            self.takers.pop();
        }
        if !bytes.is_empty() {
            self.descriptor
                .with_leftovers(|leftovers| leftovers.bytes.extend(bytes));
        }
    }
}

impl State {
    /// Answers a new operation without the backend, if it can.
    #[inline(always)]
    pub fn answer_at_once(&mut self, operation: &mut Operation) -> Option<Status> {
        // To the kernel, the largest offset means the position.
        if let Operation::Read { offset, .. } | Operation::Write { offset, .. } = operation
            && *offset == Some(u64::MAX)
        {
            return Some(Status::failed(io::ErrorKind::InvalidInput));
        }
        let status = operation.take_leftovers()?;
        if let Operation::Accept { descriptor } = operation
            && self.watches.is_fed(descriptor)
            && !descriptor.is_frozen(Interest::Read)
            && descriptor.with_leftovers(|left| left.connections.len()) < RESUME_BELOW_CONNECTIONS
        {
            self.start_feed(index_of(descriptor), true);
        }
        Some(status)
    }

    fn start_feed(&mut self, index: u32, accepts: bool) {
        let Some(watch) = self.watches.at(index) else {
            return;
        };
        debug_assert!(watch.feed == Standing::Idle, "a descriptor has one feed");
        let multishot = watch.may_run_ahead;
        (watch.feed, watch.feed_accepts) = (Standing::started(multishot), accepts);
        watch.frozen_by_feed = Some(watch.descriptor.freeze(Interest::Read));
        let call = match accepts {
            true => Syscall::new(&watch.descriptor, Opcode::Accept { multishot }),
            false => Syscall::new(&watch.descriptor, Opcode::RecvAhead),
        };
        self.backend.start(watch.feed_key(), call, Attempt::None);
    }

    /// Bytes from a multishot. An empty chunk is end-of-file, and gives the longest waiter its count of zero.
    #[inline]
    pub fn chunk_answered(&mut self, index: u32, chunk: Chunk) {
        let Some(watch) = self.watches.at(index) else {
            return debug_assert!(false, "a watch outlives its feed");
        };
        watch.take_bytes(self.backend.bytes_of(chunk), &mut self.ledger);
        self.backend.give_back(chunk);
        if watch.descriptor.has_leftovers() {
            self.reconcile(index);
        }
    }

    pub fn feed_answered(&mut self, index: u32, reply: Reply, more: bool) {
        let Some(watch) = self.watches.at(index) else {
            return debug_assert!(false, "a watch outlives its feed");
        };
        debug_assert!(watch.feed != Standing::Idle && watch.frozen_by_feed.is_some());
        if !more {
            (watch.feed, watch.frozen_by_feed) = (Standing::Idle, None);
        }
        match reply {
            Reply::Chunk(chunk) => self.chunk_answered(index, chunk),
            Reply::Done(Ok(Output::Connection(connection))) => {
                (watch.descriptor).with_leftovers(|left| left.connections.push_back(connection));
            }
            // End-of-file. With nobody waiting it need not be kept: the next read finds it again.
            Reply::Done(Ok(_)) => {
                while let Some(token) = watch.takers.pop() {
                    self.ledger.finish(token, Status::done(Output::Count(0)));
                }
            }
            Reply::Done(Err(error)) => match error.kind() {
                // If it is readable by now, a standing poll may have spent that edge already.
                io::ErrorKind::WouldBlock => {
                    watch.feed_needs_poll =
                        present_state(watch.descriptor.raw(), Interest::Read).is_none()
                }
                io::ErrorKind::Interrupted => {}
                _ => match watch.takers.pop() {
                    Some(token) => self.ledger.finish(token, Status::failed(error)),
                    // The next accept meets its error again, if it lasts. A stream's is reported only once.
                    None if watch.feed_accepts => {}
                    None => watch.descriptor.keep_error(error),
                },
            },
            Reply::Stopped => {}
        }
        self.reconcile(index);
    }

    #[inline]
    pub fn reconcile_feed(&mut self, index: u32) {
        let Some(watch) = self.watches.at(index) else {
            return;
        };
        while watch.descriptor.has_leftovers()
            && let Some(token) = watch.takers.front()
            && let Some(entry) = self.ledger.get(token)
            && let Some(status) = entry.request.operation.take_leftovers()
        {
            watch.takers.pop();
            self.ledger.finish(token, status);
        }
        let must_stop = match watch.feed {
            Standing::Multishot => {
                !watch.may_run_ahead
                    || (watch.descriptor.has_leftovers() && is_full(&watch.descriptor))
            }
            Standing::Once => watch.takers.is_empty(),
            Standing::Stopping => false,
            Standing::Idle => return self.start_for_takers(index),
        };
        if must_stop {
            watch.feed = Standing::Stopping;
            self.backend
                .cancel(watch.feed_key(), watch.descriptor.raw());
            // Until the backend hears of it, it goes on taking what a sibling process could have.
            // A failure is reported by the next wait.
            let _ = self.backend.flush();
        }
    }

    fn start_for_takers(&mut self, index: u32) {
        let Some(watch) = self.watches.at(index) else {
            return;
        };
        let Some(first) = watch.takers.front().and_then(|it| self.ledger.get(it)) else {
            return debug_assert!(watch.takers.is_empty(), "a cancel dequeues its operation");
        };
        debug_assert_eq!(first.place, Place::Queued);
        if watch.descriptor.is_frozen(Interest::Read) || watch.feed_needs_poll {
            return;
        }
        let accepts = matches!(first.request.operation, Operation::Accept { .. });
        if accepts || (watch.may_run_ahead && watch.descriptor.kind() != DescriptorKind::Listener) {
            self.start_feed(index, accepts);
        } else {
            while let Some(token) = self.watches.at(index).and_then(|watch| watch.takers.pop()) {
                self.restage(token);
            }
        }
    }
}

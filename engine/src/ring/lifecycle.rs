//! The life of an operation on the Ring: it is submitted, launched at the next wait, and answered.
//!
//! | Its [`Place`] | A cancel | Its deadline |
//! |---|---|---|
//! | Parked, Queued or Staged | drops it | ends it with Timeout |
//! | Backend or Polling | makes it an orphan | asks the backend to stop it, and a result that comes first wins |
//! | Worker, or file work in the backend | makes it an orphan, unless it has not begun | does the same, and reports Timeout at once |
//! | Any, once it has finished | salvages its result | |
//!
//! Those two columns are the work of `orphans.rs`.

use std::io::{self, ErrorKind};
use std::time::Instant;

use super::backend::{Key, Reply};
use super::lanes::Job;
use super::state::State;
use super::syscall::{Syscall, interpret};
use super::watch::index_of;
use crate::{Attempt, Interest, Operation, Output, Request, Status, Token, sys};

/// Where a pending operation is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    /// It is a timer, or waits for readiness. A read is then staged.
    Parked,
    /// On its descriptor's watch: behind an orphan, or waiting to be fed.
    Queued,
    /// In the next batch.
    Staged,
    /// The backend performs it.
    Backend,
    /// The backend only polls its descriptor.
    Polling,
    /// A thread of the Ring's lanes performs it.
    Worker,
}

impl Place {
    /// Whether an answer is to come, until which the operation must be left alone.
    pub fn is_launched(self) -> bool {
        matches!(self, Self::Backend | Self::Polling | Self::Worker)
    }
}

/// What becomes of a new operation.
pub(super) enum Admission {
    Ended(Status),
    At(Place),
    /// It is queued on the watch with this index, which must then be reconciled.
    Unserved(u32),
}

impl State {
    /// For anything but a Timer or an Any. Unless it has ended, it must be the ledger's next entry.
    #[inline(always)]
    pub fn admit(&mut self, request: &mut Request) -> Admission {
        if let Some(status) = self.answer_at_once(&mut request.operation) {
            return Admission::Ended(status);
        }
        let (operation, token) = (&request.operation, self.ledger.next_token());
        if let Some((descriptor, interest)) = operation.direction() {
            let is_fed = matches!(operation, Operation::Accept { .. })
                || (interest == Interest::Read && self.watches.is_fed(descriptor));
            if is_fed || descriptor.is_frozen(interest) {
                return match self.watches.open(descriptor).enqueue(interest, token) {
                    true => Admission::At(Place::Queued),
                    false => Admission::Unserved(index_of(descriptor)),
                };
            }
            if interest == Interest::Read
                && let Some(admission) = self.park_read(request, descriptor, token)
            {
                return admission;
            }
        } else if let Operation::Poll {
            descriptor,
            interest,
        } = operation
        {
            return match self.park_waiter(descriptor, *interest, request.attempt, token.into()) {
                Some(events) => Admission::Ended(Status::done(Output::Events(events))),
                None => Admission::At(Place::Parked),
            };
        }
        self.staged.push(token);
        Admission::At(Place::Staged)
    }

    pub fn restage(&mut self, token: Token) {
        if let Some(entry) = self.ledger.get(token) {
            debug_assert!(entry.status.is_none() && entry.place != Place::Staged);
            entry.place = Place::Staged;
            self.staged.push(token);
        }
    }

    #[inline]
    pub fn launch_staged(&mut self) {
        if self.staged.is_empty() {
            return;
        }
        let mut staged = std::mem::take(&mut self.staged);
        // What does not fit the first batch has waited for ring space, and may have waited too long.
        let now = (staged.len() > self.depth).then(Instant::now);
        for (position, token) in staged.drain(..).enumerate() {
            self.launch(token, now.filter(|_| position >= self.depth));
        }
        debug_assert!(self.staged.is_empty(), "a launch stages nothing");
        self.staged = staged;
        if !self.lanes.batch.is_empty() {
            self.lanes.hand_over();
        }
    }

    /// Hands an operation to the backend or a lane, unless it has ended, or is due by `now`.
    #[inline]
    fn launch(&mut self, token: Token, now: Option<Instant>) {
        let Some(entry) = self.ledger.get(token).filter(|it| it.status.is_none()) else {
            return;
        };
        debug_assert_eq!(entry.place, Place::Staged, "it is launched once");
        let request = &mut entry.request;
        if now.is_some() && request.deadline.is_some() && request.deadline <= now {
            return self.ledger.finish(token, Status::Timeout);
        }
        let would_block = request.attempt == Attempt::WouldBlock;
        let job = match &mut request.operation {
            Operation::Read { buffer, .. } if buffer.is_empty() => {
                return self.ledger.finish(token, Status::done(Output::Count(0)));
            }
            Operation::GetAddrInfo(lookup) => Job::Addresses(lookup.clone()),
            Operation::GetNameInfo(lookup) => Job::Name(lookup.clone()),
            Operation::WaitPid { child: None } => Job::AnyChild,
            Operation::Connect { .. } if would_block => return self.start_polling(token),
            // SAFETY: a launched operation is left alone until its answer, in the ledger or as an orphan.
            operation => match unsafe { Syscall::performing(operation) } {
                None => return self.start_polling(token),
                Some(call) if call.could_block_backend() => return self.try_here(token),
                // A file that the backend could not serve has no readiness to wait for.
                Some(call) if would_block && call.is_on_file() => Job::Syscall(call),
                Some(call) if self.backend.needs_worker(&call) => Job::Syscall(call),
                Some(call) => {
                    entry.place = Place::Backend;
                    let key = Key::Operation(token);
                    return self.backend.start(key, call, request.attempt);
                }
            },
        };
        if !self.mailbox.has_waker()
            && let Err(error) = self.backend.listen_to(&self.mailbox)
        {
            return self.ledger.finish(token, Status::failed(error));
        }
        entry.place = Place::Worker;
        self.lanes.batch.push((token, job));
    }

    #[cold]
    fn try_here(&mut self, token: Token) {
        let entry = self.ledger.get(token);
        match entry.map(|entry| entry.request.operation.try_now(Attempt::None)) {
            Some(result) if !asks_again(&result) => self.ledger.finish(token, Status::Done(result)),
            _ => self.start_polling(token),
        }
    }

    fn start_polling(&mut self, token: Token) {
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        let Some((descriptor, interest)) = entry.request.operation.readiness() else {
            return self.ledger.finish(token, Status::Unsupported);
        };
        entry.place = Place::Polling;
        let (key, poll) = (
            Key::Operation(token),
            Syscall::poll(descriptor, interest, false),
        );
        self.backend.start(key, poll, Attempt::None);
    }

    /// The usual answer: a count of bytes, for a transfer that is still wanted. Says whether it was one.
    #[inline]
    pub fn transfer_answered(&mut self, token: Token, count: usize) -> bool {
        self.ledger.finish_with(token, |entry| {
            debug_assert!(entry.place.is_launched(), "only a call is answered");
            (entry.place != Place::Polling && entry.request.operation.buffer_mut().is_some())
                .then(|| Status::done(Output::Count(count)))
        })
    }

    /// Any other answer ends the operation, or has it try again.
    pub fn operation_answered(&mut self, token: Token, reply: Reply) {
        if let Some(orphan) = self.orphans.remove(&token) {
            return self.orphan_answered(token, orphan, reply);
        }
        let Some(entry) = self.ledger.get(token) else {
            return debug_assert!(false, "an operation outlives its call");
        };
        debug_assert!(entry.place.is_launched() && entry.status.is_none());
        let operation = &mut entry.request.operation;
        let result = match reply {
            // A transfer is launched again. The others need only a call that cannot block.
            Reply::Done(Ok(_)) if entry.place == Place::Polling => {
                (operation.direction().is_none()).then(|| operation.try_now(Attempt::WouldBlock))
            }
            Reply::Done(result) => Some(interpret(operation, result)),
            Reply::Stopped | Reply::Chunk(_) => None,
        };
        let would_block = match result {
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => false,
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => true,
            Some(result) => return self.ledger.finish(token, Status::Done(result)),
            // The kernel stops file work that it cannot start a thread for, and would do so again.
            None => operation.is_file_work(),
        };
        if sys::has_passed(entry.request.deadline) {
            self.ledger.finish(token, Status::Timeout);
        } else if let Operation::GetAddrInfo(_) | Operation::GetNameInfo(_) = operation {
            (self.ledger).finish(token, Status::failed(ErrorKind::TimedOut));
        } else if would_block && operation.readiness().is_some() {
            self.start_polling(token);
        } else {
            entry.request.attempt = match would_block {
                true => Attempt::WouldBlock,
                false => Attempt::None,
            };
            self.restage(token);
        }
    }
}

fn asks_again(result: &io::Result<Output>) -> bool {
    let kind = result.as_ref().map_err(io::Error::kind);
    matches!(kind, Err(ErrorKind::WouldBlock | ErrorKind::Interrupted))
}

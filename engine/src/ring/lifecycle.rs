//! The life of an operation on the Ring.
//!
//! | Stage | Where it is | A cancel | Its deadline |
//! |---|---|---|---|
//! | Parked | A timer, or a wait for readiness | drops it | Timeout |
//! | Queued | On its descriptor's watch: behind an orphan, or waiting to be fed | drops it | Timeout |
//! | Staged | In the next batch | drops it | Timeout |
//! | Started | With the backend or a worker, which may use its buffer | makes it an orphan | asks the backend to stop it; a result that comes first wins. Work that cannot be stopped reports Timeout at once and becomes an orphan. |
//! | finished | Waiting for delivery | salvages its result | |
//!
//! The last two columns are the work of `orphans.rs`.

use std::io;
use std::time::Instant;

use super::backend::{Key, Reply};
use super::call::{Action, Call};
use super::orphans::is_file_work;
use super::state::State;
use super::watch::index_of;
use super::workers::Job;
use crate::queue::wait::Driver;
use crate::sys::{self, process};
use crate::{
    Attempt, DescriptorKind, Interest, Operation, Output, Request, Status, Submitted, Token,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Parked,
    Queued,
    Staged,
    Started { place: Place, timing_out: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// The backend performs it.
    Backend,
    /// The backend only polls its descriptor.
    Polling,
    Worker,
}

/// The direction in which an operation must not overtake an orphan.
#[inline(always)]
pub(super) fn direction(operation: &Operation) -> Option<(&crate::Descriptor, Interest)> {
    match operation {
        Operation::Recv { descriptor, .. } | Operation::Read { descriptor, .. } => {
            Some((descriptor, Interest::Read))
        }
        Operation::Send { descriptor, .. }
        | Operation::Write { descriptor, .. }
        | Operation::Fsync { descriptor, .. } => Some((descriptor, Interest::Write)),
        _ => None,
    }
}

/// A transfer with bytes to move, and no offset.
#[inline(always)]
fn is_ordinary(transfer: &Operation) -> bool {
    match transfer {
        Operation::Recv { buffer, .. }
        | Operation::Send { buffer, .. }
        | Operation::Read {
            buffer,
            offset: None,
            ..
        }
        | Operation::Write {
            buffer,
            offset: None,
            ..
        } => buffer.has_room(),
        _ => false,
    }
}

impl State {
    /// Finds a transfer its place, if it only has to join a batch or a running multishot.
    /// It must then be the ledger's next entry.
    #[inline(always)]
    pub fn place_plainly(&mut self, operation: &Operation) -> Option<Stage> {
        let (descriptor, interest) = operation.transfer().filter(|_| is_ordinary(operation))?;
        let token = self.ledger.next_token();
        match interest {
            Interest::Read if descriptor.has_leftovers() => None,
            Interest::Read if self.watches.is_fed(descriptor) => self
                .watches
                .join_multishot(descriptor, token)
                .then_some(Stage::Queued),
            _ if descriptor.is_frozen(interest) => None,
            _ => {
                self.staged.push(token);
                Some(Stage::Staged)
            }
        }
    }

    pub fn submit(&mut self, mut request: Request) -> Submitted {
        match &request.operation {
            Operation::Timer => {
                return Submitted::Pending(self.ledger.insert_timer(request, Stage::Parked));
            }
            Operation::Any { .. } => {
                return Submitted::Pending(self.submit_any(request, Stage::Parked));
            }
            Operation::Poll {
                descriptor,
                interest,
            } => {
                let waiter = self.ledger.next_token().into();
                return match self.park_waiter(descriptor, *interest, request.attempt, waiter) {
                    Some(events) => request.complete_inline(Status::done(Output::Events(events))),
                    None => Submitted::Pending(self.ledger.insert(request, Stage::Parked)),
                };
            }
            // To the kernel, the largest offset means the position.
            Operation::Read {
                offset: Some(u64::MAX),
                ..
            }
            | Operation::Write {
                offset: Some(u64::MAX),
                ..
            } => {
                return request.complete_inline(Status::failed(io::ErrorKind::InvalidInput));
            }
            _ => {}
        }
        if let Some(status) = self.serve_at_once(&mut request.operation) {
            return request.complete_inline(status);
        }
        let token = self.ledger.next_token();
        let queue_on = match &request.operation {
            Operation::Accept { descriptor } => Some((descriptor, Interest::Read)),
            operation => direction(operation).filter(|&(descriptor, interest)| {
                descriptor.is_frozen(interest)
                    || (interest == Interest::Read && self.watches.is_fed(descriptor))
            }),
        };
        match queue_on {
            Some((descriptor, interest)) => {
                let index = index_of(descriptor);
                self.watches.enqueue(descriptor, interest, token);
                self.ledger.insert(request, Stage::Queued);
                self.reconcile(index);
            }
            None => self.staged.push(self.ledger.insert(request, Stage::Staged)),
        }
        Submitted::Pending(token)
    }

    #[inline(always)]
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
        self.staged = staged;
        self.workers.flush();
    }

    #[inline(always)]
    fn launch(&mut self, token: Token, expired_at: Option<Instant>) {
        let Some(entry) = self
            .ledger
            .get(token)
            .filter(|entry| entry.status.is_none())
        else {
            return;
        };
        let Request {
            operation,
            attempt,
            deadline,
            ..
        } = &mut entry.request;
        if expired_at
            .zip(*deadline)
            .is_some_and(|(now, deadline)| deadline <= now)
        {
            return self.ledger.finish(token, Status::Timeout);
        }
        let job = match operation {
            Operation::Read { buffer, .. } if buffer.is_empty() => {
                return self.ledger.finish(token, Status::done(Output::Count(0)));
            }
            Operation::GetAddrInfo(lookup) => Job::Addresses(lookup.clone()),
            Operation::GetNameInfo(lookup) => Job::Name(lookup.clone()),
            Operation::WaitPid { child: None } => Job::AnyChild,
            Operation::Connect { .. } if *attempt == Attempt::WouldBlock => {
                return self.start_polling(token);
            }
            operation => match Call::performing(operation) {
                None => return self.start_polling(token),
                Some(call) if call.needs_care() => return self.make_here(token, call),
                // A file that the backend could not serve has no readiness to wait for.
                Some(call)
                    if call.target.kind == DescriptorKind::File
                        && *attempt == Attempt::WouldBlock =>
                {
                    Job::Call(call)
                }
                Some(call) if self.backend.needs_worker(&call) => Job::Call(call),
                Some(call) => {
                    entry.stage = Stage::Started {
                        place: Place::Backend,
                        timing_out: false,
                    };
                    return self.backend.start(Key::Operation(token), call, *attempt);
                }
            },
        };
        if !self.mailbox.has_waker()
            && let Err(error) = self.backend.listen_to(&self.mailbox)
        {
            return self.ledger.finish(token, Status::failed(error));
        }
        entry.stage = Stage::Started {
            place: Place::Worker,
            timing_out: false,
        };
        self.workers.start(token, job);
    }

    /// The backend only waits for such a descriptor.
    #[cold]
    fn make_here(&mut self, token: Token, call: Call) {
        match call.make() {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) =>
            {
                self.start_polling(token)
            }
            result => self.ledger.finish(token, Status::Done(result)),
        }
    }

    fn start_polling(&mut self, token: Token) {
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        let Some((descriptor, interest)) = entry.request.operation.readiness() else {
            return self.ledger.finish(token, Status::Unsupported);
        };
        let action = Action::Poll {
            interest,
            multishot: false,
        };
        entry.stage = Stage::Started {
            place: Place::Polling,
            timing_out: false,
        };
        self.backend.start(
            Key::Operation(token),
            Call::new(descriptor, action),
            Attempt::None,
        );
    }

    pub fn restage(&mut self, token: Token) {
        if let Some(entry) = self.ledger.get(token) {
            entry.stage = Stage::Staged;
            self.staged.push(token);
        }
    }

    /// The usual answer: the backend has moved bytes for an operation that is still wanted. Says whether it was so.
    #[inline(always)]
    pub fn transfer_answered(&mut self, token: Token, count: usize) -> bool {
        self.ledger.finish_with(token, |entry| {
            let is_performed = matches!(
                entry.stage,
                Stage::Started {
                    place: Place::Backend,
                    ..
                }
            );
            (is_performed && entry.request.operation.buffer_mut().is_some())
                .then(|| Status::done(Output::Count(count)))
        })
    }

    pub fn operation_answered(&mut self, token: Token, reply: Reply) {
        if !self.orphans.is_empty()
            && let Some(orphan) = self.orphans.remove(&token)
        {
            return self.orphan_answered(token, orphan, reply);
        }
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        let Stage::Started { place, timing_out } = entry.stage else {
            return;
        };
        let operation = &entry.request.operation;
        let result = match (reply, place) {
            (Reply::Done(Ok(_)), Place::Polling) => finish_after_poll(operation),
            (Reply::Done(result), _) => Some(interpret(operation, result)),
            (Reply::Stopped | Reply::Chunk(_), _) => None,
        };
        let would_block = match result {
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => true,
            Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => false,
            Some(result) => return self.ledger.finish(token, Status::Done(result)),
            // The kernel stops file work that it cannot start a thread for, and would do so again.
            None => is_file_work(operation),
        };
        let is_lookup = matches!(
            operation,
            Operation::GetAddrInfo(_) | Operation::GetNameInfo(_)
        );
        if timing_out {
            self.ledger.finish(token, Status::Timeout);
        } else if is_lookup {
            self.ledger
                .finish(token, Status::failed(io::ErrorKind::TimedOut));
        } else if would_block && operation.readiness().is_some() {
            self.start_polling(token);
        } else {
            entry.request.attempt = if would_block {
                Attempt::WouldBlock
            } else {
                Attempt::None
            };
            self.restage(token);
        }
    }
}

/// Gives a backend's bare result the form that its operation promises.
#[inline(always)]
fn interpret(operation: &Operation, result: io::Result<Output>) -> io::Result<Output> {
    match operation {
        Operation::Connect { .. } => result
            .map(drop)
            .or_else(sys::connect_error)
            .map(|()| Output::Nothing),
        Operation::Fsync { .. } => result.map(|_| Output::Nothing),
        _ => result,
    }
}

/// Ends the operations that only need readiness and a call that cannot block. The rest start again.
fn finish_after_poll(operation: &Operation) -> Option<io::Result<Output>> {
    Some(match operation {
        Operation::Connect { descriptor, .. } => {
            sys::connect_outcome(descriptor.raw()).map(|()| Output::Nothing)
        }
        Operation::WaitPid {
            child: Some((pid, _)),
        } => process::child_exit(Some(*pid), process::Reap::Later).map(Output::Child),
        Operation::SigWait { descriptor } => {
            process::take_signal(descriptor.raw()).map(Output::Signal)
        }
        _ => return None,
    })
}

//! Giving an operation up, on a cancel or at its deadline.
//!
//! One that the backend still holds becomes an orphan, and freezes its direction of the descriptor.
//! Its last answer is salvaged, and thaws it.

use super::backend::{Key, Reply};
use super::lifecycle::Place;
use super::state::State;
use super::watch::index_of;
use crate::queue::Frozen;
use crate::queue::wait::Driver;
use crate::{Completion, Operation, Request, Status, Token};

pub(super) struct Orphan(Operation, Place, Option<Frozen>);

/// Takes the operation, and leaves a copy with an empty buffer.
fn leave_stand_in(operation: &mut Operation) -> Operation {
    let buffer = operation.buffer_mut().map(std::mem::take);
    let mut original = std::mem::replace(operation, operation.clone());
    if let Some((empty, buffer)) = original.buffer_mut().zip(buffer) {
        *empty = buffer;
    }
    original
}

impl State {
    pub fn deadline_passed(&mut self, token: Token) {
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        let (place, operation) = (entry.place, &mut entry.request.operation);
        match (place, operation.descriptor().cloned()) {
            (Place::Parked, _) => return self.time_out_wait(token),
            (Place::Staged, _) => {}
            (Place::Queued, descriptor) => self.dequeue(descriptor.as_ref(), token),
            (Place::Worker, _) if self.lanes.withdraw(token) => {}
            (Place::Backend | Place::Polling, Some(descriptor)) if !operation.is_file_work() => {
                return self.backend.cancel(Key::Operation(token), descriptor.raw());
            }
            _ => {
                let operation = leave_stand_in(operation);
                self.ledger.reserve(token);
                self.make_orphan(token, operation, place);
            }
        }
        self.ledger.finish(token, Status::Timeout);
    }

    #[inline(never)]
    pub fn cancel(&mut self, token: Token) {
        let is_held = self.ledger.get(token).is_some_and(|entry| {
            let is_withdrawn = || entry.place == Place::Worker && self.lanes.withdraw(token);
            entry.status.is_none() && entry.place.is_launched() && !is_withdrawn()
        });
        if is_held {
            self.ledger.reserve(token);
        }
        let Some(entry) = self.ledger.remove(token) else {
            return;
        };
        match (entry.place, entry.status) {
            (place, _) if is_held => self.make_orphan(token, entry.request.operation, place),
            (Place::Parked, _) => self.withdraw(&entry.request.operation, token),
            (_, Some(status)) => self.restore(entry.request.complete(status)),
            (Place::Queued, None) => self.dequeue(entry.request.operation.descriptor(), token),
            (_, None) => {}
        }
    }

    /// Salvages a completion, and lets those who wait on its descriptor have what it had taken.
    pub fn restore(&mut self, completion: Completion) {
        let descriptor = completion.operation.descriptor().cloned();
        completion.salvage();
        descriptor.inspect(|descriptor| self.reconcile(index_of(descriptor)));
    }

    fn make_orphan(&mut self, token: Token, operation: Operation, place: Place) {
        debug_assert!(place.is_launched() && !self.orphans.contains_key(&token));
        if let Some(descriptor) = operation.descriptor() {
            self.watches.open(descriptor).orphan_count += 1;
            if place != Place::Worker {
                self.backend.cancel(Key::Operation(token), descriptor.raw());
            }
        }
        let frozen = (operation.direction()).map(|(it, interest)| it.freeze(interest));
        self.orphans.insert(token, Orphan(operation, place, frozen));
    }

    pub fn orphan_answered(&mut self, token: Token, orphan: Orphan, reply: Reply) {
        let Orphan(operation, place, frozen) = orphan;
        drop(frozen);
        self.ledger.release(token);
        if let Some(descriptor) = operation.descriptor() {
            self.watches.open(descriptor).orphan_count -= 1;
        }
        let status = match reply {
            Reply::Done(result) if place != Place::Polling => Status::Done(result),
            _ => Status::Timeout,
        };
        self.restore(Request::new(operation).complete(status));
    }
}

//! Giving an operation up, on a cancel or at its deadline.
//!
//! One that the backend still holds becomes an orphan, and freezes its direction of the descriptor.
//! Its last answer is salvaged, and thaws it.

use super::backend::{Key, Reply};
use super::lifecycle::{Place, Stage, direction};
use super::state::State;
use crate::queue::wait::Driver;
use crate::{Completion, DescriptorKind, Operation, Request, Status, Token};

pub(super) struct Orphan {
    operation: Operation,
    place: Place,
}

pub(super) fn is_file_work(operation: &Operation) -> bool {
    operation
        .descriptor()
        .is_some_and(|descriptor| descriptor.kind() == DescriptorKind::File)
}

impl State {
    pub fn deadline_passed(&mut self, token: Token) {
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        match entry.stage {
            Stage::Parked => return self.time_out_wait(token),
            Stage::Staged => {}
            Stage::Queued => {
                let descriptor = entry.request.operation.descriptor().cloned();
                descriptor.inspect(|descriptor| self.dequeue(descriptor, token));
            }
            Stage::Started {
                place: Place::Worker,
                ..
            } if self.workers.withdraw(token) => {}
            Stage::Started { place, .. }
                if place == Place::Worker || is_file_work(&entry.request.operation) =>
            {
                let stand_in = entry.request.operation.stand_in();
                let operation = std::mem::replace(&mut entry.request.operation, stand_in);
                self.ledger.reserve(token);
                self.make_orphan(token, Orphan { operation, place });
            }
            Stage::Started { place, .. } => {
                entry.stage = Stage::Started {
                    place,
                    timing_out: true,
                };
                if let Some(descriptor) = entry.request.operation.descriptor() {
                    self.backend.cancel(Key::Operation(token), descriptor.raw());
                }
                return;
            }
        }
        self.ledger.finish(token, Status::Timeout);
    }

    #[inline(never)]
    pub fn cancel(&mut self, token: Token) {
        let Some(entry) = self.ledger.get(token) else {
            return;
        };
        let held_at = match entry.stage {
            _ if entry.status.is_some() => None,
            Stage::Started {
                place: Place::Worker,
                ..
            } if self.workers.withdraw(token) => None,
            Stage::Started { place, .. } => Some(place),
            _ => None,
        };
        if held_at.is_some() {
            self.ledger.reserve(token);
        }
        let Some(entry) = self.ledger.remove(token) else {
            return;
        };
        match (held_at, entry.stage, entry.status) {
            (Some(place), ..) => self.make_orphan(
                token,
                Orphan {
                    operation: entry.request.operation,
                    place,
                },
            ),
            (None, Stage::Parked, _) => self.withdraw(&entry.request.operation, token),
            (None, _, Some(status)) => self.restore(entry.request.complete(status)),
            (None, Stage::Queued, None) => {
                entry
                    .request
                    .operation
                    .descriptor()
                    .inspect(|descriptor| self.dequeue(descriptor, token));
            }
            (None, _, None) => {}
        }
    }

    /// Salvages a completion, and lets those who wait on its descriptor have what it had taken.
    pub fn restore(&mut self, completion: Completion) {
        let descriptor = completion.operation.descriptor().cloned();
        completion.salvage();
        if let Some(descriptor) = descriptor {
            self.reconcile(descriptor.raw().index() as u32);
        }
    }

    fn make_orphan(&mut self, token: Token, orphan: Orphan) {
        if let Some((descriptor, interest)) = direction(&orphan.operation) {
            descriptor.freeze(interest);
        }
        if let Some(descriptor) = orphan.operation.descriptor() {
            self.watches.open(descriptor).orphan_count += 1;
            if orphan.place != Place::Worker {
                self.backend.cancel(Key::Operation(token), descriptor.raw());
            }
        }
        self.orphans.insert(token, orphan);
    }

    pub fn orphan_answered(
        &mut self,
        token: Token,
        Orphan { operation, place }: Orphan,
        reply: Reply,
    ) {
        self.ledger.release(token);
        if let Some((descriptor, interest)) = direction(&operation) {
            descriptor.thaw(interest);
        }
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

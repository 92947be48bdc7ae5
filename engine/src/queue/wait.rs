//! The waiting loop, and the handling of Any, that the Poll queue and the Ring share.

use std::io;
use std::time::{Duration, Instant};

use super::bare::{Bare, index_of_bare, is_bare};
use super::ledger::{Ledger, Waiter};
use super::{
    Attempt, Descriptor, Events, Interest, Member, Operation, QueueError, Request, Status, Token,
};
use crate::sys;

/// The parts of a queue that differ.
pub(crate) trait Driver {
    type Place: Copy;

    fn ledger(&mut self) -> &mut Ledger<Self::Place>;

    /// Asks the system once, for at most `timeout`, and records what has finished.
    fn pass(&mut self, timeout: Option<Duration>) -> io::Result<()>;

    /// The operation's deadline has passed.
    fn time_out(&mut self, token: Token);

    /// Starts to wait for readiness, or returns it at once.
    fn park(
        &mut self,
        descriptor: &Descriptor,
        interest: Interest,
        attempt: Attempt,
        waiter: Waiter,
    ) -> io::Result<Option<Events>>;

    /// Ends a wait, if it has not ended yet.
    fn unpark(&mut self, descriptor: &Descriptor, interest: Interest, waiter: Waiter);

    /// Takes out the waiters of the descriptor with that index for whom `leaves` holds. Says whether there were any.
    fn unpark_if(&mut self, index: u32, leaves: impl FnMut(Interest, Waiter) -> bool) -> bool;

    /// `park` says whether the wait is answered at once, or `None` if it cannot be taken.
    #[inline(always)]
    fn begin_bare(
        &mut self,
        descriptor: &Descriptor,
        tag: u32,
        park: impl FnOnce(&mut Self, Waiter) -> Option<bool>,
    ) -> Bare {
        let token = self.ledger().bare.next_token(descriptor);
        match park(self, Waiter { token, member: tag }) {
            None => Bare::Declined,
            Some(true) => Bare::Ready,
            Some(false) => {
                self.ledger().bare.note_parked();
                Bare::Pending(token)
            }
        }
    }

    #[inline(never)]
    fn cancel_bare(&mut self, token: Token) {
        let was_parked = self.unpark_if(index_of_bare(token), |_, it| it.token == token);
        self.ledger().bare.cancel(token, was_parked);
    }

    /// Before a registration ends, since nothing else keeps the descriptor of a bare wait open.
    fn wake_bare(&mut self, descriptor: &Descriptor, interest: Interest) {
        let mut bare = std::mem::take(&mut self.ledger().bare);
        self.unpark_if(descriptor.raw().index() as u32, |wanted, waiter| {
            let ends = wanted == interest && is_bare(waiter.token);
            if ends {
                bare.wake(waiter.token, waiter.member);
            }
            ends
        });
        self.ledger().bare = bare;
    }

    /// Makes passes until something has finished or the timeout is over.
    #[inline(always)]
    fn wait_for_any_to_finish(&mut self, timeout: Option<Duration>) -> Result<(), QueueError> {
        let one_pass = timeout == Some(Duration::ZERO);
        let limit = sys::deadline_after(timeout.filter(|_| !one_pass));
        let endless = limit.is_none() && !one_pass;
        if endless && !self.ledger().can_ever_finish() {
            return Err(QueueError::Deadlock);
        }
        loop {
            let ledger = self.ledger();
            let patience = if one_pass || ledger.has_finished() {
                Some(Duration::ZERO)
            } else {
                sys::time_left(ledger.earliest_deadline().into_iter().chain(limit).min())
            };
            // Results come before deadlines, so one that arrived in time is never a timeout.
            self.pass(patience)?;
            self.expire();
            let ledger = self.ledger();
            let gave_up = match limit {
                Some(limit) => !ledger.has_finished() && Instant::now() >= limit,
                None => one_pass || !ledger.can_ever_finish(),
            };
            if gave_up || ledger.has_finished() {
                return Ok(());
            }
        }
    }

    #[inline]
    fn expire(&mut self) {
        if self.ledger().earliest_deadline().is_some() {
            let now = Instant::now();
            while let Some(token) = self.ledger().pop_expired(now) {
                self.time_out(token);
            }
        }
        while let Some(token) = self.ledger().pop_decided() {
            self.withdraw_members(token);
        }
    }

    /// Parks every member of an Any. It completes at a wait, even if a member is ready now.
    #[inline(never)]
    fn submit_any(&mut self, request: Request, place: Self::Place) -> Token {
        let attempt = request.attempt;
        let token = self.ledger().insert_any(request, place);
        self.with_members(token, |driver, members| {
            if members.is_empty() {
                driver.ledger().finish_member(token, None);
            }
            for (descriptor, interest, waiter) in polls(members, token) {
                let member = Some(waiter.member as usize);
                match driver.park(descriptor, interest, attempt, waiter) {
                    Ok(None) => {}
                    Ok(Some(_)) => driver.ledger().finish_member(token, member),
                    Err(error) => {
                        driver.unpark_all(members, token);
                        return driver.ledger().finish(token, Status::failed(error));
                    }
                }
            }
        });
        token
    }

    fn unpark_all(&mut self, members: &[Member], token: Token) {
        for (descriptor, interest, waiter) in polls(members, token) {
            self.unpark(descriptor, interest, waiter);
        }
    }

    fn withdraw_members(&mut self, token: Token) {
        self.with_members(token, |driver, members| driver.unpark_all(members, token));
    }

    /// Ends the readiness waits of an operation that has left the ledger.
    fn withdraw(&mut self, operation: &Operation, token: Token) {
        if let Operation::Any { members } = operation {
            self.unpark_all(members, token);
        } else if let Some((descriptor, interest)) = operation.readiness() {
            self.unpark(descriptor, interest, token.into());
        }
    }

    /// Ends an operation that only waits for readiness as timed out.
    fn time_out_wait(&mut self, token: Token) {
        let Some(entry) = self.ledger().get(token) else {
            return;
        };
        match entry.request.operation.readiness() {
            Some((descriptor, interest)) => {
                let descriptor = descriptor.clone();
                self.unpark(&descriptor, interest, token.into());
            }
            None => self.withdraw_members(token),
        }
        self.ledger().finish(token, Status::Timeout);
    }

    /// Lends an Any's members out of the ledger, so that `visit` can use both.
    fn with_members(&mut self, token: Token, visit: impl FnOnce(&mut Self, &[Member])) {
        let Some(lent) = members_of(self.ledger(), token).map(std::mem::take) else {
            return;
        };
        visit(self, &lent);
        if let Some(members) = members_of(self.ledger(), token) {
            *members = lent;
        }
    }
}

fn members_of<S: Copy>(ledger: &mut Ledger<S>, token: Token) -> Option<&mut Vec<Member>> {
    match &mut ledger.get(token)?.request.operation {
        Operation::Any { members } => Some(members),
        _ => None,
    }
}

fn polls(
    members: &[Member],
    token: Token,
) -> impl Iterator<Item = (&Descriptor, Interest, Waiter)> {
    (members.iter().zip(0..)).filter_map(move |(part, member)| match part {
        Member::Poll(it, interest) => Some((it, *interest, Waiter { token, member })),
        Member::Timer(_) => None,
    })
}

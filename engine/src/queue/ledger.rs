//! The book of pending operations that every queue keeps: a slab, deadlines, and who has finished.

use std::collections::VecDeque;
use std::time::Instant;

use super::deadlines::Deadlines;
use super::{Completion, Events, Member, Operation, Output, Request, Status, Token};

/// Leaves a token's top four bits free, for queues and backends to mark it with.
pub(crate) const TOKEN_BITS: u32 = 60;
const GENERATION_MASK: u32 = (1 << (TOKEN_BITS - 32)) - 1;

#[inline]
fn token_of(slot: u32, generation: u32) -> Token {
    Token(u64::from(generation) << 32 | u64::from(slot))
}

#[inline]
fn slot_of(token: Token) -> u32 {
    token.0 as u32
}

/// An operation, or one member of an Any, that waits for readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Waiter {
    pub token: Token,
    pub member: u32,
}

impl From<Token> for Waiter {
    #[inline]
    fn from(token: Token) -> Self {
        Self { token, member: 0 }
    }
}

/// A pending operation. `S` is how far its queue has got with it.
pub(crate) struct Entry<S> {
    pub request: Request,
    pub stage: S,
    /// Set once it has finished; then it only awaits delivery.
    pub status: Option<Status>,
}

impl<S> Entry<S> {
    #[inline]
    fn is_endless(&self) -> bool {
        matches!(
            self.request,
            Request {
                operation: Operation::Timer,
                deadline: None,
                ..
            }
        )
    }
}

struct Slot<S> {
    generation: u32,
    /// An orphan still goes by this slot's number.
    reserved: bool,
    entry: Option<Entry<S>>,
}

impl<S> Slot<S> {
    #[inline(always)]
    fn vacate(&mut self, slot: u32, vacant: &mut Vec<u32>) {
        self.generation = (self.generation + 1) & GENERATION_MASK;
        if !self.reserved {
            vacant.push(slot);
        }
    }
}

pub(crate) struct Ledger<S> {
    slots: Vec<Slot<S>>,
    vacant: Vec<u32>,
    deadlines: Deadlines,
    /// Oldest first. A cancel leaves its token here, to be skipped.
    finished: VecDeque<Token>,
    finished_count: usize,
    endless_count: usize,
    /// Anys that have finished and whose other members still wait.
    decided: Vec<Token>,
}

impl<S> Default for Ledger<S> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            deadlines: Deadlines::default(),
            finished: VecDeque::new(),
            finished_count: 0,
            endless_count: 0,
            decided: Vec::new(),
        }
    }
}

impl<S> Ledger<S> {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    #[inline]
    pub fn has_finished(&self) -> bool {
        self.finished_count > 0
    }

    /// Rises whenever an operation finishes, until the next delivery.
    pub fn finish_mark(&self) -> usize {
        self.finished.len()
    }

    #[inline]
    pub fn can_ever_finish(&self) -> bool {
        self.len() > self.endless_count
    }

    #[inline]
    pub fn earliest_deadline(&self) -> Option<Instant> {
        self.deadlines.earliest()
    }

    /// The token that the next [`insert`](Self::insert) returns.
    #[inline]
    pub fn next_token(&self) -> Token {
        match self.vacant.last() {
            Some(&slot) => token_of(slot, self.slots[slot as usize].generation),
            None => token_of(self.slots.len() as u32, 0),
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, request: Request, stage: S) -> Token {
        let slot = self.vacant.pop().unwrap_or_else(|| self.grow());
        let deadline = match &request.operation {
            Operation::Any { members } => earliest_timer(members, request.deadline),
            _ => request.deadline,
        };
        match deadline {
            Some(deadline) => self.deadlines.insert(slot, deadline),
            None => {
                self.endless_count += usize::from(matches!(request.operation, Operation::Timer))
            }
        }
        let place = &mut self.slots[slot as usize];
        fill(
            &mut place.entry,
            Entry {
                request,
                stage,
                status: None,
            },
        );
        token_of(slot, place.generation)
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.slots.push(Slot {
            generation: 0,
            reserved: false,
            entry: None,
        });
        self.slots.len() as u32 - 1
    }

    #[inline(always)]
    pub fn get(&mut self, token: Token) -> Option<&mut Entry<S>> {
        let place = self.slots.get_mut(slot_of(token) as usize)?;
        place
            .entry
            .as_mut()
            .filter(|_| token == token_of(slot_of(token), place.generation))
    }

    #[inline(always)]
    pub fn remove(&mut self, token: Token) -> Option<Entry<S>> {
        let entry = self.get(token)?;
        let (finished, endless) = (entry.status.is_some(), entry.is_endless());
        self.finished_count -= usize::from(finished);
        self.endless_count -= usize::from(endless);
        if !finished {
            self.clear_deadline(token);
        }
        let place = &mut self.slots[slot_of(token) as usize];
        place.vacate(slot_of(token), &mut self.vacant);
        place.entry.take()
    }

    /// Drops a timer that has not fired, in place, and says whether the token named one.
    #[inline(always)]
    pub fn discard_timer(&mut self, token: Token) -> bool {
        let is_armed = |entry: &mut Entry<S>| {
            matches!(
                entry,
                Entry {
                    request: Request {
                        operation: Operation::Timer,
                        deadline: Some(_),
                        ..
                    },
                    status: None,
                    ..
                }
            )
        };
        if !self.get(token).is_some_and(is_armed) {
            return false;
        }
        self.clear_deadline(token);
        let place = &mut self.slots[slot_of(token) as usize];
        // A timer owns nothing.
        std::mem::forget(place.entry.take());
        place.vacate(slot_of(token), &mut self.vacant);
        true
    }

    /// Keeps the slot pending, and its token unique, after its entry has gone.
    pub fn reserve(&mut self, token: Token) {
        self.slots[slot_of(token) as usize].reserved = true;
    }

    pub fn release(&mut self, token: Token) {
        let place = &mut self.slots[slot_of(token) as usize];
        place.reserved = false;
        if place.entry.is_none() {
            self.vacant.push(slot_of(token));
        }
    }

    #[inline(always)]
    fn clear_deadline(&mut self, token: Token) {
        self.deadlines.remove(slot_of(token));
    }

    pub fn tokens(&self) -> Vec<Token> {
        let used = self
            .slots
            .iter()
            .zip(0..)
            .filter(|(place, _)| place.entry.is_some());
        used.map(|(place, slot)| token_of(slot, place.generation))
            .collect()
    }

    /// Ends an operation, unless it has ended already.
    #[inline(always)]
    pub fn finish(&mut self, token: Token, status: Status) {
        if let Some(entry) = self.get(token).filter(|entry| entry.status.is_none()) {
            fill(&mut entry.status, status);
            self.clear_deadline(token);
            self.finished.push_back(token);
            self.finished_count += 1;
        }
    }

    /// Answers a waiter with readiness.
    #[inline(always)]
    pub fn wake(&mut self, waiter: Waiter, events: Events) {
        let Some(entry) = self.get(waiter.token) else {
            return;
        };
        match entry.request.operation {
            Operation::Any { .. } => self.finish_member(waiter.token, Some(waiter.member as usize)),
            ref operation => {
                let status = readiness_status(operation, events);
                self.finish(waiter.token, status);
            }
        }
    }

    /// Ends an Any, or adds a member to one that ended earlier in this pass.
    pub fn finish_member(&mut self, token: Token, member: Option<usize>) {
        match self.get(token).map(|entry| &mut entry.status) {
            Some(Some(Status::Done(Ok(Output::Members(members))))) => {
                if let Some(member) = member.filter(|member| members.last() != Some(member)) {
                    members.push(member);
                }
            }
            Some(None) => {
                self.finish(
                    token,
                    Status::done(Output::Members(member.into_iter().collect())),
                );
                self.decided.push(token);
            }
            _ => {}
        }
    }

    /// An Any whose remaining members the queue must now withdraw.
    pub fn pop_decided(&mut self) -> Option<Token> {
        let token = self.decided.pop()?;
        if let Some(Entry {
            status: Some(Status::Done(Ok(Output::Members(members)))),
            ..
        }) = self.get(token)
        {
            members.sort_unstable();
            members.dedup();
        }
        Some(token)
    }

    /// Ends the timers that are due, and returns the next other operation whose deadline has passed.
    pub fn pop_expired(&mut self, now: Instant) -> Option<Token> {
        loop {
            let slot = self.deadlines.pop_due(now)?;
            let token = token_of(slot, self.slots[slot as usize].generation);
            match &self.get(token)?.request.operation {
                Operation::Timer => self.finish(token, Status::done(Output::Nothing)),
                Operation::Any { members } => {
                    let is_due =
                        |at: &usize| matches!(members[*at], Member::Timer(due) if due <= now);
                    let due: Vec<usize> = (0..members.len()).filter(is_due).collect();
                    if due.is_empty() {
                        return Some(token);
                    }
                    due.into_iter()
                        .for_each(|member| self.finish_member(token, Some(member)));
                }
                _ => return Some(token),
            }
        }
    }

    #[inline(always)]
    pub fn deliver(&mut self, max: usize, completions: &mut Vec<Completion>) {
        let count = max.min(self.finished_count);
        self.finished_count -= count;
        completions.reserve(count);
        let end = completions.len() + count;
        while completions.len() < end
            && let Some(token) = self.finished.pop_front()
        {
            let place = &mut self.slots[slot_of(token) as usize];
            if token == token_of(slot_of(token), place.generation)
                && let Some(Entry {
                    request,
                    status: Some(status),
                    ..
                }) = place.entry.take()
            {
                completions.push(request.complete(status));
                place.vacate(slot_of(token), &mut self.vacant);
            }
        }
        if self.finished_count == 0 {
            self.finished.clear();
        }
    }
}

/// Assigns to an empty option without the test and drop of its old value, which here cost more than the move.
#[inline(always)]
pub(crate) fn fill<T>(empty: &mut Option<T>, value: T) {
    debug_assert!(empty.is_none());
    std::mem::forget(empty.replace(value));
}

/// What readiness means for an operation that the queue does not perform.
#[inline(always)]
pub(crate) fn readiness_status(operation: &Operation, events: Events) -> Status {
    match operation {
        Operation::Poll { .. } => Status::done(Output::Events(events)),
        _ => Status::Ready,
    }
}

fn earliest_timer(members: &[Member], deadline: Option<Instant>) -> Option<Instant> {
    let timers = members.iter().filter_map(|member| match member {
        Member::Timer(due) => Some(*due),
        Member::Poll(..) => None,
    });
    timers.chain(deadline).min()
}

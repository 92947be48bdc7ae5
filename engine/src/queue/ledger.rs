//! The book of pending operations that every queue keeps: a slab, deadlines, and who has finished.

use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::time::Instant;

use super::bare::{BareWaits, is_bare};
use super::deadlines::Deadlines;
use super::{Completion, Events, Member, Operation, Output, Request, Status, Token};

/// A token is a generation above a slot's number. This leaves its top four bits free, for queues and backends to mark it with.
pub(crate) const TOKEN_BITS: u32 = 60;

/// The token that the slot's next operation gets.
#[inline]
fn successor(token: Token) -> Token {
    Token((token.0 + (1 << 32)) & ((1 << TOKEN_BITS) - 1))
}

#[inline]
fn slot_of(token: Token) -> u32 {
    token.0 as u32
}

/// An operation, one member of an Any, or a bare wait, that waits for readiness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Waiter {
    pub token: Token,
    /// For a bare wait, its tag.
    pub member: u32,
}

impl From<Token> for Waiter {
    #[inline]
    fn from(token: Token) -> Self {
        Self { token, member: 0 }
    }
}

/// A pending operation. `S` says where in its queue it is.
///
/// Entries are changed in place. A vacant one holds a timer, which owns nothing.
pub(crate) struct Entry<S> {
    pub request: Request,
    pub place: S,
    /// Set once it has finished; then it only awaits delivery.
    pub status: Option<Status>,
    /// While it is vacant, that of another slot, so that nothing finds it.
    token: Token,
    /// An orphan still goes by this slot's number.
    reserved: bool,
}

impl<S> Entry<S> {
    #[inline]
    fn is_endless(&self) -> bool {
        matches!(self.request.operation, Operation::Timer) && self.request.deadline.is_none()
    }

    /// Its operation and status must have been taken.
    #[inline]
    fn vacate(&mut self, vacant: &mut Vec<Token>) {
        let token = self.token;
        self.token = Token(!token.0);
        if !self.reserved {
            vacant.push(successor(token));
        }
    }

    #[inline]
    fn take_operation(&mut self) -> Operation {
        mem::replace(&mut self.request.operation, Operation::Timer)
    }
}

pub(crate) struct Vacancy<'a>(Token, &'a mut Request, &'a mut Deadlines);

impl Vacancy<'_> {
    #[inline(always)]
    pub fn fill(self, request: Request) -> Token {
        let Self(token, slot, deadlines) = self;
        mem::forget(mem::replace(slot, request));
        if let Some(deadline) = slot.deadline {
            set_deadline(deadlines, token, deadline);
        }
        token
    }
}

#[inline(never)]
fn set_deadline(deadlines: &mut Deadlines, token: Token, deadline: Instant) {
    deadlines.insert(slot_of(token), deadline);
}

pub(crate) struct Ledger<S> {
    slots: Vec<Entry<S>>,
    /// The tokens that the vacant slots will have.
    vacant: Vec<Token>,
    deadlines: Deadlines,
    /// Oldest first. A cancel leaves its token here, to be skipped.
    finished: VecDeque<Token>,
    finished_count: usize,
    endless_count: usize,
    /// Anys that have finished and whose other members still wait.
    decided: Vec<Token>,
    pub bare: BareWaits,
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
            bare: BareWaits::default(),
        }
    }
}

impl<S: Copy> Ledger<S> {
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len() + self.bare.len()
    }

    #[inline]
    pub fn has_finished(&self) -> bool {
        self.finished_count + self.bare.count_woken() > 0
    }

    /// Rises whenever an operation finishes, until the next delivery.
    pub fn finish_mark(&self) -> usize {
        self.finished.len() + self.bare.count_woken()
    }

    #[inline]
    pub fn can_ever_finish(&self) -> bool {
        self.len() > self.endless_count
    }

    #[inline]
    pub fn earliest_deadline(&self) -> Option<Instant> {
        self.deadlines.earliest()
    }

    /// The token that the next [`vacancy`](Self::vacancy) has.
    #[inline]
    pub fn next_token(&self) -> Token {
        let new = Token(self.slots.len() as u64);
        self.vacant.last().copied().unwrap_or(new)
    }

    /// For a request whose operation is a timer.
    #[inline(always)]
    pub fn insert_timer(&mut self, timer: Request, place: S) -> Token {
        let Request { deadline, tag, .. } = *ManuallyDrop::new(timer);
        // A vacant entry holds a timer already.
        let Vacancy(token, request, _) = self.vacancy(place);
        (request.deadline, request.tag) = (deadline, tag);
        match deadline {
            Some(deadline) => self.deadlines.insert(slot_of(token), deadline),
            None => self.endless_count += 1,
        }
        token
    }

    /// An Any ends at the earliest of its timers.
    pub fn insert_any(&mut self, any: Request, place: S) -> Token {
        let timer = match &any.operation {
            Operation::Any { members } => earliest_timer(members, any.deadline),
            _ => any.deadline,
        };
        self.vacancy(place).fill(any.until(timer))
    }

    /// Takes the slot of any other operation. In a step of its own, so that the request is copied only once.
    #[inline(always)]
    pub fn vacancy(&mut self, place: S) -> Vacancy<'_> {
        let token = self.vacant.pop().unwrap_or_else(|| self.grow(place));
        let entry = &mut self.slots[slot_of(token) as usize];
        (entry.place, entry.token) = (place, token);
        Vacancy(token, &mut entry.request, &mut self.deadlines)
    }

    #[cold]
    fn grow(&mut self, place: S) -> Token {
        let token = Token(self.slots.len() as u64);
        self.slots.push(Entry {
            request: Request::new(Operation::Timer),
            place,
            status: None,
            token,
            reserved: false,
        });
        token
    }

    #[inline]
    pub fn get(&mut self, token: Token) -> Option<&mut Entry<S>> {
        find(&mut self.slots, token)
    }

    #[inline]
    pub fn remove(&mut self, token: Token) -> Option<Entry<S>> {
        let entry = find(&mut self.slots, token)?;
        self.finished_count -= usize::from(entry.status.is_some());
        self.endless_count -= usize::from(entry.is_endless());
        self.deadlines.remove(slot_of(token));
        let removed = Entry {
            request: Request {
                operation: entry.take_operation(),
                ..entry.request
            },
            status: entry.status.take(),
            ..*entry
        };
        entry.vacate(&mut self.vacant);
        Some(removed)
    }

    /// Drops a timer that has not fired, in place, and says whether the token named one.
    #[inline]
    pub fn discard_timer(&mut self, token: Token) -> bool {
        let is_running_timer = |entry: &&mut Entry<S>| {
            matches!(entry.request.operation, Operation::Timer) && entry.status.is_none()
        };
        let Some(entry) = find(&mut self.slots, token).filter(is_running_timer) else {
            return false;
        };
        self.endless_count -= usize::from(entry.is_endless());
        self.deadlines.remove(slot_of(token));
        entry.vacate(&mut self.vacant);
        true
    }

    /// Keeps the slot pending, and its token unique, after its entry has gone.
    pub fn reserve(&mut self, token: Token) {
        let entry = &mut self.slots[slot_of(token) as usize];
        debug_assert!(entry.token == token && !entry.reserved);
        entry.reserved = true;
    }

    pub fn release(&mut self, token: Token) {
        let entry = &mut self.slots[slot_of(token) as usize];
        debug_assert!(entry.reserved, "an orphan is answered once");
        entry.reserved = false;
        if entry.token != token {
            self.vacant.push(successor(token));
        }
    }

    pub fn tokens(&self) -> Vec<Token> {
        let tokens = self.slots.iter().map(|entry| entry.token).zip(0..);
        tokens
            .filter_map(|(token, slot)| (slot_of(token) == slot).then_some(token))
            .collect()
    }

    /// Ends an operation, unless it has ended already.
    pub fn finish(&mut self, token: Token, status: Status) {
        self.finish_with(token, |_| Some(status));
    }

    /// Ends an operation that has not ended yet, if `status` gives one, and says whether it did.
    #[inline(always)]
    pub fn finish_with(
        &mut self,
        token: Token,
        status: impl FnOnce(&mut Entry<S>) -> Option<Status>,
    ) -> bool {
        let Some(entry) = self.get(token).filter(|entry| entry.status.is_none()) else {
            return false;
        };
        let Some(status) = status(entry) else {
            return false;
        };
        entry.status = Some(status);
        self.deadlines.remove(slot_of(token));
        self.finished.push_back(token);
        self.finished_count += 1;
        true
    }

    /// Answers a waiter with readiness.
    #[inline(always)]
    pub fn wake(&mut self, waiter: Waiter, events: Events) {
        match is_bare(waiter.token) {
            true => self.bare.wake(waiter.token, waiter.member),
            false => self.wake_operation(waiter, events),
        }
    }

    #[inline(never)]
    fn wake_operation(&mut self, waiter: Waiter, events: Events) {
        let finished = self.finish_with(waiter.token, |entry| match &entry.request.operation {
            Operation::Any { .. } => None,
            operation => Some(readiness_status(operation, events)),
        });
        if !finished {
            self.finish_member(waiter.token, Some(waiter.member as usize));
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
                let members = Output::Members(Vec::from_iter(member));
                self.finish(token, Status::done(members));
                self.decided.push(token);
            }
            _ => {}
        }
    }

    /// An Any whose remaining members the queue must now withdraw.
    #[inline]
    pub fn pop_decided(&mut self) -> Option<Token> {
        let token = self.decided.pop()?;
        let status = self.get(token).and_then(|entry| entry.status.as_mut());
        if let Some(Status::Done(Ok(Output::Members(members)))) = status {
            members.sort_unstable();
            members.dedup();
        }
        Some(token)
    }

    /// Ends the timers that are due, and returns the next other operation whose deadline has passed.
    pub fn pop_expired(&mut self, now: Instant) -> Option<Token> {
        loop {
            let slot = self.deadlines.pop_due(now)?;
            let token = self.slots[slot as usize].token;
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
        if !self.finished.is_empty() {
            self.deliver_finished(max, completions);
        }
    }

    #[inline(never)]
    fn deliver_finished(&mut self, max: usize, completions: &mut Vec<Completion>) {
        let mut left = max.min(self.finished_count);
        self.finished_count -= left;
        while left > 0
            && let Some(token) = self.finished.pop_front()
        {
            if let Some(entry) = find(&mut self.slots, token) {
                // Unlike a push, this builds the completion where it goes.
                completions.extend(std::iter::once_with(|| Completion {
                    operation: entry.take_operation(),
                    tag: entry.request.tag,
                    status: entry.status.take().unwrap_or(Status::Ready),
                }));
                entry.vacate(&mut self.vacant);
                left -= 1;
            }
        }
        if self.finished_count == 0 {
            self.finished.clear();
        }
    }
}

#[inline]
fn find<S>(slots: &mut [Entry<S>], token: Token) -> Option<&mut Entry<S>> {
    let entry = slots.get_mut(slot_of(token) as usize)?;
    (entry.token == token).then_some(entry)
}

/// What readiness means for an operation that the queue does not perform.
#[inline]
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

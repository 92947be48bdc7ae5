//! Errands: operations that are pending while their owner does something else.
//!
//! They are the timer of a [`timeout`](super::timeout()) and the polls of a select set. An owner
//! ends each of its errands, answered or not.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::{Core, Fiber};
use crate::sync::Alert;
use crate::{Completion, Descriptor, Request, Status, Submitted, Token};

/// No fiber's index has this bit.
const ERRAND_BIT: u64 = 1 << 31;

#[inline]
pub(super) fn is_errand(tag: u64) -> bool {
    tag & ERRAND_BIT != 0
}

/// What an errand's answer brings about.
pub(crate) enum Purpose {
    Raise(Alert),
    /// Unwinds the fiber as far as its timeout at that depth.
    Expire(Fiber, u32),
}

#[derive(Default)]
struct Record {
    pending: Option<(Token, Purpose)>,
    /// The index of the descriptor that it waits on.
    descriptor: Option<usize>,
    failure: Option<io::Error>,
}

#[derive(Default)]
struct Table {
    records: Vec<Record>,
    vacant: Vec<u32>,
    /// The pending errands of each descriptor, by its index.
    by_descriptor: Vec<SmallVec<[u32; 2]>>,
}

impl Table {
    fn take_pending(&mut self, number: u32) -> Option<(Token, Purpose)> {
        let record = &mut self.records[number as usize];
        if let Some(descriptor) = record.descriptor.take() {
            self.by_descriptor[descriptor].retain(|other| *other != number);
        }
        record.pending.take()
    }
}

#[derive(Default)]
pub(super) struct Errands {
    table: RefCell<Table>,
    /// What the last wait has answered. Acting on that needs the queue, which the wait was holding.
    answered: RefCell<VecDeque<u32>>,
}

impl Errands {
    #[inline(never)]
    pub fn note(&self, completion: Completion) {
        let number = (completion.tag & !ERRAND_BIT) as u32;
        self.table.borrow_mut().records[number as usize].failure = failure(completion).err();
        self.answered.borrow_mut().push_back(number);
    }
}

fn failure(completion: Completion) -> io::Result<()> {
    match completion.status {
        Status::Done(result) => result.map(drop),
        Status::Ready | Status::Timeout => Ok(()),
        Status::Unsupported => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Dropping it cancels the operation.
pub(crate) struct Errand {
    core: Weak<Core>,
    number: u32,
}

impl Errand {
    /// Cancels the operation, or returns the error with which it has ended.
    pub fn end(self) -> io::Result<()> {
        let failure = |core: Rc<Core>| {
            let mut table = core.errands.table.borrow_mut();
            table.records[self.number as usize].failure.take()
        };
        self.core.upgrade().and_then(failure).map_or(Ok(()), Err)
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        if let Some(core) = self.core.upgrade() {
            let mut table = core.errands.table.borrow_mut();
            let pending = table.take_pending(self.number);
            table.vacant.push(self.number);
            drop(table);
            pending.inspect(|(token, _)| core.cancel(*token));
        }
    }
}

impl Core {
    /// `None` if the operation has succeeded at once.
    pub(crate) fn start_errand(
        self: &Rc<Self>,
        request: Request,
        purpose: Purpose,
    ) -> io::Result<Option<Errand>> {
        let mut table = self.errands.table.borrow_mut();
        let number = table.vacant.pop().unwrap_or_else(|| {
            table.records.push(Record::default());
            table.records.len() as u32 - 1
        });
        let descriptor = request.operation.descriptor().map(|it| it.raw().index());
        let token = match self.submit(request.tagged(ERRAND_BIT | u64::from(number))) {
            Submitted::Pending(token) => token,
            Submitted::Completed(completion) => {
                table.vacant.push(number);
                return failure(completion).map(|()| None);
            }
        };
        if let Some(index) = descriptor {
            let length = table.by_descriptor.len().max(index + 1);
            table.by_descriptor.resize_with(length, SmallVec::new);
            table.by_descriptor[index].push(number);
        }
        table.records[number as usize] = Record {
            pending: Some((token, purpose)),
            descriptor,
            failure: None,
        };
        let core = Rc::downgrade(self);
        Ok(Some(Errand { core, number }))
    }

    /// Call it after each wait, before any fiber runs.
    #[inline]
    pub(super) fn act_on_errands(&self) {
        while let Some(number) = { self.errands.answered.borrow_mut().pop_front() } {
            self.conclude(number);
        }
    }

    /// Ends the errands that wait on a descriptor as if they had been answered, so that it can close.
    #[inline]
    pub(crate) fn withdraw_errands(&self, descriptor: &Descriptor) {
        while let Some(number) = self.errand_on(descriptor) {
            self.conclude(number).inspect(|token| self.cancel(*token));
        }
    }

    #[inline]
    pub(crate) fn errand_on(&self, descriptor: &Descriptor) -> Option<u32> {
        let table = self.errands.table.borrow();
        (table.by_descriptor.get(descriptor.raw().index())?.first()).copied()
    }

    #[inline(never)]
    fn conclude(&self, number: u32) -> Option<Token> {
        let (token, purpose) = self.errands.table.borrow_mut().take_pending(number)?;
        match purpose {
            Purpose::Raise(alert) => _ = alert.raise().inspect(|waker| waker.wake_from(self)),
            Purpose::Expire(fiber, depth) => fiber.expire(depth),
        }
        Some(token)
    }
}

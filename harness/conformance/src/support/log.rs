//! What a scheduler asked of its queue, and what came back.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use ringmark_engine::queue::Trigger;
use ringmark_engine::{Interest, Member, Operation, Output, Registration, Request, Status};

/// An operation without what it owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No operation, but a bare wait.
    Bare,
    Poll,
    Timer,
    Any {
        polls: usize,
        timers: usize,
    },
    Recv,
    Send,
    Accept,
    Connect,
    Read,
    Write,
    Fsync,
    GetAddrInfo,
    GetNameInfo,
    WaitPid,
    SigWait,
}

impl Kind {
    pub fn of(operation: &Operation) -> Self {
        match operation {
            Operation::Poll { .. } => Self::Poll,
            Operation::Timer => Self::Timer,
            Operation::Any { members } => {
                let timers = members
                    .iter()
                    .filter(|it| matches!(it, Member::Timer(_)))
                    .count();
                Self::Any {
                    polls: members.len() - timers,
                    timers,
                }
            }
            Operation::Recv { .. } => Self::Recv,
            Operation::Send { .. } => Self::Send,
            Operation::Accept { .. } => Self::Accept,
            Operation::Connect { .. } => Self::Connect,
            Operation::Read { .. } => Self::Read,
            Operation::Write { .. } => Self::Write,
            Operation::Fsync { .. } => Self::Fsync,
            Operation::GetAddrInfo(_) => Self::GetAddrInfo,
            Operation::GetNameInfo(_) => Self::GetNameInfo,
            Operation::WaitPid { .. } => Self::WaitPid,
            Operation::SigWait { .. } => Self::SigWait,
        }
    }
}

/// A status without what it owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Count(usize),
    Done,
    Failed(std::io::ErrorKind),
    Ready,
    Timeout,
    Unsupported,
}

impl Answer {
    pub fn of(status: &Status) -> Self {
        match status {
            Status::Done(Ok(Output::Count(count))) => Self::Count(*count),
            Status::Done(Ok(_)) => Self::Done,
            Status::Done(Err(error)) => Self::Failed(error.kind()),
            Status::Ready => Self::Ready,
            Status::Timeout => Self::Timeout,
            Status::Unsupported => Self::Unsupported,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Submission {
    pub kind: Kind,
    pub direction: Option<Interest>,
    pub deadline: Option<Instant>,
    pub answer: Option<Answer>,
    /// `submit` itself returned the answer.
    pub inline: bool,
}

#[derive(Debug, Default)]
pub struct Log {
    /// By serial number.
    submissions: RefCell<Vec<Submission>>,
    /// The direction, the trigger, and whether a multishot is allowed.
    pub added: RefCell<Vec<(Interest, Trigger, bool)>>,
    pub removed: RefCell<Vec<Interest>>,
    /// The queue's count, after the last call on it.
    pub pending: Cell<usize>,
}

impl Log {
    pub fn submissions(&self) -> Vec<Submission> {
        self.submissions.borrow().clone()
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.submissions.borrow().iter().map(|it| it.kind).collect()
    }

    pub fn answers(&self) -> Vec<Answer> {
        self.submissions
            .borrow()
            .iter()
            .filter_map(|it| it.answer)
            .collect()
    }

    pub(super) fn note_submission(&self, request: &Request) {
        self.submissions.borrow_mut().push(Submission {
            kind: Kind::of(&request.operation),
            direction: request.operation.readiness().map(|(_, interest)| interest),
            deadline: request.deadline,
            answer: None,
            inline: false,
        });
    }

    pub(super) fn note_bare(&self, interest: Interest) {
        self.submissions.borrow_mut().push(Submission {
            kind: Kind::Bare,
            direction: Some(interest),
            deadline: None,
            answer: None,
            inline: false,
        });
    }

    pub(super) fn note_answer(&self, serial: u64, status: &Status, inline: bool) {
        let submission = &mut self.submissions.borrow_mut()[serial as usize];
        submission.answer = Some(Answer::of(status));
        submission.inline = inline;
    }

    pub(super) fn note_registration(&self, added: &Registration) {
        self.added
            .borrow_mut()
            .push((added.interest, added.trigger, added.multishot));
    }
}

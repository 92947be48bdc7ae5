//! Bare waits: the usual wait of a stream, which is for readiness alone and owns nothing.
//!
//! It has no operation, no deadline and no entry in the ledger. Its token says where it is parked.

use super::{Descriptor, Token};

/// What became of a [bare wait](super::OperationQueue::submit_bare).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Bare {
    /// It is [woken](super::OperationQueue::take_woken) later, unless it is cancelled.
    Pending(Token),
    /// The descriptor may be ready now.
    Ready,
    /// The queue does not take it, so the stream submits an operation.
    Declined,
}

/// A bare wait that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Woken {
    /// The token that it was given.
    pub token: Token,
    /// The submitter's own number.
    pub tag: u32,
}

/// Above the bits of the ledger's tokens. Below it are a serial number and the descriptor's index.
const MARK: u64 = 1 << 62;
const SERIAL_STEP: u64 = 1 << 32;

#[inline]
pub(crate) fn is_bare(token: Token) -> bool {
    token.0 & MARK != 0
}

/// The index of the descriptor on which that bare wait is parked.
pub(crate) fn index_of_bare(token: Token) -> u32 {
    token.0 as u32
}

/// A queue's count of its bare waits.
#[derive(Default)]
pub(crate) struct BareWaits {
    serial: u64,
    parked: usize,
    woken: Vec<Woken>,
}

impl BareWaits {
    #[inline]
    pub fn len(&self) -> usize {
        self.parked + self.woken.len()
    }

    #[inline]
    pub fn count_woken(&self) -> usize {
        self.woken.len()
    }

    /// The token of the wait that is [parked](Self::note_parked) next.
    #[inline]
    pub fn next_token(&self, descriptor: &Descriptor) -> Token {
        Token(MARK | self.serial | u64::from(descriptor.raw().index() as u32))
    }

    #[inline]
    pub fn note_parked(&mut self) {
        self.serial = (self.serial + SERIAL_STEP) & (MARK - 1);
        self.parked += 1;
    }

    #[inline]
    pub fn wake(&mut self, token: Token, tag: u32) {
        self.parked -= 1;
        self.woken.push(Woken { token, tag });
    }

    pub fn cancel(&mut self, token: Token, was_parked: bool) {
        match was_parked {
            true => self.parked -= 1,
            false => self.woken.retain(|woken| woken.token != token),
        }
    }

    #[inline]
    pub fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        match woken.is_empty() {
            true => std::mem::swap(woken, &mut self.woken),
            false => woken.append(&mut self.woken),
        }
    }
}

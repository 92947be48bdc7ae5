//! What [`perform`](super::Source::perform) needs to know of each kind of call.

use std::io;

use crate::fiber::{Cost, Current};
use crate::{Attempt, Capabilities, Descriptor, Interest, Operation, Output};

/// Which form of an action goes first.
#[derive(Clone, Copy)]
pub(super) enum First {
    SystemCall,
    /// With what is known of the descriptor.
    Operation(Attempt),
}

impl First {
    pub fn operation_if(is_direct: bool) -> Self {
        match is_direct {
            true => Self::Operation(Attempt::None),
            false => Self::SystemCall,
        }
    }
}

/// Whether waits on the descriptor are registered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeat {
    Never,
    Waits,
    Multishot,
}

/// One call on a descriptor, in its two forms: a system call, and an operation.
pub(super) trait Action {
    type Value;
    const COST: Cost = Cost::Usual;
    const ON_FILE: bool = false;

    /// The readiness that it waits for.
    fn interest(&self) -> Interest {
        Interest::Read
    }

    /// Asked once, as the call begins. `capabilities` is empty outside a fiber.
    fn first(&mut self, _capabilities: Capabilities) -> First {
        First::SystemCall
    }

    /// Whether the operation had better go first this time, although no capability says so.
    fn joins_batch(&self, _current: &Current<'_>, _follows_a_read: bool) -> bool {
        false
    }

    /// Asked once, as the call begins to wait: whether readiness will do, in place of its operation.
    fn waits_bare(&self, _current: &Current<'_>) -> bool {
        false
    }

    fn repeat(&self, _capabilities: Capabilities) -> Repeat {
        Repeat::Waits
    }

    fn use_leftovers(&mut self, _descriptor: &Descriptor) -> Option<io::Result<Self::Value>> {
        None
    }

    /// Makes the system call. On a file it must block only if `may_block`, and say would-block otherwise.
    fn attempt(&mut self, descriptor: &Descriptor, may_block: bool) -> io::Result<Self::Value>;

    /// With `only_waits`, the operation needs no real buffer.
    fn operation(&mut self, descriptor: Descriptor, only_waits: bool) -> Operation;

    /// Takes back what the operation was lent. With its output, if it succeeded, it may have the call's result.
    fn complete(&mut self, _: &mut Operation, _: Option<&mut Output>) -> Ended<Self::Value> {
        None
    }

    fn bytes_written(_value: &Self::Value) -> usize {
        0
    }

    /// Where the bytes that it moves are, or zero.
    fn memory_address(&self) -> usize {
        0
    }
}

/// A call's result, or `None` if the system call is still to be attempted.
pub(super) type Ended<T> = Option<io::Result<T>>;

#[cold]
pub(super) fn invalid_answer() -> io::Error {
    let message = "the queue's answer does not fit the operation";
    io::Error::new(io::ErrorKind::InvalidData, message)
}

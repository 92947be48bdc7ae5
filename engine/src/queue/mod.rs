//! For the author of a queue: the seam between the scheduler and whatever waits for, or performs,
//! its operations. Begin at [`OperationQueue`].

pub(crate) mod bare;
mod buffer;
pub(crate) mod capability;
mod completion;
mod deadlines;
mod descriptor;
mod events;
pub(crate) mod ledger;
mod leftovers;
pub(crate) mod line;
mod operation;
pub(crate) mod wait;
pub(crate) mod waiters;

use std::io;
use std::time::Duration;

pub use bare::{Bare, Woken};
pub use buffer::Buffer;
pub use capability::Capabilities;
pub use completion::{ChildExit, Completion, Output, Signal, Status};
pub use descriptor::{Descriptor, DescriptorKind, Frozen, Released};
pub use events::{Events, Interest};
pub use operation::{Attempt, Lookup, Member, Operation, Request, SyncScope};

pub use crate::sys::{BorrowedHandle, Handle};

/// Takes operations and returns their completions.
///
/// A readiness queue answers [`Status::Ready`] and leaves the call to the stream; a completion
/// queue performs it and answers [`Status::Done`]. Operations own everything that a backend
/// touches, so implementing this trait wrongly cannot cause undefined behaviour.
///
/// A completion queue asks [`Operation::take_leftovers`] before it performs anything. If it cannot
/// take a cancelled operation back at once, it [freezes](Descriptor::freeze) that orphan's
/// [direction](Operation::direction) until it has [salvaged](Completion::salvage) its result.
pub trait OperationQueue {
    /// Takes an operation. A completion returned here is never pending, and no wait repeats it.
    ///
    /// Failures are completions too, so that the operation's buffer always comes back.
    fn submit(&mut self, request: Request) -> Submitted;

    /// Gives an operation up, without blocking. No completion is delivered for it afterwards.
    ///
    /// A token whose operation has ended is ignored. What the operation had already taken from
    /// its descriptor goes to the next read or accept.
    fn cancel(&mut self, token: Token) -> Result<(), QueueError>;

    /// Says that waits on a descriptor will repeat. The queue may keep it open until [`remove`](Self::remove).
    ///
    /// A registration only saves work, so by default it is ignored.
    fn add(&mut self, _registration: &Registration) -> Result<(), QueueError> {
        Ok(())
    }

    /// Ends a registration. Operations that are still pending go on without it.
    fn remove(&mut self, _descriptor: &Descriptor, _interest: Interest) -> Result<(), QueueError> {
        Ok(())
    }

    /// Appends at most `max` completions, oldest first, returning as soon as there is one.
    ///
    /// A zero timeout makes one pass. No timeout, when nothing could ever complete, is
    /// [`QueueError::Deadlock`]; a wait during which the last orphan settles returns nothing.
    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError>;

    /// Starts a bare wait: one for readiness alone, on a descriptor that is registered for `interest`.
    ///
    /// It is the usual wait of a stream, and spares it a [`Request`] and a [`Completion`]. It counts
    /// as pending, can be cancelled, and ends a [`wait_completions`](Self::wait_completions) as an
    /// operation does. The end of the registration wakes it too. By default it is declined.
    fn submit_bare(&mut self, _: &Descriptor, _: Interest, _: Attempt, _tag: u32) -> Bare {
        Bare::Declined
    }

    /// Appends the bare waits that have ended, oldest first. Call it after every wait.
    fn take_woken(&mut self, _woken: &mut Vec<Woken>) {}

    /// Operations that were submitted and are neither delivered nor, if cancelled, settled.
    fn count_pending(&self) -> usize;

    /// What a scheduler uses unless it is told otherwise: by default, the supported ones that the engine's own queues use unasked.
    fn default_capabilities(&self) -> Capabilities {
        self.supported_capabilities().defaults()
    }

    /// What a scheduler may ask for; nothing by default.
    fn supported_capabilities(&self) -> Capabilities {
        Capabilities::empty()
    }

    /// The supported ones that streams use where they pay, unless they are forced on or off; none by default.
    fn automatic_capabilities(&self) -> Capabilities {
        Capabilities::empty()
    }

    /// True if every operation on a socket or pipe is answered with readiness alone.
    ///
    /// Streams then submit empty buffers, and so neither copy nor hold memory while they wait.
    fn only_waits(&self) -> bool {
        false
    }

    /// Blocks until the backend has let go of the descriptor's orphans and removed registrations.
    ///
    /// Streams call it before they close a socket or pipe, so that the peer notices at once.
    fn settle(&mut self, _descriptor: &Descriptor) -> Result<(), QueueError> {
        Ok(())
    }

    /// Takes back a delivered completion that nobody will look at. See [`Completion::salvage`].
    fn restore(&mut self, completion: Completion) {
        completion.salvage();
    }
}

impl<Q: OperationQueue + ?Sized> OperationQueue for Box<Q> {
    fn submit(&mut self, request: Request) -> Submitted {
        (**self).submit(request)
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        (**self).cancel(token)
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        (**self).add(registration)
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        (**self).remove(descriptor, interest)
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        (**self).wait_completions(timeout, max, completions)
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        (**self).submit_bare(it, interest, after, tag)
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        (**self).take_woken(woken);
    }

    fn automatic_capabilities(&self) -> Capabilities {
        (**self).automatic_capabilities()
    }

    fn count_pending(&self) -> usize {
        (**self).count_pending()
    }

    fn default_capabilities(&self) -> Capabilities {
        (**self).default_capabilities()
    }

    fn supported_capabilities(&self) -> Capabilities {
        (**self).supported_capabilities()
    }

    fn only_waits(&self) -> bool {
        (**self).only_waits()
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        (**self).settle(descriptor)
    }

    fn restore(&mut self, completion: Completion) {
        (**self).restore(completion);
    }
}

/// What became of a submitted operation.
#[derive(Debug)]
#[must_use = "a completion returned here is not delivered again"]
pub enum Submitted {
    /// A later wait delivers its completion, unless it is cancelled.
    Pending(Token),
    /// It ended at once.
    Completed(Completion),
}

/// Names a pending operation to the queue that gave it out. The bits are that queue's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub u64);

/// A promise that waits on a descriptor, in one direction, will repeat.
#[derive(Clone, Debug)]
pub struct Registration {
    /// What will be waited on.
    pub descriptor: Descriptor,
    /// In which direction.
    pub interest: Interest,
    /// How the queue may watch it.
    pub trigger: Trigger,
    /// Whether the queue may accept or receive ahead of the next operation.
    ///
    /// Needs [`Capabilities::MULTISHOT_ACCEPT`] on a listener, [`Capabilities::MULTISHOT_RECV`] otherwise.
    pub multishot: bool,
}

/// How a registered descriptor is watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Every wait asks the system for the descriptor's present state.
    Level,
    /// The queue remembers changes, and answers a wait that follows a would-block from them.
    Edge,
}

/// Why a queue could not do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QueueError {
    /// A wait without a timeout could never end.
    #[error("deadlock: nothing that is pending can ever complete")]
    Deadlock,
    /// A wait was asked for at most zero completions.
    #[error("a wait must have room for at least one completion")]
    ZeroMax,
    /// The queue was inherited through `fork`.
    #[error("this queue belongs to another process; make a new one after the fork")]
    Forked,
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<QueueError> for io::Error {
    fn from(error: QueueError) -> Self {
        match error {
            QueueError::Io(error) => error,
            QueueError::Deadlock => Self::new(io::ErrorKind::Deadlock, error),
            QueueError::ZeroMax => Self::new(io::ErrorKind::InvalidInput, error),
            QueueError::Forked => Self::other(error),
        }
    }
}

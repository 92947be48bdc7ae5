//! Accepting connections.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::action::{Action, Ended, First, Repeat, invalid_answer};
use super::{Source, Stream, kind};
use crate::fiber::Cost;
use crate::queue::Released;
use crate::sys::{self, Handle};
use crate::{Capabilities, Descriptor, DescriptorKind, Operation, Output};

/// Out of descriptors, an accept fails at once even with nobody waiting, so a retry loop would spin.
const EXHAUSTION_PAUSE: Duration = Duration::from_millis(10);

/// A listening socket. Any number of fibers may accept on it; the longest waiter is served first.
pub struct Listener<K> {
    source: Source,
    shared: Cell<bool>,
    paused_until: Cell<Option<Instant>>,
    _kind: PhantomData<K>,
}

impl<K: kind::Socket> Listener<K> {
    pub(super) fn adopt_listener(handle: impl Into<Handle>) -> io::Result<Self> {
        Descriptor::adopt(handle, DescriptorKind::Listener).map(Self::new)
    }

    pub(super) fn own_listener(handle: impl Into<Handle>) -> io::Result<Self> {
        Descriptor::own(handle, DescriptorKind::Listener).map(Self::new)
    }

    fn new(descriptor: Descriptor) -> Self {
        Self {
            source: Source::new(descriptor),
            shared: Cell::new(false),
            paused_until: Cell::new(None),
            _kind: PhantomData,
        }
    }

    /// Waits for a connection, for at most the read timeout.
    ///
    /// After an error for lack of descriptors or memory, the next accept first sleeps for 10 ms.
    pub fn accept(&self) -> io::Result<Stream<K>> {
        if let Some(until) = self.paused_until.take() {
            crate::sleep_until(until);
        }
        let (shared, fed) = (self.shared.get(), false);
        let connection = self
            .perform(&mut Accepting { shared, fed })
            .inspect_err(|error| {
                let pause = sys::is_exhaustion(error).then_some(EXHAUSTION_PAUSE);
                self.paused_until.set(sys::deadline_after(pause));
            })?;
        Ok(Stream::from_handle(connection))
    }

    /// Says that other processes or threads accept on this socket too.
    ///
    /// Connections then stay in the backlog until they are asked for: nothing is accepted ahead.
    pub fn set_shared(&self, shared: bool) {
        if self.shared.replace(shared) != shared {
            self.leave_home();
        }
    }

    /// See [`Source::release`].
    pub fn release(self) -> io::Result<Released> {
        self.source.release()
    }
}

struct Accepting {
    shared: bool,
    /// The queue hands out the leftovers, and so knows when to accept ahead again.
    fed: bool,
}

impl Action for Accepting {
    type Value = Handle;
    const COST: Cost = Cost::Accept;

    fn first(&mut self, capabilities: Capabilities) -> First {
        self.fed = self.repeat(capabilities) == Repeat::Multishot;
        // Direct accepts without a multishot take a pass each, so a shared listener makes the call first.
        First::operation_if(capabilities.contains(Capabilities::DIRECT_ACCEPT) && !self.shared)
    }

    fn repeat(&self, capabilities: Capabilities) -> Repeat {
        let needed = Capabilities::DIRECT_ACCEPT | Capabilities::MULTISHOT_ACCEPT;
        match capabilities.contains(needed) && !self.shared {
            true => Repeat::Multishot,
            false => Repeat::Waits,
        }
    }

    fn use_leftovers(&mut self, descriptor: &Descriptor) -> Option<io::Result<Handle>> {
        if std::mem::take(&mut self.fed) {
            None
        } else {
            descriptor.accept_leftover().map(Ok)
        }
    }

    fn attempt(&mut self, descriptor: &Descriptor, _may_block: bool) -> io::Result<Handle> {
        descriptor.access().accept(descriptor.raw())
    }

    fn operation(&mut self, descriptor: Descriptor, _only_waits: bool) -> Operation {
        self.fed = false;
        Operation::Accept { descriptor }
    }

    fn complete(&mut self, _: &mut Operation, output: Option<&mut Output>) -> Ended<Handle> {
        output.map(|output| match std::mem::replace(output, Output::Nothing) {
            Output::Connection(connection) => Ok(connection),
            _ => Err(invalid_answer()),
        })
    }
}

impl<K> Deref for Listener<K> {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

impl<K> fmt::Debug for Listener<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

//! The seam between the Poll queue and the system's readiness interface.

use std::io;
use std::time::Duration;

use crate::Events;
use crate::Trigger;
use crate::sys::RawHandle;

/// Which readiness interface a [`PollQueue`](crate::PollQueue) uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SelectorKind {
    /// epoll, called directly, on Linux: one system call for a wait. Elsewhere the same as `Portable`.
    #[default]
    Native,
    /// The `polling` crate. On Linux it makes three to five system calls for a wait.
    Portable,
}

/// How a descriptor is watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watching {
    /// Returned with its events.
    pub key: u64,
    pub wanted: Events,
    pub trigger: Trigger,
}

/// Changes the set of watched descriptors, from any thread, also during a wait.
pub(crate) trait Selector: Send + Sync {
    /// The handle must be deleted before it is closed. Unsupported for one that cannot be polled.
    fn add(&self, handle: RawHandle, watching: Watching) -> io::Result<()>;
    /// Also reports the present state anew.
    fn modify(&self, handle: RawHandle, watching: Watching) -> io::Result<()>;
    fn delete(&self, handle: RawHandle) -> io::Result<()>;
    fn supports_edges(&self) -> bool;
    /// Whether it tells a peer's close and urgent data from plain data, so that short reads can be trusted.
    fn reports_read_hang_up(&self) -> bool;
    /// The descriptor behind it, where a forked child would share it.
    fn handle(&self) -> Option<RawHandle>;
}

/// Waits on a [`Selector`].
pub(crate) trait Harvester: Send {
    /// Appends keys and their events. It may return early, with none.
    fn wait(&mut self, timeout: Option<Duration>, ready: &mut Vec<(u64, Events)>)
    -> io::Result<()>;
}

pub(crate) type SelectorPair = (std::sync::Arc<dyn Selector>, Box<dyn Harvester>);

/// The most events that one wait takes.
pub(super) const EVENTS_PER_WAIT: usize = 1024;

impl SelectorKind {
    pub(crate) fn open(self) -> io::Result<SelectorPair> {
        match self {
            Self::Native => super::native::open(),
            Self::Portable => super::portable::open(),
        }
    }
}

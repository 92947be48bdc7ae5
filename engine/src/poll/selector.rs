//! The seam between the Poll queue and the system's readiness interface.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::{native, portable};
use crate::Events;
use crate::queue::Trigger;
use crate::sys::RawHandle;

/// Which readiness interface a [`PollQueue`](crate::PollQueue) uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SelectorKind {
    /// epoll, called directly, on Linux: one system call for a wait. Elsewhere the same as `Portable`.
    #[default]
    Native,
    /// The `polling` crate. On Linux it makes three to five system calls for a wait.
    Portable,
    /// For tests: the portable selector over an imitation of macOS's kqueue. Off Linux the same as `Portable`.
    KqueueRules,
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
    /// Keeps the trigger. Also reports the present state anew.
    fn modify(&self, handle: RawHandle, watching: Watching) -> io::Result<()>;
    /// Like `modify`, with another trigger.
    fn change_trigger(&self, handle: RawHandle, _from: Watching, to: Watching) -> io::Result<()> {
        self.modify(handle, to)
    }
    fn delete(&self, handle: RawHandle) -> io::Result<()>;
    fn supports_edges(&self) -> bool;
    /// Whether it tells a peer's close and urgent data from plain data, so that short reads can be trusted.
    fn reports_read_hang_up(&self) -> bool;
    /// The descriptor behind it, where a forked child would share it.
    fn handle(&self) -> Option<RawHandle>;
}

/// Waits on a [`Selector`]. Not a trait object: each return that follows a system call is mispredicted.
pub(crate) enum Harvester {
    Native(native::Harvester),
    Portable(portable::Harvester),
}

impl Harvester {
    /// Appends keys and their events. It may return early, with none.
    #[inline(always)]
    pub fn wait(
        &mut self,
        timeout: Option<Duration>,
        ready: &mut Vec<(u64, Events)>,
    ) -> io::Result<()> {
        match self {
            Self::Native(harvester) => harvester.wait(timeout, ready),
            Self::Portable(harvester) => harvester.wait(timeout, ready),
        }
    }
}

/// The most events that one wait takes.
pub(super) const EVENTS_PER_WAIT: usize = 1024;

impl SelectorKind {
    pub(crate) fn open(self) -> io::Result<(Arc<dyn Selector>, Harvester)> {
        Ok(match self {
            Self::Native => native::open()
                .map(|(selector, harvester)| (selector, Harvester::Native(harvester)))?,
            #[cfg(target_os = "linux")]
            Self::KqueueRules => portable::open_with_kqueue_rules()
                .map(|(selector, harvester)| (selector, Harvester::Portable(harvester)))?,
            _ => portable::open()
                .map(|(selector, harvester)| (selector, Harvester::Portable(harvester)))?,
        })
    }
}

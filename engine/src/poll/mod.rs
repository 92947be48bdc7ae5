//! The Poll queue: it waits for readiness and performs nothing.

#[cfg(target_os = "linux")]
mod kqueue_rules;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[path = "epoll.rs"]
mod native;
#[allow(unsafe_code)]
mod portable;
pub(crate) mod selector;
pub(crate) mod watcher;

use std::collections::HashMap;
use std::io;
use std::time::Duration;

#[cfg(not(target_os = "linux"))]
use portable as native;
use selector::Harvester;
pub use selector::SelectorKind;
use watcher::Watcher;

use crate::queue::bare::{Bare, Woken, is_bare};
use crate::queue::ledger::{Ledger, Waiter, readiness_status};
use crate::queue::wait::Driver;
use crate::spec::QueueKind;
use crate::sys::fork::Birthplace;
use crate::{
    Attempt, Capabilities, Completion, Descriptor, Events, Interest, Operation, OperationQueue,
    QueueError, Registration, Request, Status, Submitted, Token,
};

/// The readiness queue: epoll on Linux.
///
/// It answers [`Status::Ready`] for sockets, pipes, children and signals, and
/// [`Status::Unsupported`] for files and lookups. It starts no thread.
pub struct PollQueue {
    birthplace: Birthplace,
    // Declared, and so dropped, before the descriptors that it watches.
    selecting: Option<Selecting>,
    capabilities: Capabilities,
    ledger: Ledger<()>,
    registered: HashMap<usize, Descriptor>,
}

struct Selecting {
    watcher: Watcher<Waiter>,
    harvester: Harvester,
    ready: Vec<(u64, Events)>,
}

impl PollQueue {
    /// A queue on the system's fastest selector.
    pub fn new() -> io::Result<Self> {
        Self::with_selector(SelectorKind::Native)
    }

    /// A queue on that selector.
    pub fn with_selector(kind: SelectorKind) -> io::Result<Self> {
        let (selector, harvester) = kind.open()?;
        let mut capabilities = QueueKind::Poll.capabilities();
        capabilities.set(Capabilities::EDGE_REGISTRATIONS, selector.supports_edges());
        Ok(Self {
            birthplace: Birthplace::here(),
            selecting: Some(Selecting {
                watcher: Watcher::new(selector),
                harvester,
                ready: Vec::new(),
            }),
            capabilities,
            ledger: Ledger::default(),
            registered: HashMap::new(),
        })
    }

    /// A forked child shares the selector's set with its parent, and must leave it alone.
    #[inline]
    fn selecting(&mut self) -> Result<&mut Selecting, QueueError> {
        match &mut self.selecting {
            Some(selecting) if !self.birthplace.is_elsewhere() => Ok(selecting),
            _ => Err(QueueError::Forked),
        }
    }

    /// Whether [`take_woken`](OperationQueue::take_woken) has anything.
    pub(crate) fn has_woken(&self) -> bool {
        self.ledger.bare.count_woken() > 0
    }

    #[inline(never)]
    fn cancel_wait(&mut self, token: Token) {
        if is_bare(token) {
            self.cancel_bare(token);
        } else if let Some(entry) = self.ledger.remove(token) {
            self.withdraw(&entry.request.operation, token);
        }
    }
}

impl Driver for PollQueue {
    type Place = ();

    #[inline]
    fn ledger(&mut self) -> &mut Ledger<()> {
        &mut self.ledger
    }

    #[inline(always)]
    fn pass(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let Some(selecting) = &mut self.selecting else {
            return Ok(());
        };
        selecting.ready.clear();
        selecting.harvester.wait(timeout, &mut selecting.ready)?;
        for &(key, events) in &selecting.ready {
            (selecting.watcher).dispatch(
                key,
                events,
                #[inline(always)]
                |waiter| self.ledger.wake(waiter, events),
            );
        }
        Ok(())
    }

    fn time_out(&mut self, token: Token) {
        self.time_out_wait(token);
    }

    #[inline(always)]
    fn park(
        &mut self,
        descriptor: &Descriptor,
        interest: Interest,
        attempt: Attempt,
        waiter: Waiter,
    ) -> io::Result<Option<Events>> {
        if interest == Interest::Read && descriptor.has_leftovers() {
            return Ok(Some(Events::READ));
        }
        let watcher = &mut self.selecting()?.watcher;
        let parked = watcher.park(descriptor.into(), interest, attempt, waiter);
        if interest != Interest::Write {
            watcher.distrust_short_reads(descriptor.raw());
        }
        parked
    }

    #[inline(always)]
    fn unpark(&mut self, descriptor: &Descriptor, interest: Interest, waiter: Waiter) {
        if let Ok(selecting) = self.selecting() {
            selecting.watcher.unpark(descriptor.raw(), interest, waiter);
        }
    }

    fn unpark_if(&mut self, index: u32, leaves: impl FnMut(Interest, Waiter) -> bool) -> bool {
        (self.selecting()).is_ok_and(|it| it.watcher.unpark_if(index as usize, leaves))
    }
}

impl OperationQueue for PollQueue {
    fn submit(&mut self, request: Request) -> Submitted {
        let is_ours = !self.birthplace.is_elsewhere();
        let Some(Selecting { watcher, .. }) = self.selecting.as_mut().filter(|_| is_ours) else {
            return request.refuse_after_fork();
        };
        if let Operation::Timer = request.operation {
            return Submitted::Pending(self.ledger.insert_timer(request, ()));
        }
        let Some((descriptor, interest)) = request.operation.readiness() else {
            return match request.operation {
                Operation::Any { .. } => Submitted::Pending(self.submit_any(request, ())),
                _ => request.complete_inline(Status::Unsupported),
            };
        };
        let waiter = self.ledger.next_token().into();
        let parked = match request.operation {
            Operation::Poll { .. } => self.park(descriptor, interest, request.attempt, waiter),
            _ => watcher.park(descriptor.into(), interest, request.attempt, waiter),
        };
        let status = match parked {
            Ok(None) => return Submitted::Pending(self.ledger.vacancy(()).fill(request)),
            Ok(Some(events)) => readiness_status(&request.operation, events),
            Err(error) => Status::failed(error),
        };
        request.complete_inline(status)
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        self.begin_bare(it, tag, |queue, waiter| {
            let watcher = &mut queue.selecting().ok()?.watcher;
            if !watcher.is_registered(it.raw(), interest) {
                return None;
            }
            // After a failure, the operation that follows reports it.
            Some(
                watcher
                    .park(it.into(), interest, after, waiter)
                    .ok()?
                    .is_some(),
            )
        })
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        self.ledger.bare.take_woken(woken);
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.selecting()?;
        if !self.ledger.discard_timer(token) {
            self.cancel_wait(token);
        }
        Ok(())
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        let (descriptor, watcher) = (&registration.descriptor, &mut self.selecting()?.watcher);
        watcher.register(
            descriptor.into(),
            registration.interest,
            registration.trigger,
        )?;
        (self.registered).insert(descriptor.raw().index(), descriptor.clone());
        Ok(())
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        self.wake_bare(descriptor, interest);
        let watcher = &mut self.selecting()?.watcher;
        if watcher.unregister(descriptor.raw(), interest) {
            self.registered.remove(&descriptor.raw().index());
        }
        Ok(())
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        self.selecting()?;
        if max == 0 {
            return Err(QueueError::ZeroMax);
        }
        self.wait_for_any_to_finish(timeout)?;
        self.ledger.deliver(max, completions);
        Ok(())
    }

    #[inline]
    fn count_pending(&self) -> usize {
        self.ledger.len()
    }

    fn supported_capabilities(&self) -> Capabilities {
        self.capabilities
    }

    fn only_waits(&self) -> bool {
        true
    }
}

impl Drop for PollQueue {
    fn drop(&mut self) {
        if self.birthplace.is_elsewhere() {
            // The portable selector's destructor would take its timer out of the parent's set.
            std::mem::forget(self.selecting.take());
        }
    }
}

impl std::fmt::Debug for PollQueue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PollQueue")
            .field("pending", &self.ledger.len())
            .finish_non_exhaustive()
    }
}

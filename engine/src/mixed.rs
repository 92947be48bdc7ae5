//! A Poll queue with a Ring embedded in it.

use std::io;
use std::time::Duration;

use crate::queue::{Bare, Trigger, Woken};
use crate::spec::QueueKind;
use crate::{
    Attempt, Capabilities, Completion, Descriptor, DescriptorKind, Interest, Operation,
    OperationQueue, PollQueue, QueueError, Registration, Request, Ring, Submitted, Token, sys,
};

/// Marks the Ring's tokens. Neither queue uses this bit.
const FROM_RING: u64 = 1 << 63;

/// Sockets, pipes and timers on a [`PollQueue`]; files and lookups on a [`Ring`].
///
/// The Poll queue watches the Ring's notification handle. [`Capabilities::FILES`] is on by default.
#[derive(Debug)]
pub struct MixedQueue {
    poll: PollQueue,
    ring: Ring,
    handle: Descriptor,
    /// The Ring has spoken, and has not been reaped until empty since.
    ring_has_news: bool,
}

impl MixedQueue {
    /// Joins two queues on which nothing is pending.
    pub fn new(mut poll: PollQueue, mut ring: Ring) -> io::Result<Self> {
        ring.batch_until_flush()?;
        let handle = Descriptor::new(
            sys::duplicate(ring.notification_handle()?)?,
            DescriptorKind::Pipe,
        );
        let descriptor = handle.clone();
        poll.add(&Registration {
            descriptor,
            interest: Interest::Read,
            trigger: Trigger::Level,
            multishot: false,
        })?;
        Ok(Self {
            poll,
            ring,
            handle,
            ring_has_news: false,
        })
    }

    /// The embedded Ring.
    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    /// One wait on the Poll queue, which the Ring's handle can end.
    fn wait_on_both(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        self.ring.flush()?;
        let start = completions.len();
        let watch = Request::new(Operation::Poll {
            descriptor: self.handle.clone(),
            interest: Interest::Read,
        });
        match self.poll.submit(watch.after(Attempt::None)) {
            Submitted::Completed(_) => self.ring_has_news = true,
            Submitted::Pending(token) => {
                let timeout = sys::zero_unless(!self.ring_has_news, timeout);
                let waited = self.poll.wait_completions(timeout, max, completions);
                self.poll.cancel(token)?;
                waited?;
                let is_handle = |completion: &mut Completion| {
                    completion.operation.descriptor() == Some(&self.handle)
                };
                self.ring_has_news |= completions.extract_if(start.., is_handle).count() > 0;
            }
        }
        let room = max - (completions.len() - start);
        if self.ring_has_news && room > 0 {
            self.ring
                .wait_completions(Some(Duration::ZERO), room, completions)?;
            self.ring_has_news = completions.len() - start == max;
        }
        Ok(())
    }
}

fn belongs_on_ring(operation: &Operation) -> bool {
    !matches!(operation, Operation::Timer | Operation::Any { .. })
        && operation.readiness().is_none()
}

impl OperationQueue for MixedQueue {
    fn submit(&mut self, request: Request) -> Submitted {
        if !belongs_on_ring(&request.operation) {
            return self.poll.submit(request);
        }
        match self.ring.submit(request) {
            Submitted::Pending(token) => Submitted::Pending(Token(token.0 | FROM_RING)),
            completed => completed,
        }
    }

    fn submit_bare(
        &mut self,
        it: &Descriptor,
        interest: Interest,
        after: Attempt,
        tag: u32,
    ) -> Bare {
        self.poll.submit_bare(it, interest, after, tag)
    }

    fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        self.poll.take_woken(woken);
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        if token.0 & FROM_RING == 0 {
            self.poll.cancel(token)
        } else {
            self.ring.cancel(Token(token.0 & !FROM_RING))
        }
    }

    fn add(&mut self, registration: &Registration) -> Result<(), QueueError> {
        self.poll.add(registration)
    }

    fn remove(&mut self, descriptor: &Descriptor, interest: Interest) -> Result<(), QueueError> {
        self.poll.remove(descriptor, interest)
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        if self.ring.count_pending() == 0 || max == 0 {
            return self.poll.wait_completions(timeout, max, completions);
        }
        let limit = sys::deadline_after(timeout);
        let start = completions.len();
        loop {
            let left = sys::time_left(limit);
            if self.ring.count_pending() == 0 {
                // The last orphan has settled, which ends a wait that nothing else could.
                return match self.poll.wait_completions(left, max, completions) {
                    Err(QueueError::Deadlock) => Ok(()),
                    waited => waited,
                };
            }
            self.wait_on_both(left, max, completions)?;
            if completions.len() > start || self.poll.has_woken() || left == Some(Duration::ZERO) {
                return Ok(());
            }
        }
    }

    fn count_pending(&self) -> usize {
        self.poll.count_pending() + self.ring.count_pending()
    }

    fn supported_capabilities(&self) -> Capabilities {
        let of_the_ring = QueueKind::Mixed.capabilities() - QueueKind::Poll.capabilities();
        self.poll.supported_capabilities() | (self.ring.supported_capabilities() & of_the_ring)
    }

    fn only_waits(&self) -> bool {
        true
    }

    fn settle(&mut self, descriptor: &Descriptor) -> Result<(), QueueError> {
        self.ring.settle(descriptor)
    }
}

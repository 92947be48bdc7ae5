//! Who waits on one descriptor, and the edges that nobody has used yet.

use std::time::Duration;

use smallvec::SmallVec;

use super::{Attempt, DescriptorKind, Events, Interest};
use crate::sys::{self, RawHandle};

const HANG_UPS: Events = Events::HANG_UP.union(Events::READ_HANG_UP);

/// After any of these, a read can come back short with more to read and no edge to come.
const CUTS_READS_SHORT: Events = HANG_UPS.union(Events::ERROR).union(Events::PRIORITY);

pub(crate) struct Waiters<W> {
    /// Longest waiter first.
    parked: SmallVec<[(Interest, W); 1]>,
    unused_edges: Events,
    /// A stream socket's hang-up is for good, and is announced only once.
    hung_up: Events,
    distrust_short_reads: bool,
}

impl<W> Default for Waiters<W> {
    fn default() -> Self {
        Self {
            parked: SmallVec::new(),
            unused_edges: Events::empty(),
            hung_up: Events::empty(),
            distrust_short_reads: false,
        }
    }
}

impl<W: Copy + PartialEq> Waiters<W> {
    /// The interests that have a waiter.
    #[inline]
    pub fn wanted(&self) -> Events {
        self.parked
            .iter()
            .fold(Events::empty(), |all, (interest, _)| all | interest.event())
    }

    #[inline(always)]
    pub fn park(&mut self, interest: Interest, waiter: W) {
        self.parked.push((interest, waiter));
    }

    /// Says whether it was still waiting.
    #[inline(always)]
    pub fn unpark(&mut self, interest: Interest, waiter: W) -> bool {
        let position = self
            .parked
            .iter()
            .position(|parked| *parked == (interest, waiter));
        match position {
            Some(last) if last + 1 == self.parked.len() => self.parked.truncate(last),
            Some(position) => _ = self.parked.remove(position),
            None => return false,
        }
        true
    }

    /// For a waiter that may use up an edge without reading.
    pub fn distrust_short_reads(&mut self) {
        self.distrust_short_reads = true;
    }

    /// Answers a wait on an edge-triggered watch, if no edge may be coming for it.
    #[inline(always)]
    pub fn answer_without_edge(
        &mut self,
        handle: RawHandle,
        interest: Interest,
        attempt: Attempt,
    ) -> Option<Events> {
        let had_edge = self.unused_edges.contains(interest.event());
        self.unused_edges.remove(interest.event());
        if attempt == Attempt::None {
            return present_state(handle, interest);
        }
        let doubtful = attempt == Attempt::ShortRead && self.distrust_short_reads;
        (had_edge || doubtful || self.hung_up.satisfy(interest))
            .then(|| interest.event() | self.hung_up)
    }

    /// Wakes those whom `events` satisfy, and returns the satisfied interests that had no waiter.
    #[inline(always)]
    pub fn wake(&mut self, events: Events, mut wake: impl FnMut(W)) -> Events {
        let satisfied = events.satisfied();
        let mut unused = satisfied;
        let mut kept = 0;
        let parked = self.parked.as_mut_slice();
        for position in 0..parked.len() {
            let (interest, waiter) = parked[position];
            if satisfied.contains(interest.event()) {
                unused.remove(interest.event());
                wake(waiter);
            } else {
                parked[kept] = (interest, waiter);
                kept += 1;
            }
        }
        self.parked.truncate(kept);
        unused
    }

    /// Keeps what an edge-triggered watch will not say again.
    #[inline(always)]
    pub fn remember(&mut self, events: Events, unused: Events, kind: DescriptorKind) {
        self.unused_edges |= unused;
        self.distrust_short_reads |= events.intersects(CUTS_READS_SHORT);
        // A named pipe's hang-up ends when another writer opens it.
        if kind == DescriptorKind::Socket {
            self.hung_up |= events & HANG_UPS;
        }
    }
}

/// What the descriptor is ready for now, if that satisfies `interest`.
#[cold]
pub(crate) fn present_state(handle: RawHandle, interest: Interest) -> Option<Events> {
    let mut seen = None;
    match sys::poll(&[(handle, interest)], Some(Duration::ZERO), |_, events| {
        seen = Some(events)
    }) {
        Ok(()) => seen,
        // A stale wake-up is allowed, and a lost one is not.
        Err(_) => Some(interest.event()),
    }
}

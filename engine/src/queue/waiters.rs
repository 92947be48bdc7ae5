//! Who waits on one descriptor, and the edges that nobody has used yet.

use super::line::Line;
use super::{Attempt, DescriptorKind, Events, Interest};
use crate::sys::{self, RawHandle};

const HANG_UPS: Events = Events::HANG_UP.union(Events::READ_HANG_UP);

/// After any of these, a read can come back short with more to read and no edge to come.
const CUTS_READS_SHORT: Events = HANG_UPS.union(Events::ERROR).union(Events::PRIORITY);

pub(crate) struct Waiters<W> {
    parked: Line<(Interest, W)>,
    unused_edges: Events,
    /// A stream socket's hang-up is for good, and is announced only once.
    hung_up: Events,
    distrust_short_reads: bool,
}

impl<W> Default for Waiters<W> {
    fn default() -> Self {
        Self {
            parked: Line::default(),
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
        (self.parked.iter()).fold(Events::empty(), |all, (it, _)| all | it.event())
    }

    #[inline]
    pub fn park(&mut self, interest: Interest, waiter: W) {
        self.parked.push(|| (interest, waiter));
    }

    /// Says whether it was still waiting.
    #[inline]
    pub fn unpark(&mut self, interest: Interest, waiter: W) -> bool {
        self.parked.remove((interest, waiter))
    }

    /// Takes out those for whom `leaves` holds, and says whether there were any.
    pub fn unpark_if(&mut self, mut leaves: impl FnMut(Interest, W) -> bool) -> bool {
        let mut any_left = false;
        self.parked.retain(|(interest, waiter)| {
            let has_left = leaves(interest, waiter);
            any_left |= has_left;
            !has_left
        });
        any_left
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
        let doubtful = attempt == Attempt::ShortRead && self.distrust_short_reads;
        let has_hung_up = !self.hung_up.is_empty() && self.hung_up.satisfy(interest);
        if attempt != Attempt::None && !had_edge && !doubtful && !has_hung_up {
            return None;
        }
        std::hint::cold_path();
        self.unused_edges.remove(interest.event());
        match attempt {
            Attempt::None => present_state(handle, interest),
            _ => Some(interest.event() | self.hung_up),
        }
    }

    /// Wakes those whom `events` satisfy, and returns the satisfied interests that had no waiter.
    #[inline(always)]
    pub fn wake(&mut self, events: Events, mut wake: impl FnMut(W)) -> Events {
        let satisfied = events.satisfied();
        if let Some((interest, waiter)) = self.parked.only()
            && satisfied.contains(interest.event())
        {
            self.parked.pop();
            wake(waiter);
            return satisfied - interest.event();
        }
        self.wake_several(satisfied, &mut wake)
    }

    #[inline(never)]
    fn wake_several(&mut self, satisfied: Events, wake: &mut dyn FnMut(W)) -> Events {
        let mut unused = satisfied;
        self.parked.retain(|(interest, waiter)| {
            let is_satisfied = satisfied.contains(interest.event());
            if is_satisfied {
                unused.remove(interest.event());
                wake(waiter);
            }
            !is_satisfied
        });
        unused
    }

    /// Keeps what an edge-triggered watch will not say again.
    #[inline]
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
    // A stale wake-up is allowed, and a lost one is not.
    sys::poll_now(handle, interest).unwrap_or(Some(interest.event()))
}

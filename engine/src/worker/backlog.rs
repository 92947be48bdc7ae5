//! The one queue from which all workers take: jobs, or connections whose worker was full.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::fiber::Waker;
use crate::sync::lock;

/// What can be known of a backlog without its lock, or its items' type.
#[derive(Default)]
pub(super) struct Level {
    pub queued: AtomicUsize,
    pub rejected: AtomicU64,
}

/// A worker or a submitter, who waits for a change in the backlog.
pub(super) struct Ticket {
    waker: Waker,
    /// Changed only under the backlog's lock.
    is_in_line: AtomicBool,
}

impl Ticket {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            waker: Waker::current(),
            is_in_line: AtomicBool::new(false),
        })
    }

    pub fn is_in_line(&self) -> bool {
        self.is_in_line.load(Relaxed)
    }
}

#[derive(Default)]
struct Line(VecDeque<Arc<Ticket>>);

impl Line {
    fn join(&mut self, ticket: &Arc<Ticket>) {
        if !ticket.is_in_line() {
            ticket.is_in_line.store(true, Relaxed);
            self.0.push_back(Arc::clone(ticket));
        }
    }

    #[inline]
    fn call_next(&mut self) -> Option<Arc<Ticket>> {
        let ticket = self.0.pop_front()?;
        ticket.is_in_line.store(false, Relaxed);
        Some(ticket)
    }
}

pub(super) struct Backlog<J> {
    capacity: usize,
    pub level: Arc<Level>,
    state: Mutex<State<J>>,
}

struct State<J> {
    items: VecDeque<J>,
    /// Workers that had a free slot, and found nothing.
    hungry: Line,
    /// Submitters that found no room.
    blocked: Line,
    closed: bool,
}

pub(super) enum NoRoom {
    Full,
    Closed,
}

impl<J> Backlog<J> {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            level: Arc::default(),
            state: Mutex::new(State {
                items: VecDeque::new(),
                hungry: Line::default(),
                blocked: Line::default(),
                closed: false,
            }),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Moves in as many as fit; `items` runs under the lock. If some do not, `ticket` is called when there is room.
    pub fn offer(
        &self,
        items: &mut impl ExactSizeIterator<Item = J>,
        ticket: Option<&Arc<Ticket>>,
    ) -> Result<(), NoRoom> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(NoRoom::Closed);
        }
        let count = items.len().min(self.capacity - state.items.len());
        state.items.extend(items.take(count));
        let is_all = items.len() == 0;
        if let Some(ticket) = ticket.filter(|_| !is_all) {
            state.blocked.join(ticket);
        }
        self.feed(state, count);
        if is_all { Ok(()) } else { Err(NoRoom::Full) }
    }

    /// Takes one from a worker, whatever the bound and even during a shutdown: it has been accepted already.
    pub fn hand_over(&self, item: J) {
        let mut state = lock(&self.state);
        state.items.push_back(item);
        self.feed(state, 1);
    }

    /// For a worker that was called and cannot take anything.
    pub fn call_another(&self) {
        let state = lock(&self.state);
        let count = state.items.len().min(1);
        self.feed(state, count);
    }

    #[inline]
    fn feed(&self, mut state: MutexGuard<'_, State<J>>, count: usize) {
        self.level.queued.store(state.items.len(), Relaxed);
        let called: smallvec::SmallVec<[_; 4]> =
            (0..count).map_while(|_| state.hungry.call_next()).collect();
        drop(state);
        called.iter().for_each(|ticket| ticket.waker.wake());
    }

    /// The oldest item. If there is none, `ticket` is called when one comes.
    #[inline]
    pub fn take(&self, ticket: &Arc<Ticket>) -> Option<J> {
        let mut state = lock(&self.state);
        let Some(item) = state.items.pop_front() else {
            state.hungry.join(ticket);
            return None;
        };
        self.level.queued.store(state.items.len(), Relaxed);
        let submitter = state.blocked.call_next();
        drop(state);
        submitter.inspect(|ticket| ticket.waker.wake());
        Some(item)
    }

    /// For a submitter that leaves. A call that it did not use goes to the next.
    pub fn leave_line(&self, ticket: &Arc<Ticket>) {
        let mut state = lock(&self.state);
        if ticket.is_in_line() {
            state.blocked.0.retain(|other| !Arc::ptr_eq(other, ticket));
        } else if state.items.len() < self.capacity
            && let Some(next) = state.blocked.call_next()
        {
            next.waker.wake();
        }
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        while let Some(submitter) = state.blocked.call_next() {
            submitter.waker.wake();
        }
    }

    pub fn take_all(&self) -> Vec<J> {
        let mut state = lock(&self.state);
        self.level.queued.store(0, Relaxed);
        while let Some(submitter) = state.blocked.call_next() {
            submitter.waker.wake();
        }
        std::mem::take(&mut state.items).into()
    }
}

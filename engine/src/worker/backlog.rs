//! The one queue from which all workers take: jobs, or connections whose worker was full.
//!
//! Each end has its own lock, so a submitter and a worker meet only when the front runs empty.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;

use crate::fiber::Waker;
use crate::sync::lock;

/// On cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// What can be known of a backlog without its lock, or its items' type.
#[derive(Default)]
pub(super) struct Level {
    added: Apart<AtomicUsize>,
    taken: Apart<AtomicUsize>,
    pub rejected: AtomicU64,
}

impl Level {
    pub fn queued(&self) -> usize {
        // In this order, since nothing is taken before it is added.
        let taken = self.taken.0.load(Acquire);
        self.added.0.load(Acquire).wrapping_sub(taken)
    }
}

/// For the holder of that end's lock. Returns the new count.
#[inline]
fn advance(counter: &Apart<AtomicUsize>, by: usize) -> usize {
    let count = counter.0.load(Relaxed).wrapping_add(by);
    counter.0.store(count, Release);
    count
}

/// A worker or a submitter, who waits for a change in the backlog.
pub(super) struct Ticket {
    waker: Waker,
    /// Changed only under the lock of the backlog's back.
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
    /// A power of two. Blocked submitters are called once in this many takes, and so refill in batches.
    call_interval: usize,
    pub level: Arc<Level>,
    /// The older items. Whoever needs both locks takes this one first.
    front: Apart<Mutex<VecDeque<J>>>,
    back: Apart<Mutex<Back<J>>>,
}

struct Back<J> {
    items: VecDeque<J>,
    /// Room that is known to be there, without a look at the workers' count.
    room: usize,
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
            call_interval: 1 << (capacity / 2).clamp(1, 4096).ilog2(),
            level: Arc::default(),
            front: Apart::default(),
            back: Apart(Mutex::new(Back {
                items: VecDeque::new(),
                room: capacity,
                hungry: Line::default(),
                blocked: Line::default(),
                closed: false,
            })),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.level.queued())
    }

    /// Moves in as many as fit; `items` runs under the lock. If some do not, `ticket` is called when there is room.
    #[inline]
    pub fn offer(
        &self,
        items: &mut impl ExactSizeIterator<Item = J>,
        ticket: Option<&Arc<Ticket>>,
    ) -> Result<(), NoRoom> {
        let mut back = lock(&self.back.0);
        if back.closed {
            return Err(NoRoom::Closed);
        }
        if back.room < items.len() {
            back.room = self.room();
        }
        let count = items.len().min(back.room);
        back.room -= count;
        back.items.extend(items.take(count));
        advance(&self.level.added, count);
        let is_all = items.len() == 0;
        if let Some(ticket) = ticket.filter(|_| !is_all) {
            back.blocked.join(ticket);
        }
        call_workers(back, count);
        if is_all { Ok(()) } else { Err(NoRoom::Full) }
    }

    /// Takes one from a worker, whatever the bound and even during a shutdown: it has been accepted already.
    pub fn hand_over(&self, item: J) {
        let mut back = lock(&self.back.0);
        back.items.push_back(item);
        advance(&self.level.added, 1);
        call_workers(back, 1);
    }

    /// For a worker that was called and cannot take anything.
    pub fn call_another(&self) {
        call_workers(lock(&self.back.0), self.level.queued().min(1));
    }

    /// The oldest item. If there is none, `ticket` is called when one comes.
    #[inline]
    pub fn take(&self, ticket: &Arc<Ticket>) -> Option<J> {
        let mut front = lock(&self.front.0);
        if front.is_empty() {
            self.refill(&mut front, ticket);
        }
        let item = front.pop_front()?;
        let taken = advance(&self.level.taken, 1);
        drop(front);
        if taken & (self.call_interval - 1) == 0 {
            self.call_submitter();
        }
        Some(item)
    }

    #[cold]
    fn refill(&self, front: &mut VecDeque<J>, ticket: &Arc<Ticket>) {
        let mut back = lock(&self.back.0);
        std::mem::swap(front, &mut back.items);
        if front.is_empty() {
            back.hungry.join(ticket);
        }
    }

    #[cold]
    fn call_submitter(&self) {
        let submitter = lock(&self.back.0).blocked.call_next();
        submitter.inspect(|ticket| ticket.waker.wake());
    }

    /// For a submitter that leaves. If room is left, the next is called.
    pub fn leave_line(&self, ticket: &Arc<Ticket>) {
        let mut back = lock(&self.back.0);
        if ticket.is_in_line() {
            back.blocked.0.retain(|other| !Arc::ptr_eq(other, ticket));
        }
        drop(back);
        if self.room() > 0 {
            self.call_submitter();
        }
    }

    pub fn close(&self) {
        let mut back = lock(&self.back.0);
        back.closed = true;
        while let Some(submitter) = back.blocked.call_next() {
            submitter.waker.wake();
        }
    }

    pub fn take_all(&self) -> Vec<J> {
        let mut front = lock(&self.front.0);
        let mut items = std::mem::take(&mut *front);
        items.append(&mut lock(&self.back.0).items);
        advance(&self.level.taken, items.len());
        drop(front);
        self.call_submitter();
        items.into()
    }
}

#[inline]
fn call_workers<J>(mut back: MutexGuard<'_, Back<J>>, count: usize) {
    if !back.hungry.0.is_empty() {
        let called: SmallVec<[_; 4]> = (0..count).map_while(|_| back.hungry.call_next()).collect();
        drop(back);
        called.iter().for_each(|ticket| ticket.waker.wake());
    }
}

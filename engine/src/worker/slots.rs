//! The cap on one worker's requests in flight, and who holds a slot.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use crate::Fiber;

/// Where a fiber of the worker's stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Seat {
    /// It waits for a connection's next request.
    BetweenRequests,
    /// It runs a request, and holds a slot.
    Holding,
    /// Its request has lent the slot out.
    Idle,
    /// Its request wants a slot back.
    Resuming,
}

pub(super) struct Slots {
    cap: usize,
    taken: Cell<usize>,
    /// By the fiber's index. Without a seat, the fiber is a stale one.
    seats: RefCell<Vec<(Fiber, Option<Seat>)>>,
    /// While any is here, no slot is free.
    resuming: RefCell<VecDeque<Fiber>>,
}

impl Slots {
    pub fn new(cap: usize) -> Self {
        Self {
            cap,
            taken: Cell::new(0),
            seats: RefCell::default(),
            resuming: RefCell::default(),
        }
    }

    #[inline]
    pub fn taken(&self) -> usize {
        self.taken.get()
    }

    #[inline]
    pub fn free(&self) -> usize {
        self.cap - self.taken.get()
    }

    pub fn count_resuming(&self) -> usize {
        self.resuming.borrow().len()
    }

    /// `None` also for a fiber of another scheduler that has the same index.
    pub fn seat(&self, fiber: &Fiber) -> Option<Seat> {
        let seats = self.seats.borrow();
        let (seated, seat) = seats.get(fiber.index())?;
        seat.filter(|_| seated == fiber)
    }

    /// Moves a fiber, and says whether that freed a slot. `Holding` needs one to be free.
    #[inline(always)]
    pub fn set_seat(&self, fiber: &Fiber, seat: Option<Seat>) -> bool {
        let before = self.replace_seat(fiber, seat);
        match seat {
            Some(Seat::Holding) => self.taken.update(|taken| taken + 1),
            Some(Seat::Resuming) => self.resuming.borrow_mut().push_back(fiber.clone()),
            _ => {}
        }
        match before {
            Some(Seat::Holding) => return self.give_back(),
            Some(Seat::Resuming) => self.resuming.borrow_mut().retain(|other| other != fiber),
            _ => {}
        }
        false
    }

    #[inline]
    fn replace_seat(&self, fiber: &Fiber, seat: Option<Seat>) -> Option<Seat> {
        let mut seats = self.seats.borrow_mut();
        if seats.len() <= fiber.index() {
            seats.resize(fiber.index() + 1, (fiber.clone(), None));
        }
        let (seated, before) = &mut seats[fiber.index()];
        if before.is_none() {
            *seated = fiber.clone();
        }
        std::mem::replace(before, seat)
    }

    /// A request that has begun goes before one that has not.
    #[inline]
    fn give_back(&self) -> bool {
        let Some(next) = self.resuming.borrow_mut().pop_front() else {
            self.taken.update(|taken| taken - 1);
            return true;
        };
        self.replace_seat(&next, Some(Seat::Holding));
        next.end_pause();
        false
    }

    pub fn fibers_at(&self, wanted: Seat) -> Vec<Fiber> {
        let seats = self.seats.borrow();
        let seated = seats.iter().filter(|(_, seat)| *seat == Some(wanted));
        seated.map(|(fiber, _)| fiber.clone()).collect()
    }
}

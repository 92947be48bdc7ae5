//! Who waits for one kind of unit: messages, room for them, or permits.
//!
//! A waiter is *called* when there is a unit for it, and takes that itself when it runs. So one
//! that never does has only to leave, and the next is called. A newcomer may take the unit
//! meanwhile. The waiter then goes back to the front, and is *owed*: at its next call a unit is
//! reserved for it. A watcher takes nothing, and is called whenever a newcomer would get a unit.

use smallvec::SmallVec;

use super::board::Alert;
use super::platform::Waker;

/// What is available once nothing can block any more.
pub const ENDLESS: usize = usize::MAX;

const NOWHERE: u32 = u32::MAX;

pub enum Party {
    Waiter(Waker),
    Watcher(Alert),
}

/// A place in a line, which must be given back.
pub struct Ticket(u32);

struct Place {
    /// `None` once it has been called, and while it is vacant. Then it is in no list.
    party: Option<Party>,
    is_watcher: bool,
    is_owed: bool,
    previous: u32,
    /// Of a vacant place, the next vacant one.
    next: u32,
}

#[derive(Clone, Copy)]
struct List {
    first: u32,
    last: u32,
}

pub struct Line {
    /// Of waiters and of watchers. They are linked, so that leaving costs the same in any crowd.
    lists: [List; 2],
    /// Waiters that have been called and have not run, and those of them that are owed.
    called: usize,
    reserved: usize,
    tickets: usize,
    vacant: u32,
    places: SmallVec<[Place; 1]>,
}

impl Default for Line {
    fn default() -> Self {
        let (first, last) = (NOWHERE, NOWHERE);
        Self {
            lists: [List { first, last }; 2],
            called: 0,
            reserved: 0,
            tickets: 0,
            vacant: NOWHERE,
            places: SmallVec::new(),
        }
    }
}

impl Line {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tickets == 0
    }

    /// How many of the units a newcomer may take.
    #[inline]
    pub fn unreserved(&self, available: usize) -> usize {
        available - self.reserved
    }

    /// Says whether the caller may take a unit now. If not, it is in line, and `ticket` is its place.
    #[inline(always)]
    pub fn admit(&mut self, available: usize, ticket: &mut Option<Ticket>) -> bool {
        let is_spurious = |it: &Ticket| !self.is_called(it) && self.unreserved(available) == 0;
        if ticket.as_ref().is_some_and(is_spurious) {
            return false;
        }
        let has_waited = ticket.take().map(|ticket| self.leave(ticket)).is_some();
        if self.unreserved(available) == 0 {
            *ticket = Some(self.join(Party::Waiter(Waker::current()), has_waited));
        }
        ticket.is_none()
    }

    pub fn watch(&mut self, alert: Alert) -> Ticket {
        self.join(Party::Watcher(alert), false)
    }

    #[inline]
    fn is_called(&self, ticket: &Ticket) -> bool {
        self.places[ticket.0 as usize].party.is_none()
    }

    #[inline]
    fn join(&mut self, party: Party, is_owed: bool) -> Ticket {
        let is_watcher = matches!(party, Party::Watcher(_));
        let list = self.lists[usize::from(is_watcher)];
        let (previous, next) = match is_owed {
            true => (NOWHERE, list.first),
            false => (list.last, NOWHERE),
        };
        if self.vacant == NOWHERE {
            self.add_place();
        }
        let at = self.vacant;
        let place = &mut self.places[at as usize];
        self.vacant = place.next;
        (place.party, place.is_watcher, place.is_owed) = (Some(party), is_watcher, is_owed);
        self.link(is_watcher, previous, at);
        self.link(is_watcher, at, next);
        self.tickets += 1;
        Ticket(at)
    }

    #[cold]
    fn add_place(&mut self) {
        self.vacant = self.places.len() as u32;
        self.places.push(Place {
            party: None,
            is_watcher: false,
            is_owed: false,
            previous: NOWHERE,
            next: NOWHERE,
        });
    }

    #[inline]
    pub fn leave(&mut self, Ticket(at): Ticket) {
        let place = &self.places[at as usize];
        if place.party.is_some() {
            self.unlink(at);
        } else if !place.is_watcher {
            self.called -= 1;
            self.reserved -= usize::from(place.is_owed);
        }
        self.places[at as usize].next = std::mem::replace(&mut self.vacant, at);
        self.tickets -= 1;
    }

    /// The place that is to be called next, if `available` units allow any.
    #[inline]
    fn due(&self, available: usize) -> Option<u32> {
        let [waiter, watcher] = self.lists.map(|list| list.first);
        if waiter != NOWHERE && self.called < available {
            return Some(waiter);
        }
        (watcher != NOWHERE && self.reserved < available).then_some(watcher)
    }

    #[inline]
    pub fn has_call(&self, available: usize) -> bool {
        !self.is_empty() && self.due(available).is_some()
    }

    /// The caller must wake whom it returns.
    #[inline]
    pub fn call(&mut self, available: usize) -> Option<Party> {
        let at = self.due(available)?;
        let place = &self.places[at as usize];
        self.called += usize::from(!place.is_watcher);
        self.reserved += usize::from(place.is_owed);
        self.unlink(at)
    }

    #[inline]
    fn unlink(&mut self, at: u32) -> Option<Party> {
        let place = &mut self.places[at as usize];
        let (party, is_watcher) = (place.party.take(), place.is_watcher);
        let (previous, next) = (place.previous, place.next);
        self.link(is_watcher, previous, next);
        party
    }

    /// Makes neighbours of two places. `NOWHERE` stands for the list's end.
    #[inline(always)]
    fn link(&mut self, of_watchers: bool, earlier: u32, later: u32) {
        let list = &mut self.lists[usize::from(of_watchers)];
        match earlier {
            NOWHERE => list.first = later,
            _ => self.places[earlier as usize].next = later,
        }
        match later {
            NOWHERE => list.last = earlier,
            _ => self.places[later as usize].previous = earlier,
        }
    }
}

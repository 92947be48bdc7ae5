//! What the Ring knows about one descriptor: its registrations, its waiters and the polls that serve them.

use std::io;

use super::backend::{Key, Reply};
use super::standing::{Reader, wake_or_stage};
use super::state::State;
use super::syscall::Syscall;
use crate::queue::bare::is_bare;
use crate::queue::ledger::Waiter;
use crate::queue::line::Line;
use crate::queue::wait::Driver;
use crate::queue::waiters::Waiters;
use crate::queue::{Frozen, Trigger};
use crate::sys::Access;
use crate::{
    Attempt, Capabilities, Descriptor, DescriptorKind, Events, Interest, Output, Registration,
    Status, Token,
};

/// A call that belongs to the descriptor and not to an operation.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    #[default]
    Idle,
    Once,
    Multishot,
    /// Cancelled, and its last answer has not come.
    Stopping,
}

impl Standing {
    pub fn started(multishot: bool) -> Self {
        if multishot {
            Self::Multishot
        } else {
            Self::Once
        }
    }
}

pub(super) struct Watch {
    pub descriptor: Descriptor,
    registered: Events,
    pub edge_triggered: Events,
    pub waiters: Waiters<Waiter>,
    pub polls: [Standing; 3],
    pub reader: Reader,
    /// io_uring ends every poll for this, so a one-shot poll for anything else would spin.
    peer_stopped_sending: bool,

    /// Its registration allows a multishot feed.
    pub may_run_ahead: bool,
    pub feed: Standing,
    pub frozen_by_feed: Option<Frozen>,
    /// The feed produces connections, not bytes.
    pub feed_accepts: bool,
    /// The feed answered would-block, and starts again once the descriptor is readable.
    pub feed_needs_poll: bool,
    /// Reads and accepts, longest waiter first.
    pub takers: Line<Token>,
    /// Writes and file work, behind an orphan.
    held: Vec<Token>,
    pub orphan_count: u32,
}

impl Watch {
    fn new(descriptor: Descriptor) -> Self {
        Self {
            descriptor,
            registered: Events::empty(),
            edge_triggered: Events::empty(),
            waiters: Waiters::default(),
            polls: Default::default(),
            reader: Reader::default(),
            peer_stopped_sending: false,
            may_run_ahead: false,
            feed: Standing::Idle,
            frozen_by_feed: None,
            feed_accepts: false,
            feed_needs_poll: false,
            takers: Line::default(),
            held: Vec::new(),
            orphan_count: 0,
        }
    }

    /// Says whether a running multishot will serve the operation, so that nothing more is to be done.
    #[inline]
    pub fn enqueue(&mut self, interest: Interest, token: Token) -> bool {
        if interest == Interest::Read && self.descriptor.kind() != DescriptorKind::File {
            self.takers.push(|| token);
            return self.feed == Standing::Multishot;
        }
        self.held.push(token);
        false
    }

    pub fn is_unsettled(&self) -> bool {
        self.orphan_count > 0
            || self.feed == Standing::Stopping
            || self.polls.contains(&Standing::Stopping)
    }

    #[inline]
    fn is_needed(&self) -> bool {
        !self.registered.is_empty()
            || self.polls != [Standing::Idle; 3]
            || self.feed != Standing::Idle
            || self.orphan_count > 0
            || !(self.takers.is_empty() && self.held.is_empty())
    }
}

/// Indexed by descriptor. A watch keeps its descriptor open, so the index stays its own.
#[derive(Default)]
pub(super) struct Watches {
    table: Vec<Option<Watch>>,
    count: usize,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn descriptors(&self) -> Vec<Descriptor> {
        let watches = self.table.iter().flatten();
        watches.map(|watch| watch.descriptor.clone()).collect()
    }

    #[inline]
    pub fn at(&mut self, index: u32) -> Option<&mut Watch> {
        self.table.get_mut(index as usize)?.as_mut()
    }

    #[inline]
    pub fn find(&mut self, descriptor: &Descriptor) -> Option<&mut Watch> {
        self.at(index_of(descriptor))
    }

    #[inline]
    pub fn open(&mut self, descriptor: &Descriptor) -> &mut Watch {
        let index = descriptor.raw().index();
        if self.find(descriptor).is_none() {
            self.create(descriptor);
        }
        self.table[index].as_mut().expect("it was just made")
    }

    #[inline(never)]
    fn create(&mut self, descriptor: &Descriptor) {
        let index = descriptor.raw().index();
        (self.table).resize_with(self.table.len().max(index + 1), || None);
        self.table[index] = Some(Watch::new(descriptor.clone()));
        self.count += 1;
    }

    #[inline]
    pub fn is_fed(&mut self, descriptor: &Descriptor) -> bool {
        self.find(descriptor)
            .is_some_and(|watch| watch.may_run_ahead)
    }
}

#[inline]
pub(super) fn index_of(descriptor: &Descriptor) -> u32 {
    descriptor.raw().index() as u32
}

impl State {
    pub fn register(&mut self, registration: &Registration) -> io::Result<()> {
        let (descriptor, interest) = (&registration.descriptor, registration.interest);
        (self.backend).register(descriptor.into(), interest, registration.trigger)?;
        let is_edge = registration.trigger == Trigger::Edge
            && (self.backend.capabilities()).contains(Capabilities::EDGE_REGISTRATIONS);
        let watch = self.watches.open(descriptor);
        watch.registered |= interest.event();
        watch.edge_triggered.set(interest.event(), is_edge);
        if interest == Interest::Read {
            let kind = descriptor.kind();
            let is_true_to_kind =
                kind != DescriptorKind::Pipe || descriptor.access() == Access::Plain;
            watch.may_run_ahead = registration.multishot
                && is_true_to_kind
                && (kind == DescriptorKind::Listener || self.backend.can_receive_ahead(kind));
        }
        Ok(())
    }

    pub fn unregister(&mut self, descriptor: &Descriptor, interest: Interest) {
        self.wake_bare(descriptor, interest);
        let watch = self.watches.find(descriptor);
        let Some(watch) = watch.filter(|watch| watch.registered.contains(interest.event())) else {
            return;
        };
        watch.registered.remove(interest.event());
        watch.edge_triggered.remove(interest.event());
        watch.may_run_ahead &= interest != Interest::Read;
        watch.reader.uses_standing_poll &= interest != Interest::Read;
        self.backend.unregister(descriptor.raw(), interest);
        self.reconcile(index_of(descriptor));
    }

    pub fn park_waiter(
        &mut self,
        descriptor: &Descriptor,
        interest: Interest,
        attempt: Attempt,
        waiter: Waiter,
    ) -> Option<Events> {
        if descriptor.kind() == DescriptorKind::File
            || (interest == Interest::Read && descriptor.has_leftovers())
        {
            return Some(interest.event());
        }
        let watch = self.watches.open(descriptor);
        if interest == Interest::Read {
            watch.waiters.distrust_short_reads();
        }
        if watch.polls[interest as usize] == Standing::Multishot {
            // Only a Recv may rely on a short read.
            let attempt = match attempt {
                Attempt::ShortRead => Attempt::None,
                attempt => attempt,
            };
            let answer = (watch.waiters).answer_without_edge(descriptor.raw(), interest, attempt);
            if answer.is_some() {
                return answer;
            }
        }
        watch.waiters.park(interest, waiter);
        if watch.polls[interest as usize] == Standing::Idle {
            self.reconcile(index_of(descriptor));
        }
        None
    }

    pub fn unpark_waiter(&mut self, descriptor: &Descriptor, interest: Interest, waiter: Waiter) {
        if self.watches.find(descriptor).is_some_and(|watch| {
            watch.waiters.unpark(interest, waiter)
                && !watch.edge_triggered.contains(interest.event())
        }) {
            self.reconcile(index_of(descriptor));
        }
    }

    pub fn dequeue(&mut self, descriptor: Option<&Descriptor>, token: Token) {
        let Some(watch) = descriptor.and_then(|descriptor| self.watches.find(descriptor)) else {
            return debug_assert!(false, "a queued operation is on a watch");
        };
        watch.takers.remove(token);
        watch.held.retain(|queued| *queued != token);
        let index = index_of(&watch.descriptor);
        self.reconcile(index);
    }

    /// Hands events to those who wait for them. An edge that nobody takes is remembered.
    #[inline(always)]
    pub fn announce(&mut self, index: u32, interest: Interest, events: Events, is_edge: bool) {
        let Some(watch) = self.watches.at(index) else {
            return;
        };
        watch.reader.is_unproved &= !events.satisfy(Interest::Read);
        let unused = watch.waiters.wake(
            events,
            #[inline(always)]
            |waiter| wake_or_stage(&mut self.ledger, &mut self.staged, waiter, events),
        );
        if is_edge {
            let (unused, kind) = (unused & interest.event(), watch.descriptor.kind());
            watch.waiters.remember(events, unused, kind);
        }
    }

    /// The usual answer of a standing poll, which changes nothing but its waiters. Says whether it was one.
    #[inline(always)]
    pub fn became_readable(&mut self, index: u32) -> bool {
        let is_usual = (self.watches.at(index))
            .is_some_and(|watch| watch.reader.uses_standing_poll && !watch.feed_needs_poll);
        if is_usual {
            self.announce(index, Interest::Read, Events::READ, true);
        }
        is_usual
    }

    pub fn poll_answered(&mut self, index: u32, interest: Interest, reply: Reply, more: bool) {
        let Some(watch) = self.watches.at(index) else {
            return debug_assert!(false, "a watch outlives its polls");
        };
        debug_assert!(watch.polls[interest as usize] != Standing::Idle);
        let was_multishot = watch.polls[interest as usize] == Standing::Multishot;
        if !more {
            watch.polls[interest as usize] = Standing::Idle;
        }
        match reply {
            Reply::Done(Ok(Output::Events(events))) => {
                let others = (Events::READ | Events::WRITE | Events::PRIORITY) - interest.event();
                let events = events - others;
                watch.peer_stopped_sending |= events == Events::READ_HANG_UP;
                watch.feed_needs_poll &= !events.satisfy(Interest::Read);
                self.announce(index, interest, events, was_multishot);
            }
            Reply::Done(Err(error)) => {
                watch.feed_needs_poll = false;
                let failed = || Status::failed(io::Error::new(error.kind(), error.to_string()));
                (watch.reader.is_refused, watch.reader.uses_standing_poll) = (true, false);
                (watch.waiters).wake(interest.event(), |it| match is_bare(it.token) {
                    true => self.ledger.wake(it, Events::ERROR),
                    false => self.ledger.finish(it.token, failed()),
                });
            }
            _ => {}
        }
        self.reconcile(index);
    }

    /// Brings a watch's standing calls in line with what is wanted of it. Safe to call at any time.
    pub fn reconcile(&mut self, index: u32) {
        self.reconcile_feed(index);
        let Some(watch) = self.watches.at(index) else {
            return;
        };
        let mut wanted = watch.waiters.wanted();
        if wanted.contains(Events::READ) && watch.descriptor.has_leftovers() {
            (watch.waiters).wake(Events::READ, |it| self.ledger.wake(it, Events::READ));
            wanted.remove(Events::READ);
        }
        if watch.feed_needs_poll && !watch.takers.is_empty() {
            wanted |= Events::READ;
        }
        if !wanted.is_empty() || watch.polls != [Standing::Idle; 3] {
            for interest in Interest::ALL {
                let key = Key::Poll(index, interest);
                let is_wanted = wanted.contains(interest.event());
                let is_edge = watch.edge_triggered.contains(interest.event());
                let poll = &mut watch.polls[interest as usize];
                match *poll {
                    Standing::Idle if is_wanted => {
                        let multishot =
                            is_edge || (watch.peer_stopped_sending && interest != Interest::Read);
                        *poll = Standing::started(multishot);
                        let call = Syscall::poll(&watch.descriptor, interest, multishot);
                        self.backend.start(key, call, Attempt::None);
                    }
                    Standing::Multishot if is_edge => {}
                    Standing::Once | Standing::Multishot if !is_wanted => {
                        *poll = Standing::Stopping;
                        self.backend.cancel(key, watch.descriptor.raw());
                    }
                    _ => {}
                }
            }
        }
        if !watch.held.is_empty() && !watch.descriptor.is_frozen(Interest::Write) {
            std::mem::take(&mut watch.held)
                .into_iter()
                .for_each(|token| self.restage(token));
        }
        let unneeded = self.watches.table[index as usize].take_if(|watch| !watch.is_needed());
        self.watches.count -= usize::from(unneeded.is_some());
    }
}

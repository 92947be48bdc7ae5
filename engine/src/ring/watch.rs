//! What the Ring knows about one descriptor: its registrations, its waiters and the polls that serve them.

use std::io;

use super::backend::{Key, Reply};
use super::call::{Action, Call};
use super::state::State;
use crate::queue::Trigger;
use crate::queue::ledger::Waiter;
use crate::queue::line::Line;
use crate::queue::waiters::Waiters;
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

pub(super) struct Watch {
    pub descriptor: Descriptor,
    registered: Events,
    edge_triggered: Events,
    waiters: Waiters<Waiter>,
    polls: [Standing; 3],
    /// io_uring ends every poll for this, so a one-shot poll for anything else would spin.
    peer_stopped_sending: bool,

    /// Its registration allows a multishot feed.
    pub may_run_ahead: bool,
    pub feed: Standing,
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
            peer_stopped_sending: false,
            may_run_ahead: false,
            feed: Standing::Idle,
            feed_accepts: false,
            feed_needs_poll: false,
            takers: Line::default(),
            held: Vec::new(),
            orphan_count: 0,
        }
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
        self.table
            .iter()
            .flatten()
            .map(|watch| watch.descriptor.clone())
            .collect()
    }

    #[inline(always)]
    pub fn at(&mut self, index: u32) -> Option<&mut Watch> {
        self.table.get_mut(index as usize)?.as_mut()
    }

    #[inline(always)]
    pub fn find(&mut self, descriptor: &Descriptor) -> Option<&mut Watch> {
        self.at(index_of(descriptor))
    }

    #[inline(always)]
    pub fn open(&mut self, descriptor: &Descriptor) -> &mut Watch {
        let index = descriptor.raw().index();
        if self.table.len() <= index {
            self.table.resize_with(index + 1, || None);
        }
        self.table[index].get_or_insert_with(|| {
            self.count += 1;
            Watch::new(descriptor.clone())
        })
    }

    #[inline(always)]
    pub fn is_fed(&mut self, descriptor: &Descriptor) -> bool {
        self.find(descriptor)
            .is_some_and(|watch| watch.may_run_ahead)
    }

    /// Queues a read if a running multishot will serve it, so that nothing more is to be done.
    #[inline(always)]
    pub fn join_multishot(&mut self, descriptor: &Descriptor, token: Token) -> bool {
        let watch = self.find(descriptor);
        let running = watch.filter(|watch| watch.feed == Standing::Multishot);
        running.map(|watch| watch.takers.push(|| token)).is_some()
    }

    pub fn enqueue(&mut self, descriptor: &Descriptor, interest: Interest, token: Token) {
        let watch = self.open(descriptor);
        if interest == Interest::Read && descriptor.kind() != DescriptorKind::File {
            watch.takers.push(|| token);
        } else {
            watch.held.push(token);
        }
    }
}

#[inline]
pub(super) fn index_of(descriptor: &Descriptor) -> u32 {
    descriptor.raw().index() as u32
}

impl State {
    pub fn register(&mut self, registration: &Registration) -> io::Result<()> {
        let &Registration {
            ref descriptor,
            interest,
            trigger,
            multishot,
        } = registration;
        self.backend
            .register(descriptor.into(), interest, trigger)?;
        let has_edges = self
            .backend
            .capabilities()
            .contains(Capabilities::EDGE_REGISTRATIONS);
        let watch = self.watches.open(descriptor);
        watch.registered |= interest.event();
        watch
            .edge_triggered
            .set(interest.event(), has_edges && trigger == Trigger::Edge);
        if interest == Interest::Read {
            let kind = descriptor.kind();
            let is_true_to_kind =
                kind != DescriptorKind::Pipe || descriptor.access() == Access::Plain;
            watch.may_run_ahead = multishot
                && is_true_to_kind
                && (kind == DescriptorKind::Listener || self.backend.can_receive_ahead(kind));
        }
        Ok(())
    }

    pub fn unregister(&mut self, descriptor: &Descriptor, interest: Interest) {
        let Some(watch) = self
            .watches
            .find(descriptor)
            .filter(|watch| watch.registered.contains(interest.event()))
        else {
            return;
        };
        watch.registered.remove(interest.event());
        watch.edge_triggered.remove(interest.event());
        watch.may_run_ahead &= interest != Interest::Read;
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
        if watch.polls[interest as usize] == Standing::Multishot {
            // Only a Recv may rely on a short read.
            let attempt = if attempt == Attempt::WouldBlock {
                attempt
            } else {
                Attempt::None
            };
            if let Some(events) =
                watch
                    .waiters
                    .answer_without_edge(descriptor.raw(), interest, attempt)
            {
                return Some(events);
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

    pub fn dequeue(&mut self, descriptor: &Descriptor, token: Token) {
        if let Some(watch) = self.watches.find(descriptor) {
            watch.takers.remove(token);
            watch.held.retain(|queued| *queued != token);
            self.reconcile(index_of(descriptor));
        }
    }

    pub fn poll_answered(&mut self, index: u32, interest: Interest, reply: Reply, more: bool) {
        let Some(watch) = self.watches.at(index) else {
            return;
        };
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
                let unused = watch
                    .waiters
                    .wake(events, |waiter| self.ledger.wake(waiter, events));
                if was_multishot {
                    watch.waiters.remember(
                        events,
                        unused & interest.event(),
                        watch.descriptor.kind(),
                    );
                }
            }
            Reply::Done(Err(error)) => {
                watch.feed_needs_poll = false;
                watch.waiters.wake(interest.event(), |waiter| {
                    self.ledger.finish(
                        waiter.token,
                        Status::failed(io::Error::new(error.kind(), error.to_string())),
                    );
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
            watch.waiters.wake(Events::READ, |waiter| {
                self.ledger.wake(waiter, Events::READ)
            });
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
                        *poll = if multishot {
                            Standing::Multishot
                        } else {
                            Standing::Once
                        };
                        self.backend.start(
                            key,
                            Call::new(
                                &watch.descriptor,
                                Action::Poll {
                                    interest,
                                    multishot,
                                },
                            ),
                            Attempt::None,
                        );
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
        if self.watches.table[index as usize]
            .take_if(|watch| !watch.is_needed())
            .is_some()
        {
            self.watches.count -= 1;
        }
    }
}

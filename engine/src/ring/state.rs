//! What a Ring holds, its passes, and its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use super::RingOptions;
use super::backend::{Answer, Backend, Key, Reply};
use super::lanes::Lanes;
use super::lifecycle::Place;
use super::mailbox::Mailbox;
use super::notification::Notification;
use super::orphans::Orphan;
use super::standing::Unproved;
use super::watch::Watches;
use crate::queue::Woken;
use crate::queue::ledger::{Ledger, Waiter};
use crate::queue::wait::Driver;
use crate::sys::{self, Notifier};
use crate::{Attempt, Descriptor, Events, Interest, Output, Token};

/// The kernel hands over deferred completions some 20 at a time. This bounds one pass under endless load.
const MAX_REAPS_PER_PASS: usize = 1024;

pub(super) struct State {
    // The machinery is declared, and so dropped, before the operations that it may have touched.
    pub backend: Box<dyn Backend>,
    pub lanes: Lanes,
    pub mailbox: Arc<Mailbox>,
    notification: Option<Notification>,

    pub ledger: Ledger<Place>,
    pub orphans: HashMap<Token, Orphan>,
    pub watches: Watches,
    pub unproved: Unproved,
    /// For the backend, at the next pass. A cancel leaves its token here, to be skipped.
    pub staged: Vec<Token>,
    pub depth: usize,
    answers: Vec<Answer>,

    pub embedder_flushes: bool,
    /// The ledger's finish mark when the handle last spoke for it.
    announced: usize,
}

impl State {
    pub fn new(backend: Box<dyn Backend>, mailbox: Arc<Mailbox>, options: &RingOptions) -> Self {
        Self {
            backend,
            lanes: Lanes::new(options.workers, &mailbox),
            mailbox,
            notification: None,
            ledger: Ledger::default(),
            orphans: HashMap::new(),
            watches: Watches::default(),
            unproved: Unproved::default(),
            staged: Vec::new(),
            depth: options.depth as usize,
            answers: Vec::new(),
            embedder_flushes: false,
            announced: 0,
        }
    }

    pub fn notifier(&mut self) -> io::Result<&Notifier> {
        if self.notification.is_none() {
            let notification = Notification::new()?;
            // The mixed queue has no sockets here, and so keeps the cheaper way.
            if !self.embedder_flushes && self.ledger.len() == 0 && self.watches.is_empty() {
                self.backend.prepare_for_embedding()?;
            }
            self.backend.announce_on(notification.notifier())?;
            (self.mailbox).announce_on(Arc::clone(notification.notifier()));
            self.notification = Some(notification);
            self.announced = 0;
            self.catch_up();
        }
        let notification = self.notification.as_ref();
        Ok(notification.expect("it was just set").notifier())
    }

    #[inline]
    pub fn after_change(&mut self) {
        if self.notification.is_some() && !self.embedder_flushes {
            self.catch_up();
        }
    }

    #[inline]
    pub fn after_wait(&mut self) {
        if let Some(notification) = &self.notification {
            notification.clear();
            let notifier = notification.notifier();
            // The mixed queue keeps its sockets and pipes to itself.
            if !self.embedder_flushes && self.backend.announce_again(notifier).is_err() {
                // That brings the caller to another wait, and so to another try.
                notifier.raise();
            }
            self.announced = self.ledger.finish_mark();
            self.catch_up();
        }
    }

    #[inline]
    pub fn take_woken(&mut self, woken: &mut Vec<Woken>) {
        self.announced = (self.announced).saturating_sub(self.ledger.bare.count_woken());
        self.ledger.bare.take_woken(woken);
    }

    /// Leaves nothing that an embedding loop could sleep through.
    pub fn catch_up(&mut self) {
        // After a failure the handle brings the caller to a wait, which reports it.
        let mut failed = self.look_at_unproved().is_err();
        self.launch_staged();
        failed |= self.backend.flush().is_err();
        let Some(notification) = &self.notification else {
            return;
        };
        notification.set_alarm(self.ledger.earliest_deadline());
        let has_news = self.ledger.has_finished() && self.ledger.finish_mark() > self.announced;
        self.announced = self.ledger.finish_mark();
        if failed || has_news || self.backend.has_work() || self.mailbox.has_answers() {
            notification.notifier().raise();
        }
    }

    /// Blocks until nothing that nobody wants is left on the descriptor.
    pub fn settle(&mut self, descriptor: &Descriptor) -> io::Result<()> {
        while (self.watches.find(descriptor)).is_some_and(|watch| watch.is_unsettled()) {
            self.pass(None)?;
        }
        Ok(())
    }

    /// Cancels everything and waits for each answer.
    pub fn drain(&mut self) -> io::Result<()> {
        for token in self.ledger.tokens() {
            self.cancel(token);
        }
        for descriptor in self.watches.descriptors() {
            for interest in Interest::ALL {
                self.unregister(&descriptor, interest);
            }
        }
        while !self.orphans.is_empty() || !self.watches.is_empty() {
            self.pass(None)?;
        }
        self.ledger.bare.take_woken(&mut Vec::new());
        debug_assert_eq!(self.ledger.len(), 0, "every slot has come back");
        Ok(())
    }

    /// In a forked child: the threads do not exist here, and the Ring's own descriptors are closed already.
    pub fn abandon(self) {
        mem::forget((self.backend, self.lanes, self.mailbox, self.notification));
    }

    /// Goes on, without sleeping again, until the backend has nothing left and nothing is staged.
    #[inline(always)]
    pub fn reap_everything(&mut self, mut timeout: Option<Duration>) -> io::Result<()> {
        for _ in 0..MAX_REAPS_PER_PASS {
            self.reap(timeout)?;
            self.launch_staged();
            if !self.backend.has_work() {
                break;
            }
            timeout = Some(Duration::ZERO);
        }
        Ok(())
    }

    #[inline(always)]
    fn reap(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let mut answers = mem::take(&mut self.answers);
        let waited = self.backend.wait(timeout, &self.mailbox, &mut answers);
        for answer in &mut answers {
            match (answer.key, &answer.reply) {
                (
                    Key::Poll(index, Interest::Read),
                    &Reply::Done(Ok(Output::Events(Events::READ))),
                ) if answer.more && self.became_readable(index) => {}
                (Key::Bytes(index), &Reply::Chunk(chunk)) if answer.more => {
                    self.chunk_answered(index, chunk)
                }
                (Key::Operation(token), &Reply::Done(Ok(Output::Count(count))))
                    if self.transfer_answered(token, count) => {}
                _ => self.take_unusual(answer),
            }
        }
        // What is left in them owns nothing.
        while let Some(spent) = answers.pop() {
            mem::forget(spent);
        }
        self.answers = answers;
        waited
    }

    #[inline(never)]
    fn take_unusual(&mut self, answer: &mut Answer) {
        let (reply, more) = (mem::replace(&mut answer.reply, Reply::Stopped), answer.more);
        debug_assert!(!(more && matches!(answer.key, Key::Operation(_))));
        match answer.key {
            Key::Operation(token) => self.operation_answered(token, reply),
            Key::Poll(index, interest) => self.poll_answered(index, interest, reply, more),
            Key::Connections(index) | Key::Bytes(index) => self.feed_answered(index, reply, more),
        }
    }
}

impl Driver for State {
    type Place = Place;

    #[inline]
    fn ledger(&mut self) -> &mut Ledger<Place> {
        &mut self.ledger
    }

    #[inline(always)]
    fn pass(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let before = self.ledger.finish_mark();
        self.launch_staged();
        let timeout = sys::zero_unless(self.ledger.finish_mark() == before, timeout);
        let timeout = self.mind_unproved(timeout)?;
        self.reap_everything(timeout)
    }

    fn time_out(&mut self, token: Token) {
        self.deadline_passed(token);
    }

    fn park(
        &mut self,
        descriptor: &Descriptor,
        interest: Interest,
        attempt: Attempt,
        waiter: Waiter,
    ) -> io::Result<Option<Events>> {
        Ok(self.park_waiter(descriptor, interest, attempt, waiter))
    }

    fn unpark(&mut self, descriptor: &Descriptor, interest: Interest, waiter: Waiter) {
        self.unpark_waiter(descriptor, interest, waiter);
    }

    fn unpark_if(&mut self, index: u32, leaves: impl FnMut(Interest, Waiter) -> bool) -> bool {
        (self.watches.at(index)).is_some_and(|watch| watch.waiters.unpark_if(leaves))
    }
}

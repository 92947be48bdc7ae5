//! Reads that wait on their stream's standing poll: one multishot, which takes no byte.
//!
//! A bare wait starts it. From then on a Recv or a Read waits on it too, and is launched once data
//! has come. That is as quick as a multishot receive, and leaves in the socket whatever nobody asked for.
//!
//! A standing poll tells only of changes, and a short read does not prove that nothing is left:
//! urgent data, passed descriptors and packet pipes all cut reads short, and io_uring reports none
//! of them. So the Ring looks at such waits before it rests, and now and then while it cannot.

use std::io;
use std::time::Duration;

use super::lifecycle::{Admission, Place};
use super::state::State;
use super::watch::{Standing, Watch, index_of};
use crate::queue::bare::is_bare;
use crate::queue::ledger::{Ledger, Waiter};
use crate::sys::{self, RawHandle};
use crate::{Attempt, Descriptor, Events, Interest, Request, Status, Token};

/// The most passes that a busy Ring makes between two looks.
const PASSES_PER_LOOK: u32 = 64;

/// After a read that was cut short, this many more try the call before they wait.
const READS_IN_DOUBT: u16 = 1024;

/// What a watch knows of the reads that wait on its standing poll.
#[derive(Default)]
pub(super) struct Reader {
    /// It has had a bare wait under this registration.
    pub uses_standing_poll: bool,
    /// Its poll has failed, and an operation will say why.
    pub is_refused: bool,
    /// It waits on the word of a short read.
    pub is_unproved: bool,
    is_listed: bool,
    reads_in_doubt: u16,
}

/// The watches whose readers may be unproved.
#[derive(Default)]
pub(super) struct Unproved {
    listed: Vec<u32>,
    /// Those of them that the last look found readable.
    readable: Vec<u32>,
    busy_passes: u32,
}

impl Watch {
    /// Parks a read, or says that it must try the call now.
    #[inline(always)]
    fn park_reader(&mut self, attempt: Attempt, waiter: Waiter, unproved: &mut Unproved) -> bool {
        let (reader, is_short) = (&mut self.reader, attempt == Attempt::ShortRead);
        // A poll that is about to start looks at the present state.
        if self.polls[Interest::Read as usize] == Standing::Multishot {
            if is_short && reader.reads_in_doubt > 0 {
                reader.reads_in_doubt -= 1;
                return true;
            }
            let handle = self.descriptor.raw();
            if (self
                .waiters
                .answer_without_edge(handle, Interest::Read, attempt))
            .is_some()
            {
                return true;
            }
        }
        reader.is_unproved = is_short;
        if is_short && !std::mem::replace(&mut reader.is_listed, true) {
            unproved.listed.push(index_of(&self.descriptor));
        }
        self.waiters.park(Interest::Read, waiter);
        false
    }
}

/// Wakes a waiter, or stages it if it is a read with a buffer.
#[inline(always)]
pub(super) fn wake_or_stage(
    ledger: &mut Ledger<Place>,
    staged: &mut Vec<Token>,
    waiter: Waiter,
    events: Events,
) {
    if !is_bare(waiter.token)
        && let Some(entry) = ledger.get(waiter.token)
        && entry.request.operation.direction().is_some()
    {
        (entry.place, entry.request.attempt) = (Place::Staged, Attempt::None);
        return staged.push(waiter.token);
    }
    ledger.wake(waiter, events);
}

impl State {
    /// Says whether the wait is answered at once, or `None` if it is declined.
    #[inline(always)]
    pub fn park_bare(&mut self, it: &Descriptor, attempt: Attempt, waiter: Waiter) -> Option<bool> {
        let watch = self.watches.find(it)?;
        if !watch.reader.uses_standing_poll {
            std::hint::cold_path();
            let has_edges = watch.edge_triggered.contains(Events::READ);
            if !has_edges || watch.may_run_ahead || watch.reader.is_refused {
                return None;
            }
            watch.reader.uses_standing_poll = true;
        }
        if it.has_leftovers() || watch.park_reader(attempt, waiter, &mut self.unproved) {
            return Some(true);
        }
        if watch.polls[Interest::Read as usize] != Standing::Multishot {
            self.reconcile(index_of(it));
        }
        Some(false)
    }

    /// For a read that is not behind an orphan. `None` if it is to be staged as it is.
    #[inline(always)]
    pub fn park_read(
        &mut self,
        request: &Request,
        it: &Descriptor,
        token: Token,
    ) -> Option<Admission> {
        let watch = self.watches.find(it).filter(|watch| {
            watch.reader.uses_standing_poll
                && watch.polls[Interest::Read as usize] == Standing::Multishot
                && request.attempt != Attempt::None
        })?;
        Some(
            match watch.park_reader(request.attempt, token.into(), &mut self.unproved) {
                true => Admission::Ended(Status::Ready),
                false => Admission::At(Place::Parked),
            },
        )
    }

    /// Makes sure of the unproved readers if that is due, and returns how long the pass may sleep.
    #[inline(always)]
    pub fn mind_unproved(&mut self, timeout: Option<Duration>) -> io::Result<Option<Duration>> {
        if self.unproved.listed.is_empty() {
            return Ok(timeout);
        }
        let is_busy = self.backend.has_work();
        self.unproved.busy_passes += 1;
        let has_news = match is_busy && self.unproved.busy_passes < PASSES_PER_LOOK {
            true => false,
            false => self.look_at_unproved()?,
        };
        Ok(sys::zero_unless(!is_busy && !has_news, timeout))
    }

    /// Says whether any was readable.
    #[inline(never)]
    pub fn look_at_unproved(&mut self) -> io::Result<bool> {
        let mut unproved = std::mem::take(&mut self.unproved);
        unproved.busy_passes = 0;
        unproved.listed.retain(|&index| {
            self.watches.at(index).is_some_and(|watch| {
                watch.reader.is_listed = false;
                watch.reader.is_unproved
            })
        });
        for indices in unproved.listed.chunks(sys::POLLS_ON_STACK) {
            let watched: smallvec::SmallVec<[(RawHandle, Interest); sys::POLLS_ON_STACK]> = indices
                .iter()
                .filter_map(|&index| {
                    Some((self.watches.at(index)?.descriptor.raw(), Interest::Read))
                })
                .collect();
            let note = |at: usize, _| unproved.readable.push(indices[at]);
            // A stale wake-up is allowed, and a lost one is not.
            if sys::poll(&watched, Some(Duration::ZERO), note).is_err() {
                unproved.readable.extend(indices);
            }
        }
        unproved.listed.clear();
        let has_news = !unproved.readable.is_empty();
        // Mostly the data has only just come, and the poll is about to say so.
        let reaped = has_news.then(|| self.reap_everything(Some(Duration::ZERO)));
        for index in unproved.readable.drain(..) {
            if let Some(watch) = self.watches.at(index).filter(|it| it.reader.is_unproved) {
                watch.reader.reads_in_doubt = READS_IN_DOUBT;
                self.announce(index, Interest::Read, Events::READ, false);
            }
        }
        self.unproved = unproved;
        reaped.transpose().map(|_| has_news)
    }
}

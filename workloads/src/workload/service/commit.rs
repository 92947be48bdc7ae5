//! Group commit. Records gather while a sync is under way, and the next sync covers them all.
//!
//! All workers share one log. Whichever of them has a record waiting and finds no sync under way
//! leads the next group, and afterwards rings the bell of each other that waits. A bell is a socket,
//! which every runtime can wait for, whether or not its tasks can be woken from another thread.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::Write;
use std::net::TcpStream;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::Error;
use crate::buffer::Buffer;
use crate::error::{Doing, Result};
use crate::log_file::Slots;
use crate::runtime::{File, Signal, Stream, SyncScope};

/// The end of the log, which the workers share.
#[derive(Debug, Default)]
pub struct Tail(Mutex<State>);

/// Records are numbered from zero, in the log's order.
#[derive(Debug, Default)]
struct State {
    /// The records that no group has taken yet.
    pending: Vec<u8>,
    appended: u64,
    synced: u64,
    syncing: bool,
    workers: Vec<Worker>,
}

#[derive(Debug)]
struct Worker {
    /// It waits until this many records are synced.
    awaits: u64,
    bell: Arc<TcpStream>,
}

/// One worker's side of the log.
pub struct Log<S> {
    tail: Arc<Tail>,
    slots: Slots,
    worker: usize,
    /// Each task's record, oldest first.
    waiting: RefCell<VecDeque<(u64, Rc<S>)>>,
    /// Tasks that were woken and have not run yet.
    woken: Cell<usize>,
    committer: S,
}

impl<S: Signal> Log<S> {
    /// What is written to `bell` must reach [`Self::listen`].
    pub fn join(tail: Arc<Tail>, slots: Slots, bell: TcpStream) -> Self {
        let mut log = Self {
            tail,
            slots,
            worker: 0,
            waiting: RefCell::default(),
            woken: Cell::new(0),
            committer: S::default(),
        };
        log.worker = {
            let (workers, bell) = (&mut log.state().workers, Arc::new(bell));
            workers.push(Worker { awaits: 0, bell });
            workers.len() - 1
        };
        log
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.tail.0.lock().expect("no worker panics with it")
    }

    /// Returns once the record is synced. `synced` is the calling task's own.
    pub async fn append(&self, record: &[u8], synced: &Rc<S>) {
        let (number, syncing) = {
            let mut state = self.state();
            state.pending.extend_from_slice(record);
            state.appended += 1;
            state.workers[self.worker].awaits = state.appended;
            (state.appended - 1, state.syncing)
        };
        (self.waiting.borrow_mut()).push_back((number, synced.clone()));
        if !syncing {
            self.committer.raise();
        }
        synced.wait().await;
        if self.woken.replace(self.woken.get() - 1) == 1 {
            self.committer.raise();
        }
    }

    /// The committer's task. A group has at most the records that fit in `group`.
    pub async fn commit(&self, mut file: impl File, mut group: Buffer) -> Result<Infallible> {
        loop {
            self.committer.wait().await;
            let synced = self.state().synced;
            self.wake_up_to(synced);
            // Those that another worker has synced reply first, or a sync that blocks this loop
            // would hold them up a second time.
            if self.woken.get() > 0 {
                continue;
            }
            while let Some(records) = self.lead(&mut group) {
                let offset = self.slots.offset(records.start);
                let written = file.write_and_sync(&mut group, offset, SyncScope::Data);
                written.await.doing("writing and syncing the log")?;
                self.publish(&records)?;
                self.wake_up_to(records.end);
            }
        }
    }

    fn wake_up_to(&self, synced: u64) {
        let mut waiting = self.waiting.borrow_mut();
        while let Some((_, task)) = waiting.pop_front_if(|(number, _)| *number < synced) {
            self.woken.update(|woken| woken + 1);
            task.raise();
        }
    }

    /// Takes the next group, if this worker has a record in need of one and no sync is under way.
    fn lead(&self, group: &mut Buffer) -> Option<Range<u64>> {
        let mut state = self.state();
        if state.syncing || state.workers[self.worker].awaits <= state.synced {
            return None;
        }
        group.clear();
        let room = (group.space().len() / self.slots.size) as u64;
        let records = (self.slots).adjoining(state.synced..state.appended.min(state.synced + room));
        let length = (records.end - records.start) as usize * self.slots.size;
        group.set(state.pending.drain(..length).as_slice());
        state.syncing = true;
        Some(records)
    }

    fn publish(&self, records: &Range<u64>) -> Result<()> {
        let bells: Vec<_> = {
            let mut state = self.state();
            (state.synced, state.syncing) = (records.end, false);
            (state.workers.iter().enumerate())
                .filter(|(index, other)| *index != self.worker && other.awaits > records.start)
                .map(|(_, other)| other.bell.clone())
                .collect()
        };
        (bells.iter())
            .try_for_each(|bell| (&**bell).write_all(&[1]))
            .doing("waking another worker")
    }

    /// The task that hears this worker's bell.
    pub async fn listen(&self, mut bell: impl Stream) -> Result<Infallible> {
        let mut rings = Buffer::new(64);
        while bell.read(&mut rings).await.doing("waiting for a worker")? > 0 {
            rings.clear();
            self.committer.raise();
        }
        Err(Error::Failed("a socket between workers was closed".into()))
    }
}

//! A thread that notices when one fiber keeps the others from running.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::local::Label;
use crate::sync::lock;
use crate::sys::{self, SignalMask};

/// A report is late by at most two of these parts of the limit.
const LOOKS_PER_LIMIT: u32 = 4;
const SHORTEST_INTERVAL: Duration = Duration::from_micros(250);

const BETWEEN_TURNS: u64 = 0;
const CLOSED: u64 = 1;

/// Reports a fiber that runs for too long without suspending, while it is still at it.
///
/// It looks from a thread of its own and interrupts nothing. Each turn is reported once.
#[derive(Clone)]
pub struct Watchdog {
    limit: Duration,
    report: Arc<dyn Fn(&Stall) + Send + Sync>,
}

impl Watchdog {
    /// Reports turns longer than `limit` on standard error.
    pub fn new(limit: Duration) -> Self {
        Self::reporting(limit, |stall| _ = writeln!(io::stderr(), "{stall}"))
    }

    /// Calls `report` instead, on the watchdog's thread.
    pub fn reporting(limit: Duration, report: impl Fn(&Stall) + Send + Sync + 'static) -> Self {
        Self {
            limit,
            report: Arc::new(report),
        }
    }

    pub(super) fn start(self) -> io::Result<Pulse> {
        let shared = Arc::new(Shared::default());
        let (watched, seen) = (thread::current(), Arc::clone(&shared));
        let mask = SignalMask::current();
        let watch = move || self.watch(&seen, &watched, mask);
        let watcher = sys::spawn_quiet_thread("ringmark-watchdog", watch)?;
        Ok(Pulse {
            shared,
            turns: Cell::new(0),
            watcher: watcher.thread().clone(),
        })
    }

    fn watch(&self, shared: &Shared, watched: &Thread, mask: SignalMask) {
        let (mut last, mut since) = (BETWEEN_TURNS, None);
        loop {
            thread::park_timeout((self.limit / LOOKS_PER_LIMIT).max(SHORTEST_INTERVAL));
            // The clock is read on the safe side of each look, so `held` is never overstated.
            let now = Instant::now();
            let turn = shared.turn.load(Relaxed);
            if turn == CLOSED {
                return;
            } else if turn != last {
                (last, since) = (turn, (turn != BETWEEN_TURNS).then(Instant::now));
            } else if let Some(since) = since.take_if(|since| now - *since >= self.limit) {
                let number = turn as u32;
                let name = lock(&shared.names).get(&number).cloned();
                let stall = Stall {
                    name: name.map(Cow::into_owned),
                    number,
                    thread: watched.name().map(str::to_owned),
                    held: now - since,
                };
                // A child that the report starts, such as a debugger, inherits the mask.
                mask.during(|| (self.report)(&stall));
            }
        }
    }
}

impl fmt::Debug for Watchdog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watchdog").field(&self.limit).finish()
    }
}

/// A fiber that has held its thread past the [`Watchdog`]'s limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stall {
    /// What the fiber gave [`set_name`](super::set_name).
    pub name: Option<String>,
    /// Its number among its scheduler's live fibers.
    pub number: u32,
    /// The name of its thread.
    pub thread: Option<String>,
    /// For at least this long, so far.
    pub held: Duration,
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fiber = Label {
            number: self.number,
            name: self.name.as_deref(),
            thread: self.thread.as_deref(),
        };
        write!(
            f,
            "{fiber} has run for {:.0?} without suspending, and its other fibers wait; \
             move the work to `offload`, or call `yield_now`",
            self.held
        )
    }
}

#[derive(Default)]
struct Shared {
    /// A count of turns that is never zero, above the fiber's index.
    turn: AtomicU64,
    names: Mutex<HashMap<u32, Cow<'static, str>>>,
}

/// The scheduler's side.
pub(super) struct Pulse {
    shared: Arc<Shared>,
    turns: Cell<u32>,
    watcher: Thread,
}

impl Pulse {
    #[cold]
    pub fn begin_turn(&self, index: u32) {
        self.turns.update(|turns| turns.wrapping_add(1).max(1));
        let turn = u64::from(self.turns.get()) << 32 | u64::from(index);
        self.shared.turn.store(turn, Relaxed);
    }

    #[cold]
    pub fn end_turns(&self) {
        self.shared.turn.store(BETWEEN_TURNS, Relaxed);
    }

    pub fn note_name(&self, index: u32, name: Option<Cow<'static, str>>) {
        let mut names = lock(&self.shared.names);
        match name {
            Some(name) => names.insert(index, name),
            None => names.remove(&index),
        };
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        self.shared.turn.store(CLOSED, Relaxed);
        self.watcher.unpark();
    }
}

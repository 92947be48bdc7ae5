//! The thread that waits for sockets and pipes, and makes their calls.
//!
//! It polls from a hand-over until it has answers, then rests until the next. While the owner
//! works through a batch, the traffic that this causes therefore wakes nobody.
//!
//! Its calls never block and are made under the lock, so the owner can take one back at once.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::poll::SelectorKind;
use crate::poll::selector::{Harvester, Watching};
use crate::poll::watcher::{Target, Watcher};
use crate::queue::Trigger;
use crate::ring::backend::{Answer, Key, Reply};
use crate::ring::mailbox::Mailbox;
use crate::ring::syscall::{Opcode, Syscall};
use crate::sync::{Bell, lock};
use crate::sys::fork::KeptFromChildren;
use crate::sys::{self, Notifier, RawHandle};
use crate::{Attempt, Events, Interest, Output};

/// No descriptor has this table index.
const INTERRUPT_KEY: u64 = u32::MAX as u64;

/// Bounds how long the lock is held, and how far a feed overshoots its pause.
const ACCEPTS_PER_TURN: usize = 1024;

pub(super) struct Poller {
    _private: Option<KeptFromChildren>,
    state: Mutex<State>,
    bell: Bell,
    /// Ends a wait on the selector.
    interrupt: Notifier,
    pub supports_edges: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Resting,
    /// Awake, and will look at the state before it blocks.
    Working,
    Blocked,
}

struct State {
    watcher: Watcher<Key>,
    calls: HashMap<Key, Syscall>,
    /// Calls to try, with the readiness that was seen.
    runnable: Vec<(Key, Events)>,
    phase: Phase,
    /// The owner waits for answers.
    wanted: bool,
    closing: bool,
}

impl Poller {
    pub fn spawn(mailbox: Arc<Mailbox>) -> io::Result<(Arc<Self>, JoinHandle<()>)> {
        let (selector, harvester) = SelectorKind::Native.open()?;
        let interrupt = Notifier::new()?;
        let watching = Watching {
            key: INTERRUPT_KEY,
            wanted: Events::READ,
            trigger: Trigger::Level,
        };
        selector.add(RawHandle::of(interrupt.handle()), watching)?;
        let poller = Arc::new(Self {
            _private: selector.handle().map(KeptFromChildren::new),
            supports_edges: selector.supports_edges(),
            state: Mutex::new(State {
                watcher: Watcher::new(selector),
                calls: HashMap::new(),
                runnable: Vec::new(),
                phase: Phase::Working,
                wanted: false,
                closing: false,
            }),
            bell: Bell::default(),
            interrupt,
        });
        let for_thread = Arc::clone(&poller);
        let thread = sys::spawn_quiet_thread("ringmark-poller", move || {
            for_thread.run(harvester, &mailbox)
        })?;
        Ok((poller, thread))
    }

    pub fn register(&self, target: Target, interest: Interest, trigger: Trigger) -> io::Result<()> {
        (lock(&self.state).watcher).register(target, interest, trigger)
    }

    pub fn unregister(&self, handle: RawHandle, interest: Interest) {
        lock(&self.state).watcher.unregister(handle, interest);
    }

    pub fn hand_over(&self, batch: &mut Vec<(Key, Syscall, Attempt)>) {
        let mut state = lock(&self.state);
        state.admit(batch);
        if state.calls.is_empty() {
            return;
        }
        state.wanted = true;
        let phase = state.phase;
        if phase == Phase::Resting || !state.runnable.is_empty() {
            state.phase = Phase::Working;
            drop(state);
            self.wake(phase);
        }
    }

    /// Takes a call back, unless its last answer is on the way.
    pub fn withdraw(&self, batch: &mut Vec<(Key, Syscall, Attempt)>, key: Key) -> bool {
        let mut state = lock(&self.state);
        state.admit(batch);
        let Some(call) = state.calls.remove(&key) else {
            return false;
        };
        if !(state.watcher).unpark(call.target.handle, call.interest(), key) {
            state.runnable.retain(|(runnable, _)| *runnable != key);
        }
        true
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closing = true;
        let phase = state.phase;
        drop(state);
        self.wake(phase);
    }

    fn wake(&self, from: Phase) {
        match from {
            Phase::Resting => self.bell.ring_one(),
            Phase::Blocked => self.interrupt.raise(),
            Phase::Working => {}
        }
    }

    fn run(&self, mut harvester: Harvester, mailbox: &Mailbox) {
        let (mut ready, mut turn, mut answers) = (Vec::new(), Vec::new(), Vec::new());
        let mut state = lock(&self.state);
        while !state.closing {
            if !state.wanted {
                state.phase = Phase::Resting;
                state = self.bell.wait(state, None);
                continue;
            }
            let may_block = state.runnable.is_empty();
            state.phase = if may_block {
                Phase::Blocked
            } else {
                Phase::Working
            };
            drop(state);
            let waited = harvester.wait((!may_block).then_some(Duration::ZERO), &mut ready);
            state = lock(&self.state);
            state.phase = Phase::Working;
            let State {
                watcher, runnable, ..
            } = &mut *state;
            for (key, events) in ready.drain(..) {
                if key == INTERRUPT_KEY {
                    self.interrupt.clear();
                }
                watcher.dispatch(key, events, |call| runnable.push((call, events)));
            }
            std::mem::swap(&mut turn, runnable);
            turn.drain(..)
                .for_each(|(key, events)| state.try_call(key, events, &mut answers));
            if let Err(error) = waited {
                state.fail_all(&error, &mut answers);
            }
            if !answers.is_empty() {
                state.wanted = false;
                // Delivered under the lock, so that a cancel's answer cannot overtake a multishot's.
                let wake_owner = mailbox.deliver(answers.drain(..));
                drop(state);
                wake_owner();
                state = lock(&self.state);
            }
        }
    }
}

impl State {
    fn admit(&mut self, batch: &mut Vec<(Key, Syscall, Attempt)>) {
        for (key, call, attempt) in batch.drain(..) {
            let earlier = self.calls.insert(key, call);
            debug_assert!(earlier.is_none(), "no two unanswered calls share a key");
            let waits_first =
                attempt == Attempt::WouldBlock || matches!(call.opcode, Opcode::Poll { .. });
            let park = || (self.watcher).park(call.target, call.interest(), attempt, key);
            match waits_first.then(park) {
                Some(Ok(None)) => {}
                Some(Ok(Some(events))) => self.runnable.push((key, events)),
                // A failure to wait is met again, and reported, on the thread.
                Some(Err(_)) | None => self.runnable.push((key, Events::empty())),
            }
        }
    }

    fn try_call(&mut self, key: Key, events: Events, answers: &mut Vec<Answer>) {
        let Some(&call) = self.calls.get(&key) else {
            return;
        };
        // SAFETY: it is among `calls`, so it is unanswered, and only this thread makes it.
        let make = || unsafe { call.make() };
        let mut produce = |output| {
            answers.push(Answer {
                key,
                reply: Reply::Done(Ok(output)),
                more: true,
            })
        };
        let result = match call.opcode {
            Opcode::Poll { .. } if events.is_empty() => Err(io::ErrorKind::WouldBlock.into()),
            // After a hang-up every wait is answered at once, so the multishot ends.
            Opcode::Poll {
                multishot: true, ..
            } if !events.intersects(Events::HANG_UP | Events::READ_HANG_UP)
                && self.watcher.has_edges(call.target.handle) =>
            {
                produce(Output::Events(events));
                Err(io::ErrorKind::WouldBlock.into())
            }
            Opcode::Poll { .. } => Ok(Output::Events(events)),
            Opcode::Accept { multishot: true } => (1..ACCEPTS_PER_TURN)
                .try_for_each(|_| make().map(&mut produce))
                .and_then(|()| make()),
            _ => make(),
        };
        let result = match result {
            Err(error)
                if error.kind() == io::ErrorKind::WouldBlock
                    && !matches!(call.opcode, Opcode::Connect(..)) =>
            {
                match (self.watcher).park(call.target, call.interest(), Attempt::WouldBlock, key) {
                    Ok(None) => return,
                    Ok(Some(events)) => return self.runnable.push((key, events)),
                    Err(error) => Err(error),
                }
            }
            result => result,
        };
        self.calls.remove(&key);
        answers.push(Answer::last(key, Reply::Done(result)));
    }

    fn fail_all(&mut self, error: &io::Error, answers: &mut Vec<Answer>) {
        self.runnable.clear();
        for (key, call) in self.calls.drain() {
            self.watcher
                .unpark(call.target.handle, call.interest(), key);
            let failure = Reply::Done(Err(io::Error::other(error.to_string())));
            answers.push(Answer::last(key, failure));
        }
    }
}

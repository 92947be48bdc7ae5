//! The threads that do what really blocks: lookups, and file work that the backend cannot do.

use std::collections::VecDeque;
use std::io;
use std::net::IpAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::backend::{Answer, Key, Reply};
use super::call::Call;
use super::mailbox::Mailbox;
use crate::queue::Lookup;
use crate::sync::{Bell, lock};
use crate::sys::process::{Reap, child_exit};
use crate::{Output, Token, sys};

/// No descriptor stands for "any child", and a blocking wait could not be cancelled.
const ANY_CHILD_INTERVAL: Duration = Duration::from_millis(2);

pub(super) enum Job {
    Call(Call),
    Addresses(Box<Lookup<String>>),
    Name(Box<Lookup<IpAddr>>),
    AnyChild,
}

/// Each kind of job has threads of its own, so that a stuck name server or disk delays no other kind.
#[derive(Clone, Copy)]
enum Lane {
    Files,
    Lookups,
    Children,
}

impl Lane {
    const ALL: [Self; 3] = [Self::Files, Self::Lookups, Self::Children];
}

impl Job {
    fn lane(&self) -> Lane {
        match self {
            Self::Call(_) => Lane::Files,
            Self::Addresses(_) | Self::Name(_) => Lane::Lookups,
            Self::AnyChild => Lane::Children,
        }
    }

    fn run(self) -> io::Result<Output> {
        match self {
            Self::Call(call) => call.make(),
            Self::Addresses(lookup) => lookup
                .resolver
                .addresses(&lookup.question)
                .map(Output::Addresses),
            Self::Name(lookup) => lookup.resolver.name(lookup.question).map(Output::Name),
            Self::AnyChild => child_exit(None, Reap::Later)
                .map(Output::Child)
                .inspect_err(|error| {
                    if error.kind() == io::ErrorKind::WouldBlock {
                        std::thread::sleep(ANY_CHILD_INTERVAL);
                    }
                }),
        }
    }
}

/// A pool for each [`Lane`].
pub(super) struct Workers {
    pools: [Pool; Lane::ALL.len()],
    /// Spares a pass with no jobs a look at each pool.
    has_batch: bool,
}

impl Workers {
    /// `limit` bounds the threads of each pool.
    pub fn new(limit: usize, mailbox: Arc<Mailbox>) -> Self {
        Self {
            pools: Lane::ALL.map(|_| Pool::new(limit, Arc::clone(&mailbox))),
            has_batch: false,
        }
    }

    pub fn start(&mut self, token: Token, job: Job) {
        self.has_batch = true;
        self.pools[job.lane() as usize].batch.push((token, job));
    }

    #[inline]
    pub fn flush(&mut self) {
        if self.has_batch {
            self.has_batch = false;
            self.pools.iter_mut().for_each(Pool::flush);
        }
    }

    /// Takes a job back, unless it has begun.
    pub fn withdraw(&mut self, token: Token) -> bool {
        self.flush();
        self.pools.iter().any(|pool| pool.withdraw(token))
    }
}

/// Threads start on demand and end with the Ring.
///
/// They wake in a chain: whoever takes a job and sees more wakes one other. Short jobs are
/// therefore done by one thread in a batch, while jobs that block each get their own.
struct Pool {
    shared: Arc<Shared>,
    /// Not yet handed over.
    batch: Vec<(Token, Job)>,
}

struct Shared {
    state: Mutex<State>,
    bell: Bell,
    mailbox: Arc<Mailbox>,
    limit: usize,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<(Token, Job)>,
    threads: Vec<JoinHandle<()>>,
    idle: usize,
    /// A thread has been woken or started, and has not looked at the jobs yet.
    help_is_coming: bool,
    closing: bool,
}

impl Pool {
    fn new(limit: usize, mailbox: Arc<Mailbox>) -> Self {
        let shared = Shared {
            state: Mutex::default(),
            bell: Bell::default(),
            mailbox,
            limit,
        };
        Self {
            shared: Arc::new(shared),
            batch: Vec::new(),
        }
    }

    fn flush(&mut self) {
        if !self.batch.is_empty() {
            let mut state = lock(&self.shared.state);
            state.jobs.extend(self.batch.drain(..));
            self.shared.call_for_help(state);
        }
    }

    fn withdraw(&self, token: Token) -> bool {
        let mut state = lock(&self.shared.state);
        let position = state.jobs.iter().position(|(queued, _)| *queued == token);
        position
            .and_then(|position| state.jobs.remove(position))
            .is_some()
    }
}

impl Shared {
    fn call_for_help(self: &Arc<Self>, mut state: std::sync::MutexGuard<'_, State>) {
        if state.jobs.is_empty() || state.help_is_coming {
            return;
        }
        if state.idle > 0 {
            state.help_is_coming = true;
            drop(state);
            self.bell.ring_one();
        } else if state.threads.len() < self.limit {
            let shared = Arc::clone(self);
            match sys::spawn_quiet_thread("ringmark-worker", move || shared.work()) {
                Ok(thread) => {
                    state.help_is_coming = true;
                    state.threads.push(thread);
                }
                Err(error) if state.threads.is_empty() => {
                    let failed = || {
                        Reply::Done(Err(io::Error::other(format!(
                            "cannot start a worker thread: {error}; raise the limit on processes \
                             (`ulimit -u`, or the cgroup's pids.max)"
                        ))))
                    };
                    self.mailbox.post(
                        state
                            .jobs
                            .drain(..)
                            .map(|(token, _)| Answer::last(Key::Operation(token), failed())),
                    );
                }
                // The threads that exist will get to the jobs.
                Err(_) => {}
            }
        }
    }

    fn work(self: Arc<Self>) {
        let mut state = lock(&self.state);
        state.help_is_coming = false;
        while !state.closing {
            let Some((token, job)) = state.jobs.pop_front() else {
                state.idle += 1;
                state = self.bell.wait(state, None);
                state.idle -= 1;
                state.help_is_coming = false;
                continue;
            };
            self.call_for_help(state);
            let result = catch_unwind(AssertUnwindSafe(|| job.run()));
            let result = result.unwrap_or_else(|_| Err(io::Error::other("the resolver panicked")));
            self.mailbox
                .post([Answer::last(Key::Operation(token), Reply::Done(result))]);
            state = lock(&self.state);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut state = lock(&self.shared.state);
        state.closing = true;
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        if !threads.is_empty() {
            self.shared.bell.ring_all();
        }
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

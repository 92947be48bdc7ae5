//! The threads that do what really blocks: lookups, and file work that the backend cannot do.

use std::io;
use std::net::IpAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use super::backend::{Answer, Key, Reply};
use super::mailbox::Mailbox;
use super::syscall::Syscall;
use crate::pool::{Duty, Pool};
use crate::queue::Lookup;
use crate::sync::lock;
use crate::sys::process::{Reap, child_exit};
use crate::{Output, Token, sys};

/// No descriptor stands for "any child", and a blocking wait could not be cancelled.
const ANY_CHILD_INTERVAL: Duration = Duration::from_millis(2);

pub(super) enum Job {
    Syscall(Syscall),
    Addresses(Box<Lookup<String>>),
    Name(Box<Lookup<IpAddr>>),
    AnyChild,
}

impl Job {
    fn lane(&self) -> usize {
        match self {
            Self::Syscall(_) => 0,
            Self::Addresses(_) | Self::Name(_) => 1,
            Self::AnyChild => 2,
        }
    }

    fn run(self) -> io::Result<Output> {
        match self {
            // SAFETY: the job has the only copy, and is answered after this.
            Self::Syscall(call) => unsafe { call.make() },
            Self::Addresses(it) => it.resolver.addresses(&it.question).map(Output::Addresses),
            Self::Name(it) => it.resolver.name(it.question).map(Output::Name),
            Self::AnyChild => {
                let exit = child_exit(None, Reap::Later);
                if matches!(&exit, Err(error) if error.kind() == io::ErrorKind::WouldBlock) {
                    std::thread::sleep(ANY_CHILD_INTERVAL);
                }
                exit.map(Output::Child)
            }
        }
    }
}

struct Lane {
    mailbox: Arc<Mailbox>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Duty for Lane {
    type Job = (Token, Job);
    type Outcome = (Token, io::Result<Output>);
    const MAY_SPIN: bool = false;

    fn start_thread(&self, pool: Arc<Pool<Self>>) -> io::Result<()> {
        let thread = sys::spawn_quiet_thread("ringmark-worker", move || pool.work());
        thread.map(|thread| lock(&self.threads).push(thread))
    }

    fn run(&self, (token, job): Self::Job) -> Self::Outcome {
        let result = catch_unwind(AssertUnwindSafe(|| job.run()));
        let panicked = |_| Err(io::Error::other("the resolver panicked"));
        (token, result.unwrap_or_else(panicked))
    }

    fn announce(&self, (token, result): Self::Outcome) {
        let answer = Answer::last(Key::Operation(token), Reply::Done(result));
        self.mailbox.deliver([answer])();
    }
}

/// A pool for each kind of job, so that a stuck name server or disk delays no other kind.
pub(super) struct Lanes {
    pools: [Arc<Pool<Lane>>; 3],
    /// Not yet handed over.
    pub batch: Vec<(Token, Job)>,
}

impl Lanes {
    /// `limit` bounds the threads of each pool. They end with the Ring.
    pub fn new(limit: usize, mailbox: &Arc<Mailbox>) -> Self {
        let lane = || Lane {
            mailbox: Arc::clone(mailbox),
            threads: Mutex::default(),
        };
        Self {
            pools: std::array::from_fn(|_| Pool::new(lane(), limit, Duration::MAX)),
            batch: Vec::new(),
        }
    }

    pub fn hand_over(&mut self) {
        for (lane, pool) in self.pools.iter().enumerate() {
            if self.batch.is_empty() {
                break;
            }
            let mut state = pool.lock();
            let jobs = self.batch.extract_if(.., |(_, job)| job.lane() == lane);
            state.jobs.extend(jobs);
            // The threads that exist will get to the jobs.
            if let Err((error, mut state)) = pool.summon(state)
                && state.threads.alive == 0
            {
                let remedy = "raise the limit on processes (`ulimit -u`, or the cgroup's pids.max)";
                for (token, _) in state.jobs.drain(..) {
                    let message = format!("cannot start a worker thread: {error}; {remedy}");
                    pool.duty.announce((token, Err(io::Error::other(message))));
                }
            }
        }
    }

    /// Takes a job back, unless it has begun.
    pub fn withdraw(&self, token: Token) -> bool {
        debug_assert!(self.batch.is_empty(), "a launch hands its jobs over");
        self.pools.iter().any(|pool| {
            let jobs = &mut pool.lock().jobs;
            let position = jobs.iter().position(|(queued, _)| *queued == token);
            position.and_then(|at| jobs.remove(at)).is_some()
        })
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        for pool in &self.pools {
            pool.close();
            let threads = std::mem::take(&mut *lock(&pool.duty.threads));
            threads.into_iter().for_each(|thread| drop(thread.join()));
        }
    }
}

//! The simplest queue that keeps the contract. It only waits, and each wait looks at everything.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use ringmark_engine::{
    Completion, Descriptor, Events, Interest, Member, Operation, OperationQueue, Output,
    QueueError, Request, Status, Submitted, Token,
};
use rustix::event::{PollFd, PollFlags, Timespec};

/// Some systems take the timeout as an `int` of milliseconds.
const LONGEST_POLL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Poll2 {
    /// Tokens are never reused, so a late cancel is harmless.
    last_token: u64,
    waiting: BTreeMap<u64, Request>,
    /// Oldest first.
    finished: Vec<(u64, Completion)>,
}

/// What each descriptor that is waited on was ready for.
type Readiness = HashMap<(i32, Interest), bool>;

/// The things that can end a request: an Any's members, or else its one descriptor.
fn members(request: &Request) -> Vec<Member> {
    match (&request.operation, request.operation.readiness()) {
        (Operation::Any { members }, _) => members.clone(),
        (_, Some((descriptor, interest))) => vec![Member::Poll(descriptor.clone(), interest)],
        _ => Vec::new(),
    }
}

fn is_empty_any(request: &Request) -> bool {
    matches!(&request.operation, Operation::Any { members } if members.is_empty())
}

fn status(request: &Request, ready: &Readiness, now: Instant) -> Option<Status> {
    let has_finished = |member: &Member| match member {
        Member::Poll(descriptor, interest) => ready[&(descriptor.as_raw_fd(), *interest)],
        Member::Timer(due) => *due <= now,
    };
    let members = members(request);
    let finished: Vec<_> = (0..members.len())
        .filter(|at| has_finished(&members[*at]))
        .collect();
    let done = |output| Some(Status::Done(Ok(output)));
    // Readiness comes before the deadline, so that what arrived in time is never a timeout.
    match &request.operation {
        Operation::Any { .. } if !finished.is_empty() || members.is_empty() => {
            done(Output::Members(finished))
        }
        Operation::Poll { interest, .. } if !finished.is_empty() => {
            done(Output::Events(interest.event()))
        }
        _ if !finished.is_empty() => Some(Status::Ready),
        _ if request.deadline.is_none_or(|due| due > now) => None,
        Operation::Timer => done(Output::Nothing),
        _ => Some(Status::Timeout),
    }
}

impl Poll2 {
    /// Calls `poll` once, sleeping until `limit` at most, and moves what has ended to `finished`.
    fn pass(&mut self, limit: Option<Instant>) -> io::Result<()> {
        let mut wake_times = Vec::from_iter(limit);
        let mut watched: HashMap<(i32, Interest), Descriptor> = HashMap::new();
        for request in self.waiting.values() {
            wake_times.extend(request.deadline);
            wake_times.extend(is_empty_any(request).then(Instant::now));
            for member in members(request) {
                match member {
                    Member::Poll(descriptor, interest) => {
                        watched.insert((descriptor.as_raw_fd(), interest), descriptor);
                    }
                    Member::Timer(due) => wake_times.push(due),
                }
            }
        }
        let time_left = |due: Instant| due.saturating_duration_since(Instant::now());
        let timeout = wake_times
            .into_iter()
            .map(time_left)
            .fold(LONGEST_POLL, Duration::min);
        let ready = poll(&watched, timeout)?;

        let now = Instant::now();
        let ending = |(token, request): (&u64, &Request)| {
            Some((request.deadline, *token, status(request, &ready, now)?))
        };
        let mut ended: Vec<_> = self.waiting.iter().filter_map(ending).collect();
        ended.sort_by_key(|(deadline, ..)| *deadline);
        for (_, token, status) in ended {
            let request = self.waiting.remove(&token);
            self.finished
                .extend(request.map(|request| (token, request.complete(status))));
        }
        Ok(())
    }
}

fn poll(
    watched: &HashMap<(i32, Interest), Descriptor>,
    timeout: Duration,
) -> io::Result<Readiness> {
    let flags = |interest: Interest| match interest.event() {
        Events::READ => PollFlags::IN,
        Events::WRITE => PollFlags::OUT,
        _ => PollFlags::PRI,
    };
    let entries = watched
        .iter()
        .map(|((_, interest), descriptor)| PollFd::new(descriptor, flags(*interest)));
    let mut entries: Vec<_> = entries.collect();
    match rustix::event::poll(&mut entries, Timespec::try_from(timeout).ok().as_ref()) {
        // The caller's loop works to a fixed instant, so a signal costs only another pass.
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let is_ready = entries.iter().map(|entry| !entry.revents().is_empty());
    Ok(watched.keys().copied().zip(is_ready).collect())
}

impl OperationQueue for Poll2 {
    fn submit(&mut self, request: Request) -> Submitted {
        let is_timed = matches!(request.operation, Operation::Timer | Operation::Any { .. });
        if !is_timed && request.operation.readiness().is_none() {
            return request.complete_inline(Status::Unsupported);
        }
        self.last_token += 1;
        self.waiting.insert(self.last_token, request);
        Submitted::Pending(Token(self.last_token))
    }

    fn cancel(&mut self, token: Token) -> Result<(), QueueError> {
        self.waiting.remove(&token.0);
        self.finished.retain(|(finished, _)| *finished != token.0);
        Ok(())
    }

    fn wait_completions(
        &mut self,
        timeout: Option<Duration>,
        max: usize,
        completions: &mut Vec<Completion>,
    ) -> Result<(), QueueError> {
        if max == 0 {
            return Err(QueueError::ZeroMax);
        }
        let limit = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let is_endless =
            |it: &Request| matches!(it.operation, Operation::Timer) && it.deadline.is_none();
        while self.finished.is_empty() {
            if limit.is_none() && self.waiting.values().all(is_endless) {
                return Err(QueueError::Deadlock);
            }
            self.pass(limit)?;
            if limit.is_some_and(|limit| limit <= Instant::now()) {
                break;
            }
        }
        let delivered = self.finished.drain(..max.min(self.finished.len()));
        completions.extend(delivered.map(|(_, completion)| completion));
        Ok(())
    }

    fn count_pending(&self) -> usize {
        self.waiting.len() + self.finished.len()
    }

    fn only_waits(&self) -> bool {
        true
    }
}

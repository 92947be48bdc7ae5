//! The round trips of `socket` and `pipe` as a state machine, for the hand-written loops. It does
//! what the tasks of the other subjects do: the same copies, checks and looks at the clock.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Instant;

use crate::buffer::Buffer;
use crate::endpoint::{self, Endpoint};
use crate::error::Result;
use crate::payload::{Messages, Pattern, Verifier};
use crate::round::{Round, Work};
use crate::runtime::{Duty, Job, Outcome, in_one_poll};
use crate::sys::LocalEndpoint;
use crate::tally::Tally;
use crate::window::Rest;
use crate::workload::{Plan, RoundTrips, read_capacity};
use crate::{Error, Ready, Slice, Turn};

/// What a party waits to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Write,
    Read,
    /// A caller before the first slice, and after the last.
    Rest,
}

/// One end of a connection. Callers have the even indices, each followed by its answerer.
pub struct Party {
    pub next: Next,
    reader: OwnedFd,
    /// The second pipe. A socket has none.
    writer: Option<OwnedFd>,
    /// A caller's request, or the batch that an answerer collects and sends back.
    output: Buffer,
    written: usize,
    batch: usize,
    caller: Option<Caller>,
}

struct Caller {
    connection: usize,
    requests: Messages,
    verifier: Verifier,
    reply: Buffer,
    pipeline: u64,
    unsent: u64,
    sent: u64,
}

/// The slice in progress.
pub struct Score {
    tally: Tally,
    /// Once the last slice is over, the callers that are not resting yet.
    finishing: Option<usize>,
    pub system_calls: u64,
}

impl Score {
    /// Whether the loop should make another pass.
    #[inline]
    pub fn goes_on(&self) -> bool {
        self.finishing
            .map_or(!self.tally.is_over(), |working| working > 0)
    }
}

impl Party {
    fn new(end: Endpoint, output: Buffer, batch: usize, caller: Option<Caller>) -> Self {
        let (reader, writer) = match end {
            Endpoint::Tcp(socket) => (socket.into(), None),
            Endpoint::Local(LocalEndpoint::Socket(socket)) => (socket.into(), None),
            Endpoint::Local(LocalEndpoint::Pipes(reader, writer)) => {
                (reader.into(), Some(writer.into()))
            }
        };
        let next = if caller.is_some() {
            Next::Rest
        } else {
            Next::Read
        };
        Self {
            next,
            reader,
            writer,
            output,
            written: 0,
            batch,
            caller,
        }
    }

    pub fn is_socket(&self) -> bool {
        self.writer.is_none()
    }

    pub fn reader(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    pub fn writer(&self) -> BorrowedFd<'_> {
        self.writer.as_ref().unwrap_or(&self.reader).as_fd()
    }

    /// How many requests it writes before it reads, and their size. An answerer has none.
    pub fn requests(&self) -> Option<(usize, usize)> {
        let pipeline = self.caller.as_ref()?.pipeline as usize;
        Some((pipeline, self.batch / pipeline))
    }

    /// All the memory that it writes from, and all that it reads into. Only before its first call.
    pub fn memory(&mut self) -> [libc::iovec; 2] {
        let describe = |block: &mut [u8]| libc::iovec {
            iov_base: block.as_mut_ptr().cast(),
            iov_len: block.len(),
        };
        [describe(self.output.space()), describe(self.inlet().1)]
    }

    /// Makes a caller begin a round trip.
    #[inline]
    pub fn call(&mut self) {
        let caller = self.caller.as_mut().expect("only callers call");
        caller.sent += caller.pipeline;
        caller.unsent = caller.pipeline - 1;
        caller.requests.fill(&mut self.output);
        self.next = Next::Write;
    }

    #[inline]
    pub fn unwritten(&self) -> &[u8] {
        &self.output[self.written..]
    }

    /// Whether it will turn to reading, and so leave these bytes alone until the other end has
    /// had them all.
    #[inline]
    pub fn is_last_write(&self) -> bool {
        self.caller.as_ref().is_none_or(|caller| caller.unsent == 0)
    }

    #[inline]
    pub fn wrote(&mut self, count: usize) {
        self.written += count;
        if self.written < self.output.len() {
            return;
        }
        self.written = 0;
        match &mut self.caller {
            Some(caller) if caller.unsent > 0 => {
                caller.unsent -= 1;
                caller.requests.fill(&mut self.output);
            }
            _ => {
                self.output.clear();
                self.next = Next::Read;
            }
        }
    }

    /// The descriptor to read, and where to put its bytes.
    #[inline]
    pub fn inlet(&mut self) -> (BorrowedFd<'_>, &mut [u8]) {
        let buffer = self
            .caller
            .as_mut()
            .map_or(&mut self.output, |caller| &mut caller.reply);
        (self.reader.as_fd(), buffer.space())
    }

    /// Takes the count of a read into [`Self::inlet`].
    #[inline]
    pub fn read(&mut self, count: usize, score: &mut Score) -> Result<()> {
        match &mut self.caller {
            Some(caller) => caller
                .verifier
                .check(&caller.reply.space()[..count], caller.sent)?,
            None => self.collect(count)?,
        }
        self.settle(score);
        Ok(())
    }

    /// Takes bytes that were read into other memory.
    #[inline]
    pub fn received(&mut self, bytes: &[u8], score: &mut Score) -> Result<()> {
        match &mut self.caller {
            Some(caller) => caller.verifier.check(bytes, caller.sent)?,
            None => {
                let surplus = || Error::WrongBytes("a server got more than was sent".to_owned());
                self.output
                    .space()
                    .get_mut(..bytes.len())
                    .ok_or_else(surplus)?
                    .copy_from_slice(bytes);
                self.collect(bytes.len())?;
            }
        }
        self.settle(score);
        Ok(())
    }

    #[inline]
    fn collect(&mut self, count: usize) -> Result<()> {
        match self.output.grow(Ok(count)) {
            Ok(1..) => Ok(()),
            _ => Err(Error::Failed(
                "a server's connection was closed early".to_owned(),
            )),
        }
    }

    #[inline]
    fn settle(&mut self, score: &mut Score) {
        match &self.caller {
            None if self.output.len() >= self.batch => self.next = Next::Write,
            Some(caller) if caller.verifier.whole() == caller.sent => {
                (score.tally).record(caller.connection, caller.pipeline, None, Instant::now());
                if let Some(working) = &mut score.finishing {
                    self.next = Next::Rest;
                    *working -= 1;
                } else {
                    self.call();
                }
            }
            _ => {}
        }
    }
}

fn parties(plan: RoundTrips, seed: u64) -> Result<Vec<Party>> {
    let (pattern, batch) = (Pattern::new(plan.size, seed), plan.batch());
    let both = |(connection, [near, far]): (usize, [Endpoint; 2])| {
        let caller = Caller {
            connection,
            requests: pattern.messages(connection),
            verifier: pattern.verifier(connection),
            reply: Buffer::new(read_capacity(batch)),
            pipeline: plan.pipeline as u64,
            unsent: 0,
            sent: 0,
        };
        [
            Party::new(near, Buffer::new(plan.size), batch, Some(caller)),
            Party::new(far, Buffer::new(batch + 64), batch, None),
        ]
    };
    Ok(endpoint::pairs(plan.transport, plan.connections)?
        .into_iter()
        .enumerate()
        .flat_map(both)
        .collect())
}

/// A loop that moves the parties' bytes.
pub trait HandLoop {
    fn adopt(&mut self, parties: Vec<Party>) -> Result<()>;

    /// Starts every caller.
    fn start(&mut self, score: &mut Score) -> Result<()>;

    /// Makes passes for as long as the score says, and leaves the rest in flight.
    fn turn(&mut self, score: &mut Score) -> Result<()>;
}

pub fn run(mut hand_loop: impl HandLoop, ready: Ready, job: Job<'_>) -> Result<Outcome> {
    let (plan, round) = match job.duty {
        Duty::Probe => return Ok(Outcome::Probed(ready)),
        Duty::Round(&Plan::RoundTrips(plan), setting, driver) => (
            plan,
            Round {
                setting,
                driver,
                ready,
                slow: job.slow,
                plant: None,
            },
        ),
        _ => unreachable!("`check_subject` lets only round trips through"),
    };
    hand_loop.adopt(parties(plan, round.setting.seed)?)?;
    let score = Score {
        tally: Tally::new(plan.connections, Rest::Paused, round.heartbeat()),
        finishing: None,
        system_calls: 0,
    };
    let mut work = Scored {
        hand_loop,
        score,
        callers: plan.connections,
        started: false,
    };
    let total = in_one_poll(round.take_turns(&mut work))?;
    Ok(Outcome::Ran(Box::new(
        work.score.tally.ledger.summary(total),
    )))
}

struct Scored<L> {
    hand_loop: L,
    score: Score,
    callers: usize,
    started: bool,
}

impl<L: HandLoop> Work for Scored<L> {
    async fn slice(&mut self, turn: Turn) -> Result<Slice> {
        self.score.tally.begin(turn, Instant::now());
        if !std::mem::replace(&mut self.started, true) {
            self.hand_loop.start(&mut self.score)?;
        }
        self.hand_loop.turn(&mut self.score)?;
        Ok(self.score.tally.end(Instant::now()))
    }

    async fn finish(&mut self) -> Result<()> {
        self.score.finishing = Some(self.callers);
        self.hand_loop.turn(&mut self.score)
    }

    fn system_calls(&self) -> Option<u64> {
        Some(self.score.system_calls)
    }
}

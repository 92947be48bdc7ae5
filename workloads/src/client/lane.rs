//! One thread of the client, with its share of the connections.
//!
//! With a CPU to itself it polls without sleeping: a client that slept would make the server pay to
//! wake it, more or less often depending on the server.

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ringmark_engine::Completion;

use super::connection::{Connection, Traces, dial};
use super::demand::{Demand, Traffic};
use super::open_loop::Schedule;
use super::pace::{Effort, LONGEST_SILENCE, Pace};
use super::protocol::{self, Impression, Protocol};
use super::wire::{Wire, index_of};
use crate::error::{Doing, Result};
use crate::tally::Tally;

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
const BETWEEN_GREETINGS: Duration = Duration::from_millis(10);
/// A lane that sleeps looks this often whether another has failed.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// What all the lanes have in common.
pub struct Shared {
    pub demand: Demand,
    pub protocol: Protocol,
    /// The connections are dealt out over them.
    pub addresses: Vec<SocketAddr>,
    pub sleeps: bool,
    pub io_uring: bool,
    pub failed: AtomicBool,
    pub score: Mutex<Score>,
}

/// One score for all, entered once a pass. Windows of their own would let a lane that ends its
/// window first leave the others an easier server.
pub struct Score {
    pub tally: Tally,
    pub last_reply: Instant,
    pub schedule: Option<Schedule>,
    pub traces: Traces,
}

impl Shared {
    pub fn score(&self) -> MutexGuard<'_, Score> {
        self.score.lock().expect("scoring does not panic")
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    pub fn address(&self, number: usize) -> SocketAddr {
        self.addresses[number % self.addresses.len()]
    }

    pub fn connection(&self, number: usize, index: usize) -> Connection {
        let manners = self.protocol.manners(&self.demand);
        let conversation = self.protocol.conversation(number);
        Connection::new(number, index, self.address(number), manners, conversation)
    }
}

/// A wire, and a pass over it.
pub struct Watch {
    pub wire: Wire,
    completions: Vec<Completion>,
}

impl Watch {
    pub fn new(wire: Wire) -> Self {
        Self {
            wire,
            completions: Vec::new(),
        }
    }

    /// Calls `replied` with the index of each connection whose batch is now answered, and says
    /// whether there was anything to do.
    pub fn pass(
        &mut self,
        connections: &mut [Connection],
        patience: Duration,
        mut replied: impl FnMut(usize),
    ) -> Result<bool> {
        self.wire.wait(patience)?;
        self.wire.take_arrived(&mut self.completions);
        let worked = !self.completions.is_empty();
        for completion in self.completions.drain(..) {
            let index = index_of(&completion);
            if connections[index].complete(completion, &mut self.wire)? {
                replied(index);
            }
        }
        Ok(worked)
    }

    /// Waits, untimed, until that many batches are answered.
    pub fn collect(
        &mut self,
        connections: &mut [Connection],
        mut owed: usize,
        patience: Duration,
    ) -> Result<()> {
        let mut pace = Pace::new();
        while owed > 0 {
            let before = owed;
            let worked = self.pass(connections, patience, |_| owed -= 1)?;
            pace.note_owed(worked, owed < before)?;
        }
        Ok(())
    }

    /// With no request out, finds any surplus, and the connections that the server has closed.
    pub fn catch_up(&mut self, connections: &mut [Connection]) -> Result<()> {
        while self.pass(connections, Duration::ZERO, |_| {})? {}
        Ok(())
    }

    /// Checks that the server has sent nothing more, and closes the connections.
    pub fn close(&mut self, connections: &mut [Connection]) -> Result<()> {
        self.catch_up(connections)?;
        (connections.iter_mut()).try_for_each(|connection| connection.close(&mut self.wire))
    }
}

pub struct Lane {
    pub shared: Arc<Shared>,
    pub watch: Watch,
    pub connections: Vec<Connection>,
    /// The connection that the last open loop would have used next.
    pub next_free: usize,
}

impl Lane {
    /// Each connection is answered before the next is opened, so that the shortest backlog will do.
    pub fn open(shared: Arc<Shared>, numbers: Range<usize>) -> Result<Self> {
        // A burst makes its own connections, and moves them between two wires.
        let (wire, numbers) = match shared.demand.traffic {
            Traffic::Burst { .. } => (Wire::polling(16)?, 0..0),
            _ if shared.io_uring => (Wire::on_io_uring()?, numbers),
            _ => (Wire::polling(16)?, numbers),
        };
        let mut lane = Self {
            shared,
            watch: Watch::new(wire),
            connections: Vec::new(),
            next_free: 0,
        };
        for (index, number) in numbers.enumerate() {
            lane.greet(number, index)?;
            while let requests @ 1.. = lane.connections[index].conversation.next_preparations() {
                lane.exchange(index, requests)?;
            }
        }
        Ok(lane)
    }

    /// Adds a connection, and has its first request answered.
    fn greet(&mut self, number: usize, index: usize) -> Result<()> {
        let (address, began) = (self.shared.address(number), Instant::now());
        loop {
            let socket = dial(address, Some(CONNECT_PATIENCE)).doing("connecting to the server")?;
            let mut connection = self.shared.connection(number, index);
            connection.attach(socket, &mut self.watch.wire)?;
            self.connections.push(connection);
            let Err(error) = self.exchange(index, 1) else {
                return Ok(());
            };
            let mut connection = self.connections.swap_remove(index);
            // A server that takes one connection at a time is then free for the next.
            connection.close(&mut self.watch.wire)?;
            match connection.conversation.impression() {
                Impression::NotReady if began.elapsed() < LONGEST_SILENCE => {
                    std::thread::sleep(BETWEEN_GREETINGS)
                }
                Impression::Foreign if number == 0 => {
                    return Err(protocol::mismatch(&self.shared.protocol, address).unwrap_or(error));
                }
                _ => return Err(error),
            }
        }
    }

    fn exchange(&mut self, index: usize, requests: usize) -> Result<()> {
        self.connections[index].send(requests, &mut self.watch.wire)?;
        let patience = self.patience(LONGEST_SLEEP);
        self.watch.collect(&mut self.connections, 1, patience)
    }

    /// How long a pass may wait, if nothing is due for that long.
    pub fn patience(&self, nothing_due_for: Duration) -> Duration {
        nothing_due_for * u32::from(self.shared.sleeps)
    }

    pub fn send(&mut self, index: usize) -> Result<()> {
        self.connections[index].send(self.shared.demand.pipeline, &mut self.watch.wire)
    }

    /// Its part of a turn that the tally has begun.
    pub fn closed_loop(&mut self) -> Result<Effort> {
        self.watch.catch_up(&mut self.connections)?;
        let (mut pace, mut working) = (Pace::new(), self.connections.len());
        pace.counting = self.shared.score().tally.is_counting();
        (0..working).try_for_each(|index| self.send(index))?;
        pace.note(true);
        let (patience, mut replied) = (self.patience(LONGEST_SLEEP), Vec::new());
        while working > 0 && !self.shared.has_failed() {
            replied.clear();
            let worked =
                (self.watch).pass(&mut self.connections, patience, |index| replied.push(index))?;
            let (going_on, counting) = match replied.is_empty() {
                true => (0, pace.counting),
                false => self.enter(&replied),
            };
            working -= replied.len() - going_on;
            (replied[..going_on].iter()).try_for_each(|&index| self.send(index))?;
            pace.note_owed(worked, !replied.is_empty())?;
            pace.counting = counting;
        }
        Ok(pace.effort)
    }

    /// Scores batches. Says how many of them ended before the turn did, and whether the next count.
    fn enter(&self, replied: &[usize]) -> (usize, bool) {
        let mut score = self.shared.score();
        let (now, requests) = (Instant::now(), self.shared.demand.pipeline as u64);
        score.last_reply = now;
        let mut going_on = 0;
        for &index in replied {
            (score.tally).record(self.connections[index].number, requests, None, now);
            going_on += usize::from(!score.tally.is_over());
        }
        (going_on, score.tally.is_counting())
    }

    pub fn close(&mut self) -> Result<Effort> {
        self.watch.close(&mut self.connections)?;
        let all = &mut self.shared.score().traces;
        for Connection { traces, .. } in &self.connections {
            all.replies += traces.replies;
            all.body_bytes += traces.body_bytes;
            all.cuts += traces.cuts;
        }
        Ok(Effort::default())
    }
}

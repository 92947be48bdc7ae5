//! Seeded random sequences, held against a model and against the Poll queue.

use std::collections::VecDeque;

use fastrand::Rng;

use crate::soak::Churn;
use crate::support::*;

const SEEDS: std::ops::Range<u64> = 0..8;
const STEPS: usize = 150;
const CONNECTIONS: usize = 4;

/// What a step showed. None of it may depend on the backend, or on who won a race.
#[derive(Debug, PartialEq)]
enum Outcome {
    Read(Vec<u8>),
    TimedOut,
    Wrote(usize),
    EndedAfter(Vec<u8>),
    PeerSawTheEnd,
}

struct Connection {
    socket: Descriptor,
    peer: Option<Peer>,
    /// Sent by the peer, and not yet received.
    owed: VecDeque<u8>,
    /// Received since the last outcome.
    received: Vec<u8>,
    has_ended: bool,
    /// It has a read pending.
    token: Option<Token>,
    timeouts: usize,
}

struct Walk<'a> {
    subject: &'a Subject,
    queue: Audited,
    connections: Vec<Connection>,
}

impl Connection {
    fn new((socket, peer): (Descriptor, Peer)) -> Self {
        Self {
            socket,
            peer: Some(peer),
            owed: VecDeque::new(),
            received: Vec::new(),
            has_ended: false,
            token: None,
            timeouts: 0,
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        let due: Vec<u8> = self
            .owed
            .drain(..bytes.len().min(self.owed.len()))
            .collect();
        same_bytes(bytes, due);
        self.received.extend(bytes);
        self.has_ended = bytes.is_empty();
        let may_end = self.peer.is_none() && self.owed.is_empty();
        check(
            may_end || !self.has_ended,
            "end-of-file only after the last byte",
            self.owed.len(),
        );
    }
}

impl Walk<'_> {
    fn step(&mut self, random: &mut Rng) -> Option<Outcome> {
        // Every step draws the same numbers, so that races cannot change the sequence.
        let (action, at, size) = (
            random.u8(..24),
            random.usize(..CONNECTIONS),
            random.usize(1..200),
        );
        let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..))
            .take(size)
            .collect();
        match action {
            0..=3 => self.start_read(at, size, None),
            4..=5 => self.start_read(at, size, Some(after(Duration::from_micros(size as u64)))),
            6..=9 => {
                self.connections[at].owed.extend(&bytes);
                self.connections[at].peer.as_ref()?.send(bytes);
            }
            10..=13 => self.cancel(at),
            14..=15 => self.wait(ms(0), 1 + size % 3),
            16..=17 => {
                return Some(Outcome::Read(
                    self.read_until(at, size, |it| it.owed.is_empty()),
                ));
            }
            18 => return Some(self.time_out(at)),
            19..=20 => return Some(self.write(at, bytes)),
            21 => {
                self.connections[at].peer = None;
                let last = self.read_until(at, size, |it| it.has_ended);
                self.replace(at);
                return Some(Outcome::EndedAfter(last));
            }
            22 => {
                self.replace(at)?.expect_end();
                return Some(Outcome::PeerSawTheEnd);
            }
            _ => {
                self.queue = self.subject.queue().unsettled();
                self.connections.iter_mut().for_each(|it| it.token = None);
            }
        }
        None
    }

    fn start_read(&mut self, at: usize, room: usize, deadline: Option<Instant>) {
        let connection = &mut self.connections[at];
        if connection.token.is_some() {
            return;
        }
        let mut into = vec![0; room];
        if let Some(count) = connection.socket.read_leftovers(&mut into, false) {
            return connection.take(&into[..count.unwrap()]);
        }
        match self.queue.submit(
            recv_into(&connection.socket, room, false)
                .until(deadline)
                .tagged(at as u64),
        ) {
            Submitted::Pending(token) => connection.token = Some(token),
            Submitted::Completed(completion) => self.absorb(completion),
        }
    }

    fn absorb(&mut self, completion: Completion) {
        let connection = &mut self.connections[completion.tag as usize];
        connection.token = None;
        match completion.status {
            Status::Timeout => connection.timeouts += 1,
            Status::Ready if would_block(&connection.socket) => {}
            _ => connection.take(&received(completion)),
        }
    }

    fn wait(&mut self, timeout: Duration, max: usize) {
        self.queue
            .wait(Some(timeout), max)
            .into_iter()
            .for_each(|it| self.absorb(it));
    }

    fn cancel(&mut self, at: usize) {
        if let Some(token) = self.connections[at].token.take() {
            self.queue.cancel(token).unwrap();
        }
    }

    fn read_until(&mut self, at: usize, room: usize, is_done: fn(&Connection) -> bool) -> Vec<u8> {
        while !is_done(&self.connections[at]) {
            self.start_read(at, room, None);
            if self.connections[at].token.is_some() {
                let completion = self.queue.next();
                self.absorb(completion);
            }
        }
        std::mem::take(&mut self.connections[at].received)
    }

    fn time_out(&mut self, at: usize) -> Outcome {
        self.read_until(at, 4096, |it| it.owed.is_empty());
        self.cancel(at);
        self.connections[at].timeouts = 0;
        while self.connections[at].timeouts == 0 {
            self.start_read(at, 16, Some(after(Duration::from_micros(100))));
            self.wait(ms(1), 4);
        }
        Outcome::TimedOut
    }

    fn write(&mut self, at: usize, bytes: Vec<u8>) -> Outcome {
        let request = send(&self.connections[at].socket, bytes.clone()).tagged(u64::MAX);
        let mut completion = match self.queue.submit(request) {
            Submitted::Completed(completion) => completion,
            Submitted::Pending(_) => self.queue.next(),
        };
        while completion.tag != u64::MAX {
            self.absorb(completion);
            completion = self.queue.next();
        }
        let count = sent(completion);
        self.connections[at]
            .peer
            .iter()
            .for_each(|peer| peer.expect(&bytes[..count]));
        Outcome::Wrote(count)
    }

    /// Closes our end as a stream would, and returns the peer.
    fn replace(&mut self, at: usize) -> Option<Peer> {
        self.cancel(at);
        let old = std::mem::replace(
            &mut self.connections[at],
            Connection::new(self.queue.socket()),
        );
        self.queue.remove(&old.socket, Interest::Read).unwrap();
        self.queue.settle(&old.socket).unwrap();
        old.peer
    }
}

fn outcomes(subject: &Subject, seed: u64) -> Vec<Outcome> {
    let mut queue = subject.queue().unsettled();
    let connections = (0..CONNECTIONS)
        .map(|_| Connection::new(queue.socket()))
        .collect();
    let (mut walk, mut random) = (
        Walk {
            subject,
            queue,
            connections,
        },
        Rng::with_seed(seed),
    );
    let outcomes = (0..STEPS).filter_map(|_| walk.step(&mut random)).collect();
    (0..CONNECTIONS).for_each(|at| walk.cancel(at));
    walk.queue.settle_all();
    outcomes
}

cases!(
    /// Random submits, cancels, deadlines, writes, closes and drops give the same bytes and outcomes on every queue.
    #[case(Every)]
    fn same_outcomes_on_every_queue(subject: &Subject) {
        let reference = Subject::of(spec::QueueSpec::new(spec::QueueKind::Poll));
        for seed in SEEDS {
            let (seen, expected) = (outcomes(subject, seed), outcomes(&reference, seed));
            let difference = seen
                .iter()
                .zip(&expected)
                .find(|(seen, expected)| seen != expected);
            same(
                &format!("the first difference, with seed {seed}"),
                difference,
                None,
            );
            same("outcomes", seen.len(), expected.len());
        }
    }

    /// Transfers whose readers, writers and acceptors time out and are killed at random lose no byte.
    #[case(Every)]
    fn random_kills_lose_nothing(subject: &Subject) {
        let mut churn = Churn::new(subject, 1);
        (0..10).for_each(|_| churn.round());
        let figures = churn.figures();
        check(
            figures.kills > 0 && figures.bytes > 0,
            "bytes move and fibers are killed",
            figures,
        );
    }
);

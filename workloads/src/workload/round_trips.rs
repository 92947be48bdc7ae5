//! `socket` and `pipe`: round trips between two tasks of the subject.

use std::time::{Duration, Instant};

use super::{Definition, Plan, connections, read_capacity, size};
use crate::buffer::Buffer;
use crate::crew::{Crew, Done, Task};
use crate::endpoint::{self, Transport};
use crate::error::{Doing, Result};
use crate::payload::{Messages, Pattern, Verifier};
use crate::round::Round;
use crate::runtime::{Runtime, Stream};
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const CONNS: Parameter = connections("conns", "Connections").spelled("64");
const PAIRS: Parameter = connections("pairs", "Pairs of pipes")
    .spelled("64")
    .words("{} pair{s}");
const SIZE: Parameter = size("The size of a request, and of its reply")
    .spelled("64")
    .words("{} messages");
const FAMILY: Parameter = Parameter::new(
    "family",
    Accepts::Word(&["tcp", "unix"]),
    "The kind of socket",
)
.spelled("tcp")
.choices(&[("tcp", "TCP"), ("unix", "Unix sockets")]);
const PIPELINE: Parameter = Parameter::new(
    "pipeline",
    Accepts::Count(1024),
    "Requests written, one by one, before any reply is read",
)
.spelled("1")
.words("pipelines of {}");
const DEADLINES: Parameter = Parameter::new(
    "deadlines",
    Accepts::Switch,
    "Every read and write carries a deadline",
)
.implied("off");

/// Long enough that a server's read outlasts the other subjects' turns.
const TIMEOUT: Duration = Duration::from_secs(600);

pub const DEFINITIONS: &[Definition] = &[SOCKET, PIPE];

const SOCKET: Definition = Definition {
    entry: Entry {
        name: "socket",
        summary: "A round trip over a socket; both ends are tasks in the subject",
        parameters: &[&CONNS, &SIZE, &FAMILY, &PIPELINE, &DEADLINES],
    },
    title: "{family}",
    kind: WorkloadKind::Sockets,
    unit: "round trips/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        let unix = values.get::<&str>(&FAMILY) == "unix";
        Ok(Plan::RoundTrips(RoundTrips {
            transport: if unix {
                Transport::Unix
            } else {
                Transport::Tcp
            },
            connections: values.get(&CONNS),
            size: values.get(&SIZE),
            pipeline: values.get(&PIPELINE),
            deadlines: values.get(&DEADLINES),
        }))
    },
};

const PIPE: Definition = Definition {
    entry: Entry {
        name: "pipe",
        summary: "A round trip over two pipes",
        parameters: &[&PAIRS, &SIZE, &DEADLINES],
    },
    title: "Pipes",
    kind: WorkloadKind::Pipes,
    unit: "round trips/s",
    concurrency: Some(&PAIRS),
    plan: |values| {
        Ok(Plan::RoundTrips(RoundTrips {
            transport: Transport::Pipes,
            connections: values.get(&PAIRS),
            size: values.get(&SIZE),
            pipeline: 1,
            deadlines: values.get(&DEADLINES),
        }))
    },
};

#[derive(Clone, Copy, Debug)]
pub struct RoundTrips {
    pub transport: Transport,
    pub connections: usize,
    pub size: usize,
    pub pipeline: usize,
    pub deadlines: bool,
}

impl RoundTrips {
    /// The bytes that a client writes before it reads.
    pub fn batch(&self) -> usize {
        self.size * self.pipeline
    }

    pub fn needs(&self) -> Needs {
        let descriptors = if self.transport == Transport::Pipes {
            4
        } else {
            2
        };
        let buffers = self.size + self.batch() + read_capacity(self.batch());
        let memory = self.connections as u64 * buffers as u64;
        let mut needs = Needs::inside(self.connections * descriptors, memory)
            .keeping_in_flight(self.connections * self.pipeline)
            .reading(self.connections * 2, read_capacity(self.batch()));
        needs.shape.timers = self.deadlines;
        needs.local_endpoints = self.transport != Transport::Tcp;
        needs
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let pattern = Pattern::new(self.size, round.setting.seed);
        let mut crew = Crew::new(runtime, &round, self.connections, Rest::Paused);
        let pairs = endpoint::streams(
            runtime,
            self.transport,
            self.connections,
            self.deadlines.then_some(TIMEOUT),
        )?;
        for (index, [near, far]) in pairs.into_iter().enumerate() {
            crew.add_helper(answer(far, self.batch()));
            crew.add_task(Caller::new(near, &pattern, index, self.size, self.pipeline));
        }
        crew.take_turns(round).await
    }
}

/// Reads a whole batch before it writes any back. The two ends are then never both writing, so no
/// size can deadlock them.
pub async fn answer(mut stream: impl Stream, batch: usize) -> Result<()> {
    let mut buffer = Buffer::new(batch + 64);
    loop {
        buffer.clear();
        while buffer.len() < batch {
            if stream.read(&mut buffer).await.doing("reading a request")? == 0 {
                return Err(Error::Failed(
                    "a server's connection was closed early".to_owned(),
                ));
            }
        }
        stream
            .write_all(&mut buffer)
            .await
            .doing("writing a reply")?;
    }
}

/// The end of a connection that sends requests and verifies their replies.
pub struct Caller<S> {
    stream: S,
    requests: Messages,
    verifier: Verifier,
    pipeline: u64,
    request: Buffer,
    reply: Buffer,
}

impl<S: Stream> Caller<S> {
    pub fn new(stream: S, pattern: &Pattern, index: usize, size: usize, pipeline: usize) -> Self {
        Self {
            stream,
            requests: pattern.messages(index),
            verifier: pattern.verifier(index),
            pipeline: pipeline as u64,
            request: Buffer::new(size),
            reply: Buffer::new(read_capacity(size * pipeline)),
        }
    }
}

impl<S: Stream> Task for Caller<S> {
    #[inline]
    async fn step(&mut self, _: Instant) -> Result<Done> {
        for _ in 0..self.pipeline {
            self.requests.fill(&mut self.request);
            self.stream
                .write_all(&mut self.request)
                .await
                .doing("writing a request")?;
        }
        let sent = self.verifier.whole() + self.pipeline;
        while self.verifier.whole() < sent {
            self.reply.clear();
            self.stream
                .read(&mut self.reply)
                .await
                .doing("reading a reply")?;
            self.verifier.check(&self.reply, sent)?;
        }
        Ok(Done {
            operations: self.pipeline,
            ..Done::ONE
        })
    }
}

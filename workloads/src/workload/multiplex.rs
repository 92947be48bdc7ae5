//! `multiplex`: fast requests on one thread, among others that sleep or block.

use std::io;
use std::time::{Duration, Instant};

use super::round_trips::{Caller, answer};
use super::{Definition, Plan, connections, read_capacity};
use crate::buffer::Buffer;
use crate::crew::{Crew, Done, Task};
use crate::endpoint::{self, Transport};
use crate::error::Result;
use crate::heartbeat::Heartbeat;
use crate::payload::Pattern;
use crate::round::Round;
use crate::runtime::{Runtime, Stream};
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const SIZE: usize = 64;

const CONNS: Parameter = connections("conns", "Connections").spelled("64");
const SLOW: Parameter = Parameter::new(
    "slow",
    Accepts::Percent(50.0),
    "The share of requests that are slow: half of them sleep, and half block",
)
.spelled("2%")
.words("{} slow");
const DELAY: Parameter = Parameter::new(
    "delay",
    Accepts::Time(Duration::from_millis(100)),
    "How long a slow request sleeps or blocks",
)
.spelled("2ms")
.words("delays of {}");
const OFFLOAD: Parameter = Parameter::new(
    "offload",
    Accepts::Switch,
    "Requests that block do so on the runtime's thread pool, not on its loop",
)
.spelled("on")
.choices(&[("off", "blocking the loop")]);

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "multiplex",
        summary: "A fast request, among others that sleep or do blocking work",
        parameters: &[&CONNS, &SLOW, &DELAY, &OFFLOAD],
    },
    title: "Fast requests among slow ones",
    kind: WorkloadKind::Mixed,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        Ok(Plan::Multiplex(Multiplex {
            connections: values.get(&CONNS),
            slow_share: values.get(&SLOW),
            delay: values.get(&DELAY),
            offload: values.get(&OFFLOAD),
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Multiplex {
    connections: usize,
    slow_share: f64,
    delay: Duration,
    offload: bool,
}

impl Multiplex {
    pub fn needs(&self) -> Needs {
        let buffers = self.connections * (2 * SIZE + read_capacity(SIZE));
        let blocking = match self.offload {
            true => 0.0,
            false => (self.connections as f64 * self.slow_share / 2.0).floor(),
        };
        Needs {
            // A connection with a slow request has no scored one in flight.
            in_flight: (self.slow_share == 0.0).then_some(self.connections as u64),
            least_lap: self.delay.mul_f64(blocking),
            thread_pool: self.offload,
            ..Needs::inside(self.connections * 2, buffers as u64)
                .reading(self.connections * 2, read_capacity(SIZE))
                .with_timers()
        }
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let pattern = Pattern::new(SIZE, round.setting.seed);
        let mut random = fastrand::Rng::with_seed(round.setting.seed);
        let mut crew = Crew::new(runtime, &round, self.connections, Rest::Drained);
        let pairs = endpoint::streams(runtime, Transport::Tcp, self.connections, None)?;
        for (index, [near, far]) in pairs.into_iter().enumerate() {
            let script = Script(*self, random.fork());
            let handler = Handler {
                runtime: runtime.clone(),
                stream: far,
                script: script.clone(),
                heartbeat: round.heartbeat(),
            };
            crew.add_helper(answer(handler, SIZE));
            crew.add_task(Client {
                caller: Caller::new(near, &pattern, index, SIZE, 1),
                script,
            });
        }
        crew.take_turns(round).await
    }
}

#[derive(PartialEq)]
enum Kind {
    Fast,
    Sleeps,
    Blocks,
}

/// The kinds of one connection's requests. Both ends draw the same ones.
#[derive(Clone)]
struct Script(Multiplex, fastrand::Rng);

impl Script {
    fn next(&mut self) -> Kind {
        match self.1.f64() {
            draw if draw >= self.0.slow_share => Kind::Fast,
            draw if draw >= self.0.slow_share / 2.0 => Kind::Sleeps,
            _ => Kind::Blocks,
        }
    }
}

/// The server's end, which does a request's work before it replies.
struct Handler<R: Runtime> {
    runtime: R,
    stream: R::Stream,
    heartbeat: Heartbeat,
    script: Script,
}

impl<R: Runtime> Stream for Handler<R> {
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        self.stream.read(buffer).await
    }

    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        let Multiplex { delay, offload, .. } = self.script.0;
        let block = move || std::thread::sleep(delay);
        match self.script.next() {
            Kind::Fast => {}
            Kind::Sleeps => self.runtime.sleep_until(Instant::now() + delay).await,
            Kind::Blocks if offload => self.runtime.offload(block).await?,
            Kind::Blocks => {
                block();
                self.heartbeat.progress(Instant::now());
            }
        }
        self.stream.write_all(buffer).await
    }
}

struct Client<S> {
    caller: Caller<S>,
    script: Script,
}

impl<S: Stream> Task for Client<S> {
    /// The slow requests up to the next fast one, and then that one, which alone is scored.
    async fn step(&mut self, mut began: Instant) -> Result<Done> {
        while self.script.next() != Kind::Fast {
            self.caller.step(began).await?;
            let took = began.elapsed();
            if took < self.script.0.delay {
                return Err(Error::Failed(format!(
                    "a slow request was answered early, after {took:?}"
                )));
            }
            began += took;
        }
        self.caller.step(began).await?;
        Ok(Done {
            since: Some(began),
            ..Done::ONE
        })
    }
}

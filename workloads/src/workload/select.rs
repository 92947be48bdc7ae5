//! `select`: one task waits on many sockets, and another makes one of them readable at a time.

use std::time::Instant;

use super::round_trips::Caller;
use super::{Definition, Plan, connections, read_capacity};
use crate::buffer::Buffer;
use crate::crew::{Crew, Done, Task};
use crate::endpoint::{self, Transport};
use crate::error::{Doing, Result};
use crate::payload::Pattern;
use crate::round::Round;
use crate::runtime::{EachTime, Runtime, Stream, StreamSet};
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const FDS: Parameter = connections("fds", "The sockets in the select")
    .spelled("256")
    .words("{} socket{s}");
const SET: Parameter = Parameter::new(
    "set",
    Accepts::Switch,
    "The sockets stay in a select set; off, each wait is a new select over all of them",
)
.spelled("on")
.choices(&[("off", "a new select for each wait")]);

const MESSAGE: usize = 8;

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "select",
        summary: "One wake-up from a select over many TCP sockets, and its reply",
        parameters: &[&FDS, &SET],
    },
    title: "Select",
    kind: WorkloadKind::Mixed,
    unit: "wake-ups/s",
    concurrency: Some(&FDS),
    plan: |values| {
        Ok(Plan::Select(Select {
            sockets: values.get(&FDS),
            keeps_a_set: values.get(&SET),
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Select {
    sockets: usize,
    keeps_a_set: bool,
}

impl Select {
    pub fn needs(&self) -> Needs {
        let (ends, memory) = (self.sockets * 2, self.sockets * read_capacity(MESSAGE));
        let mut needs = Needs::inside(ends, memory as u64).reading(ends, read_capacity(0));
        needs.select = true;
        needs.keeping_in_flight(1)
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let seed = round.setting.seed;
        let pattern = Pattern::new(MESSAGE, seed);
        let (mut callers, mut watched) = (Vec::new(), Vec::new());
        let pairs = endpoint::streams(runtime, Transport::Tcp, self.sockets, None)?;
        for (index, [near, far]) in pairs.into_iter().enumerate() {
            callers.push(Caller::new(near, &pattern, index, MESSAGE, 1));
            watched.push(far);
        }
        let mut crew = Crew::new(runtime, &round, 1, Rest::Paused);
        match self.keeps_a_set {
            true => crew.add_helper(answer_any(runtime.select_set(watched))),
            false => crew.add_helper(answer_any(EachTime(runtime.clone(), watched))),
        }
        crew.add_task(RandomCaller {
            callers,
            random: fastrand::Rng::with_seed(seed),
        });
        crew.take_turns(round).await
    }
}

async fn answer_any<S: Stream>(mut streams: impl StreamSet<S>) -> Result<()> {
    let mut buffer = Buffer::new(read_capacity(MESSAGE));
    loop {
        let stream = streams.next_ready().await.doing("selecting")?;
        buffer.clear();
        if stream.read(&mut buffer).await.doing("reading a request")? == 0 {
            return Err(Error::Failed(
                "a watched connection was closed early".to_owned(),
            ));
        }
        stream
            .write_all(&mut buffer)
            .await
            .doing("writing a reply")?;
    }
}

struct RandomCaller<S> {
    callers: Vec<Caller<S>>,
    random: fastrand::Rng,
}

impl<S: Stream> Task for RandomCaller<S> {
    async fn step(&mut self, began: Instant) -> Result<Done> {
        let chosen = self.random.usize(..self.callers.len());
        self.callers[chosen].step(began).await
    }
}

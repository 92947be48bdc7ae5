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
use crate::runtime::{Runtime, Stream};
use crate::window::Rest;
use crate::{Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const FDS: Parameter = connections("fds", "The sockets in the select")
    .spelled("256")
    .words("{} socket{s}");

const MESSAGE: usize = 8;

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "select",
        summary: "One wake-up from a select over many TCP sockets, and its reply",
        parameters: &[&FDS],
    },
    title: "Select",
    kind: WorkloadKind::Mixed,
    unit: "wake-ups/s",
    concurrency: Some(&FDS),
    plan: |values| {
        Ok(Plan::Select(Select {
            sockets: values.get(&FDS),
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Select {
    sockets: usize,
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
        crew.add_helper(answer_any(runtime.clone(), watched));
        crew.add_task(RandomCaller {
            callers,
            random: fastrand::Rng::with_seed(seed),
        });
        crew.take_turns(round).await
    }
}

async fn answer_any<R: Runtime>(runtime: R, mut streams: Vec<R::Stream>) -> Result<()> {
    let mut buffer = Buffer::new(read_capacity(MESSAGE));
    loop {
        let ready = runtime.select(&mut streams).await.doing("selecting")?;
        let stream = &mut streams[ready];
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

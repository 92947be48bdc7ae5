//! `stream`: one-way bulk transfers over TCP.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use super::{Definition, Plan, connections, read_capacity, size};
use crate::buffer::Buffer;
use crate::crew::{Crew, Done, Task};
use crate::endpoint::{self, Transport};
use crate::error::{Doing, Result};
use crate::payload::{Messages, Pattern, Verifier};
use crate::round::Round;
use crate::runtime::{Runtime, Signal, Stream};
use crate::window::Rest;
use crate::{Entry, Needs, Parameter, Summary, WorkloadKind};

const CONNS: Parameter = connections("conns", "Connections").spelled("4");
const SIZE: Parameter = size("The size of a block")
    .spelled("64KiB")
    .words("{} blocks");

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "stream",
        summary: "A block of a one-way bulk transfer over TCP; latency is that of its write",
        parameters: &[&CONNS, &SIZE],
    },
    title: "Bulk TCP transfer",
    kind: WorkloadKind::Bulk,
    unit: "blocks/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        Ok(Plan::Bulk(Bulk {
            connections: values.get(&CONNS),
            size: values.get(&SIZE),
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    connections: usize,
    size: usize,
}

impl Bulk {
    fn read_capacity(&self) -> usize {
        read_capacity(self.size.max(64 << 10))
    }

    /// A short slice would end before the sockets' buffers fill, and so see no back-pressure.
    pub fn needs(&self) -> Needs {
        let memory = self.connections as u64 * (self.size + self.read_capacity()) as u64;
        Needs::inside(self.connections * 2, memory)
            .reading(self.connections, self.read_capacity())
            .in_long_slices()
            .keeping_in_flight(self.connections)
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let pattern = Pattern::new(self.size, round.setting.seed);
        let mut crew = Crew::new(runtime, &round, self.connections, Rest::Paused);
        let pairs = endpoint::streams(runtime, Transport::Tcp, self.connections, None)?;
        for (index, [near, far]) in pairs.into_iter().enumerate() {
            let progress = Rc::new(Progress::<R::Signal>::default());
            let buffer = Buffer::new(self.read_capacity());
            crew.add_helper(receive(
                far,
                buffer,
                pattern.verifier(index),
                progress.clone(),
            ));
            crew.add_task(Sender {
                stream: near,
                blocks: pattern.messages(index),
                buffer: Buffer::new(self.size),
                progress,
            });
        }
        crew.take_turns(round).await
    }
}

#[derive(Default)]
struct Progress<S> {
    sent: Cell<u64>,
    verified: Cell<u64>,
    caught_up: S,
}

async fn receive(
    mut stream: impl Stream,
    mut buffer: Buffer,
    mut verifier: Verifier,
    progress: Rc<Progress<impl Signal>>,
) -> Result<()> {
    loop {
        buffer.clear();
        stream.read(&mut buffer).await.doing("reading a block")?;
        verifier.check(&buffer, progress.sent.get())?;
        progress.verified.set(verifier.whole());
        if progress.verified == progress.sent {
            progress.caught_up.raise();
        }
    }
}

struct Sender<T, S> {
    stream: T,
    blocks: Messages,
    buffer: Buffer,
    progress: Rc<Progress<S>>,
}

impl<T: Stream, S: Signal> Task for Sender<T, S> {
    async fn step(&mut self, _: Instant) -> Result<Done> {
        self.blocks.fill(&mut self.buffer);
        self.progress.sent.update(|sent| sent + 1);
        self.stream
            .write_all(&mut self.buffer)
            .await
            .doing("writing a block")?;
        Ok(Done::ONE)
    }

    async fn drain(&mut self) {
        while self.progress.verified.get() < self.progress.sent.get() {
            self.progress.caught_up.wait().await;
        }
    }
}

//! `serve` and `accept-burst`: the subject is an echo server, and the load client does the measuring.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use super::{Definition, Plan, connections, read_capacity, size};
use crate::buffer::Buffer;
use crate::error::{Doing, Result};
use crate::planted::Planted;
use crate::round::Round;
use crate::runtime::{Runtime, Stream};
use crate::slow::Drag;
use crate::{Accepts, Entry, Load, Needs, Parameter, Ready, SliceShape, Summary, WorkloadKind};

const CONNS: Parameter =
    connections("conns", "Connections, each with one request at a time").spelled("64");
const SIZE: Parameter = size("The size of a request, and of its reply").spelled("64");
const RATE: Parameter = Parameter::new(
    "rate",
    Accepts::Count(10_000_000),
    "Requests a second, over all connections; without it, each follows the last reply",
);
const BURST: Parameter = connections("conns", "Connections in the burst").spelled("1000");
const BUSY: Parameter = Parameter::new(
    "busy",
    Accepts::Switch,
    "Connections that have been served keep sending",
)
.spelled("on");

pub const DEFINITIONS: &[Definition] = &[ACCEPT_BURST, SERVE];

const SERVE: Definition = Definition {
    entry: Entry {
        name: "serve",
        summary: "A request from ringmark's own client, on another CPU, to the subject as an echo server",
        parameters: &[&CONNS, &SIZE, &RATE],
    },
    kind: WorkloadKind::Sockets,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        let traffic = values
            .optional(&RATE)
            .map_or(Traffic::ClosedLoop, |rate| Traffic::OpenLoop { rate });
        Ok(Plan::Serve(Serve {
            connections: values.get(&CONNS),
            size: values.get(&SIZE),
            traffic,
        }))
    },
};

const ACCEPT_BURST: Definition = Definition {
    entry: Entry {
        name: "accept-burst",
        summary: "A queued connection served its first reply; latency is its wait",
        parameters: &[&BURST, &BUSY],
    },
    kind: WorkloadKind::Accepts,
    unit: "connections/s",
    concurrency: Some(&BURST),
    plan: |values| {
        let traffic = Traffic::Burst {
            busy: values.get(&BUSY),
        };
        Ok(Plan::Serve(Serve {
            connections: values.get(&BURST),
            size: 64,
            traffic,
        }))
    },
};

#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    ClosedLoop,
    OpenLoop { rate: u64 },
    Burst { busy: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Serve {
    pub connections: usize,
    pub size: usize,
    pub traffic: Traffic,
}

impl Serve {
    pub fn needs(&self) -> Needs {
        let memory = self.connections as u64 * read_capacity(self.size) as u64;
        let slices = match self.traffic {
            Traffic::ClosedLoop => SliceShape::Short,
            Traffic::OpenLoop { rate } => {
                SliceShape::AtLeast(Duration::from_millis(1000_u64.div_ceil(rate).max(20)))
            }
            Traffic::Burst { .. } => SliceShape::Burst,
        };
        Needs {
            load: Load::Client,
            slices,
            client_descriptors: self.connections as u64 + 8,
            paced: matches!(self.traffic, Traffic::OpenLoop { .. }),
            in_flight: matches!(self.traffic, Traffic::ClosedLoop)
                .then_some(self.connections as u64),
            ..Needs::inside(self.connections, memory)
                .reading(self.connections, read_capacity(self.size))
        }
    }

    /// Serves until it fails, since the client takes the turns.
    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let (listener, port) = runtime.listen().doing("listening")?;
        round.driver.ready(Ready {
            port: Some(port),
            ..round.ready
        });
        let extras = Rc::new(RefCell::new(Extras {
            drag: round.slow.map(Drag::new),
            planted: round.plant.map(Planted::new),
        }));
        let capacity = read_capacity(self.size);
        let serve = |stream| runtime.spawn(echo(stream, capacity, extras.clone()));
        match runtime
            .accept_each(listener, serve)
            .await
            .doing("accepting")? {}
    }
}

/// What calibration adds to each request.
struct Extras {
    drag: Option<Drag>,
    planted: Option<Planted>,
}

impl Extras {
    fn request(&mut self) {
        self.drag.iter_mut().for_each(Drag::request);
        self.planted.iter_mut().for_each(Planted::operation);
    }
}

/// A failure just closes the connection: the client reports it.
async fn echo(mut stream: impl Stream, capacity: usize, extras: Rc<RefCell<Extras>>) {
    let mut buffer = Buffer::new(capacity);
    while stream.read(&mut buffer).await.is_ok_and(|count| count > 0) {
        extras.borrow_mut().request();
        if stream.write_all(&mut buffer).await.is_err() {
            break;
        }
        buffer.clear();
    }
}

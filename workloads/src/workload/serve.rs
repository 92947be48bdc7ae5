//! `serve` and `accept-burst`: the subject is an echo server, and the load client does the measuring.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::{Definition, Plan, connections, read_capacity, size};
use crate::buffer::Buffer;
use crate::client::demand::{Demand, RATE, Traffic};
use crate::error::{Doing, Result};
use crate::planted::Planted;
use crate::round::Round;
use crate::runtime::{Runtime, Stream};
use crate::slow::{Drag, SERVERS};
use crate::{Accepts, Entry, Needs, Parameter, Ready, Summary, WorkloadKind};

const CONNS: Parameter =
    connections("conns", "Connections, each with one request at a time").spelled("64");
const SIZE: Parameter = size("The size of a request, and of its reply")
    .spelled("64")
    .words("{} messages");
const BURST: Parameter = connections("conns", "Connections in the burst").spelled("1000");
const BUSY: Parameter = Parameter::new(
    "busy",
    Accepts::Switch,
    "Connections that have been served keep sending",
)
.spelled("on")
.choices(&[("off", "idle once served")]);

pub const DEFINITIONS: &[Definition] = &[ACCEPT_BURST, SERVE];

const SERVE: Definition = Definition {
    entry: Entry {
        name: "serve",
        summary: "A request from ringmark's own client, on another CPU, to the subject as an echo server",
        parameters: &[&CONNS, &SIZE, &RATE],
    },
    title: "Echo server",
    kind: WorkloadKind::Sockets,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        Ok(Plan::Serve(Serve {
            demand: Demand::steady(values, &CONNS),
            size: values.get(&SIZE),
        }))
    },
};

const ACCEPT_BURST: Definition = Definition {
    entry: Entry {
        name: "accept-burst",
        summary: "A queued connection served its first reply; latency is its wait",
        parameters: &[&BURST, &BUSY],
    },
    title: "Burst of new clients",
    kind: WorkloadKind::Accepts,
    unit: "connections/s",
    concurrency: Some(&BURST),
    plan: |values| {
        let busy = values.get(&BUSY);
        let demand = Demand {
            traffic: Traffic::Burst { busy },
            ..Demand::steady(values, &BURST)
        };
        Ok(Plan::Serve(Serve { demand, size: 64 }))
    },
};

#[derive(Clone, Copy, Debug)]
pub struct Serve {
    demand: Demand,
    pub size: usize,
}

impl Serve {
    pub fn needs(&self) -> Needs {
        let (connections, capacity) = (self.demand.connections, read_capacity(self.size));
        // The client copies each request, and one read holds all but the largest.
        let memory = connections as u64 * capacity.max(self.size) as u64;
        self.demand.needs(memory).reading(connections, capacity)
    }

    /// Serves until it fails, since the client takes the turns.
    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let (listener, port) = runtime.listen().doing("listening")?;
        let extras = Rc::new(RefCell::new(Extras::of(&round)));
        announce(round, port);
        let capacity = read_capacity(self.size);
        let serve = |stream| runtime.spawn(echo(stream, capacity, extras.clone()));
        match runtime
            .accept_each(listener, serve)
            .await
            .doing("accepting")? {}
    }
}

/// Tells the driver that one more worker serves.
pub fn announce(round: Round<'_>, port: u16) {
    SERVERS.fetch_add(1, Ordering::Relaxed);
    round.driver.ready(Ready {
        port: Some(port),
        ..round.ready
    });
}

/// What calibration adds to each request.
pub struct Extras {
    drag: Option<Drag>,
    planted: Option<Planted>,
}

impl Extras {
    pub fn of(round: &Round<'_>) -> Self {
        Self {
            drag: round.slow.map(Drag::new),
            planted: round.plant.map(Planted::new),
        }
    }

    pub fn request(&mut self) {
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

//! `service`: the subject is a server that works on each request, and then reads its data file or
//! commits to its log. The load client does the measuring, and checks the replies and the log.

mod commit;
mod request;
mod server;

use std::time::Duration;

pub use commit::Tail;
pub use request::{Ask, HEADER, Request, Requests};

use super::{Definition, FILE, Plan, connections, read_capacity};
use crate::client::demand::{Demand, RATE};
use crate::error::Result;
use crate::log_file::Slots;
use crate::round::Round;
use crate::runtime::Runtime;
use crate::{Accepts, Entry, Needs, Parameter, Summary, WorkloadKind};

const CONNS: Parameter =
    connections("conns", "Connections, each with one request at a time").spelled("64");
const SIZE: Parameter = Parameter::new(
    "size",
    Accepts::Size(HEADER as u64, 1 << 20),
    "The size of a request, and of a write's record in the log",
)
.spelled("256")
.words("{} requests");
const REPLY: Parameter = Parameter::new(
    "reply",
    Accepts::Size(1, 16 << 20),
    "The size of a read from the data file, and of its reply",
)
.spelled("4KiB")
.words("{} replies");
const WORK: Parameter = Parameter::new(
    "work",
    Accepts::Time(Duration::from_millis(10)),
    "CPU time that each request takes, beside its I/O; without it, none",
)
.words("{} of work");
const WRITES: Parameter = Parameter::new(
    "writes",
    Accepts::Percent(100.0),
    "The share of requests that are writes, each answered once the log is synced",
)
.spelled("10%")
.words("{} writes");
const DATA: Parameter = Parameter {
    help: "The size of the data file, which is in the page cache",
    always_spelled: false,
    ..FILE
};

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "service",
        summary: "A request from ringmark's own client to the subject, which reads its data file or commits to its log",
        parameters: &[&CONNS, &SIZE, &REPLY, &WORK, &WRITES, &RATE, &DATA],
    },
    title: "Service with a log",
    kind: WorkloadKind::Mixed,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        let plan = Service {
            demand: Demand::steady(values, &CONNS),
            size: values.get(&SIZE),
            reply: values.get(&REPLY),
            work: values.optional(&WORK).unwrap_or_default(),
            writes: values.get(&WRITES),
            file: values.get(&DATA),
        };
        if plan.reply as u64 > plan.file {
            return Err("`reply` is larger than `file`: lower one or raise the other".to_owned());
        }
        Ok(Plan::Service(plan))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Service {
    pub demand: Demand,
    pub size: usize,
    pub reply: usize,
    work: Duration,
    pub writes: f64,
    pub file: u64,
}

impl Service {
    pub fn slots(&self) -> Slots {
        Slots::new(self.size, self.demand.connections)
    }

    /// The spare bytes serve as those of [`read_capacity`] do.
    fn request_capacity(&self) -> usize {
        self.size + read_capacity(0)
    }

    pub fn needs(&self) -> Needs {
        let connections = self.demand.connections;
        // A record is in its connection's buffer, among the pending, and in a group.
        let memory = connections as u64 * (3 * self.request_capacity() + self.reply) as u64;
        let mut needs = (self.demand.needs(memory))
            .reading(connections, self.request_capacity())
            .on_file(self.file, false);
        needs.log = Some(self.slots());
        needs.disk += self.slots().length();
        // One waits for the sync, and one reads from the cache.
        needs.shape.pool_threads = Some(2);
        if !needs.paced {
            needs.least_lap = self.work * connections as u32;
        }
        needs
    }

    /// Serves until it fails, since the client takes the turns.
    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        Err(server::start(*self, runtime, round)?.failure().await)
    }
}

//! `redis`: the load client's GETs and SETs to a server of the user's that speaks the Redis protocol.

use super::{Definition, Plan, connections, size};
use crate::client::demand::{Demand, PIPELINE, RATE};
use crate::error::Result;
use crate::round::Round;
use crate::{Accepts, Entry, Needs, Parameter, Summary, WorkloadKind};

const CONNS: Parameter = connections("conns", "Connections").spelled("64");
const KEYS: Parameter = Parameter::new(
    "keys",
    Accepts::Count(1_000_000),
    "The keys, all of which are set before the load begins",
)
.spelled("10k")
.words("{} key{s}");
const SIZE: Parameter = size("The size of a value").spelled("64").words("{} values");
const SETS: Parameter = Parameter::new(
    "sets",
    Accepts::Percent(100.0),
    "The share of requests that are SETs",
)
.spelled("10%")
.words("{} SETs");

const MOST_STORED: u64 = 1 << 30;

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "redis",
        summary: "A GET or SET from ringmark's own client to an `exec:` server that speaks the Redis protocol",
        parameters: &[&CONNS, &KEYS, &SIZE, &SETS, &PIPELINE, &RATE],
    },
    title: "Redis",
    kind: WorkloadKind::Sockets,
    unit: "requests/s",
    concurrency: Some(&CONNS),
    plan: |values| {
        let plan = Redis {
            demand: Demand::steady(values, &CONNS),
            keys: values.get(&KEYS),
            size: values.get(&SIZE),
            sets: values.get(&SETS),
        };
        if plan.keys as u64 * plan.size as u64 > MOST_STORED {
            return Err("`keys` times `size` is above the limit of 1GiB: lower one".to_owned());
        }
        Ok(Plan::Redis(plan))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Redis {
    pub demand: Demand,
    pub keys: usize,
    pub size: usize,
    pub sets: f64,
}

impl Redis {
    pub fn needs(&self) -> Needs {
        let replies = (self.demand.connections * self.demand.read_size()) as u64;
        let mut needs = (self.demand).needs(replies + self.demand.most_out() * self.size as u64);
        needs.outside_only = true;
        needs
    }

    pub async fn run<R>(&self, _: &R, _: Round<'_>) -> Result<Summary> {
        unreachable!("`check_subject` lets no built-in subject through")
    }
}

//! What a workload asks of the load client, whatever its protocol.

use std::time::Duration;

use crate::spec::{FromValue, Value, Values};
use crate::{Accepts, Load, Needs, Parameter, SliceShape};

pub const MOST_RATE: u64 = 10_000_000;

pub const RATE: Parameter = Parameter::new(
    "rate",
    Accepts::Rate(MOST_RATE),
    "Requests a second, over all connections, or a share of the baseline's most; without it, each follows the last reply",
).words("{} request{s} a second");
pub const PIPELINE: Parameter = Parameter::new(
    "pipeline",
    Accepts::Count(1024),
    "Requests that a connection sends together, before it waits for their replies",
)
.spelled("1")
.words("pipelines of {}");

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub connections: usize,
    pub pipeline: usize,
    pub traffic: Traffic,
}

#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    ClosedLoop,
    OpenLoop {
        rate: u64,
    },
    /// An open loop whose rate is not known yet. Until it is, the loop is closed, to measure it.
    Share(f64),
    Burst {
        busy: bool,
    },
}

impl FromValue for Traffic {
    fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Count(rate) => Some(Self::OpenLoop { rate }),
            share => f64::from_value(share).map(Self::Share),
        }
    }
}

impl Demand {
    /// A steady load, from a workload's parameters. One without [`PIPELINE`] has none.
    pub fn steady(values: &Values, connections: &Parameter) -> Self {
        Self {
            connections: values.get(connections),
            pipeline: values.optional(&PIPELINE).unwrap_or(1),
            traffic: values.optional(&RATE).unwrap_or(Traffic::ClosedLoop),
        }
    }

    /// The requests that are out when every connection is at work.
    pub fn most_out(&self) -> u64 {
        (self.connections * self.pipeline) as u64
    }

    /// The size of one connection's buffer for replies of any length.
    pub fn read_size(&self) -> usize {
        ((4 << 20) / self.connections).clamp(4 << 10, 64 << 10)
    }

    pub fn needs(self, memory: u64) -> Needs {
        let mut needs = Needs::inside(self.connections, memory);
        (needs.load, needs.demand) = (Load::Client, Some(self));
        needs.client_descriptors = self.connections as u64 + 8;
        needs.paced = matches!(self.traffic, Traffic::OpenLoop { .. } | Traffic::Share(_));
        match self.traffic {
            Traffic::ClosedLoop => needs.in_flight = Some(self.most_out()),
            Traffic::OpenLoop { rate } => {
                let between_sends = (1000 * self.pipeline as u64).div_ceil(rate);
                needs.slices = SliceShape::AtLeast(Duration::from_millis(between_sends.max(20)));
            }
            Traffic::Share(_) => return needs.in_long_slices(),
            Traffic::Burst { .. } => needs.slices = SliceShape::Burst,
        }
        needs
    }
}

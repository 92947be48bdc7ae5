//! The workloads, one to a file. Each file holds its parameters, its needs and its body.

mod cached_read;
mod cold_read;
mod fsync;
mod multiplex;
mod resolve;
mod round_trips;
mod select;
mod serve;
mod stream;
mod timers;

pub use resolve::SlowResolver;
pub use round_trips::RoundTrips;
pub use serve::{Serve, Traffic};

pub use crate::buffer::read_capacity;
use crate::data_file::DataFile;
use crate::error::Result;
use crate::round::Round;
use crate::runtime::{Runtime, Shape};
use crate::spec::Values;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary};

pub struct Definition {
    pub entry: Entry,
    /// Refuses parameters that are impossible together.
    pub plan: fn(&Values) -> std::result::Result<Plan, String>,
    /// The code that its fingerprint covers, besides [`SHARED_SOURCES`].
    pub sources: &'static [&'static str],
}

pub static CATALOGUE: &[Definition] = &[
    round_trips::SOCKET,
    round_trips::PIPE,
    fsync::DEFINITION,
    cached_read::DEFINITION,
    serve::ACCEPT_BURST,
    serve::SERVE,
    stream::DEFINITION,
    cold_read::DEFINITION,
    select::DEFINITION,
    resolve::DEFINITION,
    timers::DEFINITION,
    multiplex::DEFINITION,
];

pub static SHARED_SOURCES: &[&str] = &[
    include_str!("../buffer.rs"),
    include_str!("../crew.rs"),
    include_str!("../endpoint.rs"),
    include_str!("../ledger.rs"),
    include_str!("../payload.rs"),
    include_str!("../round.rs"),
    include_str!("../tally.rs"),
    include_str!("../window.rs"),
];

/// A workload's parameters, typed.
#[derive(Clone, Copy, Debug)]
pub enum Plan {
    RoundTrips(RoundTrips),
    Fsync(fsync::Fsync),
    CachedRead(cached_read::CachedRead),
    Serve(Serve),
    Stream(stream::Bulk),
    ColdRead(cold_read::ColdRead),
    Select(select::Select),
    Resolve(resolve::Resolve),
    Timers(timers::Timers),
    Multiplex(multiplex::Multiplex),
}

impl Plan {
    pub fn needs(&self) -> Needs {
        match self {
            Self::RoundTrips(plan) => plan.needs(),
            Self::Fsync(plan) => plan.needs(),
            Self::CachedRead(plan) => plan.needs(),
            Self::Serve(plan) => plan.needs(),
            Self::Stream(plan) => plan.needs(),
            Self::ColdRead(plan) => plan.needs(),
            Self::Select(plan) => plan.needs(),
            Self::Resolve(plan) => plan.needs(),
            Self::Timers(plan) => plan.needs(),
            Self::Multiplex(plan) => plan.needs(),
        }
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        match self {
            Self::RoundTrips(plan) => plan.run(runtime, round).await,
            Self::Fsync(plan) => plan.run(runtime, round).await,
            Self::CachedRead(plan) => plan.run(runtime, round).await,
            Self::Serve(_) => Err(Error::Unsupported(
                "this workload needs a client".to_owned(),
            )),
            Self::Stream(plan) => plan.run(runtime, round).await,
            Self::ColdRead(plan) => plan.run(runtime, round).await,
            Self::Select(plan) => plan.run(runtime, round).await,
            Self::Resolve(plan) => plan.run(runtime, round).await,
            Self::Timers(plan) => plan.run(runtime, round).await,
            Self::Multiplex(plan) => plan.run(runtime, round).await,
        }
    }

    pub fn shape(&self) -> Shape {
        let quiet = Shape {
            timers: self.needs().ticker,
            ..Shape::default()
        };
        let reading = |streams, read_size| Shape {
            streams,
            read_size,
            ..quiet
        };
        match self {
            Self::RoundTrips(plan) => Shape {
                timers: plan.deadlines,
                ..reading(plan.connections * 2, read_capacity(plan.batch()))
            },
            Self::Serve(plan) => reading(plan.connections, read_capacity(plan.size)),
            Self::Stream(plan) => reading(plan.connections, plan.read_capacity()),
            Self::Select(plan) => reading(plan.sockets * 2, read_capacity(0)),

            Self::Resolve(plan) => Shape {
                resolver: Some(plan.resolver),
                ..quiet
            },
            Self::Timers(_) => Shape {
                timers: true,
                ..quiet
            },
            Self::Multiplex(plan) => plan.shape(),
            Self::CachedRead(_) => Shape {
                pool_never_waits: true,
                ..quiet
            },
            Self::Fsync(_) | Self::ColdRead(_) => quiet,
        }
    }

    pub fn served(&self) -> Result<Serve> {
        match self {
            Self::Serve(serve) => Ok(*serve),
            _ => Err(Error::Unsupported(
                "only serve and accept-burst have a client".to_owned(),
            )),
        }
    }

    pub fn data_file(&self) -> Option<DataFile> {
        match self {
            Self::CachedRead(plan) => Some(DataFile {
                length: plan.file,
                cold: false,
            }),
            Self::ColdRead(plan) => Some(DataFile {
                length: plan.file,
                cold: true,
            }),
            _ => None,
        }
    }
}

/// Each needs a port of its own, and Linux has about 28,000 by default.
const fn connections(key: &'static str, help: &'static str) -> Parameter {
    Parameter::new(key, Accepts::Count(25_000), help)
}

const fn tasks(help: &'static str) -> Parameter {
    Parameter::new("tasks", Accepts::Count(10_000), help)
}

const fn size(help: &'static str) -> Parameter {
    Parameter::new("size", Accepts::Size(1, 16 << 20), help)
}

const FILE: Parameter = Parameter::new(
    "file",
    Accepts::Size(4 << 10, 16 << 30),
    "The size of the file",
)
.spelled("64MiB");

//! The workloads, one to a file. A file has `DEFINITIONS` and a type with `needs` and `run`, and one
//! line in the catalogue below names both.

pub use fsync::hollow_sync;
pub use http::Http;
pub use redis::Redis;
pub use resolve::SlowResolver;
#[cfg(all(feature = "peers", target_os = "linux"))]
pub use round_trips::RoundTrips;
pub use service::{Ask, HEADER, Request, Requests, Service, Tail};

pub use crate::buffer::read_capacity;
use crate::error::Result;
use crate::round::Round;
use crate::runtime::Runtime;
use crate::spec::Values;
use crate::{Accepts, Entry, Needs, Parameter, Summary, WorkloadKind};

pub struct Definition {
    pub entry: Entry,
    /// How its plain name begins. `{key}` stands for a parameter's words.
    pub title: &'static str,
    pub kind: WorkloadKind,
    /// What its throughput counts.
    pub unit: &'static str,
    /// The parameter that says how much it does at once.
    pub concurrency: Option<&'static Parameter>,
    /// Refuses parameters that are impossible together.
    pub plan: fn(&Values) -> std::result::Result<Plan, String>,
}

/// `cargo fmt` does not see these modules: run `rustfmt --edition 2024` on their files.
macro_rules! catalogue {
    ($($file:ident::$plan:ident $(+ $part:literal)*,)*) => {
        $(mod $file;)*

        /// Each file's workloads, and its code with that of its parts.
        pub static CATALOGUE: &[(&[Definition], &str)] =
            &[$((
                $file::DEFINITIONS,
                concat!($(include_str!($part),)* include_str!(concat!(stringify!($file), ".rs"))),
            )),*];

        /// A workload's parameters, typed.
        #[derive(Clone, Debug)]
        pub enum Plan {
            $($plan($file::$plan)),*
        }

        impl Plan {
            pub fn needs(&self) -> Needs {
                match self {
                    $(Self::$plan(plan) => plan.needs()),*
                }
            }

            pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
                match self {
                    $(Self::$plan(plan) => plan.run(runtime, round).await),*
                }
            }
        }
    };
}

catalogue! {
    round_trips::RoundTrips,
    fsync::Fsync,
    cached_read::CachedRead,
    serve::Serve,
    service::Service + "service/commit.rs" + "service/request.rs" + "service/server.rs" + "../log_file.rs",
    http::Http,
    redis::Redis,
    stream::Bulk,
    cold_read::ColdRead,
    select::Select,
    resolve::Resolve,
    timers::Timers,
    multiplex::Multiplex,
    command::Command,
}

/// The code that every fingerprint covers. The client is none of it: one build's drives every subject.
pub static SHARED_SOURCES: &[&str] = &[
    include_str!("../buffer.rs"),
    include_str!("../crew.rs"),
    include_str!("../data_file.rs"),
    include_str!("../direct.rs"),
    include_str!("../endpoint.rs"),
    include_str!("../ledger.rs"),
    include_str!("../payload.rs"),
    include_str!("../round.rs"),
    include_str!("../tally.rs"),
    include_str!("../window.rs"),
    include_str!("round_trips.rs"),
];

/// Each needs a port of its own, and Linux has about 28,000 by default.
const fn connections(key: &'static str, help: &'static str) -> Parameter {
    Parameter::new(key, Accepts::Count(25_000), help).words("{} connection{s}")
}

const fn tasks(help: &'static str) -> Parameter {
    Parameter::new("tasks", Accepts::Count(10_000), help).words("{} task{s}")
}

const fn size(help: &'static str) -> Parameter {
    Parameter::new("size", Accepts::Size(1, 16 << 20), help).words("{} each")
}

pub const FILE: Parameter = Parameter::new(
    "file",
    Accepts::Size(4 << 10, 16 << 30),
    "The size of the file",
)
.spelled("64MiB")
.words("a file of {}");

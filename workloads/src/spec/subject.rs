//! Subjects: what runs a workload.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};

use super::{
    Accepts, Entry, Parameter, Program, SpecError, Value, Values, name_and_rest, queue,
    unknown_name,
};
use crate::Plant;

/// What a subject runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubjectKind {
    /// Our fibers on one of our queues. Only these compare I/O interfaces with each other: a peer
    /// is a whole runtime.
    Ours(QueueKind),
    Tokio,
    Compio,
    Monoio,
    RawEpoll,
    RawUring,
    /// An outside server.
    Exec,
    /// An outside command, which is run whole.
    Cmd,
}

pub const CALLS: Parameter = Parameter::new(
    "calls",
    Accepts::Word(&["owned", "std"]),
    "Streams move owned buffers, or go through std::io::Read and Write",
)
.implied("owned")
.choices(&[("std", "through std::io")]);
pub const OP_COST: Parameter = Parameter::new(
    "op-cost",
    Accepts::Time(Duration::from_millis(1)),
    "Extra work for each submitted operation, as a scripted provider has",
)
.words("{} extra a submission");
pub const SLOW: Parameter = Parameter::new(
    "slow",
    Accepts::Percent(1000.0),
    "Real extra work, for calibration",
)
.words("slowed by {}");
pub const PLANT: Parameter = Parameter::new(
    "plant",
    Accepts::Word(&Plant::NAMES),
    "A real fault of a running program, for calibration",
)
.words("planted fault: {}");
const BINARY: Parameter = Parameter::new(
    "binary",
    Accepts::Path,
    "Run it in another build of ringmark",
)
.words("the build {}");

/// What our subjects take beside the options of their queue.
const MEASURING: &[&Parameter] = &[&CALLS, &OP_COST, &SLOW, &PLANT, &BINARY];

const fn switch(key: &'static str, help: &'static str) -> Parameter {
    Parameter::new(key, Accepts::Switch, help)
}

// The peers' own switches.
pub const MULTISHOT_ACCEPT: Parameter = switch(
    "multishot-accept",
    "A peer's submission accepts many connections",
)
.implied("on");
pub const MULTISHOT_RECV: Parameter = switch(
    "multishot-recv",
    "A peer's submission receives many times, into a buffer ring; by default for small reads",
)
.choices(&[("on", "multishot receive")]);
pub const FIXED_FILES: Parameter = switch("fixed-files", "Register the descriptors")
    .implied("on")
    .choices(&[("on", "registered descriptors")]);
pub const FIXED_BUFFERS: Parameter = switch(
    "fixed-buffers",
    "Register the buffers, and read and write through them",
)
.implied("off");
pub const BUNDLES: Parameter = switch(
    "bundles",
    "Send a socket's pipelined requests as one bundle",
)
.implied("off");

#[rustfmt::skip]
static CATALOGUE: LazyLock<[(SubjectKind, Entry); 13]> = LazyLock::new(|| {
    let entry = |name, summary, parameters| Entry { name, summary, parameters };
    let ours = |kind, summary| {
        let parameters = [&queue::parameters(kind), MEASURING].concat().leak();
        (SubjectKind::Ours(kind), entry(kind.name(), summary, &*parameters))
    };
    [
        ours(QueueKind::Poll, "ringmark's fibers on a readiness queue, which waits until a call can succeed: epoll on Linux"),
        ours(QueueKind::Uring, "ringmark's fibers on a completion ring, with io_uring"),
        ours(QueueKind::Threads, "ringmark's fibers on a completion ring that threads imitate"),
        ours(QueueKind::Iocp, "ringmark's fibers on a completion ring, with IOCP (Windows)"),
        ours(QueueKind::Ring, "ringmark's fibers on a completion ring, with the backend that it picks"),
        ours(QueueKind::Mixed, "ringmark's fibers: sockets on the readiness queue, files and lookups on a ring"),
        (SubjectKind::Tokio, entry("tokio", "Single-threaded tokio; files go through spawn_blocking",
            &[&SLOW, &PLANT, &BINARY])),
        (SubjectKind::Compio, entry("compio", "compio on io_uring (cargo feature `peers`)",
            &[&MULTISHOT_RECV, &MULTISHOT_ACCEPT, &SLOW, &PLANT, &BINARY])),
        (SubjectKind::Monoio, entry("monoio", "monoio on io_uring (cargo feature `peers`)",
            &[&SLOW, &PLANT, &BINARY])),
        (SubjectKind::RawEpoll, entry("raw-epoll", "A hand-written epoll loop (cargo feature `peers`)",
            &[&SLOW, &BINARY])),
        (SubjectKind::RawUring, entry("raw-uring", "A hand-written io_uring loop (cargo feature `peers`)",
            &[&MULTISHOT_RECV, &FIXED_FILES, &FIXED_BUFFERS, &BUNDLES, &SLOW, &BINARY])),
        (SubjectKind::Exec, entry("exec", "exec:COMMAND, any echo, HTTP or Redis server that listens on loopback at $PORT", &[])),
        (SubjectKind::Cmd, entry("cmd", "cmd:COMMAND, any command, run whole", &[])),
    ]
});

/// The one place where a name is looked up.
fn named(name: &str) -> Option<&'static (SubjectKind, Entry)> {
    CATALOGUE.iter().find(|(_, entry)| entry.name == name)
}

impl SubjectKind {
    /// The kind that a spelling names, even if this build does not know its options.
    pub fn named_in(spelling: &str) -> Option<Self> {
        named(&name_and_rest(spelling).0).map(|(kind, _)| *kind)
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Ours(_))
    }

    /// Whether it is a program of the user's.
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Exec | Self::Cmd)
    }

    pub(super) fn entry(self) -> &'static Entry {
        let row = CATALOGUE.iter().find(|(kind, _)| *kind == self);
        &row.expect("every kind is in the catalogue").1
    }
}

/// A subject with its options, parsed from `name:key=value,…`, `exec:COMMAND` or `cmd:COMMAND`.
///
/// `Display` spells every option that was given, in a fixed order.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    runner: Runner,
    /// The options that are not its queue's.
    pub(crate) values: Values,
}

#[derive(Clone, Debug, PartialEq)]
enum Runner {
    Ours(QueueSpec),
    Peer(SubjectKind),
    /// An outside program, with its command as typed.
    Outside(SubjectKind, String, Program),
}

impl Subject {
    /// Every subject, with its options.
    pub fn catalogue() -> impl Iterator<Item = &'static Entry> {
        CATALOGUE.iter().map(|(_, entry)| entry)
    }

    pub fn kind(&self) -> SubjectKind {
        match self.runner {
            Runner::Ours(queue) => SubjectKind::Ours(queue.kind),
            Runner::Peer(kind) | Runner::Outside(kind, ..) => kind,
        }
    }

    pub fn name(&self) -> &'static str {
        self.kind().entry().name
    }

    /// The queue of one of our own subjects.
    pub fn queue(&self) -> Option<QueueSpec> {
        match self.runner {
            Runner::Ours(queue) => Some(queue),
            _ => None,
        }
    }

    /// That of an `exec:` or a `cmd:` subject.
    pub fn program(&self) -> Option<&Program> {
        match &self.runner {
            Runner::Outside(.., program) => Some(program),
            _ => None,
        }
    }

    /// An outside program's command, as typed.
    pub(super) fn command(&self) -> Option<&str> {
        match &self.runner {
            Runner::Outside(_, command, _) => Some(command),
            _ => None,
        }
    }

    /// The build of ringmark that must run it, if not this one.
    pub fn binary(&self) -> Option<PathBuf> {
        self.values.optional(&BINARY)
    }

    /// Whether file calls hold up the subject's loop while they run.
    pub fn blocks_on_files(&self) -> bool {
        self.queue().is_some_and(|it| !it.uses(Capability::Files))
    }

    /// An option that it was given and that only a measurement can honour.
    pub fn measuring_option(&self) -> Option<&'static str> {
        let given = MEASURING.iter().find(|option| self.values.given(option));
        given.map(|option| option.key)
    }

    /// Whether the two agree in every option that is not their queues'.
    pub fn is_measured_like(&self, other: &Self) -> bool {
        self.values.clone().without_defaults() == other.values.clone().without_defaults()
    }

    /// The subject as the build named by `binary=` should be told it.
    pub fn without_binary(&self) -> Self {
        Self {
            values: self.values.clone().without(&BINARY),
            ..self.clone()
        }
    }

    /// The same subject, slowed by `percent`.
    pub fn with_slow(&self, percent: f64) -> Result<Self, SpecError> {
        self.with(&SLOW, Value::Percent(percent))
    }

    pub fn with_plant(&self, plant: Plant) -> Result<Self, SpecError> {
        self.with(&PLANT, Value::Word(plant.name()))
    }

    /// Our fibers on that queue, with this much extra work for each submitted operation.
    pub fn costing(queue: QueueSpec, cost: Option<Duration>) -> Self {
        Self {
            runner: Runner::Ours(queue),
            values: Values::none(MEASURING).replacing(&OP_COST, cost.map(Value::Time)),
        }
    }

    fn with(&self, option: &Parameter, value: Value) -> Result<Self, SpecError> {
        if !self.kind().entry().parameters.contains(&option) {
            return Err(SpecError(format!(
                "`{}` does not work on {self}",
                option.key
            )));
        }
        Ok(Self {
            values: self.values.clone().replacing(option, value),
            ..self.clone()
        })
    }

    fn parse(kind: SubjectKind, entry: &Entry, rest: &str) -> Result<Self, String> {
        let (runner, values) = match kind {
            SubjectKind::Ours(kind) => {
                let (queue, values) = queue::parse(kind, entry, rest)?;
                (Runner::Ours(queue), values.only(MEASURING))
            }
            SubjectKind::Exec | SubjectKind::Cmd => {
                let program: Program = rest
                    .parse()
                    .map_err(|why| format!("{}: {why}", entry.name))?;
                if let (SubjectKind::Exec, Some(port)) = (kind, program.own_port()) {
                    return Err(format!(
                        "exec: several servers run at once, so ringmark chooses their ports; leave out PORT={port}"
                    ));
                }
                (
                    Runner::Outside(kind, rest.into(), program),
                    Values::none(&[]),
                )
            }
            _ => (
                Runner::Peer(kind),
                Values::parse(entry.name, entry.parameters, rest)?,
            ),
        };
        Ok(Self { runner, values })
    }
}

impl From<QueueSpec> for Subject {
    fn from(queue: QueueSpec) -> Self {
        Self::costing(queue, None)
    }
}

impl FromStr for Subject {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let (name, rest) = name_and_rest(text);
        let (kind, entry) =
            named(&name).ok_or_else(|| unknown_name("subject", &name, Self::catalogue()))?;
        Self::parse(*kind, entry, rest).map_err(SpecError)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.runner {
            Runner::Ours(queue) if *queue != QueueSpec::new(queue.kind) => {
                write!(f, "{queue}{:#}", self.values)
            }
            Runner::Outside(_, command, _) => write!(f, "{}:{command}", self.name()),
            _ => write!(f, "{}{}", self.name(), self.values),
        }
    }
}

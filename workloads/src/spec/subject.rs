//! Subjects: what runs a workload.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::{Accepts, Entry, Parameter, SpecError, Values, name_and_rest, unknown_name};
use crate::Plant;

/// A subject without its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubjectKind {
    Poll,
    Uring,
    Threads,
    Iocp,
    Ring,
    Mixed,
    Tokio,
    Compio,
    Monoio,
    RawEpoll,
    RawUring,
    Exec,
}

const fn switch(key: &'static str, help: &'static str) -> Parameter {
    Parameter::new(key, Accepts::Switch, help)
}

pub const FILES: Parameter = switch(
    "files",
    "File reads, writes and syncs become operations; off, they block the loop",
)
.implied("on");
pub const DIRECT_DATA: Parameter = switch(
    "direct-data",
    "The operation goes first, not the system call",
)
.implied("off");
pub const DIRECT_ACCEPT: Parameter =
    switch("direct-accept", "An accept goes to the queue first").implied("on");
pub const MULTISHOT_ACCEPT: Parameter = switch(
    "multishot-accept",
    "One submission accepts many connections",
)
.implied("on");
pub const MULTISHOT_RECV: Parameter = switch(
    "multishot-recv",
    "One submission receives many times, into a buffer ring",
)
.implied("off");
pub const EDGE: Parameter = switch("edge", "Repeated waits need no new submission").implied("on");
pub const NOWAIT: Parameter = switch(
    "nowait",
    "With files, try a read without blocking before offloading it",
)
.implied("on");
pub const SKIP_DRAINED: Parameter = switch(
    "skip-drained",
    "After a short read, wait without trying the call first",
)
.implied("on");
pub const INLINE_WRITE: Parameter = switch(
    "inline-write",
    "With files, write at once and offload only the sync",
)
.implied("off");
pub const PEER_MULTISHOT_RECV: Parameter = switch(
    "multishot-recv",
    "One submission receives many times, into a buffer ring; by default for small reads",
);
pub const FIXED_FILES: Parameter = switch("fixed-files", "Register the descriptors").implied("on");
pub const RING_FIXED_FILES: Parameter =
    switch("fixed-files", "Register sockets and pipes with io_uring").implied("off");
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
pub const SELECTOR: Parameter = Parameter::new(
    "selector",
    Accepts::Word(&["native", "portable", "kqueue-rules"]),
    "epoll called directly, the `polling` crate, or for tests an imitation of macOS",
)
.implied("native");
pub const DEPTH: Parameter = Parameter::new(
    "depth",
    Accepts::Count(32_768),
    "The size of a batch of submissions",
)
.implied("256");
pub const KERNEL: Parameter = Parameter::new(
    "kernel",
    Accepts::Word(&["5.19", "6.1"]),
    "Use only that kernel's features",
);
pub const CALLS: Parameter = Parameter::new(
    "calls",
    Accepts::Word(&["owned", "std"]),
    "Streams move owned buffers, or go through std::io::Read and Write",
)
.implied("owned");
pub const OP_COST: Parameter = Parameter::new(
    "op-cost",
    Accepts::Time(Duration::from_millis(1)),
    "Extra work for each submitted operation, as a scripted provider has",
);
pub const SLOW: Parameter = Parameter::new(
    "slow",
    Accepts::Percent(1000.0),
    "Real extra work, for calibration",
);
pub const PLANT: Parameter = Parameter::new(
    "plant",
    Accepts::Word(&Plant::NAMES),
    "A real fault of a running program, for calibration",
);
pub const BINARY: Parameter = Parameter::new(
    "binary",
    Accepts::Path,
    "Run it in another build of ringmark",
);

/// Any of our subjects may turn these off, even one that cannot turn them on.
const CAPABILITIES: [&Parameter; 9] = [
    &MULTISHOT_RECV,
    &FILES,
    &DIRECT_DATA,
    &DIRECT_ACCEPT,
    &MULTISHOT_ACCEPT,
    &EDGE,
    &SKIP_DRAINED,
    &NOWAIT,
    &INLINE_WRITE,
];

#[rustfmt::skip]
const RING_OPTIONS: &[&Parameter] = &[
    &FILES, &DIRECT_DATA, &DIRECT_ACCEPT, &MULTISHOT_ACCEPT, &MULTISHOT_RECV, &EDGE, &SKIP_DRAINED, &RING_FIXED_FILES,
    &NOWAIT, &INLINE_WRITE, &DEPTH, &KERNEL, &CALLS, &OP_COST, &SLOW, &PLANT, &BINARY,
];

const fn entry(
    name: &'static str,
    summary: &'static str,
    parameters: &'static [&'static Parameter],
) -> Entry {
    Entry {
        name,
        summary,
        parameters,
    }
}

#[rustfmt::skip]
static CATALOGUE: [(SubjectKind, Entry); 12] = [
    (SubjectKind::Poll, entry("poll", "Our fibers on the Poll queue",
        &[&SELECTOR, &EDGE, &SKIP_DRAINED, &CALLS, &OP_COST, &SLOW, &PLANT, &BINARY])),
    (SubjectKind::Uring, entry("uring", "Our fibers on the Ring, with io_uring", RING_OPTIONS)),
    (SubjectKind::Threads, entry("threads", "Our fibers on the Ring, with the thread pool",
        &[&FILES, &DIRECT_ACCEPT, &MULTISHOT_ACCEPT, &EDGE, &SKIP_DRAINED, &NOWAIT, &INLINE_WRITE, &DEPTH, &CALLS, &OP_COST, &SLOW, &PLANT, &BINARY])),
    (SubjectKind::Iocp, entry("iocp", "Our fibers on the Ring, with IOCP (Windows)",
        &[&FILES, &DIRECT_DATA, &DIRECT_ACCEPT, &MULTISHOT_ACCEPT, &DEPTH, &CALLS, &OP_COST, &SLOW, &PLANT, &BINARY])),
    (SubjectKind::Ring, entry("ring", "Our fibers on the Ring, with the backend that it picks", RING_OPTIONS)),
    (SubjectKind::Mixed, entry("mixed", "Our fibers: sockets on the Poll queue, files and lookups on a Ring",
        &[&SELECTOR, &FILES, &EDGE, &SKIP_DRAINED, &NOWAIT, &INLINE_WRITE, &DEPTH, &KERNEL, &CALLS, &OP_COST, &SLOW, &PLANT, &BINARY])),
    (SubjectKind::Tokio, entry("tokio", "Single-threaded tokio; files go through spawn_blocking",
        &[&SLOW, &PLANT, &BINARY])),
    (SubjectKind::Compio, entry("compio", "compio on io_uring (cargo feature `peers`)",
        &[&PEER_MULTISHOT_RECV, &MULTISHOT_ACCEPT, &SLOW, &PLANT, &BINARY])),
    (SubjectKind::Monoio, entry("monoio", "monoio on io_uring (cargo feature `peers`)",
        &[&SLOW, &PLANT, &BINARY])),
    (SubjectKind::RawEpoll, entry("raw-epoll", "A hand-written epoll loop (cargo feature `peers`)",
        &[&SLOW, &BINARY])),
    (SubjectKind::RawUring, entry("raw-uring", "A hand-written io_uring loop (cargo feature `peers`)",
        &[&PEER_MULTISHOT_RECV, &FIXED_FILES, &FIXED_BUFFERS, &BUNDLES,  &SLOW, &BINARY])),
    (SubjectKind::Exec, entry("exec", "exec:COMMAND, any program that echoes bytes on 127.0.0.1 at $PORT", &[])),
];

impl SubjectKind {
    /// Whether it is our fibers on one of our queues. Only these compare I/O interfaces with each
    /// other: a peer is a whole runtime.
    pub fn is_ours(self) -> bool {
        matches!(
            self,
            Self::Poll | Self::Uring | Self::Threads | Self::Iocp | Self::Ring | Self::Mixed
        )
    }
}

/// A subject with its options, parsed from `name:key=value,…` or `exec:COMMAND`.
///
/// `Display` spells every option that was given, in a fixed order.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    kind: SubjectKind,
    entry: &'static Entry,
    pub(crate) values: Values,
    command: Option<String>,
}

impl Subject {
    /// Every subject, with its options.
    pub fn catalogue() -> impl Iterator<Item = &'static Entry> {
        CATALOGUE.iter().map(|(_, entry)| entry)
    }

    pub fn kind(&self) -> SubjectKind {
        self.kind
    }

    pub fn name(&self) -> &'static str {
        self.entry.name
    }

    /// An option's value, or its default.
    pub fn option(&self, key: &str) -> Option<String> {
        self.values.value(key).map(|value| value.to_string())
    }

    /// The build of ringmark that must run it, if not this one.
    pub fn binary(&self) -> Option<PathBuf> {
        self.values.optional(&BINARY)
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
        self.with(&SLOW, &format!("{percent}%"))
    }

    pub fn with_plant(&self, plant: Plant) -> Result<Self, SpecError> {
        self.with(&PLANT, plant.name())
    }

    fn with(&self, option: &'static Parameter, value: &str) -> Result<Self, SpecError> {
        let key = option.key;
        if self.kind == SubjectKind::Exec {
            return Err(SpecError(format!(
                "`{key}` works on built-in subjects, not on {self}"
            )));
        }
        let plain = Self {
            values: self.values.clone().without(option),
            ..self.clone()
        }
        .to_string();
        let separator = if plain.contains(':') { ',' } else { ':' };
        format!("{plain}{separator}{key}={value}").parse()
    }

    /// The program and arguments of an `exec:` subject, with `{port}` still in them.
    pub fn command(&self) -> Option<Vec<String>> {
        shell_words::split(self.command.as_ref()?).ok()
    }

    /// Whether file calls hold up the subject's loop while they run.
    pub fn blocks_on_files(&self) -> bool {
        match self.kind {
            SubjectKind::Poll => true,
            kind => kind.is_ours() && !self.values.get::<bool>(&FILES),
        }
    }

    fn outside(entry: &'static Entry, command: &str) -> Result<Self, String> {
        match shell_words::split(command) {
            Ok(words) if !words.is_empty() => Ok(Self {
                kind: SubjectKind::Exec,
                entry,
                values: Values::parse(entry.name, &[], "")?,
                command: Some(command.to_owned()),
            }),
            Ok(_) => Err("exec needs a command, as in `exec:node echo.js`".to_owned()),
            Err(error) => Err(format!("cannot split `{command}` into words: {error}")),
        }
    }

    fn built_in(kind: SubjectKind, entry: &'static Entry, options: &str) -> Result<Self, String> {
        let lacking: Vec<_> = CAPABILITIES
            .into_iter()
            .filter(|capability| kind.is_ours() && !entry.parameters.contains(capability))
            .collect();
        let mut values =
            Values::parse(entry.name, &[entry.parameters, &lacking].concat(), options)?;
        for capability in lacking {
            if values.given(capability) && values.get(capability) {
                return Err(lacks(entry.name, capability));
            }
            values = values.without(capability);
        }
        let subject = Self {
            kind,
            entry,
            values,
            command: None,
        };
        if subject.values.given(&NOWAIT) && subject.blocks_on_files() {
            return Err(
                "`nowait` changes nothing without the Files capability: drop files=off".to_owned(),
            );
        }
        Ok(subject)
    }
}

fn lacks(name: &str, capability: &Parameter) -> String {
    let able: Vec<_> = Subject::catalogue()
        .filter(|entry| entry.parameters.contains(&capability))
        .map(|entry| entry.name)
        .collect();
    format!(
        "{name} does not have the capability `{}`; these do: {}",
        capability.key,
        able.join(", ")
    )
}

impl FromStr for Subject {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let (name, rest) = name_and_rest(text);
        match CATALOGUE.iter().find(|(_, entry)| entry.name == name) {
            Some((SubjectKind::Exec, entry)) => Self::outside(entry, rest),
            Some((kind, entry)) => Self::built_in(*kind, entry, rest),
            None => return Err(unknown_name("subject", &name, Self::catalogue())),
        }
        .map_err(SpecError)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.command {
            Some(command) => write!(f, "exec:{command}"),
            None => write!(f, "{}{}", self.entry.name, self.values),
        }
    }
}

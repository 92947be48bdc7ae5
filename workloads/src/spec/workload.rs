//! Workloads: what is measured, and what each needs from the machine.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::{Entry, SpecError, Value, Values, name_and_rest, unknown_name};
use crate::endpoint::Transport;
use crate::workload::{CATALOGUE, Definition, Plan, SHARED_SOURCES};
use crate::{Error, Subject, SubjectKind, sys};

/// Where a workload's requests come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// From tasks in the subject: use [`run`](crate::run).
    Inside,
    /// From a [`Client`](crate::Client) on another CPU; the subject is an [`echo`](crate::echo) server.
    Client,
}

/// How a round may be cut into slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SliceShape {
    /// As short as the caller likes: the workload lengthens a slice as far as steady load needs.
    Short,
    /// Shorter slices would distort a ticker, a timer or an open loop.
    AtLeast(Duration),
    /// One slice is one burst, however long it takes; one is enough for a round.
    Burst,
}

/// What one subject needs in order to run a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    pub load: Load,
    pub slices: SliceShape,
    /// Open descriptors in the subject's process, with room for its runtime.
    pub descriptors: u64,
    /// Open descriptors in the client's process, for each subject that it drives.
    pub client_descriptors: u64,
    /// Bytes under `--dir`: zero if the workload does not touch storage.
    pub disk: u64,
    /// Bytes of buffers, for each subject.
    pub memory: u64,
    /// Whether a ticker runs beside the work and reports stalls.
    pub ticker: bool,
    /// Whether a clock sets the pace, so that time per operation says nothing of the subject.
    pub paced: bool,
    /// The scored operations that are always in flight, where the workload's definition fixes that.
    pub in_flight: Option<u64>,
    /// The least time in which every task can end an operation, where the parameters tell it.
    pub(crate) least_lap: Duration,
    /// The same on a subject that does file calls and lookups on its loop.
    pub(crate) least_blocking_lap: Duration,
}

impl Needs {
    /// Work in short slices inside the subject, on this many descriptors of its own.
    pub(crate) fn inside(descriptors: usize, memory: u64) -> Self {
        Self {
            load: Load::Inside,
            slices: SliceShape::Short,
            descriptors: descriptors as u64 + 64,
            client_descriptors: 0,
            disk: 0,
            memory,
            ticker: false,
            paced: false,
            in_flight: None,
            least_lap: Duration::ZERO,
            least_blocking_lap: Duration::ZERO,
        }
    }

    pub(crate) fn keeping_in_flight(self, operations: usize) -> Self {
        Self {
            in_flight: Some(operations as u64),
            ..self
        }
    }

    pub(crate) fn in_long_slices(self) -> Self {
        Self {
            slices: SliceShape::AtLeast(Duration::from_millis(20)),
            ..self
        }
    }

    pub(crate) fn with_ticker(self) -> Self {
        Self {
            ticker: true,
            ..self.in_long_slices()
        }
    }

    /// The least time that a measured turn can take on this subject, as far as the parameters tell.
    /// Starting the subject takes at least half as long again.
    pub fn least_turn(&self, subject: &Subject) -> Duration {
        let lap = match subject.blocks_on_files() {
            true => self.least_lap.max(self.least_blocking_lap),
            false => self.least_lap,
        };
        // One lap leads in, and one counts.
        match self.slices {
            SliceShape::AtLeast(length) => lap + lap.max(length),
            SliceShape::Short | SliceShape::Burst => lap * 2,
        }
    }

    /// The subject's CPU, and the client's if there is one.
    pub fn cpus(&self) -> usize {
        match self.load {
            Load::Inside => 1,
            Load::Client => 2,
        }
    }
}

const MOST_MEMORY: u64 = 1 << 30;

/// A workload with its parameters, parsed from `name:key=value,…`.
///
/// `Display` gives the full spelling, defaults included.
#[derive(Clone)]
pub struct Workload {
    definition: &'static Definition,
    values: Values,
    pub(crate) plan: Plan,
}

impl Workload {
    /// Every workload, with its parameters.
    pub fn catalogue() -> impl Iterator<Item = &'static Entry> {
        CATALOGUE.iter().map(|definition| &definition.entry)
    }

    pub fn name(&self) -> &'static str {
        self.definition.entry.name
    }

    /// A parameter's value, or its default, as the full spelling has it.
    pub fn parameter(&self, key: &str) -> Option<String> {
        self.values.value(key).map(|value| value.to_string())
    }

    /// A numeric parameter as a count, bytes, nanoseconds or per cent: its place on a sweep's axis.
    pub fn magnitude(&self, key: &str) -> Option<f64> {
        match self.values.value(key)? {
            Value::Count(number) | Value::Size(number) => Some(number as f64),
            Value::Time(time) => Some(time.as_nanos() as f64),
            Value::Percent(percent) => Some(percent),
            Value::Switch(_) | Value::Word(_) | Value::Path(_) => None,
        }
    }

    pub fn needs(&self) -> Needs {
        self.plan.needs()
    }

    /// Says whether this operating system has what the workload is made of.
    pub fn check_system(&self) -> Result<(), Error> {
        match self.plan {
            Plan::RoundTrips(trips)
                if trips.transport != Transport::Tcp && !sys::HAS_LOCAL_ENDPOINTS =>
            {
                Err(Error::Unsupported(format!(
                    "{self} cannot run here: on Windows neither pipes nor Unix sockets can be polled; use socket over TCP"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Says, before anything starts, whether the subject can express this workload here.
    pub fn check_subject(&self, subject: &Subject) -> Result<(), Error> {
        self.check_system()?;
        let only = match (subject.kind(), &self.plan) {
            (SubjectKind::Exec, _) if self.needs().load == Load::Inside => "serve and accept-burst",
            (SubjectKind::RawEpoll | SubjectKind::RawUring, plan) if !matches!(plan, Plan::RoundTrips(trips) if !trips.deadlines) => {
                "socket and pipe, without deadlines"
            }
            (SubjectKind::Compio | SubjectKind::Monoio, Plan::Select(_)) => {
                "workloads that need no select"
            }
            // Its thread pool is a cargo feature that would slow all its other work.
            (SubjectKind::Monoio, Plan::Resolve(_)) => "workloads that need no thread pool",
            (SubjectKind::Monoio, Plan::Multiplex(plan)) if plan.offload => {
                "workloads that need no thread pool"
            }
            _ => return Ok(()),
        };
        Err(Error::Unsupported(format!(
            "{} cannot run {self}: it runs only {only}",
            subject.name()
        )))
    }

    /// Differs between two builds whose code for this workload differs, so that their figures are
    /// not compared. Comments, layout, tests, the engine and the adapters do not change it.
    pub fn fingerprint(&self) -> u64 {
        let spelling = self.to_string();
        let sources = SHARED_SOURCES
            .iter()
            .chain(self.definition.sources)
            .copied();
        fingerprint(sources.chain([spelling.as_str()]))
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every toolchain.
fn fingerprint<'a>(sources: impl Iterator<Item = &'a str>) -> u64 {
    sources
        .flat_map(|source| source.lines().take_while(|line| *line != "#[cfg(test)]"))
        .flat_map(|line| line.split_once("//").map_or(line, |(code, _)| code).bytes())
        .filter(|byte| !byte.is_ascii_whitespace())
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        })
}

impl FromStr for Workload {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let (name, rest) = name_and_rest(text);
        let Some(definition) = CATALOGUE
            .iter()
            .find(|definition| definition.entry.name == name)
        else {
            return Err(unknown_name("workload", &name, Self::catalogue()));
        };
        let values = Values::parse(&name, definition.entry.parameters, rest).map_err(SpecError)?;
        let plan = (definition.plan)(&values).map_err(SpecError)?;
        let workload = Self {
            definition,
            values: values.without_defaults(),
            plan,
        };
        match workload.needs().memory {
            memory if memory > MOST_MEMORY => Err(SpecError(format!(
                "{workload} needs {} MiB of buffers and the limit is {}: lower the size or a count",
                memory.div_ceil(1 << 20),
                Value::Size(MOST_MEMORY)
            ))),
            _ => Ok(workload),
        }
    }
}

impl PartialEq for Workload {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.values == other.values
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name(), self.values)
    }
}

impl fmt::Debug for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::fingerprint;

    #[test]
    fn only_code_changes_the_fingerprint() {
        let of = |source| fingerprint([source].into_iter());
        let plain = of("fn f() { 1 }");
        assert_eq!(
            plain,
            of("/// Doc.\r\nfn f() {\n  1 // one\n}\n#[cfg(test)]\nmod tests {}")
        );
        assert_ne!(plain, of("fn f() { 2 }"));
    }
}

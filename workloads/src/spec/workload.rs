//! Workloads: each is parsed here once, and is typed from then on.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::{
    Entry, Load, Needs, Parameter, Program, SpecError, Value, Values, WorkloadKind, name_and_rest,
    unknown_name,
};
use crate::client::demand::{MOST_RATE, RATE, Traffic};
use crate::workload::{CATALOGUE, Definition, FILE, Plan, SHARED_SOURCES};
use crate::{Error, Subject, SubjectKind, sys};

const MOST_MEMORY: u64 = 1 << 30;

/// A workload with its parameters, parsed from `name:key=value,…`.
///
/// `Display` gives the full spelling, defaults included.
#[derive(Clone)]
pub struct Workload {
    pub(super) definition: &'static Definition,
    source: &'static str,
    pub(super) values: Values,
    pub(crate) plan: Plan,
}

/// A workload's place along one parameter.
pub struct Axis {
    pub key: &'static str,
    /// A count, bytes, nanoseconds or per cent.
    pub magnitude: f64,
    /// The value as it is spelled.
    pub label: String,
    /// The same in words, such as `64 connections`.
    pub words: String,
    /// The workload's spelling with `*` for the value.
    pub family: String,
}

impl Workload {
    /// Every workload, with its parameters.
    pub fn catalogue() -> impl Iterator<Item = &'static Entry> {
        let definitions = CATALOGUE.iter().flat_map(|(definitions, _)| *definitions);
        definitions.map(|definition| &definition.entry)
    }

    fn new(
        definition: &'static Definition,
        source: &'static str,
        values: Values,
    ) -> Result<Self, SpecError> {
        let workload = Self {
            definition,
            source,
            plan: (definition.plan)(&values).map_err(SpecError)?,
            values: values.without_defaults(),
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

    pub fn entry(&self) -> &'static Entry {
        &self.definition.entry
    }

    pub fn name(&self) -> &'static str {
        self.entry().name
    }

    pub fn kind(&self) -> WorkloadKind {
        self.definition.kind
    }

    /// What its throughput counts, such as `reads/s`.
    pub fn unit(&self) -> &'static str {
        self.definition.unit
    }

    /// How many connections, tasks or files it keeps at work.
    pub fn concurrency(&self) -> Option<u64> {
        self.values.optional(self.definition.concurrency?)
    }

    /// The size of the file that it reads, if it reads one.
    pub fn file_size(&self) -> Option<u64> {
        self.needs().data_file.map(|file| file.length)
    }

    /// The same with half the concurrency, if that is still a workload.
    pub fn with_half_the_concurrency(&self) -> Option<Self> {
        self.halved(self.definition.concurrency?)
    }

    pub fn with_half_the_file(&self) -> Option<Self> {
        self.halved(&FILE)
    }

    fn halved(&self, parameter: &Parameter) -> Option<Self> {
        let half = self.values.optional::<u64>(parameter)? / 2;
        let half = parameter.parse(&half.to_string()).ok()?;
        let values = self.values.clone().replacing(parameter, half);
        Self::new(self.definition, self.source, values).ok()
    }

    /// The share of the baseline's closed-loop throughput that `rate=` asks for. Until
    /// [`Self::at_rate`] settles that, a client runs the workload as a closed loop.
    pub fn share_of_capacity(&self) -> Option<f64> {
        match self.needs().demand?.traffic {
            Traffic::Share(share) => Some(share),
            _ => None,
        }
    }

    /// The same load as an open loop of that many requests a second, within the limits of `rate`.
    pub fn at_rate(&self, rate: u64) -> Self {
        let rate = Value::Count(rate.clamp(1, MOST_RATE));
        let values = self.values.clone().replacing(&RATE, rate);
        Self::new(self.definition, self.source, values).expect("no rate is impossible")
    }

    /// The same load at that per cent of the baseline's throughput, if it is a client's closed loop.
    pub fn at_share(&self, percent: f64) -> Option<Self> {
        let is_closed = matches!(self.needs().demand?.traffic, Traffic::ClosedLoop);
        let values = (self.values.clone()).replacing(&RATE, Value::Percent(percent));
        (Self::new(self.definition, self.source, values).ok()).filter(|_| is_closed)
    }

    /// The user's file that it sends, if it sends one.
    pub fn sent_file(&self) -> Option<&Path> {
        match &self.plan {
            Plan::Http(http) => http.body.as_deref(),
            _ => None,
        }
    }

    /// Where it lies along each of its numeric parameters.
    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        self.entry().parameters.iter().filter_map(|parameter| {
            let value = self.values.value(parameter.key)?;
            let magnitude = match value {
                Value::Count(number) | Value::Size(number) => number as f64,
                Value::Time(time) => time.as_nanos() as f64,
                Value::Percent(percent) => percent,
                _ => return None,
            };
            let others = self.values.clone().replacing(parameter, Value::Word("*"));
            Some(Axis {
                key: parameter.key,
                magnitude,
                label: value.to_string(),
                words: parameter.say(&value),
                family: format!("{}{others}", self.name()),
            })
        })
    }

    pub fn needs(&self) -> Needs {
        self.plan.needs()
    }

    /// What runs, untimed, before each run of a command.
    pub fn prepare(&self) -> Option<&Program> {
        match &self.plan {
            Plan::Command(command) => command.prepare.as_ref(),
            _ => None,
        }
    }

    /// Says whether this operating system has what the workload is made of.
    pub fn check_system(&self) -> Result<(), Error> {
        if self.needs().local_endpoints && !sys::HAS_LOCAL_ENDPOINTS {
            return Err(Error::Unsupported(format!(
                "{self} cannot run here: on Windows neither pipes nor Unix sockets can be polled; use socket over TCP"
            )));
        }
        if self.needs().direct_size.is_some() && !cfg!(target_os = "linux") {
            return Err(Error::Unsupported(format!(
                "{self} cannot run here: only Linux shows whether the cache was passed by; leave `direct` off"
            )));
        }
        Ok(())
    }

    /// Says, before anything starts, whether the subject can express this workload here.
    pub fn check_subject(&self, subject: &Subject) -> Result<(), Error> {
        self.check_system()?;
        let needs = self.needs();
        let is_plain = matches!(&self.plan, Plan::RoundTrips(trips) if !trips.deadlines);
        let only = match subject.kind() {
            SubjectKind::Cmd if needs.load == Load::Command => return Ok(()),
            SubjectKind::Cmd => "the workload `command`; a server is written `exec:COMMAND`",
            _ if needs.load == Load::Command => {
                let subject = subject.name();
                let why = format!(
                    "{subject} cannot run {self}, whose subjects are written `cmd:COMMAND`"
                );
                return Err(Error::Unsupported(why));
            }
            SubjectKind::Exec if needs.load == Load::Inside || needs.log.is_some() => {
                "serve, accept-burst, http and redis"
            }
            kind if needs.outside_only && kind != SubjectKind::Exec => {
                return Err(Error::Unsupported(format!(
                    "{} cannot run {self}, which measures a server of yours: name that as 'exec:COMMAND'",
                    subject.name()
                )));
            }
            SubjectKind::RawEpoll | SubjectKind::RawUring if !is_plain => {
                "socket and pipe, without deadlines"
            }
            SubjectKind::Compio | SubjectKind::Monoio if needs.select => {
                "workloads that need no select"
            }
            // Its thread pool is a cargo feature that would slow all its other work.
            SubjectKind::Monoio if needs.thread_pool => "workloads that need no thread pool",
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
        fingerprint(
            SHARED_SOURCES
                .iter()
                .copied()
                .chain([self.source, &spelling]),
        )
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
        for (definitions, source) in CATALOGUE {
            if let Some(definition) = definitions.iter().find(|it| it.entry.name == name) {
                let values = Values::parse(&name, definition.entry.parameters, rest);
                return Self::new(definition, source, values.map_err(SpecError)?);
            }
        }
        Err(unknown_name("workload", &name, Self::catalogue()))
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

//! The sentences that more than one format says.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

use crate::text::{capitalized, shortened, unique};
use crate::{Cause, Check, Gate, Measurement, Metric, Missing, Report, Workload, figures};

impl Report {
    pub(crate) const INCOMPLETE: &str =
        "This run is incomplete: it ended early, so figures may be missing or undecided.";

    pub(crate) fn title(&self) -> String {
        let kind = match (&self.gate, &self.advice) {
            (Some(gate), _) => Some(format!("Gate: {}", gate.verdict.name())),
            (_, Some(_)) => Some("What to use on this machine".to_owned()),
            _ => None,
        };
        match (kind, &self.label) {
            (Some(kind), Some(label)) => format!("{kind} · {label}"),
            (Some(kind), None) => kind,
            (None, Some(label)) => label.clone(),
            (None, None) => "What is faster on this machine".to_owned(),
        }
    }

    /// Where and when.
    pub(crate) fn byline(&self) -> String {
        let machine = &self.machine;
        let mut parts = vec![
            format!("{} {}", capitalized(&machine.os), machine.kernel),
            machine.cpu.clone(),
        ];
        parts.extend(self.date());
        parts.push(format!(
            "measured for {}",
            humantime::format_duration(Duration::from_secs(self.elapsed.as_secs().max(1)))
        ));
        parts.retain(|part| !part.trim().is_empty());
        parts.join(" · ")
    }

    /// `None` also for a time that has no four-digit year.
    fn date(&self) -> Option<String> {
        let started = self
            .started
            .filter(|started| *started >= std::time::UNIX_EPOCH)?;
        let mut stamp = String::new();
        write!(stamp, "{}", humantime::format_rfc3339_seconds(started)).ok()?;
        Some(format!("{} {} UTC", &stamp[..10], &stamp[11..16]))
    }

    /// Each workload's name with its first parameter, and those that tell it from others of its kind.
    pub(crate) fn short_names(&self) -> Vec<String> {
        let names = self.workloads.iter().map(|workload| workload.name.as_str());
        shortened(&names.collect::<Vec<_>>(), 1)
    }

    /// A failure is told at the top of a page; a mere gap, where it occurs.
    pub(crate) fn shows_beside_workload(&self, missing: &Missing) -> bool {
        missing.cause != Cause::Failed
            && self
                .workloads
                .iter()
                .any(|workload| missing.workload.as_ref() == Some(&workload.name))
    }
}

/// The metrics that an overview shows.
pub const KEY_METRICS: [Metric; 6] = [
    Metric::TimePerOp,
    Metric::CpuPerOp,
    Metric::SyscallsPerOp,
    Metric::P99,
    Metric::StallP99,
    Metric::PeakMemory,
];

pub fn title(metric: Metric) -> String {
    match metric.quantile() {
        Some(_) => metric.words().to_owned(),
        None => capitalized(metric.words()),
    }
}

impl Workload {
    /// Such as `106k reads/s`.
    pub(crate) fn throughput_of(&self, measurement: &Measurement) -> Option<String> {
        let rate = figures::rate(measurement.throughput()?);
        Some(format!("{rate} {}", self.throughput_unit))
    }

    /// Its own warnings, then those of its measurements and cells, each after the subjects that it affects.
    pub(crate) fn all_warnings(&self) -> Vec<String> {
        self.warnings_naming(|subject| format!("`{subject}`"))
    }

    /// The same, with each subject written as `name` gives it.
    pub fn warnings_naming(&self, name: fn(&str) -> String) -> Vec<String> {
        let narrow = self.measurements.iter().flat_map(|one| {
            let of_cells = one.cells.iter().flat_map(|cell| &cell.warnings);
            let texts = one.warnings.iter().chain(of_cells);
            texts.map(move |text| (name(&one.subject), text.clone()))
        });
        let attributed = attributed(narrow);
        self.warnings.iter().cloned().chain(attributed).collect()
    }
}

impl Missing {
    pub(crate) fn sentence(&self) -> String {
        let verb = if self.cause == Cause::Failed {
            ""
        } else {
            "is "
        };
        let place = self
            .workload
            .as_ref()
            .map(|workload| format!(" on `{workload}`"))
            .unwrap_or_default();
        format!(
            "`{}` {verb}{}{place}: {}",
            self.subject,
            self.cause.name(),
            self.reason
        )
    }
}

impl Gate {
    pub(crate) fn sentence(&self) -> String {
        let percent = (self.tolerance * 1e4).round() / 100.0;
        format!(
            "`{}` against `{}`, with a tolerance of {percent}%.",
            self.head, self.base
        )
    }
}

impl Check {
    pub(crate) fn words(&self) -> String {
        let metric = Metric::ALL
            .into_iter()
            .find(|metric| metric.name() == self.name);
        metric.map_or_else(
            || self.name.replace('_', " "),
            |metric| metric.words().into(),
        )
    }
}

/// Says each warning once, after the names of all that it affects.
pub fn attributed(warnings: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let warnings = unique(warnings);
    let mut affected = HashMap::<&str, Vec<&str>>::new();
    for (name, text) in &warnings {
        affected.entry(text).or_default().push(name);
    }
    let say = |(_, text): &(String, String)| {
        let names = affected.remove(text.as_str())?;
        Some(format!("{}: {text}", names.join(", ")))
    };
    warnings.iter().filter_map(say).collect()
}

//! The sentences that more than one format says.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

use crate::text::{capitalized, unique};
use crate::{
    Cause, Change, Check, Gate, Measurement, Metric, Missing, Names, Quantity, Report, Workload,
    figures,
};

impl Report {
    pub(crate) const INCOMPLETE: &str =
        "This run is incomplete: it ended early, so figures may be missing or undecided.";
    pub(crate) const LIMITS: &str = "Each check has a limit of its own. A figure passes once it is proved to have risen by \
        less than its limit. It fails if a rise of a third of the limit is proved first, since the true rise may then reach the limit.";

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

    /// A failure is told at the top of a page; a mere gap, where it occurs.
    pub(crate) fn shows_beside_workload(&self, missing: &Missing) -> bool {
        missing.cause != Cause::Failed
            && self
                .workloads
                .iter()
                .any(|workload| missing.workload.as_ref() == Some(&workload.name))
    }

    /// A workload's warnings, then those of its measurements and cells, each after the subjects that it affects.
    pub fn warnings_of(&self, workload: &Workload) -> Vec<String> {
        let subjects = self.subjects_of(workload).into_iter();
        let narrow = subjects
            .zip(&workload.measurements)
            .flat_map(|(name, one)| {
                let of_cells = one.cells.iter().flat_map(|cell| &cell.warnings);
                let texts = one.warnings.iter().chain(of_cells);
                texts.map(move |text| (name.clone(), text.clone()))
            });
        let own = workload.warnings.iter().map(|text| capitalized(text));
        own.chain(attributed(narrow)).collect()
    }

    /// How much worse a check lets the head be, and for a metric the least rise that can fail it.
    pub fn limit_of(&self, check: &Check) -> Option<String> {
        let Some(limit) = &check.limit else {
            return (check.name == "stalls").then(|| "no proved rise".into());
        };
        let head = self.gated(check).and_then(|(_, it)| it.measurements.get(1));
        let margin = check.metric().and_then(|metric| head?.cell(metric)?.margin);
        Some(match margin {
            Some(margin) => format!("{limit}; can fail from {}", figures::percent(margin.least)),
            None => limit.clone(),
        })
    }

    /// The workload that a check judged, after its index, if it was measured.
    pub(crate) fn gated(&self, check: &Check) -> Option<(usize, &Workload)> {
        let mut workloads = self.workloads.iter().enumerate();
        workloads.find(|(_, workload)| workload.name == check.workload)
    }

    /// The name of a check's workload. One about the whole gate has none of its own.
    pub fn workload_of(&self, check: &Check) -> String {
        match check.workload.as_str() {
            "all" => "The whole gate".into(),
            spelling => self.names.workload(spelling),
        }
    }
}

/// What an overview shows: the figure that decides each comparison, and then these.
pub const KEY_METRICS: [Metric; 5] = [
    Metric::P99,
    Metric::CpuPerOp,
    Metric::SyscallsPerOp,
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

    /// What was measured of it: the quantities that most readers want, and the rest.
    pub fn quantities(&self) -> [Vec<Quantity>; 2] {
        use Metric::{CpuPerOp, P50, P99, PeakMemory, StallP99, TimePerOp};
        let metrics = self.metrics();
        let (throughput, cost) = (Quantity::Throughput, Quantity::Cost);
        let wanted = match self.whole_runs {
            true => vec![cost(TimePerOp), cost(CpuPerOp), cost(PeakMemory)],
            false => vec![
                throughput,
                cost(P50),
                cost(P99),
                cost(CpuPerOp),
                cost(StallP99),
            ],
        };
        let all = metrics.contains(&TimePerOp).then_some(throughput);
        let all = Vec::from_iter(all.into_iter().chain(metrics.into_iter().map(cost)));
        let first = wanted.iter().filter(|it| all.contains(it));
        let rest = all.iter().filter(|it| !wanted.contains(it));
        [first.copied().collect(), rest.copied().collect()]
    }

    /// Every subject's change in each of the quantities.
    pub fn changes<'a>(&'a self, quantities: &'a [Quantity]) -> impl Iterator<Item = Change<'a>> {
        let measurements = self.measurements.iter();
        measurements.flat_map(|one| quantities.iter().filter_map(|it| one.change(*it)))
    }
}

impl Missing {
    pub fn sentence(&self, names: &Names) -> String {
        let verb = if self.cause == Cause::Failed {
            ""
        } else {
            "is "
        };
        let place = self.workload.as_ref();
        let place = place.map(|workload| format!(" on {}", names.workload(workload)));
        format!(
            "{} {verb}{}{}: {}",
            names.subject(&self.subject),
            self.cause.name(),
            place.unwrap_or_default(),
            self.reason
        )
    }
}

impl Gate {
    pub fn sides(&self, names: &Names) -> String {
        let [base, head] = [&self.base, &self.head].map(|side| names.subject(side));
        format!("The base is {base}, and the head is {head}.")
    }
}

impl Check {
    pub(crate) fn metric(&self) -> Option<Metric> {
        (Metric::ALL.into_iter()).find(|metric| metric.name() == self.name)
    }

    /// What it judged.
    pub fn words(&self) -> String {
        match (self.metric(), self.name.as_str()) {
            (Some(metric), _) => title(metric),
            (_, "starts") => "Bad starts".into(),
            (_, "sustained") => "Sustained load".into(),
            (_, "drift") => "Slowing with age".into(),
            (_, name) => capitalized(&name.replace('_', " ")),
        }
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
        // A name may hold commas.
        Some(format!("{}: {text}", names.join("; ")))
    };
    warnings.iter().filter_map(say).collect()
}

//! Several results, lined up by the comparisons that they share.

mod answers;

use std::collections::HashMap;

use crate::figures::count;
use crate::text::{self, Namer, unique};
use crate::wording::attributed;
use crate::{Change, Measurement, Metric, Names, Report, Workload};

pub struct Fleet<'a> {
    pub reports: &'a [Report],
    /// A distinct name for each result.
    pub results: Vec<String>,
    pub names: Names,
    pub pairings: Vec<Pairing<'a>>,
}

/// One subject against one baseline on one workload. Ratios to different baselines never share a row.
pub struct Pairing<'a> {
    /// The spelling that gives the subject its look.
    pub key: String,
    pub workload: String,
    pub subject: String,
    pub baseline: String,
    /// Each with the index of its result.
    measurements: Vec<(usize, &'a Workload, &'a Measurement)>,
}

impl<'a> Pairing<'a> {
    /// Each result's change in a metric, or with `None` in what decides the comparison.
    pub fn changes(
        &self,
        metric: Option<Metric>,
    ) -> impl Iterator<Item = (usize, &'a Measurement, Change<'a>)> {
        self.measurements
            .iter()
            .filter_map(move |&(result, workload, one)| {
                Some((result, one, workload.change(one, metric)?))
            })
    }
}

impl<'a> Fleet<'a> {
    pub const RATIOS_ONLY: &'static str = "Only each subject’s difference from its baseline is compared: times from different machines, or different days, say nothing about each other.";

    pub fn new(reports: &'a [Report]) -> Self {
        let names = Names::of_all(reports);
        let mut pairings: Vec<Pairing> = Vec::new();
        let mut rows = HashMap::new();
        for (result, report) in reports.iter().enumerate() {
            for workload in &report.workloads {
                let titles = names.subjects_of(workload);
                let subjects = text::named(workload).into_iter().zip(&titles);
                for ((key, measurement), title) in subjects.skip(1) {
                    let baseline = &workload.measurements[0].subject;
                    let row = *rows
                        .entry((&workload.name, baseline, key.clone()))
                        .or_insert(pairings.len());
                    if row == pairings.len() {
                        pairings.push(Pairing {
                            key,
                            workload: names.workload(&workload.name),
                            subject: title.clone(),
                            baseline: titles[0].clone(),
                            measurements: Vec::new(),
                        });
                    }
                    let measurements = &mut pairings[row].measurements;
                    // Advice may measure one comparison twice, and a result cannot agree with itself.
                    if measurements.last().is_none_or(|(last, ..)| *last != result) {
                        measurements.push((result, workload, measurement));
                    }
                }
            }
        }
        let workloads = unique(pairings.iter().map(|pairing| pairing.workload.clone()));
        pairings.sort_by_cached_key(|it| workloads.iter().position(|name| *name == it.workload));
        Self {
            reports,
            results: names_for_people(reports),
            names,
            pairings,
        }
    }

    pub fn title(&self) -> String {
        format!("{} side by side", count(self.reports.len(), "result"))
    }

    pub fn glossary(&self, metric: Option<Metric>) -> Vec<String> {
        let changes = self.pairings.iter().flat_map(|it| it.changes(metric));
        crate::glossary(changes.map(|(.., change)| change), self.has_a_gate())
    }

    pub fn cast(&self) -> Vec<[String; 3]> {
        self.names.cast(self.reports)
    }

    fn has_a_gate(&self) -> bool {
        self.reports.iter().any(|report| report.gate.is_some())
    }

    /// What limits each result, after its name.
    pub fn warnings(&self) -> Vec<String> {
        let of = |report: &Report| {
            let incomplete = (!report.complete).then(|| Report::INCOMPLETE.to_owned());
            let missing = report
                .missing
                .iter()
                .filter(|missing| !report.shows_beside_workload(missing));
            let own = incomplete
                .into_iter()
                .chain(report.warnings.iter().cloned())
                .chain(missing.map(|missing| missing.sentence(&self.names)));
            let workloads = report
                .workloads
                .iter()
                .flat_map(|workload| workload.warnings.iter().cloned());
            unique(own.chain(workloads))
        };
        let results = self.results.iter().zip(self.reports);
        attributed(
            results
                .flat_map(|(name, report)| of(report).into_iter().map(|text| (name.clone(), text))),
        )
    }
}

/// Each result's label, or else what tells the machines apart.
fn own_names(reports: &[Report]) -> Vec<Option<String>> {
    let differ = |fact: fn(&Report) -> &String| unique(reports.iter().map(fact)).len() > 1;
    let kernels = differ(|report| &report.machine.kernel);
    let cpus = differ(|report| &report.machine.cpu);
    let name = |Report { label, machine, .. }: &Report| match (label, kernels, cpus) {
        (Some(label), ..) => Some(label.clone()),
        (None, true, true) => Some(format!("{}, {}", machine.kernel, machine.cpu)),
        (None, true, false) => Some(machine.kernel.clone()),
        (None, false, true) => Some(machine.cpu.clone()),
        (None, false, false) => None,
    };
    reports.iter().map(name).collect()
}

/// An export is followed from run to run, so a result with no name of its own goes by its position.
pub fn names(reports: &[Report]) -> Vec<String> {
    distinct(own_names(reports).into_iter())
}

/// Where that does not tell results apart, the places that they were read from do.
fn names_for_people(reports: &[Report]) -> Vec<String> {
    let own = own_names(reports);
    let sources = || reports.iter().map(|report| report.source.as_deref());
    fn last_part(source: &str) -> &str {
        source.rsplit(['/', '\\']).next().unwrap_or(source)
    }
    let is_enough = unique(sources().flatten().map(last_part)).len() == reports.len();
    let sources = sources().map(|it| it.map(|it| if is_enough { last_part(it) } else { it }));
    distinct(own.iter().zip(sources).map(|(name, source)| {
        let is_shared = own.iter().filter(|other| *other == name).count() > 1;
        match (name, source) {
            (Some(name), Some(source)) if is_shared => Some(format!("{name} ({source})")),
            _ => name.clone().or(source.map(String::from)),
        }
    }))
}

fn distinct(names: impl Iterator<Item = Option<String>>) -> Vec<String> {
    let mut namer = Namer::default();
    (1..)
        .zip(names)
        .map(|(number, name)| namer.distinct(&name.unwrap_or_else(|| format!("result {number}"))))
        .collect()
}

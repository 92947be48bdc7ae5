//! Several results, lined up by the comparisons that they share.

use std::collections::HashMap;

use crate::figures::count;
use crate::text::{self, Namer, unique};
use crate::wording::attributed;
use crate::{Cell, Measurement, Metric, Report, Verdict, Workload, headline_metric};

pub struct Fleet<'a> {
    pub reports: &'a [Report],
    /// A distinct name for each result.
    pub names: Vec<String>,
    pub pairings: Vec<Pairing<'a>>,
    /// The metric to show first.
    pub metric: Metric,
}

/// One subject against one baseline on one workload. Ratios to different baselines never share a row.
pub struct Pairing<'a> {
    pub workload: &'a str,
    pub subject: String,
    pub baseline: &'a str,
    /// Each with the index of its result.
    measurements: Vec<(usize, &'a Measurement)>,
}

impl<'a> Pairing<'a> {
    pub fn cells(
        &self,
        metric: Metric,
    ) -> impl Iterator<Item = (usize, &'a Measurement, &'a Cell)> {
        self.measurements
            .iter()
            .filter_map(move |(result, one)| Some((*result, *one, one.cell(metric)?)))
    }
}

impl<'a> Fleet<'a> {
    pub const RATIOS_ONLY: &'static str = "Only ratios are compared: times from different machines, or different days, say nothing about each other.";

    pub fn new(reports: &'a [Report]) -> Self {
        let mut pairings: Vec<Pairing> = Vec::new();
        let mut rows = HashMap::new();
        for (result, report) in reports.iter().enumerate() {
            for workload in &report.workloads {
                for (subject, measurement) in text::named(workload).into_iter().skip(1) {
                    let baseline = &workload.measurements[0].subject;
                    let row = *rows
                        .entry((&workload.name, baseline, subject.clone()))
                        .or_insert(pairings.len());
                    if row == pairings.len() {
                        pairings.push(Pairing {
                            workload: &workload.name,
                            subject,
                            baseline,
                            measurements: Vec::new(),
                        });
                    }
                    pairings[row].measurements.push((result, measurement));
                }
            }
        }
        let workloads = unique(pairings.iter().map(|pairing| pairing.workload));
        pairings.sort_by_cached_key(|pairing| {
            workloads.iter().position(|name| *name == pairing.workload)
        });
        let mut workloads = reports.iter().flat_map(|report| &report.workloads);
        let metric = headline_metric(workloads.all(Workload::is_judged_by_cpu));
        Self {
            reports,
            names: names(reports),
            pairings,
            metric,
        }
    }

    pub fn title(&self) -> String {
        format!("{} side by side", count(self.reports.len(), "result"))
    }

    /// How many comparisons agree, and each that does not.
    pub fn sentences(&self) -> Vec<String> {
        let decided = |pairing: &Pairing<'a>| -> Vec<(usize, &Cell)> {
            let cells = pairing
                .measurements
                .iter()
                .filter_map(|(result, one)| Some((*result, one.headline()?)));
            cells
                .filter(|(_, cell)| cell.verdict != Verdict::Undecided)
                .collect()
        };
        let shared: Vec<_> = self
            .pairings
            .iter()
            .map(|pairing| (pairing, decided(pairing)))
            .filter(|(_, cells)| cells.len() > 1)
            .collect();
        let differences: Vec<String> = shared
            .iter()
            .filter_map(|(pairing, cells)| self.difference(pairing, cells))
            .collect();
        let opening = match shared.len() {
            0 => "No comparison is decided in more than one result. Give each run the same workloads and baseline.".to_owned(),
            all => format!("The verdicts agree in {} of the {} decided in more than one result.", all - differences.len(), count(all, "comparison")),
        };
        [opening].into_iter().chain(differences).collect()
    }

    fn difference(&self, pairing: &Pairing, cells: &[(usize, &Cell)]) -> Option<String> {
        let sides = [
            (Verdict::Faster, "faster"),
            (Verdict::Same, "the same"),
            (Verdict::Slower, "slower"),
        ];
        let sides = sides.into_iter().filter_map(|(verdict, words)| {
            let results: Vec<&str> = cells
                .iter()
                .filter(|(_, cell)| cell.verdict == verdict)
                .map(|(result, _)| &*self.names[*result])
                .collect();
            (!results.is_empty()).then(|| format!("{words} in {}", results.join(" and ")))
        });
        let sides: Vec<String> = sides.collect();
        let Pairing {
            workload,
            subject,
            baseline,
            ..
        } = pairing;
        (sides.len() > 1).then(|| {
            format!(
                "On `{workload}`, `{subject}` against `{baseline}` is {}.",
                sides.join("; ")
            )
        })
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
                .chain(missing.map(|missing| missing.sentence()));
            let workloads = report
                .workloads
                .iter()
                .flat_map(|workload| workload.warnings.iter().cloned());
            unique(own.chain(workloads))
        };
        let results = self.names.iter().zip(self.reports);
        attributed(
            results
                .flat_map(|(name, report)| of(report).into_iter().map(|text| (name.clone(), text))),
        )
    }
}

/// A result goes by its label, or else by what tells the machines apart.
pub fn names(reports: &[Report]) -> Vec<String> {
    let differ = |fact: fn(&Report) -> &String| unique(reports.iter().map(fact)).len() > 1;
    let kernels = differ(|report| &report.machine.kernel);
    let cpus = differ(|report| &report.machine.cpu);
    let mut namer = Namer::default();
    let name = |(index, report): (usize, &Report)| {
        let machine = &report.machine;
        namer.distinct(&match (&report.label, kernels, cpus) {
            (Some(label), ..) => label.clone(),
            (None, true, true) => format!("{}, {}", machine.kernel, machine.cpu),
            (None, true, false) => machine.kernel.clone(),
            (None, false, true) => machine.cpu.clone(),
            (None, false, false) => format!("result {}", index + 1),
        })
    };
    reports.iter().enumerate().map(name).collect()
}

//! Everything that a report shows of one subject on one workload.

use std::collections::{BTreeMap, HashSet};

use ringmark_reports::{Cell, Measurement, Metric, Round};

use super::doubt::Doubt;
use super::{Comparison, curve};
use crate::stats::median;

pub fn of(comparison: Comparison) -> Measurement {
    let Comparison { group, subject, .. } = comparison;
    let entry = &group.subjects[subject];
    let cells = cells(comparison);
    let rounds = group.rounds.iter().filter_map(|round| {
        let figures = round.of(subject)?;
        let values = cells
            .iter()
            .filter_map(|cell| Some((cell.metric, figures.value(cell.metric)?)));
        Some(Round {
            at: super::seconds(round.at_s),
            operations: figures.operations.get(),
            values: values.collect(),
        })
    });
    Measurement {
        subject: entry.subject.to_string(),
        backend: entry.backend.clone(),
        rounds: rounds.collect(),
        cells,
        in_flight: median(comparison.figures().filter_map(|figures| figures.in_flight)),
        latency: curve::of(comparison, Metric::P99),
        stalls: curve::of(comparison, Metric::StallP99),
        timeline: Vec::new(),
        judged_by_cpu: comparison.judged_by_cpu(),
        warnings: warnings(comparison),
    }
}

fn cells(comparison: Comparison) -> Vec<Cell> {
    let mut cells = rising_cells(comparison);
    if comparison.subject != 0 {
        for baseline in rising_cells(comparison.baseline()) {
            if let Some(cell) = cells.iter_mut().find(|cell| cell.metric == baseline.metric) {
                agree_with(cell, &baseline);
            }
        }
    }
    for cell in &mut cells {
        if let Some(stand_in) = comparison
            .stand_in(cell.metric)
            .and_then(|it| comparison.own_cell(it))
        {
            (cell.low, cell.high, cell.p) = (None, None, None);
            (cell.verdict, cell.judged_by) = (stand_in.verdict, Some(stand_in.metric));
            let warning =
                "the client or a clock set the pace, so the verdict is that of CPU per operation";
            cell.warnings.push(warning.into());
        }
        cell.warnings
            .extend(cell.old_way.then(|| Doubt::OldWay.to_string()));
    }
    cells
}

/// Each percentile is estimated apart, so where the samples lie close, one could fall under the last.
fn rising_cells(comparison: Comparison) -> Vec<Cell> {
    let cells = Metric::ALL
        .into_iter()
        .filter_map(|metric| comparison.own_cell(metric));
    let mut cells: Vec<Cell> = cells.collect();
    let mut least = 0.0;
    for cell in &mut cells {
        if cell.metric.is_latency() && cell.metric.quantile().is_some() {
            least = cell.value.max(least);
            cell.value = least;
        }
    }
    cells
}

/// The ratio that is printed beside two values is theirs, also where a value is not anchored.
fn agree_with(cell: &mut Cell, baseline: &Cell) {
    let ratio = cell.value / baseline.value;
    if ratio.is_finite()
        && cell
            .ratio
            .is_some_and(|paired| (paired - ratio).abs() > 1e-9 * ratio)
    {
        cell.ratio = Some(ratio);
        cell.low = cell.low.map(|low| low.min(ratio));
        cell.high = cell.high.map(|high| high.max(ratio));
    }
}

fn warnings(comparison: Comparison) -> Vec<String> {
    let entry = &comparison.group.subjects[comparison.subject];
    let mut warnings = Vec::new();
    if let Some(reason) = &entry.fallback {
        warnings.push(format!("it fell back to {}: {reason}", entry.backend));
    }
    if entry.suspended {
        warnings.push("it used CPU off its turn, so it was stopped between its turns".into());
    }
    if let Some(doubt @ Doubt::BreaksLaw { .. }) = comparison.own_doubt() {
        warnings.push(doubt.to_string());
    }
    warnings.extend(super::replies::different_bodies(comparison));
    let mut kinds: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for note in comparison.figures().flat_map(|figures| &figures.notes) {
        kinds.entry(&note.kind).or_default().push(&note.text);
    }
    let rounds = comparison.figures().count();
    warnings.extend(kinds.into_values().map(|texts| match texts.len() {
        count if count >= rounds => texts[count / 2].to_owned(),
        count => format!("in {count} of {rounds} rounds, {}", texts[count / 2]),
    }));
    warnings
}

/// Moves out the warnings that every subject has, so that they are said once.
pub fn take_shared_warnings(measurements: &mut [Measurement]) -> Vec<String> {
    let mut shared = measurements
        .first()
        .map(|first| first.warnings.clone())
        .unwrap_or_default();
    for other in measurements.iter() {
        let own: HashSet<&String> = other.warnings.iter().collect();
        shared.retain(|warning| own.contains(warning));
    }
    let said: HashSet<&String> = shared.iter().collect();
    for measurement in measurements {
        measurement
            .warnings
            .retain(|warning| !said.contains(warning));
    }
    shared
}

#[cfg(test)]
mod tests;

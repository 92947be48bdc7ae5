//! Everything that a report shows of one subject on one workload.

use std::collections::BTreeMap;

use ringmark_reports::{Measurement, Metric, Round};

use super::Comparison;

pub fn of(comparison: Comparison) -> Measurement {
    let Comparison { group, subject, .. } = comparison;
    let entry = &group.subjects[subject];
    let rounds = group.rounds.iter().filter_map(|round| {
        let figures = round.of(subject)?;
        let values = Metric::ALL
            .into_iter()
            .filter_map(|metric| Some((metric, figures.value(metric)?)));
        Some(Round {
            at: super::seconds(round.at_s),
            operations: figures.operations.get(),
            values: values.collect(),
        })
    });
    Measurement {
        subject: entry.subject.clone(),
        backend: entry.backend.clone(),
        cells: Metric::ALL
            .into_iter()
            .filter_map(|metric| comparison.cell(metric))
            .collect(),
        rounds: rounds.collect(),
        latency: comparison.pool(Metric::P99),
        stalls: comparison.pool(Metric::StallP99),
        timeline: Vec::new(),
        judged_by_cpu: comparison.judged_by_cpu(),
        warnings: warnings(comparison),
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
    shared.retain(|warning| {
        measurements
            .iter()
            .all(|other| other.warnings.contains(warning))
    });
    for measurement in measurements {
        measurement
            .warnings
            .retain(|warning| !shared.contains(warning));
    }
    shared
}

//! What sustained rounds add to a report: each subject's timeline, and in a comparison its tails.
//!
//! There each subject has one process, loaded alone. That gives true figures and no interval, so a
//! cell's interval is that of the quick rounds, widened to hold the sustained round's ratio.

use std::time::Duration;

use ringmark_reports::{Cell, Measurement, Metric, Moment, Names, Percentiles, Verdict};

use super::Rule;
use super::comparison::NOTABLE_BYTES;
use super::doubt::Doubt;
use super::explanation::lasting;
use super::timeline::{Fault, Pauses, signs};
use crate::result::{Distribution, Group, RunResult, Timeline};
use crate::stats::{Interval, Tolerance, compare};

/// Subjects that were loaded at different times differ by this much through the machine's drift.
const DRIFT: f64 = 1.3;

pub fn add_to(measurements: &mut [Measurement], group: &Group, rule: Rule) {
    let measured = group
        .present()
        .filter(|&it| group.figures(it).next().is_some());
    let mut timelines = Vec::new();
    for (measurement, subject) in measurements.iter_mut().zip(measured) {
        let timeline = shown(group, subject);
        measurement.timeline = timeline.map(moments).unwrap_or_default();
        timelines.push(timeline);
        if group.subjects[subject].still_warming {
            let warning = "it was still getting faster when the budget ended its warm-up; \
                           give a longer --budget, or a --warm-up";
            measurement.warnings.push(warning.into());
        }
    }
    let Some(timelines) = timelines.into_iter().collect::<Option<Vec<_>>>() else {
        return;
    };
    if matches!(rule, Rule::Gate(_)) || timelines.iter().any(|it| it.figures.is_none()) {
        return;
    }
    let changes = |(measurement, &own): (&Measurement, &&Timeline)| {
        let time = Metric::TimePerOp;
        let sustained = own.figures.as_ref().and_then(|it| it.value(time));
        let times = measurement.cell(time).zip(sustained);
        !faults([timelines[0], own]).is_empty()
            || times.is_some_and(|(quick, sustained)| sustained > DRIFT * quick.value)
    };
    // The quick rounds miss a pause or an ageing, so then every figure must be the sustained round's.
    let whole = measurements.iter().zip(&timelines).any(changes);
    for (measurement, &own) in measurements.iter_mut().zip(&timelines) {
        replace(measurement, [timelines[0], own], whole, rule);
    }
}

/// Of a gate's rounds, the longest.
fn shown(group: &Group, subject: usize) -> Option<&Timeline> {
    let rounds = group.subjects[subject].sustained.iter();
    rounds.max_by_key(|round| round.turns.len())
}

fn moments(timeline: &Timeline) -> Vec<Moment> {
    let turns = timeline.turns.iter().map(|turn| Moment {
        at: super::seconds(turn.age_s),
        mean_latency: Duration::from_nanos(turn.mean_latency_ns),
        slowest: Duration::from_nanos(turn.slowest_ns),
        memory: turn.memory,
    });
    turns.collect()
}

/// The second's pauses, and its ageing beside the first beyond what the machine's drift explains.
fn faults(pair: [&Timeline; 2]) -> Vec<Fault> {
    let found = signs(pair, Tolerance::DEFAULT, true)
        .into_iter()
        .map(|sign| sign.fault);
    let ageing = found.filter(|fault| matches!(fault, Fault::Ageing(it) if it.growth > DRIFT));
    Pauses::of(pair[1])
        .map(Fault::Pauses)
        .into_iter()
        .chain(ageing)
        .collect()
}

/// Replaces the tails and the memory, or with `whole` every figure that a sustained round has.
fn replace(measurement: &mut Measurement, pair: [&Timeline; 2], whole: bool, rule: Rule) {
    let [Some(baseline), Some(own)] = pair.map(|side| side.figures.as_ref()) else {
        return;
    };
    let doubt = Doubt::of(&[own]);
    if let Some(doubt) = doubt.filter(|_| measurement.latency.is_some()) {
        measurement.cells.retain(|cell| !cell.metric.is_latency());
        measurement.warnings.push(doubt.to_string());
    }
    if measurement.latency.take().is_some() && doubt.is_none() {
        let pooled = Distribution::pool(own.latency.iter());
        measurement.latency = pooled.as_ref().map(Percentiles::from);
    }
    let comparable = |metric: Metric| !metric.is_latency() || Doubt::of(&[baseline]).is_none();
    for cell in &mut measurement.cells {
        let metric = cell.metric;
        let replaced = match metric {
            Metric::P99 | Metric::P999 | Metric::PeakMemory => true,
            Metric::SyscallsPerOp | Metric::StallP99 => false,
            _ => whole,
        };
        let values = baseline.value(metric).zip(own.value(metric));
        let Some((theirs, value)) = values.filter(|_| replaced) else {
            continue;
        };
        (cell.value, cell.pooled) = (value, false);
        if !comparable(metric) && cell.verdict != Verdict::Baseline {
            *cell = Cell::undecided(metric, value, 1);
        } else if cell.verdict != Verdict::Baseline {
            judge(cell, value / theirs, whole, rule.tolerance(metric));
            if metric == Metric::PeakMemory && (value - theirs).abs() < NOTABLE_BYTES {
                cell.verdict = Verdict::Same;
            }
        }
    }
    let time = measurement.cell(Metric::TimePerOp);
    measurement.judged_by_cpu &=
        time.is_some_and(|it| it.judged_by.is_some() || it.verdict == Verdict::Baseline);
}

fn judge(cell: &mut Cell, ratio: f64, whole: bool, tolerance: Tolerance) {
    let quick = (cell.low, cell.high);
    cell.ratio = Some(ratio).filter(|ratio| ratio.is_normal());
    cell.low = cell.low.map(|low| low.min(ratio));
    cell.high = cell.high.map(|high| high.max(ratio));
    if (cell.low, cell.high) != quick {
        cell.p = None;
    }
    let interval = Interval {
        low: cell.low.unwrap_or(0.0),
        high: cell.high.unwrap_or(f64::INFINITY),
    };
    cell.verdict = compare(interval, tolerance);
    if whole {
        // What stood in for it missed the fault too.
        cell.judged_by = None;
        cell.warnings = vec!["this is the sustained round's figure, since the quick rounds missed a pause or a slowdown".into()];
    }
    if whole && cell.verdict == Verdict::Undecided && ratio.ln().abs() > DRIFT.ln() {
        (cell.low, cell.high) = (None, None);
        cell.verdict = if ratio > 1.0 {
            Verdict::Slower
        } else {
            Verdict::Faster
        };
    }
}

/// The faults that a comparison's sustained rounds showed. The baseline is set beside the next subject.
pub fn sentences(result: &RunResult, names: &Names) -> Vec<String> {
    let of_group = |group: &Group| {
        let next = group.present().nth(1).unwrap_or(0);
        let pairs = group
            .present()
            .map(|own| [if own == 0 { next } else { 0 }, own]);
        let sentences = pairs.filter_map(|sides| {
            let [theirs, own] =
                sides.map(|side| names.subject(group.subjects[side].subject.as_str()));
            let subject = format!("{}: {own}", names.workload(&group.workload));
            let found = faults([shown(group, sides[0])?, shown(group, sides[1])?]);
            Some(Vec::from_iter(
                found.iter().map(|it| lasting::fault(it, &subject, &theirs)),
            ))
        });
        sentences.flatten().collect::<Vec<_>>()
    };
    result.groups.iter().flat_map(of_group).collect()
}

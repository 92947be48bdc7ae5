//! What sustained rounds add to a report: each subject's timeline, and in a comparison its tails.
//!
//! There each subject has one process, loaded alone. That gives true figures and no interval, so a
//! cell's interval is that of the quick rounds, widened to hold the sustained round's ratio.

use std::time::Duration;

use ringmark_reports::{Cell, Measurement, Metric, Moment, Verdict};

use super::Rule;
use super::explanation::lasting;
use super::timeline::{Fault, Sign, signs};
use crate::result::{Distribution, Group, RunResult, Timeline};
use crate::stats::{Interval, Tolerance, compare};

/// Subjects that were loaded at different times differ by this much through the machine's drift.
const DRIFT: f64 = 1.4;
/// A pause or two may be the machine's.
const LEAST_STRENGTH: f64 = 1.7;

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
    let apart: Vec<bool> = (timelines.iter())
        .map(|&own| {
            !faults([timelines[0], own]).is_empty() || !faults([own, timelines[0]]).is_empty()
        })
        .collect();
    // The quick rounds miss a pause or an ageing, so then every figure must be the sustained round's.
    let metrics: &[Metric] = match apart.contains(&true) {
        true => &[
            Metric::TimePerOp,
            Metric::CpuPerOp,
            Metric::Mean,
            Metric::P50,
            Metric::P99,
            Metric::P999,
            Metric::PeakMemory,
        ],
        false => &[Metric::P99, Metric::P999, Metric::PeakMemory],
    };
    for ((measurement, &own), apart) in measurements.iter_mut().zip(&timelines).zip(apart) {
        replace(measurement, [timelines[0], own], metrics, apart, rule);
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

/// What the second does wrong that the first does not, beyond what the machine's drift explains.
fn faults(pair: [&Timeline; 2]) -> Vec<Fault> {
    let stands_out = |sign: &Sign| match &sign.fault {
        Fault::Pauses(_) => sign.strength >= LEAST_STRENGTH,
        Fault::Ageing(ageing) => ageing.growth > DRIFT,
        Fault::Memory(_) | Fault::Slower(_) | Fault::Tail(_) => false,
    };
    let signs = signs(pair, Tolerance::DEFAULT, true).into_iter();
    signs.filter(stands_out).map(|sign| sign.fault).collect()
}

fn replace(
    measurement: &mut Measurement,
    pair: [&Timeline; 2],
    metrics: &[Metric],
    apart: bool,
    rule: Rule,
) {
    let [Some(baseline), Some(own)] = pair.map(|side| side.figures.as_ref()) else {
        return;
    };
    measurement.latency = Distribution::pool(own.latency.iter());
    for cell in &mut measurement.cells {
        let values = baseline.value(cell.metric).zip(own.value(cell.metric));
        let Some((theirs, value)) = values.filter(|_| metrics.contains(&cell.metric)) else {
            continue;
        };
        (cell.value, cell.pooled) = (value, false);
        if cell.verdict != Verdict::Baseline {
            judge(cell, value / theirs, apart, rule.tolerance(cell.metric));
        }
    }
}

fn judge(cell: &mut Cell, ratio: f64, apart: bool, tolerance: Tolerance) {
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
    if apart && cell.verdict == Verdict::Undecided && ratio.ln().abs() > DRIFT.ln() {
        (cell.low, cell.high) = (None, None);
        cell.verdict = if ratio > 1.0 {
            Verdict::Slower
        } else {
            Verdict::Faster
        };
        let why = "the verdict rests on the sustained round, which gives no interval";
        cell.warnings.push(why.into());
    }
}

/// The faults that a comparison's sustained rounds showed, each subject's against its baseline's and
/// the baseline's against the first other.
pub fn sentences(result: &RunResult) -> Vec<String> {
    let of_group = |group: &Group| {
        let present: Vec<usize> = group.present().collect();
        let others = present.iter().skip(1).map(|&subject| [0, subject]);
        let pairs = present
            .get(1)
            .map(|&first| [first, 0])
            .into_iter()
            .chain(others);
        let sentences = pairs.filter_map(|sides| {
            let [theirs, own] = sides.map(|side| format!("`{}`", group.subjects[side].subject));
            let subject = format!("On `{}`, {own}", group.workload);
            let found = faults([shown(group, sides[0])?, shown(group, sides[1])?]);
            Some(Vec::from_iter(
                found.iter().map(|it| lasting::fault(it, &subject, &theirs)),
            ))
        });
        sentences.flatten().collect::<Vec<_>>()
    };
    result.groups.iter().flat_map(of_group).collect()
}

//! Latency and memory over the sustained round.

use std::time::Duration;

use super::axis::Axis;
use super::curves::{self, Curve};
use super::palette::Entry;
use super::{Figure, time_axis};
use crate::Moment;
use crate::figures::memory_unit;

/// More points than this would blur, so neighbouring turns are joined.
const MOST_POINTS: usize = 120;

/// None for a workload that had no sustained round.
pub fn figures(entries: &[Entry]) -> Vec<Figure> {
    let moments = || entries.iter().flat_map(|it| &it.measurement.timeline);
    let end = moments().map(|moment| moment.at).max().unwrap_or_default();
    let x = Axis::from_zero("seconds into the round", end.as_secs_f64(), 7);
    let curves = |height: &dyn Fn(&[Moment]) -> Option<f64>| {
        curves::of(entries, |one, curve| {
            let joined = one
                .timeline
                .chunks(one.timeline.len().div_ceil(MOST_POINTS).max(1));
            let line = joined.filter_map(|turns| Some((turns[0].at.as_secs_f64(), height(turns)?)));
            Some(curve.along(line.collect()))
        })
    };
    let latency = |title: &str, quantity: &str, curves: Vec<Curve>| {
        let y = time_axis(quantity, &curves)?;
        Some(Figure::curves(title, x.clone(), y, &[], curves))
    };
    let memory = moments()
        .filter_map(|moment| moment.memory)
        .max()
        .map(|most| {
            let (scale, unit) = memory_unit(most as f64);
            let y = Axis::from_zero(&format!("resident {unit}"), most as f64 / scale, 7);
            let curves = curves(&|turns| {
                Some(turns.iter().filter_map(|turn| turn.memory).max()? as f64 / scale)
            });
            Figure::curves("Memory over time", x.clone(), y, &[], curves)
        });
    let figures = [
        latency(
            "Typical latency over time",
            "mean latency",
            curves(&typical),
        ),
        latency(
            "Slowest operation over time",
            "longest latency",
            curves(&slowest),
        ),
        memory,
    ];
    figures.into_iter().flatten().collect()
}

/// The middle turn's, so that a pause does not hide a drift.
fn typical(turns: &[Moment]) -> Option<f64> {
    let mut means: Vec<Duration> = turns.iter().map(|turn| turn.mean_latency).collect();
    means.sort_unstable();
    nanos(means[(means.len() - 1) / 2])
}

fn slowest(turns: &[Moment]) -> Option<f64> {
    nanos(turns.iter().map(|turn| turn.slowest).max()?)
}

/// A turn in which nothing ended has no latency.
fn nanos(latency: Duration) -> Option<f64> {
    (!latency.is_zero()).then_some(latency.as_nanos() as f64)
}

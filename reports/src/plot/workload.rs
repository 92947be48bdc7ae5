//! The small plots of one workload.

use super::axis::{Axis, placeable};
use super::palette::Entry;
use super::{Figure, Lane, curves, time_axis};
use crate::{Metric, Quantity, Workload, wording};

/// The ratios of what decides the workload, and of what comes next.
pub fn ratios(workload: &Workload, entries: &[Entry]) -> Vec<Figure> {
    let metrics = if workload.is_judged_by_cpu() {
        [Metric::CpuPerOp, Metric::P99]
    } else {
        [Metric::TimePerOp, Metric::CpuPerOp]
    };
    let figure = |metric: Metric| {
        let lanes = entries.iter().filter_map(|entry| {
            Some(Lane {
                name: entry.name.clone(),
                look: entry.look,
                change: entry.measurement.change(Quantity::Cost(metric))?,
            })
        });
        Figure::ratios(wording::title(metric), &lanes.collect::<Vec<_>>())
    };
    metrics.into_iter().filter_map(figure).collect()
}

/// Each round's time per operation, in the order of the run.
pub fn rounds(entries: &[Entry]) -> Option<Figure> {
    let curves = curves::of(entries, |measurement, curve| {
        let times = measurement.rounds.iter().filter_map(|round| {
            let time = *round.values.get(&Metric::TimePerOp)?;
            placeable(time).then_some((round.at.as_secs_f64(), time))
        });
        Some(curve.along(times.collect()))
    });
    let y = time_axis(Metric::TimePerOp.words(), &curves)?;
    let end = curves::points(&curves)
        .map(|(at, _)| at)
        .fold(1.0, f64::max);
    let x = Axis::from_zero("seconds into the run", end, 7);
    Some(Figure::curves(
        "Each round, in a fresh process",
        x,
        y,
        &[],
        curves,
    ))
}

//! The plots of one workload.

use super::axis::{Axis, placeable};
use super::palette::Palette;
use super::{Figure, Lane, curves, tail, time_axis};
use crate::{Metric, Workload, text};

/// Up to three plots: what decides the workload, its latency, and its stalls or else a second ratio.
pub fn figures(workload: &Workload, palette: &Palette) -> Vec<Figure> {
    let [first, second] = if workload.is_judged_by_cpu() {
        [Metric::CpuPerOp, Metric::P99]
    } else {
        [Metric::TimePerOp, Metric::CpuPerOp]
    };
    let latency = tail::latency(workload, palette);
    let third = tail::stalls(workload, palette).or_else(|| ratios(workload, palette, second));
    [ratios(workload, palette, first), latency, third]
        .into_iter()
        .flatten()
        .collect()
}

fn ratios(workload: &Workload, palette: &Palette, metric: Metric) -> Option<Figure> {
    let lanes = text::named(workload)
        .into_iter()
        .filter_map(|(name, measurement)| {
            Some(Lane {
                look: palette.look(&name),
                name,
                cell: measurement.cell(metric)?,
            })
        });
    Figure::ratios(metric, &lanes.collect::<Vec<_>>())
}

/// Each round's time per operation, in the order of the run.
pub fn rounds(workload: &Workload, palette: &Palette) -> Option<Figure> {
    let curves = curves::of(workload, palette, |measurement, curve| {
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
    Some(Figure::curves(&workload.name, x, y, &[], curves))
}

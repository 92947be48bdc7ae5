//! Latency by percentile, with each p99 marked and written out.

use super::axis::{Axis, time_label};
use super::canvas::{Picture, WIDTH};
use super::curves::{self, ABOVE, BELOW, Curve, Guide, Point};
use super::palette::Entry;
use super::{Figure, labels};
use crate::figures::finite;
use crate::{Measurement, Metric, Percentiles};

/// The axis counts nines: 2 is p99.
const PERCENTILES: [(f64, &str); 5] = [
    (P50, "p50"),
    (1.0, "p90"),
    (P99, "p99"),
    (3.0, "p99.9"),
    (4.0, "p99.99"),
];
const P50: f64 = std::f64::consts::LOG10_2;
const P99: f64 = 2.0;
const MOST_NINES: f64 = 4.0;

/// A p99 this many times the next would flatten the other curves.
const OUTLIER: f64 = 6.0;
/// The pixels between the labels of the vertical axis.
const TICK_GAP: f64 = 30.0;

#[derive(Clone, Copy)]
pub enum Samples {
    Latencies,
    /// How late the ticker woke.
    Stalls,
}

/// A plot that is wider than the small ones names its curves, and needs no legend.
pub fn figure(entries: &[Entry], samples: Samples, width: i32) -> Option<Figure> {
    let curves = curves::of(entries, |one, curve| match samples {
        Samples::Latencies => Some(trace(curve, &one.latency_curve()?, one, Metric::P99)),
        Samples::Stalls => Some(trace(curve, &one.stall_curve()?, one, Metric::StallP99)),
    });
    let mut cells = entries.iter().flat_map(|it| &it.measurement.cells);
    let (title, quantity, tall) = match samples {
        Samples::Stalls => ("Loop stalls by percentile", "lateness of a 1 ms tick", 260),
        _ if cells.any(|cell| cell.old_way) => (
            "Latency by percentile, measured the old way",
            "latency",
            340,
        ),
        Samples::Latencies => ("Latency by percentile", "latency", 340),
    };
    let is_wide = width > WIDTH;
    let rows = i32::try_from(curves.len()).ok()? + 1;
    let height = (rows * labels::PITCH + ABOVE + BELOW).max(if is_wide { tall } else { 280 });
    let axes = [across(&curves), up(quantity, &curves, height)?];
    let room = if is_wide {
        labels::room_for_names(&curves, width)
    } else {
        22
    };
    let picture = Picture::draw(width, height, |canvas| {
        let place = curves::paint(canvas, axes, room, &[Guide::Upright(P99)], &curves)?;
        labels::values(canvas, &curves, &place, height)?;
        if is_wide {
            labels::names(canvas, &curves, &place, [width - room, width, height])?;
        }
        Ok(())
    });
    let legend = curves.into_iter().filter(|_| !is_wide);
    Some(Figure {
        title: title.into(),
        picture,
        legend: legend.map(|curve| (curve.subject, curve.look)).collect(),
    })
}

/// Its one marker is its p99.
fn trace(curve: Curve, samples: &Percentiles, measurement: &Measurement, p99: Metric) -> Curve {
    let cell = finite(measurement.cell(p99).map(|cell| cell.value));
    let marker = (
        P99,
        cell.unwrap_or_else(|| samples.at(0.99) as f64).max(1.0),
    );
    let mut line = line(samples);
    // With under a hundred samples, the slowest is the p99.
    if line.last().is_none_or(|(nines, _)| *nines < P99) {
        line.push(marker);
    }
    Curve {
        line,
        markers: vec![marker],
        ..curve
    }
}

fn across(curves: &[Curve]) -> Axis {
    let reach = curves::points(curves).fold(P99 + 0.2, |reach, (nines, _)| nines.max(reach));
    let ticks = PERCENTILES
        .iter()
        .filter(|(at, _)| *at <= reach)
        .map(|(at, name)| (*at, (*name).to_owned()));
    Axis::linear("percentile", 0.1..reach + 0.01, ticks.collect())
}

fn up(quantity: &str, curves: &[Curve], height: i32) -> Option<Axis> {
    let gap = TICK_GAP / f64::from(height - ABOVE - BELOW);
    let times = curves::points(curves).map(|(_, time)| time);
    let mut axis = Axis::logarithmic("", times)?.with_round_ticks(gap, time_label);
    if let Some(knee) = knee(curves) {
        axis = axis.squeezed_above(knee, gap, time_label);
    }
    axis.title = match axis.knee() {
        Some(_) => format!("{quantity} (log scale, squeezed in the shade)"),
        None => format!("{quantity} (log scale; lower is better)"),
    };
    Some(axis)
}

/// A little above two or more curves whose p99 lies far under that of the rest.
fn knee(curves: &[Curve]) -> Option<f64> {
    let mut p99s = Vec::from_iter(curves.iter().map(|curve| curve.markers[0].1));
    p99s.sort_by(f64::total_cmp);
    let gap = p99s.windows(2).skip(1).find(|it| it[1] > OUTLIER * it[0])?;
    Some(gap[0] * 2.0)
}

/// The curve from p20 to as far as the samples reach.
fn line(samples: &Percentiles) -> Vec<Point> {
    const STEPS_PER_NINE: f64 = 10.0;
    let reach = (samples.samples() as f64).max(2.0).log10().min(MOST_NINES);
    (1..)
        .map(|step| {
            if step == 3 {
                P50
            } else {
                f64::from(step) / STEPS_PER_NINE
            }
        })
        .take_while(|nines| *nines <= reach)
        .map(|nines| (nines, samples.at(1.0 - 0.1f64.powf(nines)).max(1) as f64))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_passes_through_the_named_percentiles() {
        let samples = Percentiles::new(
            20_000,
            (1..=20_000).map(|nanos| (nanos as f64 / 2e4, nanos)),
        );
        let line = line(&samples);
        for point in [(P50, 10_000.0), (P99, 19_800.0), (3.0, 19_980.0)] {
            assert!(line.contains(&point), "{point:?}");
        }
        assert_eq!(line.last().unwrap().0, MOST_NINES);
    }

    #[test]
    fn the_curve_ends_where_the_samples_do() {
        assert_eq!(
            line(&Percentiles::new(11, [(1.0, 500)])).last(),
            Some(&(1.0, 500.0))
        );
    }
}

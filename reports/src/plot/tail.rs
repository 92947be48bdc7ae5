//! Latency by percentile, with each p99 marked and written out.

use super::axis::Axis;
use super::curves::{self, Curve, Guide, Point, Reading};
use super::palette::Palette;
use super::{Figure, time_axis};
use crate::figures::finite;
use crate::{Measurement, Metric, Percentiles, Workload};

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

pub fn latency(workload: &Workload, palette: &Palette) -> Option<Figure> {
    let curves = curves::of(workload, palette, |one, curve| {
        Some(trace(curve, &one.latency_curve()?, one, Metric::P99))
    });
    let mut cells = workload.measurements.iter().flat_map(|one| &one.cells);
    let title = if cells.any(|cell| cell.old_way) {
        "Latency by percentile, measured the old way"
    } else {
        "Latency by percentile"
    };
    figure(title, "latency", curves)
}

pub fn stalls(workload: &Workload, palette: &Palette) -> Option<Figure> {
    let curves = curves::of(workload, palette, |one, curve| {
        Some(trace(curve, &one.stall_curve()?, one, Metric::StallP99))
    });
    figure("Loop stalls by percentile", "lateness of a tick", curves)
}

fn trace(curve: Curve, samples: &Percentiles, measurement: &Measurement, p99: Metric) -> Curve {
    let cell = finite(measurement.cell(p99).map(|cell| cell.value));
    let nanos = cell.unwrap_or_else(|| samples.at(0.99) as f64);
    Curve {
        line: line(samples),
        markers: vec![(P99, nanos.max(1.0))],
        reading: Some(Reading { name: "p99", nanos }),
        ..curve
    }
}

fn figure(title: &str, quantity: &str, curves: Vec<Curve>) -> Option<Figure> {
    let y = time_axis(quantity, &curves)?;
    let reach = curves::points(&curves)
        .map(|(nines, _)| nines)
        .fold(P99, f64::max);
    let end = (reach + 0.01).max(P99 + 0.2);
    let ticks = PERCENTILES
        .iter()
        .filter(|(at, _)| *at <= end)
        .map(|(at, name)| (*at, (*name).to_owned()));
    let x = Axis::linear("percentile", 0.0..end, ticks.collect());
    Some(Figure::curves(title, x, y, &[Guide::Upright(P99)], curves))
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

//! The plots of one workload.

use hdrhistogram::Histogram;

use super::axis::{Axis, placeable};
use super::curves::{Curve, Guide, Point};
use super::palette::Palette;
use super::{Figure, Lane, time_axis};
use crate::{Measurement, Metric, Workload, text};

/// The tail axis counts nines: 2 is p99.
const PERCENTILES: [(f64, &str); 5] = [
    (std::f64::consts::LOG10_2, "p50"),
    (1.0, "p90"),
    (2.0, "p99"),
    (3.0, "p99.9"),
    (4.0, "p99.99"),
];
const P99: f64 = 2.0;
const MOST_NINES: f64 = 4.0;
/// A curve of rounds has at most this many markers.
const MOST_MARKERS: usize = 6;

/// Up to three plots: what decides the workload, its latency, and its stalls or else a second ratio.
pub fn figures(workload: &Workload, palette: &Palette) -> Vec<Figure> {
    let by_cpu = workload.measurements.iter().any(|one| one.judged_by_cpu);
    let [first, second] = if by_cpu {
        [Metric::CpuPerOp, Metric::P99]
    } else {
        [Metric::TimePerOp, Metric::CpuPerOp]
    };
    let latency = tail(
        workload,
        palette,
        "Latency by percentile",
        "latency",
        |one| &one.latency,
    );
    let stalls = tail(
        workload,
        palette,
        "Loop stalls by percentile",
        "lateness of a tick",
        |one| &one.stalls,
    );
    let third = stalls.or_else(|| ratios(workload, palette, second));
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

/// One curve for each subject that has points, from its line and its markers.
fn curves(
    workload: &Workload,
    palette: &Palette,
    trace: impl Fn(&Measurement) -> Option<[Vec<Point>; 2]>,
) -> Vec<Curve> {
    let curves = text::named(workload)
        .into_iter()
        .filter_map(|(subject, measurement)| {
            let [line, markers] = trace(measurement)?;
            Some(Curve {
                look: palette.look(&subject),
                subject,
                line,
                markers,
                whiskers: Vec::new(),
            })
        });
    curves.filter(|curve| !curve.line.is_empty()).collect()
}

fn tail(
    workload: &Workload,
    palette: &Palette,
    title: &str,
    quantity: &str,
    histogram: fn(&Measurement) -> &Option<Histogram<u64>>,
) -> Option<Figure> {
    let curves = curves(workload, palette, |one| {
        histogram(one).as_ref().map(percentiles)
    });
    let y = time_axis(quantity, &curves)?;
    let reach = curves
        .iter()
        .flat_map(|curve| &curve.line)
        .map(|(nines, _)| *nines)
        .fold(P99, f64::max);
    let end = (reach + 0.01).max(P99 + 0.2);
    let ticks = PERCENTILES
        .iter()
        .filter(|(at, _)| *at <= end)
        .map(|(at, name)| (*at, (*name).to_owned()));
    let x = Axis::linear("percentile, all rounds pooled", 0.0..end, ticks.collect());
    Some(Figure::curves(title, x, y, &[Guide::Upright(P99)], curves))
}

/// The curve from p20 to as far as the samples reach, with a marker at p99.
fn percentiles(histogram: &Histogram<u64>) -> [Vec<Point>; 2] {
    const STEPS_PER_NINE: f64 = 10.0;
    let samples = histogram.len() as f64;
    let reach = samples.max(2.0).log10().min(MOST_NINES);
    let mut steps = (1..)
        .map(|step| f64::from(step) / STEPS_PER_NINE)
        .take_while(|nines| *nines <= reach)
        .peekable();
    let mut line = Vec::new();
    let mut seen = 0;
    for bucket in histogram.iter_recorded() {
        seen += bucket.count_at_value();
        while let Some(nines) =
            steps.next_if(|nines| seen as f64 >= samples * (1.0 - 0.1f64.powf(*nines)))
        {
            line.push((nines, bucket.value_iterated_to().max(1) as f64));
        }
    }
    let marker = line.iter().rfind(|(nines, _)| *nines <= P99).copied();
    [line, marker.into_iter().collect()]
}

/// Each round's time per operation, in the order of the run.
pub fn rounds(workload: &Workload, palette: &Palette) -> Option<Figure> {
    let curves = curves(workload, palette, |measurement| {
        let times = measurement.rounds.iter().filter_map(|round| {
            let time = *round.values.get(&Metric::TimePerOp)?;
            placeable(time).then_some((round.at.as_secs_f64(), time))
        });
        let line: Vec<Point> = times.collect();
        let markers = line
            .iter()
            .copied()
            .step_by(line.len().div_ceil(MOST_MARKERS).max(1))
            .collect();
        Some([line, markers])
    });
    let y = time_axis(Metric::TimePerOp.words(), &curves)?;
    let end = curves
        .iter()
        .flat_map(|curve| &curve.line)
        .map(|(at, _)| *at)
        .fold(0.0, f64::max);
    let x = Axis::from_zero("seconds into the run", end, 7);
    Some(Figure::curves(&workload.name, x, y, &[], curves))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_passes_through_the_histograms_p99() {
        let mut histogram = Histogram::new(3).unwrap();
        (1..=20_000).for_each(|nanos| histogram.record(nanos).unwrap());
        let [line, markers] = percentiles(&histogram);
        assert_eq!(markers, [(P99, histogram.value_at_quantile(0.99) as f64)]);
        assert_eq!(line.last().unwrap().0, MOST_NINES);
    }

    #[test]
    fn the_curve_ends_where_the_samples_do() {
        let mut histogram = Histogram::new(3).unwrap();
        assert!(percentiles(&histogram)[0].is_empty());
        histogram.record_n(500, 11).unwrap();
        assert_eq!(percentiles(&histogram)[0].last(), Some(&(1.0, 500.0)));
    }
}

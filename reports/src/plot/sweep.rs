//! Curves over a swept parameter.

use super::axis::{Axis, placeable, ratio_label};
use super::canvas::LETTER_WIDTH;
use super::curves::{Curve, Guide, LABEL_HEIGHT};
use super::palette::{Entry, Palette};
use super::{Figure, time_axis};
use crate::text;
use crate::{Cell, Metric, Report, Sweep, SweepPoint, Workload, headline_metric};

/// Pixels along the horizontal axis.
const AXIS_WIDTH: f64 = 280.0;

pub fn figures(report: &Report, sweep: &Sweep, palette: &Palette) -> Vec<Figure> {
    let plots = Plots {
        report,
        sweep,
        palette,
        points: report.swept(sweep).collect(),
    };
    // At a fixed rate every subject takes the same time per operation; latency and CPU differ.
    let figures = if sweep.parameter == "rate" {
        [
            plots.values(Metric::P99),
            plots.values(Metric::P50),
            plots.values(Metric::CpuPerOp),
        ]
    } else {
        let by_cpu = plots.points.iter().any(|(_, it)| it.is_judged_by_cpu());
        let metric = headline_metric(by_cpu);
        [
            plots.ratios(metric),
            plots.values(metric),
            plots.values(Metric::P99),
        ]
    };
    figures.into_iter().flatten().collect()
}

struct Plots<'a> {
    report: &'a Report,
    sweep: &'a Sweep,
    palette: &'a Palette,
    points: Vec<(&'a SweepPoint, &'a Workload)>,
}

impl Plots<'_> {
    fn values(&self, metric: Metric) -> Option<Figure> {
        let curves = self.curves(metric, |cell| [Some(cell.value), None, None]);
        let y = time_axis(metric.words(), &curves)?;
        let title = match metric {
            Metric::P99 | Metric::P50 if self.sweep.parameter == "rate" => {
                format!("{} against load", metric.words())
            }
            _ => crate::wording::title(metric),
        };
        Some(Figure::curves(&title, self.axis()?, y, &[], curves))
    }

    fn ratios(&self, metric: Metric) -> Option<Figure> {
        let curves = self.curves(metric, |cell| [cell.ratio, cell.low, cell.high]);
        let points = curves
            .iter()
            .flat_map(|curve| curve.line.iter().chain(curve.whiskers.iter().flatten()));
        let ratios = points.map(|(_, ratio)| *ratio).chain([0.95, 1.05]);
        let y = Axis::logarithmic("multiple of the baseline’s (lower is better)", ratios)?
            .with_round_ticks(LABEL_HEIGHT, ratio_label);
        let bands = self
            .sweep
            .crossovers
            .iter()
            .map(|crossover| Guide::Band(crossover.from, crossover.to));
        let guides: Vec<Guide> = bands.chain([Guide::Level(1.0)]).collect();
        let shaded = if self.sweep.crossovers.is_empty() {
            ""
        } else {
            ", crossover shaded"
        };
        let title = format!(
            "{} against the baseline{shaded}",
            if metric == Metric::CpuPerOp {
                "CPU"
            } else {
                "Time"
            }
        );
        Some(Figure::curves(&title, self.axis()?, y, &guides, curves))
    }

    /// `read` gives a cell's height, and the ends of its interval.
    fn curves(&self, metric: Metric, read: fn(&Cell) -> [Option<f64>; 3]) -> Vec<Curve> {
        let mut curves: Vec<Curve> = Vec::new();
        for (point, workload) in &self.points {
            for Entry {
                name: subject,
                look,
                measurement,
            } in self.palette.entries(self.report, workload)
            {
                let heights = measurement.cell(metric).map(read).unwrap_or_default();
                let [Some(height), low, high] =
                    heights.map(|height| height.filter(|height| placeable(*height)))
                else {
                    continue;
                };
                let index = curves
                    .iter()
                    .position(|curve| curve.subject == subject)
                    .unwrap_or(curves.len());
                if index == curves.len() {
                    curves.push(Curve::new(subject, look));
                }
                let curve = &mut curves[index];
                curve.line.push((point.value, height));
                curve.markers.push((point.value, height));
                curve.whiskers.extend(
                    low.zip(high)
                        .map(|(low, high)| [(point.value, low), (point.value, high)]),
                );
            }
        }
        curves
    }

    fn axis(&self) -> Option<Axis> {
        let points = || self.points.iter().map(|(point, _)| *point);
        let ticks = points().map(|point| (point.value, text::one_line(&point.label)));
        let widest = points().map(|point| point.label.chars().count()).max()?;
        let gap = (widest + 1) as f64 * LETTER_WIDTH / AXIS_WIDTH;
        let axis = Axis::covering(
            &text::one_line(&self.sweep.unit),
            points().map(|point| point.value),
        )?;
        Some(axis.with_ticks(gap, ticks))
    }
}

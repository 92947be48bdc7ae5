//! HdrHistogram's percentile distribution, as its Java library prints it.

use std::fmt::Write;

use hdrhistogram::Histogram;

use super::{OLD_WAY, series};
use crate::figures::finite;
use crate::text::Namer;
use crate::{Metric, Percentiles, Report};

/// Values are microseconds: three decimals of the usual milliseconds would lose all below 1 µs.
const NANOS_PER_UNIT: f64 = 1000.0;
/// The usual ticks step over these, which the tables show.
const NAMED: [f64; 2] = [0.99, 0.999];
/// An hour, the longest latency that is recorded.
const LONGEST_NS: u64 = 3_600_000_000_000;
/// Leaves room for a suffix within the usual 255 bytes of a file's name.
const LONGEST_STEM: usize = 200;

/// A file name and its text for each histogram that has samples.
pub fn files(report: &Report) -> Vec<(String, String)> {
    let mut namer = Namer::default();
    let mut files = Vec::new();
    for series in series(report) {
        let safe = |letter: char| {
            if letter.is_ascii_alphanumeric() || "=-".contains(letter) {
                letter
            } else {
                '_'
            }
        };
        let stem: String = series.name().chars().map(safe).take(LONGEST_STEM).collect();
        let stem = namer.distinct(&stem).replace(" #", ".");
        let measurement = series.measurement;
        if let Some(curve) = measurement.latency_curve() {
            let mean = measurement.cell(Metric::Mean).map(|cell| cell.value);
            let mut text = distribution(&curve, finite(mean));
            if series.is_old_way() {
                let _ = writeln!(text, "# {OLD_WAY}");
            }
            files.push((format!("{stem}.latency-us.hgrm"), text));
        }
        if let Some(curve) = measurement.stall_curve() {
            files.push((format!("{stem}.stalls-us.hgrm"), distribution(&curve, None)));
        }
    }
    files
}

/// Every file, each after a comment with its name.
pub fn render(report: &Report) -> String {
    files(report)
        .into_iter()
        .map(|(name, text)| format!("# {name}\n{text}"))
        .collect()
}

fn distribution(curve: &Percentiles, mean: Option<f64>) -> String {
    let mut out = format!(
        "{:>12} {:>14} {:>10} {:>14}\n\n",
        "Value", "Percentile", "TotalCount", "1/(1-Percentile)"
    );
    let mut quantiles: Vec<f64> = Percentiles::ticks().chain(NAMED).collect();
    quantiles.sort_by(f64::total_cmp);
    for (quantile, step) in quantiles
        .into_iter()
        .filter_map(|at| Some((at, curve.step(at)?)))
    {
        let (value, count) = (step.nanos as f64 / NANOS_PER_UNIT, step.count);
        // Java rounds a half up, and Rust to even.
        let fraction = f64::round(quantile * 1e12) / 1e12;
        let rarity = 1.0 / (1.0 - quantile);
        let _ = writeln!(out, "{value:12.3} {fraction:2.12} {count:10} {rarity:14.2}");
        if count == curve.samples() {
            break;
        }
    }
    let longest = curve.at(1.0) as f64 / NANOS_PER_UNIT;
    let _ = writeln!(out, "{longest:12.3} {:2.12} {:10}", 1.0, curve.samples());
    out + &footer(curve, mean)
}

fn footer(curve: &Percentiles, mean: Option<f64>) -> String {
    let mut histogram =
        Histogram::<u64>::new_with_bounds(1, LONGEST_NS, 3).expect("the bounds are valid");
    let mut below = 0;
    for step in curve.steps() {
        histogram.saturating_record_n(step.nanos, step.count - below);
        below = step.count;
    }
    let mean = mean.unwrap_or_else(|| histogram.mean());
    let [mean, deviation, max] =
        [mean, histogram.stdev(), curve.at(1.0) as f64].map(|nanos| nanos / NANOS_PER_UNIT);
    let sub_buckets = (2 * 10u32.pow(histogram.sigfig().into())).next_power_of_two();
    format!(
        "#[Mean    = {mean:12.3}, StdDeviation   = {deviation:12.3}]\n\
         #[Max     = {max:12.3}, Total count    = {:12}]\n\
         #[Buckets = {:12}, SubBuckets     = {sub_buckets:12}]\n",
        curve.samples(),
        histogram.buckets()
    )
}

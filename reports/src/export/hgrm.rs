//! HdrHistogram's percentile distribution, as its Java library prints it.

use std::fmt::Write;

use hdrhistogram::Histogram;

use super::series;
use crate::Report;
use crate::text::Namer;

/// Values are microseconds: three decimals of the usual milliseconds would lose all below 1 µs.
const NANOS_PER_UNIT: f64 = 1000.0;
const TICKS_PER_HALF_DISTANCE: f64 = 5.0;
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
        for (kind, histogram) in [
            ("latency", &series.measurement.latency),
            ("stalls", &series.measurement.stalls),
        ] {
            if let Some(histogram) = histogram.as_ref().filter(|histogram| !histogram.is_empty()) {
                files.push((format!("{stem}.{kind}-us.hgrm"), distribution(histogram)));
            }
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

fn distribution(histogram: &Histogram<u64>) -> String {
    let mut out = format!(
        "{:>12} {:>14} {:>10} {:>14}\n\n",
        "Value", "Percentile", "TotalCount", "1/(1-Percentile)"
    );
    // The Rust library's own quantile steps gather rounding errors, and then land a bucket late.
    let (mut count, mut percent) = (0, 0.0);
    for bucket in histogram.iter_recorded() {
        count += bucket.count_at_value();
        let value = bucket.value_iterated_to() as f64 / NANOS_PER_UNIT;
        while 100.0 * count as f64 / histogram.len() as f64 >= percent {
            // Java rounds a half up, and Rust to even.
            let fraction = f64::round(percent * 1e10) / 1e12;
            let rarity = 100.0 / (100.0 - percent);
            let _ = writeln!(out, "{value:12.3} {fraction:2.12} {count:10} {rarity:14.2}");
            if count == histogram.len() {
                let _ = writeln!(out, "{value:12.3} {:2.12} {count:10}", 1.0);
                break;
            }
            percent += 100.0 / (TICKS_PER_HALF_DISTANCE * (rarity.log2().floor() + 1.0).exp2());
        }
    }
    let [mean, deviation, max] = [histogram.mean(), histogram.stdev(), histogram.max() as f64]
        .map(|nanos| nanos / NANOS_PER_UNIT);
    let sub_buckets = (2 * 10u32.pow(histogram.sigfig().into())).next_power_of_two();
    let _ = writeln!(
        out,
        "#[Mean    = {mean:12.3}, StdDeviation   = {deviation:12.3}]"
    );
    let _ = writeln!(
        out,
        "#[Max     = {max:12.3}, Total count    = {:12}]",
        histogram.len()
    );
    let _ = writeln!(
        out,
        "#[Buckets = {:12}, SubBuckets     = {sub_buckets:12}]",
        histogram.buckets()
    );
    out
}

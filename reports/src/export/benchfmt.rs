//! Go's benchmark format, with one line for each round.

use std::fmt::Write;

use super::{OLD_WAY, Series, series};
use crate::text::{Namer, capitalized, one_line};
use crate::{Metric, Report};

pub fn render(report: &Report) -> String {
    // benchstat splits its tables where these differ, so nothing that changes with each run belongs here.
    let machine = &report.machine;
    let configuration = [
        ("goos", &machine.os),
        ("goarch", &machine.arch),
        ("cpu", &machine.cpu),
        ("kernel", &machine.kernel),
    ];
    let mut out = String::new();
    for (key, value) in configuration {
        let _ = writeln!(out, "{key}: {}", one_line(value));
    }
    for metric in Metric::ALL {
        let _ = writeln!(out, "Unit {} better=lower", unit(metric));
    }
    let mut namer = Namer::default();
    let all = series(report);
    if all.iter().any(Series::is_old_way) {
        let _ = writeln!(out, "# {OLD_WAY}");
    }
    for series in all {
        // One round has too few samples for a pooled percentile.
        let has_rounds = |metric| {
            series
                .measurement
                .cell(metric)
                .is_some_and(|cell| !cell.pooled)
        };
        let name = namer.distinct(&name(&series)).replace(' ', "_");
        for round in series
            .measurement
            .rounds
            .iter()
            .filter(|round| round.operations > 0)
        {
            let values = round
                .values
                .iter()
                .filter(|(metric, value)| value.is_finite() && has_rounds(**metric));
            let values: String = values
                .map(|(metric, value)| format!(" {value} {}", unit(*metric)))
                .collect();
            if !values.is_empty() {
                let _ = writeln!(out, "{name} {}{values}", round.operations);
            }
        }
    }
    out
}

fn unit(metric: Metric) -> &'static str {
    match metric {
        Metric::TimePerOp => "ns/op",
        Metric::CpuPerOp => "cpu-ns/op",
        Metric::SyscallsPerOp => "syscalls/op",
        Metric::P50 => "p50-ns",
        Metric::P99 => "p99-ns",
        Metric::P999 => "p999-ns",
        Metric::StallP99 => "stall-p99-ns",
        Metric::Mean => "mean-ns",
        Metric::PeakMemory => "peak-bytes",
    }
}

fn name(series: &Series) -> String {
    let (kind, parameters) = series.parameters();
    let word = |text: &str| {
        one_line(text).replace(|letter: char| letter.is_whitespace() || letter == '/', "_")
    };
    let parts = parameters
        .chain([("subject", &*series.subject)])
        .map(|(key, value)| format!("/{}={}", word(key), word(value)));
    let name = format!(
        "Benchmark{}{}",
        capitalized(&word(kind)),
        parts.collect::<String>()
    );
    // A final dash and number would be read as GOMAXPROCS.
    match name.rsplit_once('-') {
        Some((stem, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => {
            format!("{stem}_{number}")
        }
        _ => name,
    }
}

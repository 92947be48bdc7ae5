//! One row for each cell, for spreadsheets and data frames.

use super::json::rows;
use crate::text::one_line;
use crate::{Report, fleet};

const COLUMNS: [&str; 20] = [
    "result",
    "workload",
    "subject",
    "backend",
    "baseline",
    "metric",
    "unit",
    "value",
    "ratio",
    "low",
    "high",
    "p",
    "verdict",
    "rounds",
    "complete",
    "warnings",
    "judged_by",
    "throughput",
    "throughput_unit",
    "in_flight",
];

pub fn render(reports: &[Report]) -> String {
    let mut writer = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(Vec::new());
    writer.write_record(COLUMNS).expect(IN_MEMORY);
    for (result, report) in fleet::names(reports).iter().zip(reports) {
        for row in rows(report) {
            let names = [result, row.workload, row.subject, row.backend, row.baseline].map(inert);
            let warnings: Vec<&str> = row
                .warnings
                .iter()
                .map(|warning| warning.as_str())
                .collect();
            let numbers = (row.value, row.ratio, row.low, row.high, row.p);
            let record = (
                names,
                row.metric,
                row.unit,
                numbers,
                row.verdict,
                row.rounds,
                report.complete,
                inert(&warnings.join(" ")),
                row.judged_by,
                (row.throughput, row.throughput_unit, row.in_flight),
            );
            writer.serialize(record).expect(IN_MEMORY);
        }
    }
    String::from_utf8(writer.into_inner().expect(IN_MEMORY)).expect("every field is text")
}

const IN_MEMORY: &str = "equal rows are written to memory";

/// Spreadsheets run a field that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> String {
    let text = one_line(text);
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{text}", if formula { "'" } else { "" })
}

//! One row for each subject, under a heading for each workload.

use comfy_table::{Attribute, Cell, CellAlignment, Color};
use ringmark_reports::figures::{self, ABSENT};
use ringmark_reports::{Measurement, Metric, Report, Verdict, Workload, one_line};

use super::{columns, paragraphs};

/// The metrics after the verdict. One that no subject has gets no column.
const DETAILS: [(Metric, &str); 7] = [
    (Metric::CpuPerOp, "CPU/op"),
    (Metric::SyscallsPerOp, "calls/op"),
    (Metric::Mean, "mean"),
    (Metric::P50, "p50"),
    (Metric::P99, "p99"),
    (Metric::StallP99, "stall p99"),
    (Metric::PeakMemory, "memory"),
];

pub fn render(report: &Report) -> String {
    if report.workloads.is_empty() {
        return String::new();
    }
    let shown =
        |&(metric, _): &(Metric, &str)| report.cells().any(|(_, _, cell)| cell.metric == metric);
    let (details, titles): (Vec<Metric>, Vec<&str>) = DETAILS.into_iter().filter(shown).unzip();
    let mut table = columns();
    let header = [
        "subject",
        "per second",
        "time/op",
        "ratio (interval)",
        "verdict",
        "p",
    ]
    .into_iter()
    .chain(titles);
    table.add_row(header.map(|title| Cell::new(title).add_attribute(Attribute::Dim)));
    table.add_rows(
        report
            .measurements()
            .map(|(_, measurement)| row(measurement, &details)),
    );
    for (index, column) in table.column_iter_mut().enumerate() {
        if ![0, 3, 4].contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    // One table keeps the columns aligned; the headings go in between its lines.
    let mut lines = table.lines().map(|line| format!(" {}\n", line.trim_end()));
    let mut text = lines.next().unwrap_or_default();
    for workload in &report.workloads {
        text += &format!(
            "{} ({})\n",
            one_line(&workload.name),
            workload.throughput_unit
        );
        text.extend(lines.by_ref().take(workload.measurements.len()));
        text += &notes(workload);
    }
    text
}

fn row(measurement: &Measurement, details: &[Metric]) -> Vec<Cell> {
    let value = |metric| {
        let cell = measurement.cell(metric);
        Cell::new(cell.map_or(ABSENT.into(), |cell| figures::value(metric, cell.value)))
    };
    let headline = measurement
        .headline()
        .filter(|cell| cell.verdict != Verdict::Baseline);
    let ratio = headline.and_then(|cell| Some(figures::estimate(cell.ratio?, cell.low, cell.high)));
    let verdict = measurement
        .headline()
        .map_or(Verdict::Undecided, |cell| cell.verdict);
    let basis = if measurement.judged_by_cpu && headline.is_some() {
        " (CPU)"
    } else {
        ""
    };
    let word = Cell::new(format!("{}{basis}", verdict.name()));
    let mut row = vec![
        Cell::new(one_line(&measurement.subject)),
        Cell::new(
            measurement
                .throughput()
                .map_or(ABSENT.into(), figures::rate),
        ),
        value(Metric::TimePerOp),
        Cell::new(ratio.unwrap_or_default()),
        match verdict {
            Verdict::Faster => word.fg(Color::Green),
            Verdict::Slower => word.fg(Color::Red),
            Verdict::Undecided => word.fg(Color::Yellow),
            Verdict::Baseline | Verdict::Same => word,
        },
        Cell::new(match headline.and_then(|cell| cell.p) {
            Some(..0.001) => "<0.001".into(),
            Some(p) => format!("{p:.3}"),
            None => String::new(),
        }),
    ];
    row.extend(details.iter().map(|&metric| value(metric)));
    row
}

fn notes(workload: &Workload) -> String {
    let warnings = workload.warnings_naming(str::to_owned);
    paragraphs(warnings.iter().map(|note| format!("  ! {note}")))
}

//! The `--json` summary. Scripts depend on its fields: add to them, never change them.

use serde::Serialize;

use crate::figures::finite;
use crate::text::steers;
use crate::{
    Advice, CaseOutcome, Gate, GateVerdict, Machine, Metric, Missing, Report, Sweep, Verdict,
};

#[derive(Serialize)]
struct Summary<'a> {
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<GateVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    command: &'a str,
    summary: Vec<String>,
    warnings: &'a [String],
    cells: Vec<Row<'a>>,
    missing: &'a [Missing],
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<&'a Gate>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sweeps: &'a [Sweep],
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'a Advice>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    conformance: &'a [CaseOutcome],
    machine: &'a Machine,
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    pub workload: &'a str,
    pub subject: &'a str,
    pub backend: &'a str,
    pub baseline: &'a str,
    pub metric: Metric,
    pub unit: &'static str,
    pub value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p: Option<f64>,
    pub verdict: Verdict,
    pub rounds: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pooled: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub old_way: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judged_by: Option<Metric>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput: Option<f64>,
    pub throughput_unit: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_flight: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<&'a String>,
}

pub(super) fn rows(report: &Report) -> Vec<Row<'_>> {
    let cells = report.cells().filter(|(_, _, cell)| cell.value.is_finite());
    cells
        .map(|(workload, measurement, cell)| Row {
            workload: &workload.name,
            subject: &measurement.subject,
            backend: &measurement.backend,
            baseline: &workload.measurements[0].subject,
            metric: cell.metric,
            unit: cell.metric.unit(),
            value: cell.value,
            ratio: finite(cell.ratio),
            low: finite(cell.low),
            high: finite(cell.high),
            p: finite(cell.p),
            verdict: cell.verdict,
            rounds: cell.rounds,
            pooled: cell.pooled,
            old_way: cell.old_way,
            judged_by: cell.judged_by,
            throughput: measurement.throughput(),
            throughput_unit: workload.throughput_unit,
            in_flight: finite(measurement.in_flight),
            warnings: [&workload.warnings, &measurement.warnings, &cell.warnings]
                .into_iter()
                .flatten()
                .collect(),
        })
        .collect()
}

fn summary(report: &Report) -> Summary<'_> {
    Summary {
        complete: report.complete,
        verdict: report.gate.as_ref().map(|gate| gate.verdict),
        label: report.label.as_deref(),
        command: &report.command,
        summary: report.sentences(),
        warnings: &report.warnings,
        cells: rows(report),
        missing: &report.missing,
        gate: report.gate.as_ref(),
        sweeps: &report.sweeps,
        advice: report.advice.as_ref(),
        conformance: &report.conformance,
        machine: &report.machine,
    }
}

/// One object for one report; `{"results": [...]}` for several.
pub fn render(reports: &[Report]) -> String {
    #[derive(Serialize)]
    struct Several<'a> {
        results: Vec<Summary<'a>>,
    }
    match reports {
        [report] => pretty(&summary(report)),
        _ => pretty(&Several {
            results: reports.iter().map(summary).collect(),
        }),
    }
}

pub(super) fn pretty(document: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(document).expect("every key is a string") + "\n";
    // JSON demands escapes only for the first 32 control characters, and a terminal obeys more.
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if steers(letter) && letter != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

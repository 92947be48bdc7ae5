//! The input of github-action-benchmark's `customSmallerIsBetter` tool.

use serde::Serialize;

use super::json::pretty;
use super::{OLD_WAY, compared, series};
use crate::text::one_line;
use crate::{Report, figures};

#[derive(Serialize)]
struct Entry {
    name: String,
    unit: &'static str,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    extra: String,
}

pub fn render(report: &Report) -> String {
    let mut entries = Vec::new();
    for series in series(report) {
        for cell in series.cells() {
            let name = format!("{} {}", series.name(), cell.metric.name());
            let extra = format!(
                "{}\n{}\nkernel {}{}",
                figures::count(cell.rounds, "round"),
                one_line(&series.measurement.backend),
                one_line(&report.machine.kernel),
                if cell.old_way {
                    format!("\n{OLD_WAY}")
                } else {
                    String::new()
                }
            );
            let ratio = compared(cell).map(|value| Entry {
                name: format!("{name} ratio"),
                unit: "× baseline",
                value,
                range: figures::interval(cell.low, cell.high),
                extra: format!("{}\n{extra}", cell.verdict_word()),
            });
            entries.push(Entry {
                name,
                unit: cell.metric.unit(),
                value: cell.value,
                range: None,
                extra,
            });
            entries.extend(ratio);
        }
    }
    pretty(&entries)
}

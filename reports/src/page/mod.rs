//! The HTML page.

use maud::{DOCTYPE, html};

use crate::{Report, figures};

pub fn render(reports: &[Report]) -> String {
    html! {
        (DOCTYPE)
        meta charset="utf-8";
        title { "ringmark" }
        @for report in reports {
            @for sentence in &report.summary { p { (sentence) } }
            table {
                @for (workload, measurement, cell) in report.cells() {
                    tr {
                        td { (workload.name) }
                        td { (measurement.subject) }
                        td { (cell.metric.words()) }
                        td { (figures::value(cell.metric, cell.value)) }
                        td { (cell.verdict.name()) }
                    }
                }
            }
        }
    }
    .into_string()
}

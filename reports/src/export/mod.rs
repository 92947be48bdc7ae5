//! Formats that other programs read.

pub mod bencher;
pub mod benchfmt;
pub mod csv;
pub mod github_action;
pub mod hgrm;
pub mod json;
pub mod junit;
pub mod markdown;

use ringmark_schema::spelling::Spelling;

use crate::figures::finite;
use crate::text::{Namer, one_line};
use crate::{Cell, Measurement, Report, Verdict, Workload};

/// A comment for the formats that have no field for it.
const OLD_WAY: &str = "Latencies were measured the old way, on load that was only starting";

/// A measurement under the name by which a tracker follows it from run to run.
struct Series<'a> {
    workload: &'a Workload,
    /// Distinct within the workload's name. A gate's are `base` and `head`, since their spellings hold passing paths.
    subject: String,
    measurement: &'a Measurement,
}

impl Series<'_> {
    fn name(&self) -> String {
        one_line(&format!("{}/{}", self.workload.name, self.subject))
    }

    /// The cells that have a value.
    fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.measurement
            .cells
            .iter()
            .filter(|cell| cell.value.is_finite())
    }

    /// Whether its latencies are those of load that was only starting.
    fn is_old_way(&self) -> bool {
        self.cells().any(|cell| cell.old_way)
    }

    /// The workload's kind and its parameters.
    fn parameters(&self) -> (&str, impl Iterator<Item = (&str, &str)>) {
        let spelling = Spelling::parse(&self.workload.name);
        (spelling.kind, spelling.parameters())
    }
}

fn series(report: &Report) -> Vec<Series<'_>> {
    let mut namers = std::collections::HashMap::<&str, Namer>::new();
    let mut series = Vec::new();
    for workload in &report.workloads {
        for (index, measurement) in workload.measurements.iter().enumerate() {
            let name = match (&report.gate, index) {
                (Some(_), 0) => "base",
                (Some(_), _) => "head",
                (None, _) => &measurement.subject,
            };
            let subject = namers
                .entry(&workload.name)
                .or_default()
                .distinct(&one_line(name));
            series.push(Series {
                workload,
                subject,
                measurement,
            });
        }
    }
    series
}

/// A cell's ratio, unless it is the baseline's constant 1.
fn compared(cell: &Cell) -> Option<f64> {
    finite(cell.ratio).filter(|_| cell.verdict != Verdict::Baseline)
}

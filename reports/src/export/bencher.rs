//! Bencher Metric Format, in its two incompatible versions.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::json::pretty;
use super::{Series, compared, series};
use crate::figures::finite;
use crate::{Metric, Report};

/// Bencher's limits on names, in bytes.
const LONGEST_BENCHMARK: usize = 1024;
const LONGEST_PARAMETER: usize = 64;

#[derive(Serialize)]
struct Measure {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

/// Each metric is a measure, and so is its ratio. Only the ratio has bounds: the rounds are paired.
fn measures(series: &Series) -> BTreeMap<String, Measure> {
    let mut measures = BTreeMap::new();
    for cell in series.cells() {
        // `latency` is built in, and counts nanoseconds.
        let slug = if cell.metric == Metric::TimePerOp {
            "latency".to_owned()
        } else {
            cell.metric.name().replace('_', "-")
        };
        if let Some(value) = compared(cell) {
            measures.insert(
                format!("{slug}-ratio"),
                Measure {
                    value,
                    lower_value: finite(cell.low),
                    upper_value: finite(cell.high),
                },
            );
        }
        measures.insert(
            slug,
            Measure {
                value: cell.value,
                lower_value: None,
                upper_value: None,
            },
        );
    }
    measures
}

fn measured(report: &Report) -> impl Iterator<Item = Series<'_>> {
    series(report)
        .into_iter()
        .filter(|series| series.cells().next().is_some())
}

pub fn version_0(report: &Report) -> String {
    let benchmarks = measured(report).map(|series| {
        (
            shortened(&series.name(), LONGEST_BENCHMARK),
            measures(&series),
        )
    });
    pretty(&benchmarks.collect::<BTreeMap<_, _>>())
}

pub fn version_1(report: &Report) -> String {
    #[derive(Serialize)]
    struct Variant {
        parameters: BTreeMap<String, Value>,
        measures: BTreeMap<String, Measure>,
    }
    let mut benchmarks = BTreeMap::<String, Vec<Variant>>::new();
    for series in measured(report) {
        let (kind, parameters) = series.parameters();
        let scalar = |text: &str| {
            text.parse::<u64>()
                .map_or_else(|_| shortened(text, LONGEST_PARAMETER).into(), Value::from)
        };
        let parameters = parameters
            .chain([("subject", &*series.subject)])
            .map(|(key, value)| (key.to_owned(), scalar(value)));
        let variant = Variant {
            parameters: parameters.collect(),
            measures: measures(&series),
        };
        benchmarks.entry(kind.to_owned()).or_default().push(variant);
    }
    pretty(&benchmarks)
}

/// A name too long ends in a hash of the whole, which keeps it distinct and the same in every run.
fn shortened(name: &str, longest: usize) -> String {
    if name.len() <= longest {
        return name.to_owned();
    }
    let fnv = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
        (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    });
    format!(
        "{}~{fnv:08x}",
        &name[..name.floor_char_boundary(longest - 9)]
    )
}

//! What else moved when a gate failed: system calls, and work or waiting.

use std::collections::BTreeMap;

use ringmark_reports::Metric;

use super::quick::values;
use crate::analysis::gate::{BASE, HEAD};
use crate::analysis::{Comparison, change};
use crate::result::Trace;
use crate::stats::Tolerance;

/// Fewer extra calls per operation than this are the noise of batching.
const NOTABLE_CALLS: f64 = 0.02;

/// The count from outside comes first, since a call may bypass the engine's own counter.
pub fn system_calls(comparison: Comparison) -> Vec<String> {
    let traces = [BASE, HEAD].map(|side| comparison.group.subjects[side].trace.as_ref());
    if let [Some(base), Some(head)] = traces.map(|trace| trace.and_then(calls_per_operation)) {
        return vec![traced_calls(&base, &head)];
    }
    let counted = values(comparison, Metric::SyscallsPerOp).map(|(base, head)| {
        format!(
            "By the engine's own counter, system calls per operation {}.",
            movement(base, head)
        )
    });
    let refusal = traces.into_iter().find_map(|trace| match trace {
        Some(Trace::Refused { reason }) => Some(format!(
            "System calls could not be counted from outside: {reason}."
        )),
        _ => None,
    });
    counted.into_iter().chain(refusal).collect()
}

fn calls_per_operation(trace: &Trace) -> Option<BTreeMap<&str, f64>> {
    let Trace::Counted { operations, calls } = trace else {
        return None;
    };
    let share = |count: u64| count as f64 / operations.get() as f64;
    Some(
        calls
            .iter()
            .map(|(name, &count)| (name.as_str(), share(count)))
            .collect(),
    )
}

fn traced_calls(base: &BTreeMap<&str, f64>, head: &BTreeMap<&str, f64>) -> String {
    let mut risen: Vec<_> = (head.iter())
        .map(|(name, &after)| (name, base.get(name).copied().unwrap_or(0.0), after))
        .filter(|&(_, before, after)| is_notable_rise(before, after))
        .collect();
    risen.sort_by(|a, b| (b.2 - b.1).total_cmp(&(a.2 - a.1)));
    let total = movement(base.values().sum(), head.values().sum());
    let named = risen.iter().take(3);
    let named =
        named.map(|&(name, before, after)| format!("; `{name}` {}", movement(before, after)));
    format!(
        "Counted from outside, system calls per operation {total}{}.",
        named.collect::<String>()
    )
}

fn is_notable_rise(before: f64, after: f64) -> bool {
    after - before >= NOTABLE_CALLS.max(before * 0.02)
}

fn movement(before: f64, after: f64) -> String {
    let decimals = if (after - before).abs() < 0.2 { 2 } else { 1 };
    let span = format!("from {before:.decimals$} to {after:.decimals$}");
    match (
        is_notable_rise(before, after),
        is_notable_rise(after, before),
    ) {
        (true, _) => format!("rose {span}"),
        (_, true) => format!("fell {span}"),
        _ => format!("stayed at {after:.1}"),
    }
}

pub fn work_or_waiting(comparison: Comparison, tolerance: Tolerance) -> Option<String> {
    let time = comparison.paired(Metric::TimePerOp).ratio()?;
    let cpu = comparison.paired(Metric::CpuPerOp).ratio()?;
    if comparison.judged_by_cpu() || time <= tolerance.floor() {
        return None;
    }
    Some(if cpu - 1.0 > (time - 1.0) / 2.0 {
        format!(
            "CPU per operation rose {}, so the head does more work.",
            change(cpu)
        )
    } else {
        "CPU per operation did not rise with the time, so the head waits more.".into()
    })
}

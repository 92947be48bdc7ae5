//! A gate's verdict in words: what was proved or ruled out, and what else moved.

use std::collections::BTreeMap;

use ringmark_reports::figures::{duration, value};
use ringmark_reports::{Check, Gate, GateVerdict, Metric};

use super::gate::{BASE, HEAD, Judgement, MetricCheck, StallCheck, rule, worst};
use super::{Comparison, Rule, change};
use crate::result::{Ending, Group, RunResult, Trace};
use crate::stats::{Finding, GateRule, Tolerance};

/// Fewer extra calls per operation than this are the noise of batching.
const NOTABLE_CALLS: f64 = 0.02;

pub fn gate(result: &RunResult, tolerance: Tolerance) -> Gate {
    let rule = rule(result, tolerance);
    let mut checks: Vec<Check> = result
        .groups
        .iter()
        .flat_map(|group| checks(group, rule))
        .collect();
    if result.ending != Ending::Finished {
        let verdict = match result.ending {
            Ending::Failed { .. } => GateVerdict::Error,
            _ => GateVerdict::Inconclusive,
        };
        checks.push(Check {
            workload: "all".into(),
            name: "complete".into(),
            verdict,
            explanation: vec!["The gate did not finish, so it cannot pass.".into()],
        });
    }
    let subjects = &result.groups[0].subjects;
    Gate {
        verdict: worst(checks.iter().map(|check| check.verdict)),
        base: subjects[BASE].subject.clone(),
        head: subjects[HEAD].subject.clone(),
        tolerance: tolerance.percent() / 100.0,
        checks,
    }
}

pub fn summary(gate: &Gate, command: &str) -> Vec<String> {
    let Gate { base, head, .. } = gate;
    let tolerance = format!("{}%", (gate.tolerance * 100.0) as f32);
    let mut sentences = vec![match gate.verdict {
        GateVerdict::Pass => {
            format!("Pass: `{head}` is proved within {tolerance} of `{base}`, or better.")
        }
        GateVerdict::Regression => format!("Regression: `{head}` is worse than `{base}`."),
        GateVerdict::Error => format!("Error: `{head}` could not be measured against `{base}`."),
        GateVerdict::Inconclusive => format!(
            "Inconclusive: `{head}` is proved neither within {tolerance} of `{base}` nor worse."
        ),
    }];
    if gate.verdict == GateVerdict::Regression {
        sentences.push(format!("To repeat it, run `{command}`."));
    }
    sentences
}

fn checks(group: &Group, rule: GateRule) -> Vec<Check> {
    let check = |name: &str, verdict, explanation| Check {
        workload: group.workload.clone(),
        name: name.into(),
        verdict,
        explanation,
    };
    if group.rounds.is_empty() || group.present().count() < 2 {
        let nothing = vec!["Nothing was measured.".into()];
        return vec![check(
            Metric::TimePerOp.name(),
            GateVerdict::Inconclusive,
            nothing,
        )];
    }
    let judgement = Judgement::new(group, rule);
    let comparison = Comparison::new(group, HEAD, Rule::Gate(rule));
    let mut checks: Vec<Check> = (judgement.metrics.iter())
        .map(|it| {
            check(
                it.metric.name(),
                it.verdict(),
                vec![finding(comparison, it)],
            )
        })
        .collect();
    if comparison.too_few_samples(Metric::P99) {
        checks[0]
            .explanation
            .push("The p99 is not gated: a round has under 1,000 samples.".into());
    }
    if let Some(stalls) = &judgement.stalls {
        let verdict = if stalls.proved {
            GateVerdict::Regression
        } else {
            GateVerdict::Pass
        };
        checks.push(check("stalls", verdict, vec![stall_sentence(stalls)]));
    }
    if let Some(failed) = checks
        .iter_mut()
        .find(|check| check.verdict == GateVerdict::Regression)
    {
        failed.explanation.extend(system_calls(comparison));
        failed
            .explanation
            .extend(work_or_waiting(comparison, rule.tolerance));
    }
    checks
}

/// The base's value and the head's.
fn values(comparison: Comparison, metric: Metric) -> Option<(f64, f64)> {
    let base = Comparison {
        subject: BASE,
        ..comparison
    }
    .own_cell(metric)?;
    Some((base.value, comparison.own_cell(metric)?.value))
}

fn finding(comparison: Comparison, check: &MetricCheck) -> String {
    let MetricCheck {
        metric,
        rule,
        paired,
        interval,
        ..
    } = check;
    let (Some(ratio), Some((base, head))) = (paired.ratio(), values(comparison, *metric)) else {
        return format!("The {} has no ratio.", metric.words());
    };
    let moved = format!(
        "The {} {} {}, from {} to {}",
        metric.words(),
        if ratio < 1.0 { "fell" } else { "rose" },
        change(ratio),
        value(*metric, base),
        value(*metric, head),
    );
    let ruled_out = match interval.high {
        f64::INFINITY => "no rise is ruled out yet".into(),
        ..=1.0 => "any rise is ruled out".into(),
        high => format!("a rise of more than {} is ruled out", change(high)),
    };
    let proved = format!("a rise of at least {} is proved", change(interval.low));
    match check.finding {
        Finding::Pass => format!("{moved}; {ruled_out}."),
        Finding::SmallSlowdown => {
            format!(
                "{moved}; {proved}, a small slowdown within the tolerance of {}.",
                rule.tolerance
            )
        }
        Finding::Regression => format!("{moved}; {proved}."),
        Finding::Open => {
            let round_s = comparison.group.spent_s() / paired.rounds() as f64;
            let forecast = match rule.more_rounds(paired) {
                Some(more) => format!(
                    "About {more} more rounds ({:.0} s) should decide it",
                    (more as f64 * round_s).ceil()
                ),
                None => "The rounds so far are too noisy to forecast a verdict".into(),
            };
            format!(
                "{moved}; {ruled_out}, and the tolerance is {}. {forecast}.",
                rule.tolerance
            )
        }
    }
}

fn stall_sentence(stalls: &StallCheck) -> String {
    let StallCheck { more, fewer, .. } = stalls;
    let stalls_over = format!(
        "Stalls (operations over {})",
        duration(stalls.threshold_ns as f64)
    );
    let counts = format!("the head had more in {more} rounds and fewer in {fewer}");
    match (stalls.proved, stalls.leaning) {
        (true, _) => format!("{stalls_over} rose: {counts}."),
        (false, true) => format!("{stalls_over} lean against the head, without proof: {counts}."),
        (false, false) if more + fewer == 0 => {
            format!("{stalls_over} did not differ in any round.")
        }
        (false, false) => format!("{stalls_over} show no rise: {counts}."),
    }
}

/// The count from outside comes first, since a call may bypass the engine's own counter.
fn system_calls(comparison: Comparison) -> Vec<String> {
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

fn work_or_waiting(comparison: Comparison, tolerance: Tolerance) -> Option<String> {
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

//! A gate's verdict in words: what was proved or ruled out, what it covered, and what else moved.

mod causes;
pub mod lasting;
mod quick;

use std::cmp::Reverse;

use ringmark_reports::figures::duration;
use ringmark_reports::{Check, Gate, GateVerdict, Metric, Names, Report, code, unique};

use super::gate::{BASE, HEAD, Judgement, Terms, gravity, is_of_format_1, starts, worst};
use super::{Comparison, Rule, list};
use crate::result::{Ending, Group, RunResult};

pub fn add_to(report: &mut Report, result: &RunResult) {
    let Some(terms) = Terms::of(result) else {
        return;
    };
    let mut checks: Vec<Check> = (result.groups.iter())
        .flat_map(|group| checks(group, terms))
        .collect();
    if matches!(result.ending, Ending::Failed { .. }) {
        checks.retain(|check| check.verdict != GateVerdict::Inconclusive);
    }
    if result.ending != Ending::Finished {
        checks.push(Check {
            workload: "all".into(),
            name: "complete".into(),
            limit: None,
            verdict: match result.ending {
                Ending::Failed { .. } => GateVerdict::Error,
                _ => GateVerdict::Inconclusive,
            },
            explanation: vec!["The gate did not finish, so it cannot pass.".into()],
        });
    }
    // What decided the verdict comes first.
    checks.sort_by_key(|check| Reverse(gravity(&check.verdict)));
    let subjects = &result.groups[0].subjects;
    let gate = Gate {
        verdict: worst(checks.iter().map(|check| check.verdict)),
        base: subjects[BASE].subject.to_string(),
        head: subjects[HEAD].subject.to_string(),
        tolerance: terms.rule.tolerance.percent() / 100.0,
        checks,
    };
    report.summary = vec![headline(&gate, terms)];
    match gate.verdict {
        GateVerdict::Pass => report
            .summary
            .extend(coverage(result, terms, &report.names)),
        GateVerdict::Regression => {
            let repeat = format!("To repeat it, run {}.", code(&report.command));
            report.summary.push(repeat);
        }
        GateVerdict::Inconclusive | GateVerdict::Error => {}
    }
    report.gate = Some(gate);
}

fn headline(gate: &Gate, terms: Terms) -> String {
    match gate.verdict {
        GateVerdict::Pass => format!(
            "Pass: the head is proved within {} of the base in {}, or better, and within the limit of every other check.",
            terms.rule.tolerance,
            judged_cost(gate),
        ),
        GateVerdict::Regression => {
            let failed = gate.checks.iter().filter(|it| it.verdict == gate.verdict);
            let failed = unique(failed.map(|it| it.words().to_lowercase().replace("cpu", "CPU")));
            format!(
                "Regression: the head is worse than the base in {}.",
                list(&failed)
            )
        }
        GateVerdict::Error => "Error: the head could not be measured against the base.".into(),
        GateVerdict::Inconclusive => {
            "Inconclusive: the head is proved neither within every limit nor worse than the base."
                .into()
        }
    }
}

/// Where the client sets the pace, a pass is one of CPU and not of time.
fn judged_cost(gate: &Gate) -> &'static str {
    let timed = gate
        .checks
        .iter()
        .filter(|it| it.name == Metric::TimePerOp.name());
    match timed.count() {
        0 => Metric::CpuPerOp.words(),
        all if all == unique(gate.checks.iter().map(|it| &it.workload)).len() => {
            Metric::TimePerOp.words()
        }
        _ => "time per operation (or CPU, where the load client set the pace)",
    }
}

/// What a pass looked at, and what it did not.
fn coverage(result: &RunResult, terms: Terms, names: &Names) -> [String; 2] {
    if result.groups.iter().all(|group| group.whole_runs) {
        return coverage_of_commands(result, terms, names);
    }
    let loads = result.groups.iter().map(|group| {
        let starts = group.rounds.len() + group.starts.len();
        format!(
            "{starts} starts of each side ({})",
            names.workload(&group.workload)
        )
    });
    let loads = list(&Vec::from_iter(loads));
    let heads = result.groups.iter().map(|group| &group.subjects[HEAD]);
    let oldest = heads.filter_map(|head| {
        let ages = head
            .sustained
            .iter()
            .filter_map(|it| Some(it.turns.last()?.age_s));
        ages.reduce(f64::max)
    });
    match (terms.sustain, oldest.reduce(f64::min)) {
        (Some(load), Some(age_s)) => [
            format!(
                "It covered {loads}, and a sustained round that gave one process of each side {} of load.",
                duration(load.as_nanos() as f64)
            ),
            format!(
                "It did not cover other loads, or what begins once a process is {age_s:.0} s old; \
                 `--sustain` looks for longer."
            ),
        ],
        (Some(_), None) => [
            format!("It covered {loads}."),
            "It had no sustained round, so it did not look for pauses, leaks or a late slowdown."
                .into(),
        ],
        (None, _) => [
            format!("It covered {loads}."),
            "It was a gate of quick rounds alone, so it did not look for pauses, leaks, a late \
             slowdown or bad starts."
                .into(),
        ],
    }
}

fn coverage_of_commands(result: &RunResult, terms: Terms, names: &Names) -> [String; 2] {
    let runs = result.groups.iter().map(|group| {
        format!(
            "{} whole runs of each side ({})",
            group.rounds.len(),
            names.workload(&group.workload)
        )
    });
    [
        format!(
            "It covered the time and the peak memory of {}.",
            list(&Vec::from_iter(runs))
        ),
        format!(
            "It did not cover other input, a rise in CPU that costs no time, or occasional bad runs \
             that are rarer than 1 in {}, less than {} worse, or like the base's own.",
            starts::ONE_IN,
            super::change(starts::limit(terms.rule, starts::LEVELS[0])),
        ),
    ]
}

fn checks(group: &Group, terms: Terms) -> Vec<Check> {
    let check = |name: &str, limit, verdict, sentence| Check {
        workload: group.workload.clone(),
        name: name.into(),
        limit,
        verdict,
        explanation: vec![sentence],
    };
    if group.rounds.is_empty() || group.present().count() < 2 {
        let nothing = "Nothing was measured.".into();
        return vec![check(
            Metric::TimePerOp.name(),
            None,
            GateVerdict::Inconclusive,
            nothing,
        )];
    }
    let judgement = Judgement::new(group, terms);
    let comparison = Comparison::new(group, HEAD, Rule::Gate(terms.rule));
    let mut checks: Vec<Check> = (judgement.metrics.iter())
        .map(|it| {
            let (limit, sentence) = (
                it.rule.tolerance.to_string(),
                quick::finding(comparison, it),
            );
            check(it.metric.name(), Some(limit), it.verdict(), sentence)
        })
        .collect();
    if let Some(stalls) = &judgement.stalls {
        checks.push(check(
            "stalls",
            None,
            stalls.verdict(),
            quick::stalls(stalls),
        ));
    }
    let mut steady = judgement.metrics.iter().zip(&mut checks);
    let failed = steady
        .find(|(it, _)| it.verdict() == GateVerdict::Regression && it.metric != Metric::PeakMemory);
    match failed {
        Some((it, failed)) if group.whole_runs && it.metric == Metric::CpuPerOp => {
            let why =
                "That alone takes longer than the base's whole run, when nothing holds it up.";
            failed.explanation.push(why.into());
        }
        Some((_, failed)) => {
            failed.explanation.extend(causes::system_calls(comparison));
            (failed.explanation).extend(causes::work_or_waiting(comparison, terms.rule.tolerance));
        }
        None => {}
    }
    if is_of_format_1(group) && super::gate::old_latencies_rose(group, terms.rule) {
        let sentence = "Its slowest operations rose, but were measured the old way and get no verdict. \
                        Run the gate again.";
        checks.push(check(
            Metric::P99.name(),
            None,
            GateVerdict::Inconclusive,
            sentence.into(),
        ));
    }
    if let Some(starts) = &judgement.starts {
        let (limit, sentence) = lasting::starts(starts);
        checks.push(check("starts", Some(limit), starts.verdict, sentence));
    }
    if let Some(sustained) = &judgement.sustained {
        for found in lasting::sustained(sustained, terms.rule.tolerance) {
            checks.push(check(
                found.name,
                Some(found.limit),
                found.verdict,
                found.sentence,
            ));
        }
    }
    checks
}

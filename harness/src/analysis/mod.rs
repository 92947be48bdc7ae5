//! From a result to its comparisons. Nothing here looks at the machine or the clock, so a verdict
//! replays identically from its file.

mod answer;
pub mod calibration;
mod command;
mod comparison;
mod curve;
mod doubt;
mod explanation;
pub mod gate;
mod measurement;
mod names;
mod replies;
mod sustained;
mod sweep;
mod timeline;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use ringmark_reports::{Fact, Missing, Report, Workload};

pub use comparison::{Comparison, Rule};
pub use ringmark_reports::list;

use crate::result::{Ending, Goal, Group, RunResult};

/// The finished numbers and sentences of a result.
pub fn report(result: &RunResult) -> Report {
    let measured = result.groups.iter().filter(|group| has_figures(group));
    let mut report = Report {
        label: result.setup.label.clone(),
        command: command::line(&result.setup.command),
        names: names::of(result),
        started: SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(result.setup.started)),
        elapsed: seconds(result.elapsed_s),
        complete: result.ending == Ending::Finished,
        machine: result.machine.clone(),
        warnings: ending(result)
            .into_iter()
            .chain(result.warnings.iter().cloned())
            .collect(),
        workloads: measured.map(|group| workload(result, group)).collect(),
        missing: missing(result),
        ..Report::default()
    };
    let seed = Fact::new("seed", result.setup.seed.to_string());
    report.machine.facts.push(seed);
    match result.goal {
        Goal::Gate { .. } => explanation::add_to(&mut report, result),
        Goal::Compare { .. } if result.trials.is_empty() => {
            answer::add_to(&mut report, result);
            // A pause or an ageing outweighs the other notes.
            let faults = sustained::sentences(result, &report.names);
            report.summary.splice(..0, faults);
            sweep::add_to(&mut report, &result.setup.swept, &result.groups);
        }
        Goal::Compare { .. } => report.summary = calibration::sentences(&result.trials),
    }
    crate::advice::add_to(&mut report, result);
    report
}

/// Without its baseline, a group has nothing to compare.
fn has_figures(group: &Group) -> bool {
    group.subjects[0].absence.is_none() && !group.rounds.is_empty()
}

fn workload(result: &RunResult, group: &Group) -> Workload {
    let rule = Rule::of(result, group);
    let measured = group
        .present()
        .filter(|&subject| group.figures(subject).next().is_some());
    let mut measurements: Vec<_> = measured
        .map(|subject| measurement::of(Comparison::new(group, subject, rule)))
        .collect();
    sustained::add_to(&mut measurements, group, rule);
    let warnings = measurement::take_shared_warnings(&mut measurements);
    Workload {
        name: group.workload.clone(),
        description: group.description.clone(),
        throughput_unit: (group.workload.parse::<ringmark_workloads::Workload>())
            .map_or("operations/s", |it| it.unit()),
        whole_runs: group.whole_runs,
        measurements,
        warnings,
    }
}

fn ending(result: &RunResult) -> Option<String> {
    match &result.ending {
        Ending::Finished => None,
        Ending::Running => Some("incomplete: the run was still going, or was killed".into()),
        Ending::Interrupted => Some("incomplete: the run was interrupted".into()),
        Ending::Failed { reason } => Some(format!("incomplete: {reason}")),
    }
}

/// A subject that is absent everywhere for one reason is listed once.
fn missing(result: &RunResult) -> Vec<Missing> {
    let entries = || {
        let groups = result.groups.iter();
        groups.flat_map(|group| group.subjects.iter().map(move |entry| (group, entry)))
    };
    let mut reasons = HashMap::<&str, HashSet<Option<&str>>>::new();
    for (_, entry) in entries() {
        let reason = entry.absence.as_ref().map(|it| it.reason.as_str());
        reasons
            .entry(entry.subject.as_str())
            .or_default()
            .insert(reason);
    }
    let (mut missing, mut listed) = (Vec::new(), HashSet::new());
    for (group, entry) in entries() {
        let Some(absence) = &entry.absence else {
            continue;
        };
        let everywhere = reasons[entry.subject.as_str()].len() == 1;
        if !everywhere || listed.insert(entry.subject.as_str()) {
            missing.push(Missing {
                subject: entry.subject.to_string(),
                workload: (!everywhere).then(|| group.workload.clone()),
                cause: absence.cause,
                reason: absence.reason.clone(),
            });
        }
    }
    missing
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// A ratio as a change: `4.2%` for 1.042 and for 0.958, or `3.10 times` when it is large.
fn change(ratio: f64) -> String {
    match ratio {
        2.0.. => format!("{} times", ringmark_reports::figures::significant(ratio)),
        _ if (ratio - 1.0).abs() < 0.0995 => format!("{:.1}%", (ratio - 1.0).abs() * 100.0),
        _ => format!("{:.0}%", (ratio - 1.0).abs() * 100.0),
    }
}

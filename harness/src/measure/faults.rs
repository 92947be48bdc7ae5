//! What becomes of a run when one of its rounds fails.

use std::time::Duration;

use anyhow::Result;
use ringmark_reports::Cause;
use ringmark_workloads::Error;

use super::Fault;
use crate::analysis::Rule;
use crate::plan::Plan;
use crate::plan::budget::roughly;
use crate::result::{Absence, Goal, Group, RunResult};

/// Ends the run with an error, unless it can go on without the round, its workload or its subject.
pub fn settle(fault: Fault, index: usize, result: &mut RunResult, plan: &Plan) -> Result<()> {
    let group = &result.groups[index];
    let reason = match &fault.error {
        Error::OutOfTime if group.spent_s() > 0.0 => return Ok(()),
        Error::OutOfTime => too_slow(result),
        Error::MachineLimit(limit) => limit.clone(),
        _ => return record(fault, &mut result.groups[index], plan),
    };
    let standing = result
        .groups
        .iter()
        .filter(|it| it.subjects[0].absence.is_none());
    let problem = format!("{}: {reason}", group.workload);
    anyhow::ensure!(
        plan.contests[index].optional && standing.count() > 1,
        problem
    );
    result.warnings.push(format!("left out: {problem}"));
    result.groups[index].subjects[0].absence = Some(Absence {
        cause: Cause::Unavailable,
        reason,
    });
    Ok(())
}

/// The workloads that were not reached are taken to be like those that were.
fn too_slow(result: &RunResult) -> String {
    let measured = result.groups.iter().filter(|group| group.spent_s() > 0.0);
    let reached = (measured.count() + 1) as f64 / result.groups.len() as f64;
    let first_rounds = Duration::from_secs_f64(result.elapsed_s / reached);
    format!(
        "the budget ran out in its first round. One round of the plan needs more than {}, \
         so verdicts need more than --budget {}",
        roughly(first_rounds),
        roughly(first_rounds * Rule::fewest_rounds(2) as u32),
    )
}

/// Notes why a subject has no figures. That ends the run, unless the plan allows the gap.
fn record(Fault { subject, error }: Fault, group: &mut Group, plan: &Plan) -> Result<()> {
    let Some(subject) = subject else {
        anyhow::bail!("{}: {error}", group.workload)
    };
    let may_be_missing = subject > 0 && group.figures(subject).next().is_none();
    let (cause, allowed) = match error {
        Error::Unavailable(_) => (Cause::Unavailable, !plan.subjects_named),
        Error::Unsupported(_) => (Cause::Unsupported, !matches!(plan.goal, Goal::Gate { .. })),
        _ => (Cause::Failed, false),
    };
    let entry = &mut group.subjects[subject];
    entry.absence = Some(Absence {
        cause,
        reason: error.to_string(),
    });
    let what = if cause == Cause::Failed {
        "failed".into()
    } else {
        format!("is {}", cause.name())
    };
    anyhow::ensure!(
        allowed && may_be_missing,
        "`{}` {what} on {}: {error}",
        entry.subject,
        group.workload
    );
    Ok(())
}

//! Refuses, before anything starts, a plan that cannot be measured here.

use anyhow::{Result, bail, ensure};
use ringmark_workloads::{Client, Load, Workload};

use super::limits::too_few_descriptors;
use super::{Contest, Plan};
use crate::exit::wrong_call;
use crate::result::{Goal, Setup};
use crate::sys::limits;
use crate::sys::tree::Tree;

/// Also raises the soft limit on descriptors as far as the plan needs.
pub fn check(plan: &Plan, setup: &Setup) -> Result<()> {
    expressible(plan)?;
    if !setup.dir.is_dir() {
        return Err(wrong_call(format!(
            "--dir {} is not a directory",
            setup.dir.display()
        )));
    }
    if plan.runs_commands() && setup.sustain().is_some_and(|load| !load.is_zero()) {
        return Err(wrong_call(
            "a command is run whole, so it has no sustained round; leave out --sustain",
        ));
    }
    if let Some(obstacle) = Tree::obstacle()
        && plan.subjects().any(|subject| subject.kind().is_outside())
    {
        bail!(obstacle);
    }
    for contest in &plan.contests {
        cpus(&contest.workload, &setup.placement.cpus)?;
        descriptors(contest)?;
        if contest.workload.needs().load == Load::Client {
            Client::check(&contest.workload).map_err(|error| wrong_call(error.to_string()))?;
        }
    }
    Ok(())
}

/// A comparison may have gaps, but each workload needs its baseline, each subject a workload,
/// and a gate both sides everywhere.
fn expressible(plan: &Plan) -> Result<()> {
    for contest in &plan.contests {
        for (index, subject) in contest.subjects.iter().enumerate() {
            let Err(unsupported) = contest.workload.check_subject(subject) else {
                continue;
            };
            let runs_another = plan
                .contests
                .iter()
                .any(|other| other.workload.check_subject(subject).is_ok());
            let needed = index == 0 || matches!(plan.goal, Goal::Gate { .. });
            if needed || (plan.subjects_named && !runs_another) {
                return Err(wrong_call(unsupported.to_string()));
            }
        }
    }
    Ok(())
}

pub fn cpus(workload: &Workload, cpus: &[usize]) -> Result<()> {
    ensure!(
        workload.needs().cpus() <= cpus.len(),
        "{workload} needs 2 CPUs, one for the subject and one for the load client, and has none left beside CPU {}; \
         list two in --cpus, share one with --client-cpus, or give the container or taskset a second",
        cpus[0],
    );
    Ok(())
}

fn descriptors(contest: &Contest) -> Result<()> {
    let needed = super::limits::descriptors(&contest.workload, contest.subjects.len());
    if let Err(hard) = limits::allow_descriptors(needed) {
        bail!(too_few_descriptors(&contest.workload, needed, hard));
    }
    Ok(())
}

//! Rounds, slices and the choice of what to measure next. Processes and the clock are behind
//! [`Stage`], so that all of this also runs on scripted subjects.

#[cfg(test)]
mod fake;
mod round;
mod schedule;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Result;
use ringmark_reports::Cause;
use ringmark_workloads::{Error, Slice, Subject, Turn, Workload};

use crate::plan::Plan;
use crate::result::{Absence, Ending, Figures, Goal, Group, RunResult};
use crate::sys::Memory;
use round::{Fault, Outcome};
pub use schedule::progress;

/// Where subjects run.
pub trait Stage {
    /// A clock that never goes back.
    fn now(&self) -> Duration;

    fn interrupted(&self) -> bool;

    /// Starts a fresh subject, and returns once it can take turns.
    fn start(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seed: u64,
    ) -> Result<Box<dyn Contender>, Error>;
}

/// A subject that is set up for one round. Dropping it ends all its processes.
pub trait Contender {
    fn identity(&self) -> &Identity;

    /// The warm-up is over.
    fn begin(&mut self) -> Result<(), Error>;

    /// Returns with nothing in flight.
    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error>;

    /// Its CPU time so far, on and off its turns.
    fn cpu(&self) -> Duration;

    fn memory(&mut self) -> Option<Memory>;

    fn suspend(&mut self);

    fn resume(&mut self);

    /// The totals of its measured turns.
    fn finish(self: Box<Self>) -> Result<Figures, Error>;
}

/// What a subject turned out to be.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub backend: String,
    pub fallback: Option<String>,
    /// The fingerprint of its code for the workload. An outside program has none.
    pub definition: Option<String>,
}

/// Adds rounds to `result` until the plan's goal is reached or the budget is spent, and sets its
/// ending. `after_round` sees it after every round; an error from there ends the run.
pub fn measure(
    plan: &Plan,
    result: &mut RunResult,
    stage: &mut dyn Stage,
    budget: Duration,
    after_round: &mut dyn FnMut(&RunResult) -> Result<()>,
) {
    result.ending = Ending::Running;
    let outcome = add_rounds(plan, result, stage, budget, after_round);
    result.ending = match outcome {
        _ if stage.interrupted() => Ending::Interrupted,
        Ok(()) => Ending::Finished,
        Err(error) => Ending::Failed {
            reason: format!("{error:#}"),
        },
    };
}

fn add_rounds(
    plan: &Plan,
    result: &mut RunResult,
    stage: &mut dyn Stage,
    budget: Duration,
    after_round: &mut dyn FnMut(&RunResult) -> Result<()>,
) -> Result<()> {
    let (began, earlier_s) = (stage.now(), result.elapsed_s);
    let mut schedule = schedule::Schedule::new(result, budget);
    let mut seeds = fastrand::Rng::with_seed(result.setup.seed ^ earlier_s.to_bits());
    let mut restless = vec![Vec::new(); plan.contests.len()];
    while let Some((index, subjects)) = schedule.next(result, stage.now() - began) {
        let contest = &plan.contests[index];
        let call = round::Call {
            contest,
            goal: plan.goal,
            setup: &result.setup,
            subjects,
            seed: seeds.u64(..1 << 53),
            at_s: earlier_s + (stage.now() - began).as_secs_f64(),
            deadline: began + budget,
        };
        let outcome = round::run(&call, &mut result.groups[index], stage);
        result.elapsed_s = earlier_s + (stage.now() - began).as_secs_f64();
        if stage.interrupted() {
            break;
        }
        let group = &mut result.groups[index];
        let restless_before = std::mem::take(&mut restless[index]);
        match outcome {
            Ok(Outcome::OutOfTime) => schedule.out_of_time(),
            Ok(Outcome::Restless(subjects)) => {
                // Once may be chance, such as a collection of garbage. Twice running is a habit.
                for &subject in subjects
                    .iter()
                    .filter(|&subject| restless_before.contains(subject))
                {
                    group.subjects[subject].suspended = true;
                }
                group.repeated += 1;
                restless[index] = subjects;
            }
            Ok(Outcome::Measured(round)) => match result.goal {
                Goal::Gate { .. } if group.pilot.is_none() => group.pilot = Some(round),
                _ => group.rounds.push(round),
            },
            Err(fault) => record(fault, group, plan)?,
        }
        schedule.review(result, index);
        after_round(result)?;
    }
    Ok(())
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

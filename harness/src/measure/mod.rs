//! Rounds, slices and the choice of what to measure next. Processes and the clock are behind
//! [`Stage`], so that all of this also runs on scripted subjects.

mod capacity;
#[cfg(test)]
mod fake;
mod faults;
mod gate;
mod instance;
mod length;
mod round;
mod rounds;
mod schedule;
mod sustained;
#[cfg(test)]
mod tests;
mod wants;
mod warm_up;

use std::time::Duration;

use anyhow::Result;
use ringmark_reports::GateVerdict;
use ringmark_workloads::{Error, Slice, Subject, Turn, Workload};

use crate::analysis::gate::{Judgement, Terms};
use crate::plan::budget::GRACE;
use crate::plan::{Contest, Plan};
use crate::result::{Ending, Figures, Goal, RunResult, Setup};
use crate::sys::Memory;

/// Where subjects run.
pub trait Stage {
    /// A clock that never goes back.
    fn now(&self) -> Duration;

    fn interrupted(&self) -> bool;

    /// Subjects that are started from now on answer [`Error::OutOfTime`] if they are still at work then.
    fn cut_off_at(&mut self, _time: Option<Duration>) {}

    /// Starts a fresh subject, and returns once it can take turns.
    fn start(
        &mut self,
        workload: &Workload,
        subject: &Subject,
        seed: u64,
    ) -> Result<Box<dyn Control>, Error>;
}

/// The hold on an instance, which is a subject that is set up for one round. Dropping it ends all its processes.
pub trait Control {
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

impl Identity {
    /// That of a program of the user's, of which we know nothing.
    pub fn outside() -> Self {
        Self {
            backend: "unknown".into(),
            ..Self::default()
        }
    }
}

/// Chooses the rounds of a comparison or of a gate.
trait Agenda {
    fn next(&mut self, result: &RunResult, elapsed: Duration) -> Option<Booking>;

    /// Takes a group's new round into account.
    fn review(&mut self, result: &RunResult, index: usize);

    fn out_of_time(&mut self);
}

/// A round that is wanted.
struct Booking {
    group: usize,
    /// Who takes part, by index.
    subjects: Vec<usize>,
    purpose: Purpose,
}

#[derive(Clone, Copy, Debug)]
enum Purpose {
    /// It goes on until each subject has performed at least this many operations.
    Quick { operations: u64 },
    /// A brief round, which only shows whether a process started badly.
    Start,
    /// Each subject gets this much load.
    Sustained(Duration),
}

/// All that one round needs to know.
struct RoundPlan<'a> {
    contest: &'a Contest,
    goal: Goal,
    setup: &'a Setup,
    subjects: Vec<usize>,
    purpose: Purpose,
    seed: u64,
    at_s: f64,
    longest_warm_up: Duration,
    /// When the budget ends, on the stage's clock.
    deadline: Duration,
}

impl RoundPlan<'_> {
    fn is_over(&self, stage: &dyn Stage) -> bool {
        stage.interrupted() || stage.now() >= self.deadline
    }

    /// Even a first round ends soon after the budget.
    fn check_grace(&self, stage: &dyn Stage) -> Result<(), Fault> {
        if stage.now() < self.deadline + GRACE {
            return Ok(());
        }
        Err(Fault {
            subject: None,
            error: Error::OutOfTime,
        })
    }
}

struct Fault {
    /// `None` when no one subject is to blame.
    subject: Option<usize>,
    error: Error,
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
    let outcome = rounds::add(plan, result, stage, budget, after_round);
    stage.cut_off_at(None);
    result.ending = match outcome {
        _ if stage.interrupted() => Ending::Interrupted,
        Ok(()) => Ending::Finished,
        Err(error) => Ending::Failed {
            reason: format!("{error:#}"),
        },
    };
}

/// How many groups have their verdicts, and how many there are.
pub fn progress(result: &RunResult) -> (usize, usize) {
    let terms = Terms::of(result);
    let decided = result.groups.iter().filter(|group| match terms {
        Some(terms) => Judgement::new(group, terms).verdict() != GateVerdict::Inconclusive,
        None => schedule::is_decided(result, group),
    });
    (decided.count(), result.groups.len())
}

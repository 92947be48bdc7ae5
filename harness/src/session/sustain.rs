//! How long the sustained round is, and what a short budget does to it.

use std::time::Duration;

use humantime::format_duration;
use ringmark_workloads::SubjectKind;

use crate::plan::Plan;
use crate::result::Goal;

pub const DEFAULT: Duration = Duration::from_secs(10);
/// A comparison gives its sustained rounds at most this share of the budget.
const SHARE_OF_A_COMPARISON: f64 = 0.4;
/// A gate's quick rounds and starts take at least this long on one workload: with built-in
/// subjects, and with outside programs.
const QUICK: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(7)];

fn any_outside(plan: &Plan) -> bool {
    plan.subjects().any(|it| it.kind() == SubjectKind::Exec)
}

fn wanted(plan: &Plan, given: Option<Duration>) -> Option<Duration> {
    let by_default = matches!(plan.goal, Goal::Gate { .. }) || any_outside(plan);
    let usual = if plan.runs_commands() {
        Duration::ZERO
    } else {
        DEFAULT
    };
    given.or(by_default.then_some(usual))
}

/// A gate's is never shortened, since a pass must mean the same whatever the budget.
pub fn choose(plan: &Plan, given: Option<Duration>, budget: Duration) -> Option<Duration> {
    let room = budget.mul_f64(SHARE_OF_A_COMPARISON) / plan.subjects().count() as u32;
    wanted(plan, given).map(|wanted| match plan.goal {
        Goal::Gate { .. } => wanted,
        Goal::Compare { .. } => wanted.min(room),
    })
}

/// What to say before starting, if the budget is too short.
pub fn shortfall(plan: &Plan, given: Option<Duration>, budget: Duration) -> Option<String> {
    let (wanted, chosen) = (wanted(plan, given)?, choose(plan, given, budget)?);
    let loads = wanted * plan.subjects().count() as u32;
    let whole_seconds =
        |time: Duration| format_duration(Duration::from_secs(time.as_secs_f64().ceil() as u64));
    if chosen < wanted {
        return Some(format!(
            "the budget shortens the sustained round to {:.1} s a subject; for all of it, give --budget '{}'",
            chosen.as_secs_f64(),
            whole_seconds(loads.div_f64(SHARE_OF_A_COMPARISON)),
        ));
    }
    let least = loads + QUICK[usize::from(any_outside(plan))] * plan.contests.len() as u32;
    (matches!(plan.goal, Goal::Gate { .. }) && !plan.runs_commands() && budget < least).then(|| {
        format!(
            "this budget can prove a regression, but is too short for a pass, which needs at least {}: \
             quick rounds, many starts, and {} of sustained load a side. Raise --budget, or shorten --sustain",
            whole_seconds(least),
            format_duration(wanted),
        )
    })
}

//! What a plan will take, as far as that can be told before it starts.

use std::time::Duration;

use anyhow::Result;
use ringmark_workloads::{SliceShape, Subject};

use super::{Contest, Plan};
use crate::analysis::Rule;
use crate::exit::wrong_call;

/// First rounds may go on this long after the budget, so that the shortest budget gives figures.
pub const GRACE: Duration = Duration::from_secs(3);

/// No storage takes a data file faster than this many bytes a second.
const FASTEST_WRITING: f64 = 4e9;

/// What one subject usually takes in a round: of short slices, of long ones, and for each descriptor
/// that it opens and serves.
const USUAL_SHORT_ROUND: Duration = Duration::from_millis(35);
const USUAL_LONG_ROUND_SLICES: u32 = 6;
const USUAL_PER_DESCRIPTOR: Duration = Duration::from_micros(130);
const USUAL_PER_BURST_CONNECTION: Duration = Duration::from_micros(450);
/// Near-ties take more than the fewest rounds.
const USUAL_EXCESS: f64 = 1.5;

/// Refuses a plan whose first rounds cannot end in time on any machine.
pub fn check(plan: &Plan, budget: Duration) -> Result<()> {
    let largest_file = plan
        .contests
        .iter()
        .map(|it| it.workload.needs().disk)
        .max();
    let writing = Duration::from_secs_f64(largest_file.unwrap_or(0) as f64 / FASTEST_WRITING);
    let least = writing + plan.contests.iter().map(least_round).sum::<Duration>();
    match plan
        .contests
        .iter()
        .max_by_key(|contest| usual_time(contest))
    {
        Some(longest) if least > budget + GRACE => Err(wrong_call(format!(
            "one round needs at least {}, and verdicts about {}; raise --budget, or make {} smaller",
            roughly(least),
            roughly(writing + plan.contests.iter().map(usual_time).sum::<Duration>()),
            longest.workload,
        ))),
        _ => Ok(()),
    }
}

/// A start and one turn for each subject.
fn least_round(contest: &Contest) -> Duration {
    let needs = contest.workload.needs();
    let turns = contest.runners().map(|subject| needs.least_turn(subject));
    turns.sum::<Duration>().mul_f64(1.5)
}

/// How long the contest's verdicts take on a usual machine.
pub fn usual_time(contest: &Contest) -> Duration {
    let needs = contest.workload.needs();
    let descriptors = needs.descriptors as u32;
    let round = |subject: &Subject| {
        let usual = match needs.slices {
            SliceShape::Short => USUAL_SHORT_ROUND + USUAL_PER_DESCRIPTOR * descriptors,
            SliceShape::AtLeast(length) => length * USUAL_LONG_ROUND_SLICES,
            SliceShape::Burst => USUAL_PER_BURST_CONNECTION * descriptors,
        };
        usual.max(needs.least_turn(subject) * 2)
    };
    let rounds = Rule::fewest_rounds(contest.runners().count()) as f64 * USUAL_EXCESS;
    contest
        .runners()
        .map(round)
        .sum::<Duration>()
        .mul_f64(rounds)
}

/// Rounded up, and spelled as `--budget` takes it.
pub fn roughly(time: Duration) -> String {
    match time.as_secs_f64().ceil() as u64 {
        seconds @ ..=180 => format!("{seconds}s"),
        seconds @ ..=10_800 => format!("{}m", seconds.div_ceil(60)),
        seconds => format!("{}h", seconds.div_ceil(3600)),
    }
}

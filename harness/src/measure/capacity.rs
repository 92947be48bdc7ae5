//! `rate=50%`: the baseline's closed-loop throughput is measured once, and then every round of every
//! subject gets the same share of it.

use std::time::Duration;

use ringmark_workloads::{Error, Turn};

use super::instance::blame;
use super::{Fault, RoundPlan, Stage};
use crate::result::Group;
use crate::stats::median;

const TURN: Duration = Duration::from_millis(50);
const SHORTEST_LOAD: Duration = Duration::from_millis(1200);
/// A program is still warming up while the last third of its turns beats the second by this much.
const STILL_RISING: f64 = 1.05;

/// Gives the group its rate, if its workload asks for a share and it has none yet.
pub fn settle_rate(
    plan: &RoundPlan,
    group: &mut Group,
    stage: &mut dyn Stage,
) -> Result<(), Fault> {
    if let (Some(share), None) = (plan.contest.workload.share_of_capacity(), group.rate) {
        let capacity = capacity(plan, stage).map_err(blame(0))?;
        group.rate = Some(((capacity * share).round() as u64).max(1));
    }
    Ok(())
}

/// Requests a second.
fn capacity(plan: &RoundPlan, stage: &mut dyn Stage) -> Result<f64, Error> {
    let contest = plan.contest;
    let mut baseline = stage.start(&contest.workload, &contest.subjects[0], plan.seed)?;
    let warm_up = Duration::try_from_secs_f64(plan.setup.warm_up_s.unwrap_or(0.0));
    let least = SHORTEST_LOAD.max(warm_up.unwrap_or_default().mul_f64(1.5));
    let (mut rates, mut load) = (Vec::new(), Duration::ZERO);
    loop {
        let slice = baseline.take_turn(Turn::lead_in(TURN))?;
        rates.push(slice.operations as f64 / slice.elapsed.as_secs_f64());
        load += slice.elapsed;
        let third = |nth: usize| {
            let turns = &rates[rates.len() * nth / 3..rates.len() * (nth + 1) / 3];
            median(turns.iter().copied()).unwrap_or(0.0)
        };
        let is_warm = third(2) < third(1) * STILL_RISING || load > 4 * plan.longest_warm_up;
        if (load >= least && is_warm) || plan.is_over(stage) {
            return Ok(third(2));
        }
    }
}

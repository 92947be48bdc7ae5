//! A quick round: a fresh process for each subject, then many short turns in shuffled order.

use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{SliceShape, Turn};

use super::instance::{self, Instance};
use super::length::Length;
use super::{Fault, RoundPlan, Stage, warm_up};
use crate::result::{Group, Round};

/// The machine's speed drifts over tens of milliseconds; taking turns faster cancels that. A slice
/// this short also fits inside one grant of the kernel's scheduler, so neighbours run between slices.
const SHORT_SLICE: Duration = Duration::from_micros(500);

pub enum Outcome {
    Measured(Round),
    /// These subjects used CPU during the turns of others, which spoils the round.
    Restless(Vec<usize>),
    OutOfTime,
}

pub fn run(plan: &RoundPlan, group: &mut Group, stage: &mut dyn Stage) -> Result<Outcome, Fault> {
    let began = stage.now();
    let mut rng = Rng::with_seed(plan.seed);
    let mut instances = instance::start_all(plan, group, stage, &mut rng)?;
    let order = instances.iter().map(|instance| instance.subject).collect();
    let lead_in = lead_in(plan, &instances);

    warm_up::run(plan, &mut instances, group, stage)?;
    let slices = slice_lengths(plan, group, &mut instances)?;
    instances.iter_mut().try_for_each(Instance::begin)?;

    let length = Length::new(plan, group);
    let mut turns = 0;
    while turns == 0 || !length.is_reached(turns, &instances) {
        if turns > 0 && plan.is_over(stage) {
            // A workload's first round is only cut short, so that every subject has a figure.
            if group.spent_s() > 0.0 {
                return Ok(Outcome::OutOfTime);
            }
            break;
        }
        rng.shuffle(&mut instances);
        for instance in &mut instances {
            plan.check_grace(stage)?;
            instance.play(lead_in, Turn::measured(slices[instance.subject]))?;
        }
        turns += 1;
    }

    let restless = instance::restless(&mut instances, turns);
    if !restless.is_empty() {
        return Ok(Outcome::Restless(restless));
    }
    let mut figures = vec![None; group.subjects.len()];
    for instance in instances {
        let subject = instance.subject;
        figures[subject] = Some(instance.finish()?);
    }
    Ok(Outcome::Measured(Round {
        at_s: plan.at_s,
        took_s: (stage.now() - began).as_secs_f64(),
        seed: plan.seed,
        turns,
        order,
        figures,
    }))
}

/// Being stopped upsets the slice that follows. All get the lead-in, or it would be an advantage.
fn lead_in(plan: &RoundPlan, instances: &[Instance]) -> Option<Turn> {
    let is_burst = plan.contest.workload.needs().slices == SliceShape::Burst;
    let any_stopped = instances.iter().any(|instance| instance.suspended);
    (any_stopped && !is_burst).then_some(Turn::lead_in(SHORT_SLICE))
}

/// By subject.
fn slice_lengths(
    plan: &RoundPlan,
    group: &Group,
    instances: &mut [Instance],
) -> Result<Vec<Duration>, Fault> {
    let asked = match plan.contest.workload.needs().slices {
        SliceShape::AtLeast(length) => length,
        SliceShape::Short | SliceShape::Burst => SHORT_SLICE,
    };
    let mut lengths = vec![asked; group.subjects.len()];
    for instance in instances.iter_mut().filter(|_| plan.setup.stretch > 1) {
        // A slice may be longer than asked, where one pass is.
        let usual = instance.play(None, Turn::lead_in(asked))?.elapsed;
        lengths[instance.subject] = usual * plan.setup.stretch;
    }
    Ok(lengths)
}

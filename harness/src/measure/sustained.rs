//! A sustained round: one process for each subject, loaded for seconds, with every turn recorded.

use std::num::NonZeroU64;
use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::Turn;

use super::instance::{self, Instance};
use super::{Fault, RoundPlan, Stage, warm_up};
use crate::result::{Group, Moment, Timeline};

/// Short enough that the machine's drift falls on both sides, and long enough that a hand-over costs nothing.
const TURN: Duration = warm_up::TURN;
/// A longer round has longer turns, which bounds the size of the result.
const MOST_TURNS: u32 = 5000;

/// What to do with a round in progress.
pub enum Review {
    GoOn,
    /// It has shown enough.
    End,
    /// It would show nothing.
    Discard,
}

/// Loads the round's subjects in turns, until each has had `load`, and adds their timelines to the
/// group. `review` sees the timelines by subject after every turn.
pub fn run(
    plan: &RoundPlan,
    load: Duration,
    group: &mut Group,
    stage: &mut dyn Stage,
    review: &dyn Fn(&Group, &[Timeline]) -> Review,
) -> Result<Option<Review>, Fault> {
    let mut rng = Rng::with_seed(plan.seed);
    let mut instances = instance::start_all(plan, group, stage, &mut rng)?;
    let mut history = warm_up::run(plan, &mut instances, group, stage)?;
    for instance in &mut instances {
        instance.begin()?;
    }
    let turn = Turn::sustained(TURN.max(load / MOST_TURNS).min(load));
    let empty = Timeline {
        at_s: plan.at_s,
        ..Timeline::default()
    };
    let mut timelines = vec![empty; group.subjects.len()];
    let whole = |instances: &[Instance]| instances.iter().all(|instance| instance.on_turn >= load);
    let (mut turns, mut cut) = (0, None);
    while cut.is_none() && !whole(&instances) && !plan.is_over(stage) {
        rng.shuffle(&mut instances);
        for instance in &mut instances {
            let moment = play(instance, turn, stage)?;
            history[instance.subject].push(moment.mean_latency_ns as f64);
            timelines[instance.subject].turns.push(moment);
        }
        turns += 1;
        // All are stopped alike, or their timers would be seen differently.
        let restless = !instance::restless(&mut instances, turns).is_empty();
        if restless || instances.iter().any(|instance| instance.suspended) {
            let running = instances.iter_mut().filter(|instance| !instance.suspended);
            running.for_each(Instance::suspend_between_turns);
        }
        cut = Some(review(group, &timelines)).filter(|it| !matches!(it, Review::GoOn));
    }
    if turns == 0 || matches!(cut, Some(Review::Discard)) {
        return Ok(cut);
    }
    let whole = whole(&instances);
    for instance in instances {
        let subject = instance.subject;
        let timeline = Timeline {
            whole,
            figures: Some(instance.finish()?),
            ..std::mem::take(&mut timelines[subject])
        };
        warm_up::revise(plan, group, subject, &history[subject]);
        group.subjects[subject].sustained.push(timeline);
    }
    Ok(cut)
}

fn play(instance: &mut Instance, turn: Turn, stage: &dyn Stage) -> Result<Moment, Fault> {
    let (age, cpu_before) = (stage.now() - instance.born, instance.control.cpu());
    let slice = instance.play(None, turn)?;
    let nanoseconds = |time: Duration| time.as_nanos() as u64;
    let positive = |count| NonZeroU64::new(count).expect("an instance refuses an empty slice");
    Ok(Moment {
        age_s: age.as_millis() as f64 / 1e3,
        operations: positive(slice.operations),
        elapsed_ns: positive(nanoseconds(slice.elapsed)),
        cpu_ns: nanoseconds(instance.control.cpu().saturating_sub(cpu_before)),
        mean_latency_ns: nanoseconds(slice.mean_latency),
        slowest_ns: nanoseconds(slice.slowest),
        silence_ns: nanoseconds(slice.longest_silence),
        memory: instance.control.memory().map(|memory| memory.resident),
    })
}

//! Runs the rounds that an agenda books, and files each in the result.

use std::time::Duration;

use anyhow::Result;
use ringmark_workloads::SubjectKind;

use super::round::Outcome;
use super::sustained::Review;
use super::{
    Agenda, Booking, Fault, Purpose, RoundPlan, Stage, faults, gate, round, schedule, sustained,
};
use crate::analysis::gate::Terms;
use crate::plan::Plan;
use crate::plan::budget::GRACE;
use crate::result::{Goal, Group, RunResult};

/// Warm-up must leave room for this many rounds of a comparison, and of a gate.
const ROUNDS_TO_COMPARE: u32 = 16;
const ROUNDS_TO_GATE: u32 = 30;

/// What a group's last round left for its next.
#[derive(Clone, Default)]
struct Streaks {
    restless: Vec<usize>,
    discards: usize,
}

pub fn add(
    plan: &Plan,
    result: &mut RunResult,
    stage: &mut dyn Stage,
    budget: Duration,
    after_round: &mut dyn FnMut(&RunResult) -> Result<()>,
) -> Result<()> {
    let (began, earlier_s) = (stage.now(), result.elapsed_s);
    stage.cut_off_at(Some(began + budget + GRACE));
    let terms = Terms::of(result);
    let mut agenda: Box<dyn Agenda> = match terms {
        Some(terms) => Box::new(gate::Schedule::new(result, terms, budget)),
        None => Box::new(schedule::Schedule::new(result, budget)),
    };
    let mut first = sustained_alone(result).into_iter();
    let mut seeds = fastrand::Rng::with_seed(result.setup.seed ^ earlier_s.to_bits());
    let mut streaks = vec![Streaks::default(); plan.contests.len()];
    while let Some(booking) = (first.next()).or_else(|| agenda.next(result, stage.now() - began)) {
        let index = booking.group;
        let round_plan = RoundPlan {
            contest: &plan.contests[index],
            goal: plan.goal,
            setup: &result.setup,
            subjects: booking.subjects,
            purpose: booking.purpose,
            seed: seeds.u64(..1 << 53),
            at_s: earlier_s + (stage.now() - began).as_secs_f64(),
            longest_warm_up: longest_warm_up(plan, budget),
            deadline: began + budget,
        };
        let (group, streaks) = (&mut result.groups[index], &mut streaks[index]);
        let outcome = match round_plan.purpose {
            Purpose::Sustained(load) => sustain(&round_plan, load, terms, group, streaks, stage),
            Purpose::Quick { .. } | Purpose::Start => quick(&round_plan, group, streaks, stage),
        };
        if round_plan.is_over(stage) {
            agenda.out_of_time();
        }
        result.elapsed_s = earlier_s + (stage.now() - began).as_secs_f64();
        if stage.interrupted() {
            break;
        }
        if let Err(fault) = outcome {
            faults::settle(fault, index, result, plan)?;
        }
        agenda.review(result, index);
        after_round(result)?;
    }
    Ok(())
}

/// A comparison's sustained rounds. Each subject has its own, with no breaks: its timers would fire
/// during the turns of others too, and it would seem to pause more than it does.
fn sustained_alone(result: &RunResult) -> Vec<Booking> {
    let load = result.setup.sustain().filter(|load| !load.is_zero());
    let Some(load) = load.filter(|_| matches!(result.goal, Goal::Compare { .. })) else {
        return Vec::new();
    };
    let groups = result.groups.iter().enumerate();
    let bookings = groups.flat_map(|(index, group)| {
        group.present().map(move |subject| Booking {
            group: index,
            subjects: vec![subject],
            purpose: Purpose::Sustained(load),
        })
    });
    bookings.collect()
}

fn longest_warm_up(plan: &Plan, budget: Duration) -> Duration {
    let outside = plan.subjects().filter(|it| it.kind() == SubjectKind::Exec);
    let rounds = match plan.goal {
        Goal::Compare { .. } => ROUNDS_TO_COMPARE,
        Goal::Gate { .. } => ROUNDS_TO_GATE,
    };
    budget / (rounds * outside.count().max(1) as u32)
}

fn quick(
    round_plan: &RoundPlan,
    group: &mut Group,
    streaks: &mut Streaks,
    stage: &mut dyn Stage,
) -> Result<(), Fault> {
    let restless_before = std::mem::take(&mut streaks.restless);
    match round::run(round_plan, group, stage)? {
        _ if stage.interrupted() => {}
        Outcome::OutOfTime => {}
        Outcome::Restless(subjects) => {
            // Once may be chance, such as a collection of garbage. Twice running, or often, is a habit.
            let often = group.repeated >= 2 + (group.rounds.len() + group.starts.len()) / 10;
            for &subject in subjects
                .iter()
                .filter(|it| often || restless_before.contains(it))
            {
                group.subjects[subject].suspended = true;
            }
            group.repeated += 1;
            streaks.restless = subjects;
        }
        Outcome::Measured(round) => match (round_plan.goal, round_plan.purpose) {
            (Goal::Gate { .. }, _) if group.pilot.is_none() => group.pilot = Some(round),
            (_, Purpose::Start) => group.starts.push(round),
            _ => group.rounds.push(round),
        },
    }
    Ok(())
}

fn sustain(
    round_plan: &RoundPlan,
    load: Duration,
    terms: Option<Terms>,
    group: &mut Group,
    streaks: &mut Streaks,
    stage: &mut dyn Stage,
) -> Result<(), Fault> {
    let discards = streaks.discards;
    let cut = sustained::run(
        round_plan,
        load,
        group,
        stage,
        &|group, timelines| match terms {
            Some(terms) => gate::review(group, timelines, terms, discards),
            None => Review::GoOn,
        },
    )?;
    streaks.discards = match cut {
        Some(Review::Discard) => discards + 1,
        _ => 0,
    };
    Ok(())
}

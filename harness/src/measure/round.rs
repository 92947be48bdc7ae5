//! A quick round: a fresh process for each subject, then many short turns in shuffled order.

use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{SliceShape, Turn};

use super::length::Length;
use super::player::{self, Player};
use super::{Call, Fault, Stage, warm_up};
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

pub fn run(call: &Call, group: &mut Group, stage: &mut dyn Stage) -> Result<Outcome, Fault> {
    let began = stage.now();
    let mut rng = Rng::with_seed(call.seed);
    let mut players = player::start_all(call, group, stage, &mut rng)?;
    let order = players.iter().map(|player| player.subject).collect();
    let lead_in = lead_in(call, &players);

    warm_up::run(call, &mut players, group, stage)?;
    let slices = slice_lengths(call, group, &mut players)?;
    players.iter_mut().try_for_each(Player::begin)?;

    let length = Length::new(call, group);
    let mut turns = 0;
    while turns == 0 || !length.is_reached(turns, &players) {
        if turns > 0 && call.is_over(stage) {
            // A workload's first round is only cut short, so that every subject has a figure.
            if group.spent_s() > 0.0 {
                return Ok(Outcome::OutOfTime);
            }
            break;
        }
        rng.shuffle(&mut players);
        for player in &mut players {
            call.check_grace(stage)?;
            player.play(lead_in, Turn::measured(slices[player.subject]))?;
        }
        turns += 1;
    }

    let restless = player::restless(&mut players, turns);
    if !restless.is_empty() {
        return Ok(Outcome::Restless(restless));
    }
    let mut figures = vec![None; group.subjects.len()];
    for player in players {
        let subject = player.subject;
        figures[subject] = Some(player.finish()?);
    }
    Ok(Outcome::Measured(Round {
        at_s: call.at_s,
        took_s: (stage.now() - began).as_secs_f64(),
        seed: call.seed,
        turns,
        order,
        figures,
    }))
}

/// Being stopped upsets the slice that follows. All get the lead-in, or it would be an advantage.
fn lead_in(call: &Call, players: &[Player]) -> Option<Turn> {
    let is_burst = call.contest.workload.needs().slices == SliceShape::Burst;
    let any_stopped = players.iter().any(|player| player.suspended);
    (any_stopped && !is_burst).then_some(Turn::lead_in(SHORT_SLICE))
}

/// By subject.
fn slice_lengths(
    call: &Call,
    group: &Group,
    players: &mut [Player],
) -> Result<Vec<Duration>, Fault> {
    let asked = match call.contest.workload.needs().slices {
        SliceShape::AtLeast(length) => length,
        SliceShape::Short | SliceShape::Burst => SHORT_SLICE,
    };
    let mut lengths = vec![asked; group.subjects.len()];
    for player in players.iter_mut().filter(|_| call.setup.stretch > 1) {
        // A slice may be longer than asked, where one pass is.
        let usual = player.play(None, Turn::lead_in(asked))?.elapsed;
        lengths[player.subject] = usual * call.setup.stretch;
    }
    Ok(lengths)
}

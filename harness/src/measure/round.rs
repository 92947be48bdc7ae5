//! A quick round: a fresh process for each subject, then many short turns in shuffled order.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{SliceShape, SubjectKind, Turn};

use super::player::{self, Player};
use super::{Call, Fault, Purpose, Stage, warm_up};
use crate::result::{Goal, Group, Round};

/// The machine's speed drifts over tens of milliseconds; taking turns faster cancels that. A slice
/// this short also fits inside one grant of the kernel's scheduler, so neighbours run between slices.
const SHORT_SLICE: Duration = Duration::from_micros(500);
/// The measured time that a subject should get in a round of short slices.
const ROUND_SHARE: Duration = Duration::from_millis(40);
/// A gate's two subjects are cheap to set up, so it takes more and shorter rounds: a busy neighbour
/// then spoils fewer of them.
const GATE_SHARE: Duration = Duration::from_millis(16);
/// Even where one pass is long, many turns matter more than a short round.
const FEWEST_SHORT_TURNS: u32 = 16;
const LONG_TURNS: u32 = 8;
const BURST_TURNS: u32 = 4;
/// Short slices that add up to this in a few turns are long ones in fact.
const LONG_PASSES: Duration = Duration::from_millis(80);
/// Operations that are too few for a p99, with a margin, but would be enough if doubled.
const NEARLY_A_P99: Range<u64> = 500..1100;
/// Turns are cut back when they would take one subject longer than this.
const LONGEST_SHARE: Duration = Duration::from_millis(500);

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

    let shape = call.contest.workload.needs().slices;
    let length = match shape {
        SliceShape::AtLeast(length) => length,
        SliceShape::Short | SliceShape::Burst => SHORT_SLICE,
    };
    // Being stopped upsets the slice that follows. All get the lead-in, or it would be an advantage.
    let lead_in = (shape != SliceShape::Burst && players.iter().any(|player| player.suspended))
        .then_some(Turn::lead_in(SHORT_SLICE));

    warm_up::run(call, &mut players, group, stage)?;
    let mut slices = vec![length; group.subjects.len()];
    if call.setup.stretch > 1 {
        for player in &mut players {
            // A slice may be longer than asked, where one pass is.
            let usual = player.play(None, Turn::lead_in(length))?.elapsed;
            slices[player.subject] = usual * call.setup.stretch;
        }
    }
    for player in &mut players {
        player.begin()?;
    }
    let mut turns = 0;
    while turns == 0 || !enough(call, shape, turns, &players) {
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
    let took_s = (stage.now() - began).as_secs_f64();
    Ok(Outcome::Measured(Round {
        at_s: call.at_s,
        took_s,
        seed: call.seed,
        turns,
        order,
        figures,
    }))
}

fn enough(call: &Call, shape: SliceShape, turns: u32, players: &[Player]) -> bool {
    if let Purpose::Quick { operations } = call.purpose
        && players.iter().any(|player| player.operations < operations)
    {
        return false;
    }
    let share = match call.goal {
        Goal::Compare { .. } => ROUND_SHARE,
        Goal::Gate { .. } => GATE_SHARE,
    };
    let halves = if may_end_halfway(call, players) { 2 } else { 1 };
    let all_had = |time| players.iter().all(|player| player.on_turn >= time);
    let wanted = match shape {
        SliceShape::Burst => turns >= BURST_TURNS / halves,
        SliceShape::AtLeast(_) => turns >= LONG_TURNS / halves,
        SliceShape::Short if halves > 1 && all_had(LONG_PASSES) => turns >= LONG_TURNS / halves,
        SliceShape::Short => turns >= FEWEST_SHORT_TURNS / halves && all_had(share / halves),
    };
    wanted || players.iter().any(|player| player.on_turn >= LONGEST_SHARE)
}

/// Evidence is counted in rounds, so a comparison takes short ones, unless its subjects are dear to
/// start or the second half would give one of them the samples for a p99.
fn may_end_halfway(call: &Call, players: &[Player]) -> bool {
    let subjects = &call.contest.subjects;
    matches!(call.goal, Goal::Compare { .. })
        && subjects.iter().all(|it| it.kind() != SubjectKind::Exec)
        && (players.iter()).all(|player| !NEARLY_A_P99.contains(&player.operations))
}

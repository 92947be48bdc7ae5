//! A quick round: a fresh process for each subject, then many short turns in shuffled order.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use ringmark_reports::Metric;
use ringmark_workloads::{SliceShape, SubjectKind, Turn};

use super::player::{self, Player};
use super::{Call, Fault, Purpose, Stage, warm_up};
use crate::analysis::Rule;
use crate::result::{Figures, Goal, Group, Round};
use crate::stats::Paired;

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
/// A ratio beyond this is proved even by short rounds.
const FAR: f64 = 1.1;
/// Operations that are too few for a p99, with a margin, but would be enough if doubled.
const NEARLY_A_P99: Range<u64> = 500..1100;
/// Turns are cut back when they would take one subject longer than this.
const LONGEST_SHARE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
enum Length {
    Half,
    Whole,
    Double,
}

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
    let round_length = round_length(call, group);
    let mut turns = 0;
    while turns == 0 || !enough(call, shape, round_length, turns, &players) {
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

fn enough(call: &Call, shape: SliceShape, length: Length, turns: u32, players: &[Player]) -> bool {
    if let Purpose::Quick { operations } = call.purpose
        && players.iter().any(|player| player.operations < operations)
    {
        return false;
    }
    let share = match call.goal {
        Goal::Compare { .. } => ROUND_SHARE,
        Goal::Gate { .. } => GATE_SHARE,
    };
    // Halving must not cost a subject the samples for its p99.
    let needs_more = |player: &Player| NEARLY_A_P99.contains(&player.operations);
    let halves = match length {
        Length::Half if !players.iter().any(needs_more) => 1,
        Length::Half | Length::Whole => 2,
        Length::Double => 4,
    };
    let has_had = |whole: u32| 2 * turns >= whole * halves;
    let wanted = match shape {
        SliceShape::Burst => has_had(BURST_TURNS),
        SliceShape::AtLeast(_) => has_had(LONG_TURNS),
        SliceShape::Short => {
            has_had(FEWEST_SHORT_TURNS) && players.iter().all(|it| 2 * it.on_turn >= share * halves)
        }
    };
    wanted || players.iter().any(|player| player.on_turn >= LONGEST_SHARE)
}

/// Subjects that are far apart only need many rounds, and near-ties need precise ones. An outside
/// program's round is mostly warm-up, so its length is left alone.
fn round_length(call: &Call, group: &Group) -> Length {
    let outside = (call.contest.subjects.iter()).any(|it| it.kind() == SubjectKind::Exec);
    let rivals = || call.subjects.iter().skip(1);
    if outside || matches!(call.goal, Goal::Gate { .. }) || rivals().next().is_none() {
        return Length::Whole;
    }
    let is_far = |&subject: &usize| {
        let time = |figures: &Figures| figures.value(Metric::TimePerOp);
        let times = (group.pairs(0, subject)).filter_map(|(base, own)| time(base).zip(time(own)));
        (Paired::new(times).ratio()).is_some_and(|ratio| ratio.max(1.0 / ratio) > FAR)
    };
    let fewest = Rule::fewest_rounds(group.present().count());
    if rivals().all(|&subject| group.pairs(0, subject).count() >= fewest) {
        Length::Double
    } else if rivals().all(is_far) {
        Length::Half
    } else {
        Length::Whole
    }
}

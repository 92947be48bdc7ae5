//! A sustained round: one process for each subject, loaded for seconds, with every turn recorded.

use std::num::NonZeroU64;
use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::Turn;

use super::player::{self, Player};
use super::{Call, Fault, Stage, warm_up};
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

/// Loads the call's subjects in turns, until each has had `load`, and adds their timelines to the
/// group. `review` sees the timelines by subject after every turn.
pub fn run(
    call: &Call,
    load: Duration,
    group: &mut Group,
    stage: &mut dyn Stage,
    review: &dyn Fn(&Group, &[Timeline]) -> Review,
) -> Result<Option<Review>, Fault> {
    let mut rng = Rng::with_seed(call.seed);
    let mut players = player::start_all(call, group, stage, &mut rng)?;
    let mut history = warm_up::run(call, &mut players, group, stage)?;
    for player in &mut players {
        player.begin()?;
    }
    let turn = Turn::sustained(TURN.max(load / MOST_TURNS).min(load));
    let empty = Timeline {
        at_s: call.at_s,
        ..Timeline::default()
    };
    let mut timelines = vec![empty; group.subjects.len()];
    let whole = |players: &[Player]| players.iter().all(|player| player.on_turn >= load);
    let (mut turns, mut cut) = (0, None);
    while cut.is_none() && !whole(&players) && !call.is_over(stage) {
        rng.shuffle(&mut players);
        for player in &mut players {
            let moment = play(player, turn, stage)?;
            history[player.subject].push(moment.mean_latency_ns as f64);
            timelines[player.subject].turns.push(moment);
        }
        turns += 1;
        // All are stopped alike, or their timers would be seen differently.
        let restless = !player::restless(&mut players, turns).is_empty();
        if restless || players.iter().any(|player| player.suspended) {
            let running = players.iter_mut().filter(|player| !player.suspended);
            running.for_each(Player::suspend_between_turns);
        }
        cut = Some(review(group, &timelines)).filter(|it| !matches!(it, Review::GoOn));
    }
    if turns == 0 || matches!(cut, Some(Review::Discard)) {
        return Ok(cut);
    }
    let whole = whole(&players);
    for player in players {
        let subject = player.subject;
        let timeline = Timeline {
            whole,
            figures: Some(player.finish()?),
            ..std::mem::take(&mut timelines[subject])
        };
        warm_up::revise(call, group, subject, &history[subject]);
        group.subjects[subject].sustained.push(timeline);
    }
    Ok(cut)
}

fn play(player: &mut Player, turn: Turn, stage: &dyn Stage) -> Result<Moment, Fault> {
    let (age, cpu_before) = (stage.now() - player.born, player.contender.cpu());
    let slice = player.play(None, turn)?;
    let nanoseconds = |time: Duration| time.as_nanos() as u64;
    let positive = |count| NonZeroU64::new(count).expect("a player refuses an empty slice");
    Ok(Moment {
        age_s: age.as_millis() as f64 / 1e3,
        operations: positive(slice.operations),
        elapsed_ns: positive(nanoseconds(slice.elapsed)),
        cpu_ns: nanoseconds(player.contender.cpu().saturating_sub(cpu_before)),
        mean_latency_ns: nanoseconds(slice.mean_latency),
        slowest_ns: nanoseconds(slice.slowest),
        silence_ns: nanoseconds(slice.longest_silence),
        memory: player.contender.memory().map(|memory| memory.resident),
    })
}

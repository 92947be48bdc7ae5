//! Untimed load before the turns that count. An outside program's first round finds out how much it
//! needs to stop getting faster, and its later rounds get that much.

use std::time::Duration;

use ringmark_workloads::{SubjectKind, Turn};

use super::player::Player;
use super::{Call, Fault, Purpose, Stage};
use crate::analysis::gate::{BASE, HEAD};
use crate::result::{Goal, Group};
use crate::stats::median;

pub const TURN: Duration = Duration::from_millis(20);
/// A program's speed is read from the median of this many turns, which ignores a hiccup.
const TURNS_IN_A_BLOCK: usize = 5;
const BLOCK: Duration = TURN.saturating_mul(TURNS_IN_A_BLOCK as u32);
const FEWEST_BLOCKS: usize = 6;
/// A program is warm once its latency is within this of the level at which it stays.
const NEAR: f64 = 1.1;
/// A start that only has to show whether it is a bad one gets no more than this.
const FOR_A_START: Duration = Duration::from_millis(200);

/// Gives the most load that a player had.
pub fn run(
    call: &Call,
    players: &mut [Player],
    group: &mut Group,
    stage: &dyn Stage,
) -> Result<Duration, Fault> {
    let outside =
        |player: &Player| call.contest.subjects[player.subject].kind() == SubjectKind::Exec;
    let unknown = |player| outside(player) && group.subjects[player.subject].warm_up_s.is_none();
    if call.setup.warm_up_s.is_none() && players.iter().any(unknown) {
        return find_out(call, players, group, stage);
    }
    let need = |player: &Player| need(call, group, player.subject);
    let mut left: Vec<Duration> = players.iter().map(need).collect();
    let most = left.iter().copied().max().unwrap_or_default();
    while !call.is_over(stage) && left.iter().any(|left| !left.is_zero()) {
        for (player, left) in players.iter_mut().zip(&mut left) {
            if !left.is_zero() {
                let slice = player.play(None, Turn::lead_in(TURN.min(*left)))?;
                *left = left.saturating_sub(slice.elapsed);
            }
        }
    }
    Ok(most)
}

/// Our own workers need none: they warm up as part of their set-up.
fn need(call: &Call, group: &Group, subject: usize) -> Duration {
    let found = |subject: usize| group.subjects[subject].warm_up_s.unwrap_or(0.0);
    let seconds = call.setup.warm_up_s.unwrap_or(match call.goal {
        // A gate compares processes of one age.
        Goal::Gate { .. } => found(BASE).max(found(HEAD)),
        Goal::Compare { .. } => found(subject),
    });
    let need = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    match call.purpose {
        Purpose::Start if call.setup.warm_up_s.is_none() => need.min(FOR_A_START),
        _ => need,
    }
}

fn find_out(
    call: &Call,
    players: &mut [Player],
    group: &mut Group,
    stage: &dyn Stage,
) -> Result<Duration, Fault> {
    let mut latencies = vec![Vec::new(); group.subjects.len()];
    let mut load = Duration::ZERO;
    while !call.is_over(stage) {
        for player in players.iter_mut() {
            let slice = player.play(None, Turn::lead_in(TURN))?;
            latencies[player.subject].push(slice.mean_latency.as_nanos() as f64);
        }
        let loads = latencies.iter().filter(|turns| !turns.is_empty());
        load += TURN;
        let warm = load >= BLOCK * FEWEST_BLOCKS as u32
            && loads.clone().all(|turns| 4 * settling(turns) <= load);
        // A head that lags may only be slower to warm up, and its speed can rise in one step.
        let lags = matches!(call.goal, Goal::Gate { .. })
            && load < call.longest_warm_up
            && last_block(&latencies[HEAD]) > NEAR * last_block(&latencies[BASE]);
        if (warm && !lags) || load >= 2 * call.longest_warm_up {
            break;
        }
    }
    for player in players {
        if call.contest.subjects[player.subject].kind() == SubjectKind::Exec {
            let need = settling(&latencies[player.subject]) + BLOCK;
            lengthen(call, group, player.subject, need);
        }
    }
    Ok(load)
}

/// Gives a subject's later rounds at least this much warm-up, as far as the budget allows.
pub fn lengthen(call: &Call, group: &mut Group, subject: usize, need: Duration) {
    let entry = &mut group.subjects[subject];
    let allowed = need.min(call.longest_warm_up).as_secs_f64();
    entry.warm_up_s = Some(entry.warm_up_s.unwrap_or(0.0).max(allowed));
    entry.still_warming |= need > call.longest_warm_up.max(BLOCK);
}

/// The load after which a program first reached its final level, from the latency of each turn.
pub fn settling(latencies: &[f64]) -> Duration {
    settling_within(latencies, NEAR)
}

pub fn settling_within(latencies: &[f64], near: f64) -> Duration {
    let blocks = latencies.chunks(TURNS_IN_A_BLOCK);
    let blocks: Vec<f64> = blocks
        .filter_map(|block| median(block.iter().copied()))
        .collect();
    let second_half = median(blocks[blocks.len() / 2..].iter().copied());
    let level = second_half.unwrap_or(0.0).min(last_block(latencies));
    let slow = blocks.iter().take_while(|&&block| block > near * level);
    BLOCK * slow.count() as u32
}

fn last_block(latencies: &[f64]) -> f64 {
    median(latencies.iter().rev().take(TURNS_IN_A_BLOCK).copied()).unwrap_or(0.0)
}

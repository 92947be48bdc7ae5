//! Untimed load before the turns that count. An outside program's first round finds out how much it
//! needs to stop getting faster, and its later rounds get that much.

use std::time::Duration;

use ringmark_workloads::{SubjectKind, Turn};

use super::instance::Instance;
use super::{Fault, Purpose, RoundPlan, Stage};
use crate::analysis::gate::{BASE, HEAD};
use crate::result::{Goal, Group};
use crate::stats::median;

pub const TURN: Duration = Duration::from_millis(20);
/// A program's speed is read from the median of this many turns, which ignores a hiccup.
const TURNS_IN_A_BLOCK: usize = 5;
const BLOCK: Duration = TURN.saturating_mul(TURNS_IN_A_BLOCK as u32);
const SHORTEST_WATCH: Duration = Duration::from_millis(600);
/// A program is warm once its latency is within this of the level at which it stays.
const NEAR: f64 = 1.1;
/// The machine's drift can hide the end of a slow gain, so a warm-up is this much longer than was seen.
const MARGIN: f64 = 1.5;
const CLEARLY_SLOWER: f64 = 1.25;
/// A start that only has to show whether it is a bad one gets no more than this.
const FOR_A_START: Duration = Duration::from_millis(200);

/// Each subject's mean latency in every turn so far, by index.
pub type History = Vec<Vec<f64>>;

pub fn run(
    plan: &RoundPlan,
    instances: &mut [Instance],
    group: &mut Group,
    stage: &dyn Stage,
) -> Result<History, Fault> {
    let outside = Vec::from_iter(plan.subjects.iter().copied().filter(|&subject| {
        plan.contest.subjects[subject].kind() == SubjectKind::Exec && plan.setup.warm_up_s.is_none()
    }));
    let finding_out = (outside.iter()).any(|&it| group.subjects[it].warm_up_s.is_none());
    let need = |instance: &Instance| match finding_out {
        true => 2 * plan.longest_warm_up,
        false => need(plan, group, instance.subject),
    };
    let mut left: Vec<Duration> = instances.iter().map(need).collect();
    let mut history = vec![Vec::new(); group.subjects.len()];
    while !plan.is_over(stage) && left.iter().any(|left| !left.is_zero()) {
        for (instance, left) in instances.iter_mut().zip(&mut left) {
            if !left.is_zero() {
                let slice = instance.play(None, Turn::lead_in(TURN.min(*left)))?;
                *left = left.saturating_sub(slice.elapsed);
                history[instance.subject].push(slice.mean_latency.as_nanos() as f64);
            }
        }
        if finding_out && all_are_warm(plan, &history) {
            break;
        }
    }
    for subject in outside.into_iter().filter(|_| finding_out) {
        lengthen(plan, group, subject, settling(&history[subject], NEAR));
    }
    Ok(history)
}

/// Our own workers need none: they warm up as part of their set-up.
fn need(plan: &RoundPlan, group: &Group, subject: usize) -> Duration {
    let found = |subject: usize| group.subjects[subject].warm_up_s.unwrap_or(0.0);
    let seconds = plan.setup.warm_up_s.unwrap_or(match plan.goal {
        // A gate compares processes of one age.
        Goal::Gate { .. } => found(BASE).max(found(HEAD)),
        Goal::Compare { .. } => found(subject),
    });
    let need = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    match plan.purpose {
        Purpose::Start if plan.setup.warm_up_s.is_none() => need.min(FOR_A_START),
        _ => need,
    }
}

/// Each has kept its level for three times as long as it took to reach it.
fn all_are_warm(plan: &RoundPlan, history: &History) -> bool {
    let load = |subject: usize| TURN * history[subject].len() as u32;
    // A head that lags may only be slower to warm up, and its speed can rise in one step.
    let lags = matches!(plan.goal, Goal::Gate { .. })
        && load(HEAD) < plan.longest_warm_up
        && last_block(&history[HEAD]) > NEAR * last_block(&history[BASE]);
    let warm = |&it: &usize| {
        let just_fell = NEAR * last_block(&history[it]) < level(&history[it]);
        !just_fell && load(it) >= SHORTEST_WATCH.max(4 * settling(&history[it], NEAR))
    };
    !lags && plan.subjects.iter().all(warm)
}

/// A compiler may go on for longer than the first round watched it. A sustained round shows that,
/// but the machine's speed drifts meanwhile, so only a clear gain counts.
pub fn revise(plan: &RoundPlan, group: &mut Group, subject: usize, latencies: &[f64]) {
    let had_s = group.subjects[subject].warm_up_s;
    if had_s.is_some_and(|had_s| settling(latencies, CLEARLY_SLOWER).as_secs_f64() > had_s) {
        lengthen(plan, group, subject, settling(latencies, NEAR));
    }
}

/// Gives a subject's later rounds the time to settle, as far as the budget allows.
fn lengthen(plan: &RoundPlan, group: &mut Group, subject: usize, settling: Duration) {
    let entry = &mut group.subjects[subject];
    entry.warm_up_s = Some(
        (settling.mul_f64(MARGIN) + BLOCK)
            .min(plan.longest_warm_up)
            .as_secs_f64(),
    );
    entry.still_warming = settling > plan.longest_warm_up;
}

/// The load after which a program first came this near to its final level.
fn settling(latencies: &[f64], near: f64) -> Duration {
    let limit = near * level(latencies);
    let blocks = latencies.chunks(TURNS_IN_A_BLOCK);
    BLOCK * blocks.take_while(|block| last_block(block) > limit).count() as u32
}

/// That of the last third.
fn level(latencies: &[f64]) -> f64 {
    median(latencies[latencies.len() * 2 / 3..].iter().copied()).unwrap_or(0.0)
}

fn last_block(latencies: &[f64]) -> f64 {
    median(latencies.iter().rev().take(TURNS_IN_A_BLOCK).copied()).unwrap_or(0.0)
}

//! Which cells of a comparison want more rounds, and what those are expected to cost.

use ringmark_reports::{Cell, Metric, Verdict};

use crate::analysis::{Comparison, Rule};
use crate::result::{Goal, Group, RunResult};
use crate::stats::Tolerance;

/// Rounds for a subject that has nothing to be compared with.
const LONE_ROUNDS: usize = 11;
/// An interval is narrow when it spans less than this, or than a fifth of the difference found.
const NARROW: f64 = 0.02;
/// A ratio that is proved beyond this needs no narrower interval.
const FAR_APART: f64 = 2.0;
/// Costs are those of a subject's last few rounds.
const RECENT_ROUNDS: usize = 3;

/// A subject that wants more rounds beside its baseline.
#[derive(Clone, Copy)]
pub struct Want {
    pub subject: usize,
    pub need: Need,
    /// What it adds to a round.
    pub round_s: f64,
}

#[derive(Clone, Copy)]
pub enum Need {
    /// It is expected after this many more rounds.
    Verdict { rounds: f64 },
    /// Its interval is this many times too wide.
    Precision { excess: f64 },
}

pub fn of(result: &RunResult, group: &Group) -> Vec<Want> {
    let want = |subject, need| Want {
        subject,
        need,
        round_s: round_s(group, subject),
    };
    if group.subjects[0].absence.is_some() {
        return Vec::new();
    }
    if group.present().count() == 1 {
        let rounds = LONE_ROUNDS.saturating_sub(group.rounds.len()) as f64;
        return Vec::from_iter((rounds > 0.0).then(|| want(0, Need::Verdict { rounds })));
    }
    let rivals = group.present().skip(1);
    rivals
        .filter_map(|subject| Some(want(subject, need(result, group, subject)?)))
        .collect()
}

fn need(result: &RunResult, group: &Group, subject: usize) -> Option<Need> {
    let rule = Rule::of(result, group);
    let comparison = Comparison::new(group, subject, rule);
    let done = group.pairs(0, subject).count();
    let until_an_interval = Rule::fewest_rounds(group.present().count()).saturating_sub(done);
    // Such a pair gets its interval, which shows the machine's noise, and no more.
    if done == 0 || group.subjects[subject].same_path {
        let rounds = until_an_interval as f64;
        return (rounds > 0.0).then_some(Need::Verdict { rounds });
    }
    let awaited = group.awaited.iter().filter_map(|&it| comparison.cell(it));
    let open: Vec<Cell> = awaited.filter(can_be_decided).collect();
    let is_open = match &result.inquiry {
        Some(_) => crate::advice::wants_rounds(result, group, subject),
        None => !open.is_empty(),
    };
    if is_open {
        let forecasts = open
            .iter()
            .filter_map(|cell| rounds_to_decide(cell, rule.tolerance(cell.metric)));
        let rounds = forecasts.fold(until_an_interval.max(1) as f64, f64::max);
        return Some(Need::Verdict { rounds });
    }
    let excess = excess_width(comparison);
    (result.goal == Goal::Compare { narrow: true } && excess > 1.0)
        .then_some(Need::Precision { excess })
}

fn can_be_decided(cell: &Cell) -> bool {
    cell.verdict == Verdict::Undecided && cell.p.is_some()
}

/// The further rounds to the nearest verdict, if the ratio stays and the interval shrinks with the
/// root of their number.
fn rounds_to_decide(cell: &Cell, tolerance: Tolerance) -> Option<f64> {
    let [ratio, low, high] = [cell.ratio?, cell.low?, cell.high?].map(f64::ln);
    let [floor, limit] = [tolerance.floor(), tolerance.limit()].map(f64::ln);
    let too_wide = |reach: f64, room: f64| reach / room.max(f64::MIN_POSITIVE);
    let slower = too_wide(ratio - low, ratio - floor);
    let faster = too_wide(high - ratio, -floor - ratio);
    let same = too_wide(high - ratio, limit - ratio).max(too_wide(ratio - low, ratio + limit));
    Some(cell.rounds as f64 * (slower.min(faster).min(same).powi(2) - 1.0))
}

/// Above 1 while the interval on time is not narrow, or the p99 has no verdict.
fn excess_width(comparison: Comparison) -> f64 {
    let time = comparison.cell(Metric::TimePerOp).and_then(|cell| {
        let (low, high) = (cell.low?, cell.high?);
        let narrow = NARROW.max(cell.ratio?.ln().abs() / 5.0);
        (low < FAR_APART && high > 1.0 / FAR_APART).then(|| (high / low).ln() / narrow)
    });
    let open_tail = comparison
        .cell(Metric::P99)
        .is_some_and(|cell| can_be_decided(&cell));
    time.unwrap_or(0.0).max(if open_tail { 2.0 } else { 0.0 })
}

/// A round's time is put down to its subjects in proportion to their measured time.
pub fn round_s(group: &Group, subject: usize) -> f64 {
    let shares = group.rounds.iter().rev().filter_map(|round| {
        let all = round.figures.iter().flatten();
        let all: f64 = all.map(|figures| figures.elapsed_ns.get() as f64).sum();
        Some(round.took_s * round.of(subject)?.elapsed_ns.get() as f64 / all)
    });
    crate::stats::median(shares.take(RECENT_ROUNDS)).unwrap_or(0.0)
}

//! What many starts prove: whether some of the head's processes are slow for their whole life.
//!
//! A start is judged by its p50, which a hiccup of the machine does not move. What the machine does
//! cause falls on both sides, so the head's bad starts are counted against the base's.

use ringmark_reports::{GateVerdict, Metric};

use super::{BASE, HEAD, Terms, gravity};
use crate::result::{Figures, Group, Round, Timeline};
use crate::stats::{GateRule, evidence, median};

/// A pass rules out one bad start in this many.
pub const ONE_IN: f64 = 7.0;
/// The chance that a head with that many passes.
const MISS: f64 = 0.02;
/// A bad start is slower than the other side's by this many times the tolerance.
const TOLERANCES: f64 = 5.0;
/// Bad starts are counted at these multiples of the limit. A head's lucky starts look like bad ones of
/// the base, and at the lowest level they would hide its far slower ones.
pub const LEVELS: [f64; 2] = [1.0, 6.0];
/// Brief rounds are compared with their own median, which takes this many.
const FEWEST_BRIEF: usize = 5;
/// A sustained round's first turns, which show how its processes started.
pub const OPENING_TURNS: usize = 5;

pub struct StartCheck {
    /// What a start is judged by.
    pub metric: Metric,
    pub starts: usize,
    /// The bad starts of the base and of the head.
    pub bad: [usize; 2],
    /// How many times slower the head's typically are.
    pub factor: Option<f64>,
    /// The ratio from which a start is bad.
    pub limit: f64,
    pub verdict: GateVerdict,
}

impl StartCheck {
    pub(super) fn new(group: &Group, rule: GateRule) -> Self {
        Self::worst(LEVELS.map(|times| Self::at_limit(group, limit(rule, times), rule)))
    }

    /// The check that looks worst for the head. Of equal ones, the first.
    pub(super) fn worst<const N: usize>(checks: [Self; N]) -> Self {
        let last_first = checks.into_iter().rev();
        (last_first.max_by_key(|it| (gravity(&it.verdict), it.leans()))).expect("there are levels")
    }

    fn at_limit(group: &Group, limit: f64, rule: GateRule) -> Self {
        let (full, mut brief) = (ratios(&group.rounds), ratios(&group.starts));
        if brief.len() < FEWEST_BRIEF {
            brief.clear();
        }
        let usual = |ratios: &[f64]| median(ratios.iter().copied()).unwrap_or(1.0);
        // A head that is usually faster must not make all the base's starts look bad. One that is
        // slower only while it warms up is so in every brief round.
        let kinds = [
            (&full, usual(&full).min(1.0), 1.0),
            (&brief, usual(&brief).min(1.0), usual(&brief).max(1.0)),
        ];
        let (mut bad_bases, mut bad_heads) = (0, Vec::new());
        for (ratios, low, high) in kinds {
            bad_bases += ratios.iter().filter(|&&it| it < low / limit).count();
            bad_heads.extend(ratios.iter().map(|it| it / high).filter(|&it| it > limit));
        }
        let (starts, bad) = (full.len() + brief.len(), [bad_bases, bad_heads.len()]);
        Self {
            metric: Metric::P50,
            starts,
            bad,
            factor: median(bad_heads),
            limit,
            verdict: verdict(starts, bad, rule),
        }
    }

    pub fn is_open(&self) -> bool {
        self.verdict == GateVerdict::Inconclusive
    }

    /// The head has clearly more bad starts so far.
    pub fn leans(&self) -> bool {
        self.is_open() && self.bad[HEAD] >= 2 + 3 * self.bad[BASE]
    }
}

/// The ratio from which a start is bad, at one of the [`LEVELS`].
pub fn limit(rule: GateRule, level: f64) -> f64 {
    1.0 + (rule.tolerance.limit() - 1.0) * TOLERANCES * level
}

fn ratios(rounds: &[Round]) -> Vec<f64> {
    let ratio = |round: &Round| {
        let p50 = |side| {
            round
                .of(side)
                .and_then(|it: &Figures| it.value(Metric::P50))
        };
        Some(p50(HEAD)? / p50(BASE)?).filter(|ratio| ratio.is_finite())
    };
    rounds.iter().filter_map(ratio).collect()
}

pub(super) fn verdict(starts: usize, [base, head]: [usize; 2], rule: GateRule) -> GateVerdict {
    // A head that is nearly always slower has a steady cost, which the quick rounds will name.
    let sometimes = 4 * head <= 3 * starts;
    if sometimes && evidence(base + head, head) >= 1.0 / rule.alarm_alpha {
        GateVerdict::Regression
    } else if starts > 0 && odds_of_bad_starts(starts, [base, head]) <= MISS {
        GateVerdict::Pass
    } else {
        GateVerdict::Inconclusive
    }
}

/// The likelihood of the counts if the head has twice the base's bad starts and one in seven more,
/// over their likelihood if it has no more than the base. Each is at its best rate for the base.
fn odds_of_bad_starts(starts: usize, [base, head]: [usize; 2]) -> f64 {
    let counts = [base, head, starts - base - head].map(|count| count as f64);
    let ln_likelihood = |base_rate: f64, head_rate: f64| {
        let rates = [base_rate, head_rate, 1.0 - base_rate - head_rate];
        let seen = counts
            .into_iter()
            .zip(rates)
            .filter(|&(count, _)| count > 0.0);
        seen.map(|(count, rate)| count * rate.max(0.0).ln())
            .sum::<f64>()
    };
    let base_rates = (0..=280).map(|step| f64::from(step) / 1000.0);
    let worse = base_rates.map(|rate| ln_likelihood(rate, 2.0 * rate + 1.0 / ONE_IN));
    let rate = |count: f64| count / starts as f64;
    let pooled = rate(counts[BASE].midpoint(counts[HEAD]));
    let no_worse = ln_likelihood(
        rate(counts[BASE]).max(pooled),
        rate(counts[HEAD]).min(pooled),
    );
    (worse.fold(f64::NEG_INFINITY, f64::max) - no_worse).exp()
}

/// Whether one process of a sustained round began far from where the quick rounds put it.
pub fn began_badly(group: &Group, [base, head]: [&Timeline; 2], terms: Terms) -> bool {
    let turns = base.turns.iter().zip(&head.turns).take(OPENING_TURNS);
    let opening =
        turns.map(|(base, head)| head.mean_latency_ns as f64 / base.mean_latency_ns as f64);
    let apart = median(opening).zip(median(ratios(&group.rounds)));
    apart.is_some_and(|(opening, usual)| {
        (opening / usual).ln().abs() > limit(terms.rule, LEVELS[0]).ln()
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ringmark_workloads::{Slice, Summary};

    use super::*;
    use crate::stats::Tolerance;

    const RULE: GateRule = GateRule {
        tolerance: Tolerance::DEFAULT,
        alarm_alpha: GateRule::JOB_ALPHA / 8.0,
    };

    /// The verdicts of 300 gates whose sides start badly with these chances.
    fn count(chances: [f64; 2], wanted: GateVerdict) -> usize {
        let gate = |seed| {
            let (mut rng, mut bad) = (fastrand::Rng::with_seed(seed), [0, 0]);
            (1..=300).find_map(|starts| {
                let [base, head] = chances.map(|chance| rng.f64() < chance);
                bad[BASE] += usize::from(base && !head);
                bad[HEAD] += usize::from(head && !base);
                Some(verdict(starts, bad, RULE)).filter(|it| *it != GateVerdict::Inconclusive)
            })
        };
        (0..300).filter(|&seed| gate(seed) == Some(wanted)).count()
    }

    #[test]
    fn a_pass_needs_26_good_starts_and_a_bad_one_needs_more() {
        let needed = |bad| (2..).find(|&starts| verdict(starts, bad, RULE) == GateVerdict::Pass);
        assert_eq!(needed([0, 0]), Some(26));
        assert!(needed([0, 1]) > Some(40));
    }

    #[test]
    fn one_bad_start_in_seven_is_caught_19_times_in_20() {
        assert!(count([0.0, 1.0 / 7.0], GateVerdict::Regression) >= 285);
    }

    #[test]
    fn lucky_starts_hide_no_far_slower_ones() {
        let round = |start: usize| {
            let p50s = [1000, [1000, 750, 1000, 3000][start % 4]];
            Round {
                figures: p50s.map(figures_with_p50).into(),
                ..Round::default()
            }
        };
        let group = Group {
            rounds: (0..80).map(round).collect(),
            ..Group::default()
        };
        let check = StartCheck::new(&group, RULE);
        assert_eq!(
            (check.verdict, check.bad),
            (GateVerdict::Regression, [0, 20])
        );
    }

    fn figures_with_p50(nanoseconds: u64) -> Option<Figures> {
        let total = Slice {
            operations: 100,
            elapsed: Duration::from_millis(1),
            ..Slice::default()
        };
        let mut summary = Summary::of_totals(total);
        summary.latency.record_n(nanoseconds, 100).unwrap();
        Figures::new(&summary, total.elapsed).ok()
    }

    #[test]
    fn bad_starts_on_both_sides_pass() {
        assert!(count([0.25, 0.25], GateVerdict::Pass) >= 297);
    }
}

//! Whether some of a command's runs are bad. Each is a fresh start, judged by its time and its memory.

use ringmark_reports::{GateVerdict, Metric};

use super::quick::MetricCheck;
use super::starts::{self, StartCheck, limit, verdict};
use super::{BASE, HEAD};
use crate::result::Group;
use crate::stats::{GateRule, median};

/// Each metric, and the level at which it makes a run bad.
pub const LEVELS: [(Metric, f64); 3] = [
    (Metric::TimePerOp, starts::LEVELS[0]),
    (Metric::TimePerOp, starts::LEVELS[1]),
    (Metric::PeakMemory, starts::LEVELS[0]),
];
/// A run whose memory differs by less than this is not bad for it.
const NOTABLE_BYTES: f64 = (4 << 20) as f64;
/// CPU beyond this share of a run's time was used in parallel.
const ONE_CPU: f64 = 1.01;

/// Whether the head's CPU alone takes longer than the base's whole run, when nothing holds that up.
/// A busy neighbour blurs the time of a run, but hardly its CPU.
pub fn cpu_proves_it_slower(group: &Group, cpu: &MetricCheck) -> bool {
    let [base, head] = [BASE, HEAD].map(|side| {
        let shares = group
            .figures(side)
            .map(|it| it.cpu_ns as f64 / it.elapsed_ns.get() as f64);
        shares.fold(0.0, f64::max)
    });
    cpu.verdict() == GateVerdict::Regression
        && base.max(head) <= ONE_CPU
        && cpu.interval.low * base > 1.0
}

/// The level that looks worst for the head.
pub fn check(group: &Group, rule: GateRule) -> StartCheck {
    let checks = LEVELS.map(|(metric, times)| {
        let pairs = group.pairs(BASE, HEAD);
        let pairs =
            pairs.filter_map(|(base, head)| Some([base.value(metric)?, head.value(metric)?]));
        at_level(&Vec::from_iter(pairs), metric, limit(rule, times), rule)
    });
    StartCheck::worst(checks)
}

/// A run is bad beside both the other side's and the usual one, so a lucky run blames nobody.
fn at_level(pairs: &[[f64; 2]], metric: Metric, limit: f64, rule: GateRule) -> StartCheck {
    let usual = median(pairs.iter().flatten().copied()).unwrap_or(0.0);
    let least = if metric == Metric::PeakMemory {
        NOTABLE_BYTES
    } else {
        0.0
    };
    let bad_runs = |side: usize| {
        let beside = pairs
            .iter()
            .map(move |pair| (pair[side], pair[1 - side].max(usual)));
        let bad = beside.filter(move |&(own, other)| own > limit * other && own - other >= least);
        bad.map(|(own, other)| own / other)
    };
    let bad = [BASE, HEAD].map(|side| bad_runs(side).count());
    StartCheck {
        metric,
        starts: pairs.len(),
        bad,
        factor: median(bad_runs(HEAD)),
        limit,
        verdict: verdict(pairs.len(), bad, rule),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ringmark_workloads::{Slice, Summary};

    use super::*;
    use crate::analysis::gate::{Judgement, Terms};
    use crate::result::{Figures, Round};
    use crate::stats::Tolerance;

    const RULE: GateRule = GateRule {
        tolerance: Tolerance::DEFAULT,
        alarm_alpha: GateRule::JOB_ALPHA / 6.0,
    };

    fn figures(seconds: f64, cpu_seconds: f64) -> Option<Figures> {
        let [elapsed, cpu] = [seconds, cpu_seconds].map(Duration::from_secs_f64);
        let total = Slice {
            operations: 1,
            elapsed,
            ..Slice::default()
        };
        let figures = Figures::new(&Summary::of_totals(total), cpu).unwrap();
        Some(Figures {
            peak_memory: Some(1),
            ..figures
        })
    }

    /// Of 20 gates whose runs take from 1 to `1 + noise` times as long as they must.
    fn count(noise: f64, head: fn(usize) -> f64, wanted: GateVerdict) -> usize {
        let gate = |seed| {
            let (mut rng, mut group) = (fastrand::Rng::with_seed(seed), Group::default());
            (0..300).find_map(|run| {
                let times = [1.0, head(run)].map(|time| time * (1.0 + noise * rng.f64()));
                let figures = times.map(|time| figures(time, time));
                group.rounds.push(Round {
                    figures: figures.into(),
                    ..Round::default()
                });
                Some(check(&group, RULE).verdict).filter(|it| *it != GateVerdict::Inconclusive)
            })
        };
        (0..20).filter(|&seed| gate(seed) == Some(wanted)).count()
    }

    /// Each side is its CPU and its time when left alone. A neighbour holds up nine runs in ten.
    fn fails_beside_a_neighbour(sides: [(f64, f64); 2]) -> bool {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut round = |run: usize| {
            let figures = sides.map(|(cpu, alone)| {
                let held_up = if run.is_multiple_of(10) {
                    0.0
                } else {
                    rng.f64()
                };
                figures(alone * (1.0 + held_up), cpu)
            });
            Round {
                figures: figures.into(),
                ..Round::default()
            }
        };
        let rounds = (0..20).map(&mut round).collect();
        let group = Group {
            whole_runs: true,
            rounds,
            ..Group::default()
        };
        let terms = Terms {
            rule: RULE,
            sustain: Some(Duration::ZERO),
        };
        Judgement::new(&group, terms).has_failed()
    }

    #[test]
    fn cpu_proves_a_slowdown_only_where_it_must_cost_time() {
        assert!(fails_beside_a_neighbour([(1.0, 1.0), (1.04, 1.04)]));
        assert!(!fails_beside_a_neighbour([(1.0, 1.0), (1.0, 1.0)]));
        assert!(!fails_beside_a_neighbour([(0.5, 1.0), (0.6, 1.0)]));
        assert!(!fails_beside_a_neighbour([(1.0, 1.0), (1.2, 1.0)]));
    }

    #[test]
    fn noise_on_both_sides_passes_and_hides_no_far_slower_run() {
        assert_eq!(count(0.6, |_| 1.0, GateVerdict::Pass), 20);
        let sometimes = |run| if run % 6 == 5 { 3.0 } else { 1.0 };
        assert_eq!(count(0.6, sometimes, GateVerdict::Regression), 20);
    }

    #[test]
    fn a_head_that_is_usually_far_faster_is_still_held_to_the_base() {
        assert_eq!(count(0.6, |_| 0.05, GateVerdict::Pass), 20);
        let sometimes = |run| if run % 3 == 2 { 1.4 } else { 0.05 };
        assert_eq!(count(0.1, sometimes, GateVerdict::Regression), 20);
    }
}

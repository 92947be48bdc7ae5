//! What the quick rounds prove: a steady cost, however small.

use ringmark_reports::{GateVerdict, Metric};

use super::{BASE, HEAD};
use crate::analysis::Comparison;
use crate::result::{Figures, Group};
use crate::stats::{Finding, GateRule, Interval, Paired, evidence, median};

/// A round's p99 counts only with ten samples beyond it.
pub const SAMPLES_FOR_A_P99: u64 = 1000;
/// A stall takes this many times the usual p99.
const STALL_FACTOR: f64 = 10.0;
/// Stalls stop holding the gate open after this many rounds without a new excess.
const STALL_MEMORY: usize = 16;

/// One metric of the head beside the base's.
pub struct MetricCheck {
    pub metric: Metric,
    pub rule: GateRule,
    pub paired: Paired,
    pub interval: Interval,
    pub finding: Finding,
}

impl MetricCheck {
    pub(super) fn new(comparison: Comparison, rule: GateRule, metric: Metric) -> Self {
        let rule = GateRule {
            tolerance: comparison.rule.tolerance(metric),
            ..rule
        };
        let mut paired = comparison.paired(metric);
        if metric == Metric::P99 && paired.rounds() > 0 {
            let p99 = |figures: &Figures| {
                let latency = figures.latency.as_ref()?;
                (latency.samples() >= SAMPLES_FOR_A_P99).then_some(latency.p99 as f64)
            };
            let pairs = comparison.group.pairs(BASE, HEAD);
            paired = Paired::new(pairs.filter_map(|(base, head)| p99(base).zip(p99(head))));
        }
        let interval = rule.interval(&paired);
        Self {
            metric,
            rule,
            paired,
            interval,
            finding: rule.finding(interval),
        }
    }

    pub fn verdict(&self) -> GateVerdict {
        match self.finding {
            Finding::Pass | Finding::SmallSlowdown => GateVerdict::Pass,
            Finding::Regression => GateVerdict::Regression,
            Finding::Open => GateVerdict::Inconclusive,
        }
    }

    pub(super) fn is_over_its_limit(&self) -> bool {
        (self.paired.ratio()).is_some_and(|ratio| ratio >= self.rule.tolerance.limit())
    }

    pub(super) fn looks_gross(&self) -> bool {
        (self.paired.ratio()).is_some_and(|ratio| ratio >= self.rule.tolerance.gross())
    }
}

/// Operations too slow and too rare for a p99 to see.
pub struct StallCheck {
    pub threshold_ns: u64,
    /// Rounds in which the head had more stalls, and fewer.
    pub more: usize,
    pub fewer: usize,
    pub proved: bool,
    /// The head has more so far, and lately.
    pub leaning: bool,
}

impl StallCheck {
    pub(super) fn new(group: &Group, rule: GateRule) -> Option<Self> {
        let latencies = || {
            let pairs = group.pairs(BASE, HEAD);
            pairs.filter_map(|(base, head)| base.latency.as_ref().zip(head.latency.as_ref()))
        };
        // It treats both sides alike, and no one noisy round can raise it.
        let usual_p99 = median(latencies().map(|(base, head)| base.p99.min(head.p99) as f64))?;
        let threshold_ns = (usual_p99 * STALL_FACTOR) as u64;
        let orders: Vec<_> = latencies()
            .map(|(base, head)| {
                (head.samples_above(threshold_ns)).cmp(&base.samples_above(threshold_ns))
            })
            .collect();
        let more = orders.iter().filter(|order| order.is_gt()).count();
        let fewer = orders.iter().filter(|order| order.is_lt()).count();
        let evidence = evidence(more + fewer, more);
        let mut lately = orders.iter().rev().take(STALL_MEMORY);
        Some(Self {
            threshold_ns,
            more,
            fewer,
            proved: evidence >= 1.0 / rule.alarm_alpha,
            leaning: evidence > 1.0 && lately.any(|order| order.is_gt()),
        })
    }

    pub fn verdict(&self) -> GateVerdict {
        match self.proved {
            true => GateVerdict::Regression,
            false => GateVerdict::Pass,
        }
    }
}

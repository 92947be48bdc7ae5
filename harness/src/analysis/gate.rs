//! What a gate's rounds prove.

use ringmark_reports::{GateVerdict, Metric};

use super::{Comparison, Rule};
use crate::result::{Figures, Group, RunResult};
use crate::stats::{Finding, GateRule, Interval, Paired, Tolerance, evidence};

pub const BASE: usize = 0;
pub const HEAD: usize = 1;

/// A stall takes this many times the base's p99 in the pilot round.
const STALL_FACTOR: u64 = 10;
/// Stalls stop holding the gate open after this many rounds without a new excess.
const STALL_MEMORY: usize = 16;

/// Splits the job's false alarms evenly over everything that can fail it.
pub fn rule(result: &RunResult, tolerance: Tolerance) -> GateRule {
    // Time, p99 and stalls; and CPU where a client may set the pace.
    let checks: usize = result
        .groups
        .iter()
        .map(|group| 3 + usize::from(group.may_be_paced))
        .sum();
    GateRule {
        tolerance,
        alarm_alpha: GateRule::JOB_ALPHA / checks as f64,
    }
}

/// One metric of the head beside the base's.
pub struct MetricCheck {
    pub metric: Metric,
    pub rule: GateRule,
    pub paired: Paired,
    pub interval: Interval,
    pub finding: Finding,
}

impl MetricCheck {
    fn new(comparison: Comparison, rule: GateRule, metric: Metric) -> Self {
        let rule = GateRule {
            tolerance: comparison.rule.tolerance(metric),
            ..rule
        };
        let paired = comparison.paired(metric);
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
    fn new(group: &Group, rule: GateRule) -> Option<Self> {
        let pilot_p99 = group.pilot.as_ref()?.of(BASE)?.latency.as_ref()?.p99;
        let threshold_ns = pilot_p99.saturating_mul(STALL_FACTOR);
        let stalls = |figures: &Figures| {
            figures
                .latency
                .as_ref()
                .map_or(0, |latency| latency.samples_above(threshold_ns))
        };
        let orders: Vec<_> = group
            .pairs(BASE, HEAD)
            .map(|(base, head)| stalls(head).cmp(&stalls(base)))
            .collect();
        let more = orders.iter().filter(|order| order.is_gt()).count();
        let fewer = orders.iter().filter(|order| order.is_lt()).count();
        let evidence = evidence(more + fewer, more);
        let lately = orders
            .iter()
            .rev()
            .take(STALL_MEMORY)
            .any(|order| order.is_gt());
        Some(Self {
            threshold_ns,
            more,
            fewer,
            proved: evidence >= 1.0 / rule.alarm_alpha,
            leaning: evidence > 1.0 && lately,
        })
    }
}

/// All that is judged on one workload.
pub struct Judgement {
    pub metrics: Vec<MetricCheck>,
    pub stalls: Option<StallCheck>,
}

impl Judgement {
    pub fn new(group: &Group, rule: GateRule) -> Self {
        let comparison = Comparison::new(group, HEAD, Rule::Gate(rule));
        let check = |metric| MetricCheck::new(comparison, rule, metric);
        let time = check(Metric::TimePerOp);
        let mut metrics = Vec::new();
        if comparison.judged_by_cpu() {
            // Time needs no proof then, but a slowdown that CPU cannot see must get its rounds.
            let suspect = time
                .paired
                .ratio()
                .is_some_and(|ratio| ratio >= rule.tolerance.limit());
            metrics.extend(suspect.then_some(time));
            metrics.push(check(Metric::CpuPerOp));
        } else {
            metrics.push(time);
        }
        if !comparison.too_few_samples(Metric::P99) {
            metrics.push(check(Metric::P99));
        }
        Self {
            metrics,
            stalls: StallCheck::new(group, rule),
        }
    }

    pub fn verdict(&self) -> GateVerdict {
        let stalled = self.stalls.as_ref().is_some_and(|stalls| stalls.proved);
        worst(
            self.metrics
                .iter()
                .map(MetricCheck::verdict)
                .chain(stalled.then_some(GateVerdict::Regression)),
        )
    }

    pub fn wants_rounds(&self) -> bool {
        match self.verdict() {
            GateVerdict::Regression | GateVerdict::Error => false,
            GateVerdict::Inconclusive => true,
            GateVerdict::Pass => self.stalls.as_ref().is_some_and(|stalls| stalls.leaning),
        }
    }
}

/// Judging nothing proves nothing.
pub fn worst(verdicts: impl Iterator<Item = GateVerdict>) -> GateVerdict {
    let gravity = |verdict: &GateVerdict| match verdict {
        GateVerdict::Pass => 0,
        GateVerdict::Inconclusive => 1,
        GateVerdict::Regression => 2,
        GateVerdict::Error => 3,
    };
    verdicts
        .max_by_key(gravity)
        .unwrap_or(GateVerdict::Inconclusive)
}

//! What a gate's rounds prove. A pass needs three kinds of evidence, and any one can fail it:
//! quick rounds, many starts and a sustained round.

pub mod quick;
mod runs;
pub mod starts;
pub mod sustained;

use std::time::Duration;

use ringmark_reports::{GateVerdict, Metric};

use super::{Comparison, Rule};
use crate::result::{Figures, Goal, Group, RunResult};
use crate::stats::{GateRule, Paired, Tolerance};
use quick::{MetricCheck, StallCheck};
use starts::StartCheck;
use sustained::SustainedCheck;

pub const BASE: usize = 0;
pub const HEAD: usize = 1;

/// What a gate holds its head to.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub rule: GateRule,
    /// Each side's load in a sustained round. `None` in a gate of quick rounds alone.
    pub sustain: Option<Duration>,
}

impl Terms {
    /// `None` unless the result is a gate's.
    pub fn of(result: &RunResult) -> Option<Self> {
        let Goal::Gate { tolerance } = result.goal else {
            return None;
        };
        Some(Self {
            rule: rule(result, tolerance),
            sustain: result.setup.sustain(),
        })
    }
}

/// Splits the job's false alarms evenly over everything that can fail it.
pub fn rule(result: &RunResult, tolerance: Tolerance) -> GateRule {
    let checks = result.groups.iter().map(|group| {
        // Time, p99 and stalls; then p50, memory, starts and the sustained round.
        let always = match (is_of_format_1(group), group.whole_runs) {
            (true, _) => 3,
            // A command has time, CPU and memory, and its bad runs.
            (_, true) => 3 + runs::LEVELS.len(),
            _ => 6 + starts::LEVELS.len(),
        };
        always + usize::from(group.may_be_paced)
    });
    GateRule {
        tolerance,
        alarm_alpha: GateRule::JOB_ALPHA / checks.sum::<usize>() as f64,
    }
}

/// Its latencies are those of a load that was only starting, and it has no memory.
pub fn is_of_format_1(group: &Group) -> bool {
    group.figures(BASE).any(|figures| !figures.steady)
}

/// All that is judged on one workload.
pub struct Judgement {
    pub metrics: Vec<MetricCheck>,
    pub stalls: Option<StallCheck>,
    pub starts: Option<StartCheck>,
    pub sustained: Option<SustainedCheck>,
    /// The pilot, which proves nothing, found the head grossly slower.
    gross_pilot: bool,
}

impl Judgement {
    pub fn new(group: &Group, terms: Terms) -> Self {
        let rule = terms.rule;
        let comparison = Comparison::new(group, HEAD, Rule::Gate(rule));
        let check = |metric| MetricCheck::new(comparison, rule, metric);
        let time = check(Metric::TimePerOp);
        let mut metrics = Vec::new();
        if comparison.judged_by_cpu() {
            // Time needs no proof then, but a slowdown that CPU cannot see must get its rounds.
            metrics.extend(time.is_over_its_limit().then_some(time));
            metrics.push(check(Metric::CpuPerOp));
        } else {
            metrics.push(time);
        }
        let current = !is_of_format_1(group);
        if group.whole_runs {
            // CPU can fail a command whose time is still open, but never pass one: it may wait more.
            if metrics[0].verdict() == GateVerdict::Inconclusive {
                let cpu = check(Metric::CpuPerOp);
                metrics.extend(runs::cpu_proves_it_slower(group, &cpu).then_some(cpu));
            }
            metrics.push(check(Metric::PeakMemory));
        } else if current {
            metrics.extend([Metric::P50, Metric::P99, Metric::PeakMemory].map(check));
        }
        let pilot = group.pilot.as_ref().filter(|_| group.rounds.is_empty());
        let pilot_time = |side| pilot?.of(side)?.value(Metric::TimePerOp);
        Self {
            metrics,
            stalls: StallCheck::new(group, rule).filter(|_| current),
            starts: terms.sustain.map(|_| match group.whole_runs {
                true => runs::check(group, rule),
                false => StartCheck::new(group, rule),
            }),
            sustained: (terms.sustain.filter(|load| !load.is_zero()))
                .map(|load| SustainedCheck::new(group, rule, load)),
            gross_pilot: (pilot_time(BASE).zip(pilot_time(HEAD)))
                .is_some_and(|(base, head)| head > base * rule.tolerance.gross()),
        }
    }

    fn quick_verdict(&self) -> GateVerdict {
        let stalls = self.stalls.as_ref().map(StallCheck::verdict);
        worst(self.metrics.iter().map(MetricCheck::verdict).chain(stalls))
    }

    pub fn verdict(&self) -> GateVerdict {
        let starts = self.starts.as_ref().map(|it| it.verdict);
        let sustained = self.sustained.as_ref().map(|it| it.verdict);
        worst(
            [self.quick_verdict()]
                .into_iter()
                .chain(starts)
                .chain(sustained),
        )
    }

    pub fn has_failed(&self) -> bool {
        self.verdict() == GateVerdict::Regression
    }

    pub fn wants_quick_rounds(&self) -> bool {
        self.quick_verdict() == GateVerdict::Inconclusive
            || self.stalls.as_ref().is_some_and(|stalls| stalls.leaning)
    }

    /// A check that needs no long rounds is over its limit so far.
    pub fn leans_to_failure(&self) -> bool {
        let mut checks = self.metrics.iter().filter(|it| it.metric != Metric::P99);
        self.gross_pilot || checks.any(MetricCheck::is_over_its_limit)
    }

    /// The head looks far worse, and only time was lacking to prove it.
    pub fn looks_gross(&self) -> bool {
        self.gross_pilot
            || self.metrics.iter().any(MetricCheck::looks_gross)
            || self.starts.as_ref().is_some_and(StartCheck::leans)
            || (self.sustained.as_ref()).is_some_and(SustainedCheck::looks_gross)
    }
}

pub fn gravity(verdict: &GateVerdict) -> u8 {
    match verdict {
        GateVerdict::Pass => 0,
        GateVerdict::Inconclusive => 1,
        GateVerdict::Regression => 2,
        GateVerdict::Error => 3,
    }
}

/// Judging nothing proves nothing.
pub fn worst(verdicts: impl Iterator<Item = GateVerdict>) -> GateVerdict {
    verdicts
        .max_by_key(gravity)
        .unwrap_or(GateVerdict::Inconclusive)
}

/// A gate in format 1 may have failed on its latencies. They get no verdict now, but that must not
/// turn it into a pass.
pub fn old_latencies_rose(group: &Group, rule: GateRule) -> bool {
    let p99 = |figures: &Figures| Some(figures.latency.as_ref()?.p99 as f64);
    let pairs = group.pairs(BASE, HEAD);
    let paired = Paired::new(pairs.filter_map(|(base, head)| p99(base).zip(p99(head))));
    let floor = rule.tolerance.max(Tolerance::TAIL).floor();
    paired.ratio().is_some_and(|ratio| ratio > floor)
        || StallCheck::new(group, rule).is_some_and(|stalls| stalls.proved)
}

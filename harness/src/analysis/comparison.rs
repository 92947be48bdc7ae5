//! One subject beside its baseline: the cell of each metric.

use hdrhistogram::Histogram;
use ringmark_reports::{Cell, Metric, Verdict};

use crate::result::{Distribution, Figures, Goal, Group, RunResult};
use crate::stats::{GateRule, Interval, Paired, Tolerance, compare, median};

/// Wrong verdicts allowed among the subjects of one workload and metric.
const RUN_ALPHA: f64 = 0.05;
/// A round's percentile is judged only with this many samples beyond it.
const SAMPLES_BEYOND: f64 = 10.0;

/// How a group's rounds become intervals and verdicts.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// `alpha` is the error rate of each bound.
    Compare {
        alpha: f64,
    },
    Gate(GateRule),
}

impl Rule {
    pub fn of(result: &RunResult, group: &Group) -> Self {
        match result.goal {
            Goal::Gate { tolerance } => Self::Gate(super::gate::rule(result, tolerance)),
            Goal::Compare { .. } => {
                let compared = group.present().count().saturating_sub(1).max(1);
                Self::Compare {
                    alpha: RUN_ALPHA / (2 * compared) as f64,
                }
            }
        }
    }

    pub(super) fn tolerance(self, metric: Metric) -> Tolerance {
        let chosen = match self {
            Self::Compare { .. } => Tolerance::DEFAULT,
            Self::Gate(rule) => rule.tolerance,
        };
        match metric {
            Metric::P99 | Metric::P999 | Metric::StallP99 => chosen.max(Tolerance::TAIL),
            _ => chosen,
        }
    }

    fn interval(self, paired: &Paired, tolerance: Tolerance) -> Interval {
        match self {
            Self::Compare { alpha } => paired.interval(alpha),
            Self::Gate(rule) => GateRule { tolerance, ..rule }.interval(paired),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub(super) group: &'a Group,
    pub(super) subject: usize,
    pub(super) rule: Rule,
}

impl<'a> Comparison<'a> {
    pub fn new(group: &'a Group, subject: usize, rule: Rule) -> Self {
        Self {
            group,
            subject,
            rule,
        }
    }

    fn baseline(self) -> Self {
        Self { subject: 0, ..self }
    }

    /// The cell of a metric, if the subject has that metric.
    pub fn cell(self, metric: Metric) -> Option<Cell> {
        let own = self.own_cell(metric)?;
        if metric != Metric::TimePerOp || self.subject == 0 || !self.judged_by_cpu() {
            return Some(own);
        }
        let warning =
            "the client or a clock set the pace, so this is the ratio of CPU per operation";
        let cpu = self.own_cell(Metric::CpuPerOp)?;
        Some(Cell {
            metric,
            value: own.value,
            warnings: vec![warning.into()],
            ..cpu
        })
    }

    /// Whether CPU per operation stands in for time, because the client set the pace.
    pub fn judged_by_cpu(self) -> bool {
        let (baseline_paced, paced) = (self.baseline().paced(), self.paced());
        if !(baseline_paced || paced) {
            return false;
        }
        let time = self.own_cell(Metric::TimePerOp).map(|cell| cell.verdict);
        match (self.rule, time) {
            (Rule::Gate(_), Some(Verdict::Slower)) => false,
            // A client that holds back only the head can hide no slowdown.
            (Rule::Gate(_), _) => baseline_paced,
            // A side that is slower without being held back really is slower.
            (_, Some(Verdict::Slower)) => paced,
            (_, Some(Verdict::Faster)) => baseline_paced,
            _ => true,
        }
    }

    fn paced(self) -> bool {
        let paced = self.figures().filter(|figures| figures.paced).count();
        paced > 0 && 2 * paced >= self.figures().count()
    }

    pub(super) fn figures(self) -> impl Iterator<Item = &'a Figures> {
        self.group.figures(self.subject)
    }

    pub(super) fn paired(self, metric: Metric) -> Paired {
        let pairs = self.group.pairs(0, self.subject);
        Paired::new(
            pairs.filter_map(|(baseline, own)| baseline.value(metric).zip(own.value(metric))),
        )
    }

    /// The metric's own figures, whoever set the pace.
    pub(super) fn own_cell(self, metric: Metric) -> Option<Cell> {
        let rounds = self.figures().count();
        if self.too_few_samples(metric) {
            return self.pooled_cell(metric, rounds);
        }
        let own = self.median(metric)?;
        if self.subject == 0 {
            return Some(Cell::baseline(metric, own, rounds));
        }
        let paired = self.paired(metric);
        if paired.rounds() == 0 {
            return Some(Cell::undecided(metric, own, rounds));
        }
        let tolerance = self.rule.tolerance(metric);
        let interval = self.rule.interval(&paired, tolerance);
        // Subjects leave at different times while the machine drifts, so their own medians would
        // disagree with the ratios. Counts do not drift.
        let anchored = paired.ratio().zip(self.baseline().median(metric));
        let anchored = anchored.filter(|_| metric != Metric::SyscallsPerOp);
        Some(Cell {
            ratio: paired.ratio(),
            low: Some(interval.low).filter(|low| *low > 0.0 && low.is_finite()),
            high: Some(interval.high).filter(|high| high.is_finite()),
            p: Some(paired.p_value(tolerance.floor())),
            verdict: compare(interval, tolerance),
            ..Cell::undecided(
                metric,
                anchored.map_or(own, |(ratio, base)| ratio * base),
                paired.rounds(),
            )
        })
    }

    fn median(self, metric: Metric) -> Option<f64> {
        median(self.figures().filter_map(|figures| figures.value(metric)))
    }

    /// Whether the metric is a percentile that a typical round of either side cannot support.
    pub(super) fn too_few_samples(self, metric: Metric) -> bool {
        let Some(quantile) = quantile(metric) else {
            return false;
        };
        [self.baseline(), self].into_iter().any(|side| {
            let counts = side
                .figures()
                .map(|figures| samples(figures, metric).map_or(0, Distribution::samples));
            let typical = median(counts.map(|count| count as f64)).unwrap_or(0.0);
            typical < (SAMPLES_BEYOND / (1.0 - quantile)).round()
        })
    }

    pub(super) fn pool(self, metric: Metric) -> Option<Histogram<u64>> {
        Distribution::pool(
            self.figures()
                .filter_map(|figures| samples(figures, metric)),
        )
    }

    fn pooled_cell(self, metric: Metric, rounds: usize) -> Option<Cell> {
        let percentile =
            |side: Self| Some(side.pool(metric)?.value_at_quantile(quantile(metric)?) as f64);
        let value = percentile(self)?;
        let cell = match self.subject {
            0 => Cell::baseline(metric, value, rounds),
            _ => Cell {
                ratio: percentile(self.baseline())
                    .map(|base| value / base)
                    .filter(|it| it.is_finite()),
                ..Cell::undecided(metric, value, rounds)
            },
        };
        Some(Cell {
            pooled: true,
            ..cell
        })
    }
}

fn quantile(metric: Metric) -> Option<f64> {
    match metric {
        Metric::P50 => Some(0.5),
        Metric::P99 | Metric::StallP99 => Some(0.99),
        Metric::P999 => Some(0.999),
        _ => None,
    }
}

fn samples(figures: &Figures, metric: Metric) -> Option<&Distribution> {
    if metric == Metric::StallP99 {
        figures.stalls.as_ref()
    } else {
        figures.latency.as_ref()
    }
}

//! One subject beside its baseline: the cell of each metric.

use hdrhistogram::Histogram;
use ringmark_reports::{Cell, Margin, Metric, Verdict};

use super::doubt::Doubt;
use crate::result::{Distribution, Figures, Goal, Group, RunResult};
use crate::stats::{GateRule, Interval, Paired, Tolerance, compare, median};

/// Wrong verdicts allowed among the subjects of one workload and metric.
const RUN_ALPHA: f64 = 0.05;
/// A round's percentile is judged only with this many samples beyond it.
const SAMPLES_BEYOND: f64 = 10.0;
/// A smaller difference in memory counts as none, however small the process.
pub(super) const NOTABLE_BYTES: f64 = (1 << 20) as f64;

/// How a group's rounds become intervals and verdicts.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// `alpha` is the error rate of each bound.
    Compare {
        alpha: f64,
    },
    Gate(GateRule),
}

/// The error rate of each bound.
fn alpha(subjects: usize) -> f64 {
    RUN_ALPHA / (2 * subjects.saturating_sub(1).max(1)) as f64
}

impl Rule {
    pub fn of(result: &RunResult, group: &Group) -> Self {
        match result.goal {
            Goal::Gate { tolerance } => Self::Gate(super::gate::rule(result, tolerance)),
            Goal::Compare { .. } => Self::Compare {
                alpha: alpha(group.present().count()),
            },
        }
    }

    /// The fewest rounds that give a verdict among this many subjects, the baseline included.
    pub fn fewest_rounds(subjects: usize) -> usize {
        crate::stats::fewest_rounds(alpha(subjects))
    }

    pub fn tolerance(self, metric: Metric) -> Tolerance {
        let chosen = match self {
            Self::Compare { .. } => Tolerance::DEFAULT,
            Self::Gate(rule) => rule.tolerance,
        };
        match (metric, self) {
            (Metric::P99 | Metric::P999 | Metric::StallP99, _) => chosen.max(Tolerance::TAIL),
            (Metric::PeakMemory, _) | (Metric::Mean | Metric::P50, Self::Gate(_)) => {
                chosen.max(Tolerance::LOOSE)
            }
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

    pub(super) fn baseline(self) -> Self {
        Self { subject: 0, ..self }
    }

    /// The cell that decides a metric, if the subject has that metric: for time, it may be CPU's.
    pub fn cell(self, metric: Metric) -> Option<Cell> {
        self.own_cell(self.stand_in(metric).unwrap_or(metric))
    }

    pub(super) fn stand_in(self, metric: Metric) -> Option<Metric> {
        let stands_in = metric == Metric::TimePerOp && self.subject != 0 && self.judged_by_cpu();
        stands_in.then_some(Metric::CpuPerOp)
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

    /// The rounds as evidence. Doubtful latencies are none, and nearly equal memory is a tie.
    pub(super) fn paired(self, metric: Metric) -> Paired {
        if metric.is_latency() && self.latency_doubt().is_some() {
            return Paired::new([]);
        }
        Paired::new(self.pairs(metric).map(|(baseline, own)| {
            let is_tie = metric == Metric::PeakMemory && (own - baseline).abs() < NOTABLE_BYTES;
            (baseline, if is_tie { baseline } else { own })
        }))
    }

    fn pairs(self, metric: Metric) -> impl Iterator<Item = (f64, f64)> {
        let pairs = self.group.pairs(0, self.subject);
        pairs.filter_map(move |(baseline, own)| baseline.value(metric).zip(own.value(metric)))
    }

    /// The metric's own figures, whoever set the pace.
    pub(super) fn own_cell(self, metric: Metric) -> Option<Cell> {
        if self.withholds(metric) {
            return None;
        }
        let cell = if self.too_few_samples(metric) {
            self.pooled_cell(metric)
        } else {
            self.typical_cell(metric)
        }?;
        let old_way = metric.is_latency() && self.latency_doubt() == Some(Doubt::OldWay);
        let tolerance = self.rule.tolerance(metric);
        let margin = Some(Margin {
            same: tolerance.limit() - 1.0,
            least: tolerance.floor() - 1.0,
            bytes: (metric == Metric::PeakMemory).then_some(NOTABLE_BYTES),
        });
        Some(Cell {
            old_way,
            margin,
            ..cell
        })
    }

    fn typical_cell(self, metric: Metric) -> Option<Cell> {
        let own = self.median(metric)?;
        let measured = Paired::new(self.pairs(metric));
        if self.subject == 0 || measured.rounds() == 0 || self.baseline().withholds(metric) {
            return Some(self.lone_cell(metric, own));
        }
        // Counts do not drift.
        let value = anchored(&measured, self.baseline().median(metric))
            .filter(|_| metric != Metric::SyscallsPerOp);
        let cell = Cell {
            ratio: measured.ratio(),
            ..Cell::undecided(metric, value.unwrap_or(own), measured.rounds())
        };
        let evidence = self.paired(metric);
        if evidence.rounds() == 0 {
            return Some(cell);
        }
        let tolerance = self.rule.tolerance(metric);
        let proved = self.rule.interval(&evidence, tolerance);
        // Ties give the verdict on memory, and its interval still surrounds the measured ratio.
        let interval = match metric {
            Metric::PeakMemory => self.rule.interval(&measured, tolerance),
            _ => proved,
        };
        Some(Cell {
            low: Some(interval.low).filter(|low| *low > 0.0 && low.is_finite()),
            high: Some(interval.high).filter(|high| high.is_finite()),
            p: Some(evidence.p_value(tolerance.floor())),
            verdict: compare(proved, tolerance),
            ..cell
        })
    }

    /// A figure that is compared with nothing.
    fn lone_cell(self, metric: Metric, value: f64) -> Cell {
        let rounds = self.figures().count();
        match self.subject {
            0 => Cell::baseline(metric, value, rounds),
            _ => Cell::undecided(metric, value, rounds),
        }
    }

    fn median(self, metric: Metric) -> Option<f64> {
        median(self.figures().filter_map(|figures| figures.value(metric)))
    }

    /// Whether the metric is a percentile that a typical round of either side cannot support.
    pub(super) fn too_few_samples(self, metric: Metric) -> bool {
        let quantile = metric.quantile();
        quantile.is_some_and(|quantile| !supports(self.typical_samples(metric), quantile))
    }

    /// In a typical round of the side that has fewer.
    pub(super) fn typical_samples(self, metric: Metric) -> f64 {
        let [baseline, own] = [self.baseline(), self].map(|side| {
            let counts = side
                .figures()
                .map(|figures| samples(figures, metric).map_or(0, Distribution::samples));
            median(counts.map(|count| count as f64)).unwrap_or(0.0)
        });
        baseline.min(own)
    }

    pub(super) fn pool(self, metric: Metric) -> Option<Histogram<u64>> {
        Distribution::pool(
            self.figures()
                .filter_map(|figures| samples(figures, metric)),
        )
    }

    fn pooled_cell(self, metric: Metric) -> Option<Cell> {
        let value = self.pool(metric)?.value_at_quantile(metric.quantile()?) as f64;
        let mut cell = Cell {
            pooled: true,
            ..self.lone_cell(metric, value)
        };
        if self.subject != 0 {
            let baseline = self.baseline().own_cell(metric);
            cell.ratio = baseline
                .map(|baseline| value / baseline.value)
                .filter(|it| it.is_finite());
        }
        Some(cell)
    }
}

/// A subject's value as a multiple of the baseline's median. Subjects leave at different times
/// while the machine drifts, so their own medians would disagree with the ratios.
pub(super) fn anchored(paired: &Paired, baseline: Option<f64>) -> Option<f64> {
    Some(paired.ratio()? * baseline?)
}

/// Whether a round of this many samples has enough of them beyond a quantile.
pub(super) fn supports(samples: f64, quantile: f64) -> bool {
    samples >= (SAMPLES_BEYOND / (1.0 - quantile)).round()
}

pub(super) fn samples(figures: &Figures, metric: Metric) -> Option<&Distribution> {
    if metric == Metric::StallP99 {
        figures.stalls.as_ref()
    } else {
        figures.latency.as_ref()
    }
}

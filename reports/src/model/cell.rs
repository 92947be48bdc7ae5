//! Workloads, the subjects measured on them, and their cells.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Metric, Percentiles, Verdict};

/// One workload with every subject that ran it.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// The full spelling, such as `pipe:pairs=64,size=64`.
    pub name: String,
    /// What one operation is.
    pub description: String,
    /// What its throughput counts, such as `reads/s`.
    pub throughput_unit: &'static str,
    /// An operation is one whole run of a command, so people think of its time and not of a rate.
    pub whole_runs: bool,
    /// The baseline comes first.
    pub measurements: Vec<Measurement>,
    pub warnings: Vec<String>,
}

impl Workload {
    pub fn baseline(&self) -> Option<&Measurement> {
        self.measurements.first()
    }

    /// The metrics that any subject has, in their usual order.
    pub fn metrics(&self) -> Vec<Metric> {
        let measured = |metric: &Metric| {
            self.measurements
                .iter()
                .any(|one| one.cell(*metric).is_some())
        };
        Metric::ALL.into_iter().filter(measured).collect()
    }

    /// Whether CPU stands in for time on any of its subjects.
    pub(crate) fn is_judged_by_cpu(&self) -> bool {
        self.measurements.iter().any(|one| one.judged_by_cpu)
    }

    pub fn measurement(&self, subject: &str) -> Option<&Measurement> {
        self.measurements
            .iter()
            .find(|measurement| measurement.subject == subject)
    }
}

/// Everything measured of one subject on one workload.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    /// The full spelling, such as `uring:direct-data=on`.
    pub subject: String,
    /// The backend that really ran, such as `io_uring`.
    pub backend: String,
    /// At most one for each metric.
    pub cells: Vec<Cell>,
    pub rounds: Vec<Round>,
    pub latency: Option<Percentiles>,
    /// The ticker's lateness.
    pub stalls: Option<Percentiles>,
    /// The operations that a closed loop kept in flight.
    pub in_flight: Option<f64>,
    /// Its sustained round, turn by turn. Empty if it had none.
    pub timeline: Vec<Moment>,
    /// The client or the offered rate set the pace, so CPU per operation stands in for time.
    pub judged_by_cpu: bool,
    pub warnings: Vec<String>,
}

impl Measurement {
    pub fn cell(&self, metric: Metric) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.metric == metric)
    }

    /// Operations a second, by the clock, whoever set the pace.
    pub fn throughput(&self) -> Option<f64> {
        Some(1e9 / self.cell(Metric::TimePerOp)?.value).filter(|rate| rate.is_finite())
    }

    /// The latencies as they are plotted and exported.
    pub(crate) fn latency_curve(&self) -> Option<Percentiles> {
        self.curve(&self.latency, &[Metric::P50, Metric::P99, Metric::P999])
    }

    pub(crate) fn stall_curve(&self) -> Option<Percentiles> {
        self.curve(&self.stalls, &[Metric::StallP99])
    }

    /// A curve passes through its cells, so that a percentile has one value wherever it is read.
    fn curve(&self, samples: &Option<Percentiles>, metrics: &[Metric]) -> Option<Percentiles> {
        let cells = metrics.iter().filter_map(|metric| {
            let cell = self.cell(*metric).filter(|cell| cell.value.is_finite())?;
            Some((metric.quantile()?, cell.value.round() as u64))
        });
        let samples = samples.clone().filter(|samples| samples.samples() > 0)?;
        Some(cells.fold(samples, |curve, (quantile, value)| {
            curve.through(quantile, value)
        }))
    }

    /// The cell whose ratio and interval give a metric its verdict.
    pub fn deciding(&self, metric: Metric) -> Option<&Cell> {
        self.cell(self.cell(metric)?.judged_by.unwrap_or(metric))
    }

    /// The cell that says whether this subject is faster.
    pub fn headline(&self) -> Option<&Cell> {
        self.cell(headline_metric(self.judged_by_cpu))
    }
}

/// The metric that says which subject is faster.
pub(crate) fn headline_metric(by_cpu: bool) -> Metric {
    if by_cpu {
        Metric::CpuPerOp
    } else {
        Metric::TimePerOp
    }
}

/// One metric of one subject on one workload, beside the baseline's.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    pub metric: Metric,
    /// In the metric's unit.
    pub value: f64,
    /// The subject's cost over the baseline's; 1 for the baseline itself.
    pub ratio: Option<f64>,
    /// The ratio's interval. A bound is `None` until there are enough rounds for it.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub p: Option<f64>,
    pub verdict: Verdict,
    pub margin: Option<Margin>,
    pub rounds: usize,
    /// A percentile pooled over the rounds, for want of samples. It is shown without a verdict.
    pub pooled: bool,
    /// A latency of load that was only starting, as format 1 holds. It is shown without a verdict.
    pub old_way: bool,
    /// The metric whose verdict this is, where one stands in for this one. The ratio is still its own.
    pub judged_by: Option<Metric>,
    pub warnings: Vec<String>,
}

/// What a cell's verdict has to prove, as fractions: 0.03 for 3%.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Margin {
    /// Figures are the same when they are proved closer than this.
    pub same: f64,
    /// They differ when they are proved further apart than this.
    pub least: f64,
    /// Memory is also the same within this much.
    pub bytes: Option<f64>,
}

impl Cell {
    /// The baseline's own cell.
    pub fn baseline(metric: Metric, value: f64, rounds: usize) -> Self {
        Self {
            ratio: Some(1.0),
            low: Some(1.0),
            high: Some(1.0),
            p: Some(1.0),
            verdict: Verdict::Baseline,
            ..Self::undecided(metric, value, rounds)
        }
    }

    /// The verdict beside a ratio in an export.
    pub fn verdict_word(&self) -> &'static str {
        match self {
            Self {
                verdict: Verdict::Baseline,
                ..
            } => self.verdict.name(),
            Self { old_way: true, .. } => "old way",
            Self { pooled: true, .. } => "pooled",
            Self {
                judged_by: Some(_), ..
            } => "see CPU",
            _ => self.verdict.word(self.metric),
        }
    }

    /// Whether its own ratio has a verdict, or could get one.
    pub fn is_judged(&self) -> bool {
        self.verdict != Verdict::Baseline
            && !self.pooled
            && !self.old_way
            && self.judged_by.is_none()
    }

    /// A figure with no comparison yet.
    pub fn undecided(metric: Metric, value: f64, rounds: usize) -> Self {
        Self {
            metric,
            value,
            ratio: None,
            low: None,
            high: None,
            p: None,
            verdict: Verdict::Undecided,
            margin: None,
            rounds,
            pooled: false,
            old_way: false,
            judged_by: None,
            warnings: Vec::new(),
        }
    }
}

/// One subject's figures in one round, which is one process.
#[derive(Debug, Clone, Default)]
pub struct Round {
    /// Since the start of the run.
    pub at: Duration,
    pub operations: u64,
    pub values: BTreeMap<Metric, f64>,
}

/// One turn of a sustained round.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Since the round began, the other subjects' turns included.
    pub at: Duration,
    pub mean_latency: Duration,
    pub slowest: Duration,
    /// Resident bytes, where the system can tell.
    pub memory: Option<u64>,
}

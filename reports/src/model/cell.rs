//! Workloads, the subjects measured on them, and their cells.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// One workload with every subject that ran it.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// The full spelling, such as `pipe:pairs=64,size=64`.
    pub name: String,
    /// What one operation is.
    pub description: String,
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
    /// Latencies in nanoseconds, pooled over the rounds.
    pub latency: Option<Histogram<u64>>,
    /// The ticker's lateness in nanoseconds, pooled over the rounds.
    pub stalls: Option<Histogram<u64>>,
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

    /// The cell that says whether this subject is faster.
    pub fn headline(&self) -> Option<&Cell> {
        self.cell(if self.judged_by_cpu {
            Metric::CpuPerOp
        } else {
            Metric::TimePerOp
        })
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
    pub rounds: usize,
    /// A percentile pooled over the rounds, for want of samples. It is shown without a verdict.
    pub pooled: bool,
    pub warnings: Vec<String>,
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

    /// The verdict as a reader sees it beside the ratio.
    pub fn verdict_word(&self) -> &'static str {
        if self.pooled && self.verdict != Verdict::Baseline {
            "pooled"
        } else {
            self.verdict.word(self.metric)
        }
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
            rounds,
            pooled: false,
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

/// Every metric is a cost: less is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    TimePerOp,
    CpuPerOp,
    SyscallsPerOp,
    Mean,
    P50,
    P99,
    P999,
    StallP99,
    PeakMemory,
}

impl Metric {
    pub const ALL: [Self; 9] = [
        Self::TimePerOp,
        Self::CpuPerOp,
        Self::SyscallsPerOp,
        Self::Mean,
        Self::P50,
        Self::P99,
        Self::P999,
        Self::StallP99,
        Self::PeakMemory,
    ];

    /// The name in JSON and the other exports.
    pub fn name(self) -> &'static str {
        match self {
            Self::TimePerOp => "time_per_op",
            Self::CpuPerOp => "cpu_per_op",
            Self::SyscallsPerOp => "syscalls_per_op",
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::P999 => "p999",
            Self::StallP99 => "stall_p99",
            Self::Mean => "mean",
            Self::PeakMemory => "peak_memory",
        }
    }

    /// The name inside a sentence.
    pub fn words(self) -> &'static str {
        match self {
            Self::TimePerOp => "time per operation",
            Self::CpuPerOp => "CPU per operation",
            Self::SyscallsPerOp => "system calls per operation",
            Self::P50 => "p50 latency",
            Self::P99 => "p99 latency",
            Self::P999 => "p99.9 latency",
            Self::StallP99 => "p99 loop stall",
            Self::Mean => "mean latency",
            Self::PeakMemory => "peak memory",
        }
    }

    /// The name at the head of a column.
    pub fn heading(self) -> &'static str {
        match self {
            Self::TimePerOp => "Time / op",
            Self::CpuPerOp => "CPU / op",
            Self::SyscallsPerOp => "Syscalls / op",
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::P999 => "p99.9",
            Self::StallP99 => "Stall p99",
            Self::Mean => "Mean",
            Self::PeakMemory => "Peak memory",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::SyscallsPerOp => "calls",
            Self::PeakMemory => "bytes",
            _ => "ns",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Baseline,
    Faster,
    Slower,
    Same,
    Undecided,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Undecided => "undecided",
        }
    }

    /// The name beside a figure of that metric: system calls are not faster, but fewer.
    pub fn word(self, metric: Metric) -> &'static str {
        match (self, metric) {
            (_, Metric::TimePerOp) => self.name(),
            (Self::Faster, Metric::SyscallsPerOp) => "fewer",
            (Self::Slower, Metric::SyscallsPerOp | Metric::CpuPerOp) => "more",
            (Self::Faster, Metric::CpuPerOp) => "less",
            (Self::Faster, _) => "lower",
            (Self::Slower, _) => "higher",
            _ => self.name(),
        }
    }
}

//! What is measured, and what can be proved of it.

use serde::{Deserialize, Serialize};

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

    /// Whether it describes how long the operations took.
    pub fn is_latency(self) -> bool {
        matches!(self, Self::Mean | Self::P50 | Self::P99 | Self::P999)
    }

    /// The share of the samples that lie at or below it, if it is a percentile.
    pub fn quantile(self) -> Option<f64> {
        match self {
            Self::P50 => Some(0.5),
            Self::P99 | Self::StallP99 => Some(0.99),
            Self::P999 => Some(0.999),
            _ => None,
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
            (Self::Slower, Metric::SyscallsPerOp | Metric::CpuPerOp | Metric::PeakMemory) => "more",
            (Self::Faster, Metric::CpuPerOp | Metric::PeakMemory) => "less",
            (Self::Faster, _) => "lower",
            (Self::Slower, _) => "higher",
            _ => self.name(),
        }
    }
}

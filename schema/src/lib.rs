//! The types of the result file that other crates use too. Stored results hold them by these
//! names, so a name never changes, and a new field needs a default.

mod conformance;
mod metric;
pub mod spelling;

pub use conformance::{CaseOutcome, CaseStatus, Failure, Tally};
pub use metric::{Metric, Verdict};
use serde::{Deserialize, Serialize};

/// Where the run took place.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Machine {
    /// As in [`std::env::consts::OS`].
    pub os: String,
    /// As in [`std::env::consts::ARCH`].
    pub arch: String,
    /// The kernel's release, such as `6.8.0-45-generic`.
    pub kernel: String,
    pub cpu: String,
    /// Everything else worth showing, in order: virtualization, governor, file system, build, seed.
    pub facts: Vec<Fact>,
}

/// Something worth knowing about a machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub name: String,
    pub value: String,
}

impl Fact {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
        }
    }
}

/// Why a subject has no figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// This machine or build lacks it.
    Unavailable,
    /// The subject cannot express the workload.
    Unsupported,
    /// It crashed, hung or answered wrongly.
    Failed,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unavailable => "unavailable",
            Self::Unsupported => "unsupported",
            Self::Failed => "failed",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateVerdict {
    Pass,
    Regression,
    Inconclusive,
    /// A subject crashed, hung or answered wrongly, or the machine was in the way.
    Error,
}

impl GateVerdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Regression => "regression",
            Self::Inconclusive => "inconclusive",
            Self::Error => "error",
        }
    }
}

//! What to use on this machine, and the measurements that say so.

use serde::Serialize;

use super::{Metric, Verdict};
use crate::figures;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Advice {
    pub queues: Vec<Recommendation>,
    pub capabilities: Vec<CapabilityAdvice>,
    pub claims: Vec<Claim>,
}

/// The subject to use for one kind of work.
#[derive(Debug, Clone, Serialize)]
pub struct Recommendation {
    /// Such as `socket-bound`.
    pub work: String,
    /// `None` when nothing can be recommended.
    pub subject: Option<String>,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CapabilityAdvice {
    /// As a subject's option spells it, such as `direct-data`.
    pub capability: String,
    pub setting: Setting,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    On,
    Off,
    NoDifference,
    Undecided,
}

impl Setting {
    pub fn words(self) -> &'static str {
        match self {
            Self::On => "on",
            Self::Off => "off",
            Self::NoDifference => "no difference",
            Self::Undecided => "undecided",
        }
    }
}

/// A published claim, checked on this machine.
#[derive(Debug, Clone, Serialize)]
pub struct Claim {
    pub claim: String,
    pub status: ClaimStatus,
    pub finding: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimStatus {
    Reproduced,
    Contradicted,
    Undecided,
}

impl ClaimStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::Contradicted => "contradicted",
            Self::Undecided => "undecided",
        }
    }
}

/// One comparison that a piece of advice rests on.
#[derive(Debug, Clone, Serialize)]
pub struct Evidence {
    pub workload: String,
    pub subject: String,
    pub baseline: String,
    pub metric: Metric,
    pub ratio: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// A latency of load that was only starting, which proves nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub old_way: bool,
}

impl Evidence {
    /// One line that names the comparison and gives its interval.
    pub fn sentence(&self) -> String {
        format!(
            "`{}` against `{}` on `{}`: {} {}, {}",
            self.subject,
            self.baseline,
            self.workload,
            self.metric.words(),
            figures::estimate(self.ratio, self.low, self.high),
            if self.old_way {
                "measured the old way"
            } else {
                self.verdict.word(self.metric)
            },
        )
    }
}

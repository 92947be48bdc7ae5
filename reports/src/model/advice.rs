//! What to use on this machine, and the measurements that say so.

use serde::Serialize;

use super::{Metric, Verdict};
use crate::figures;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Advice {
    pub queues: Vec<Recommendation>,
    pub capabilities: Vec<CapabilityAdvice>,
    pub claims: Vec<Claim>,
    /// The cost of a submitted operation at which direct operations stop paying, in sentences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub op_cost: Option<String>,
}

/// The subject to use for one kind of work.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Recommendation {
    /// Such as `socket-bound`.
    pub work: String,
    /// The same in plain words, which fit after "for".
    pub title: String,
    /// The lowest is told first.
    #[serde(skip)]
    pub rank: usize,
    /// `None` when nothing can be recommended.
    pub subject: Option<String>,
    /// The subject's plain name.
    pub name: Option<String>,
    pub reason: String,
    /// Where the choice changes, and how far it holds.
    pub notes: Vec<String>,
    pub loads: Vec<Situation>,
    /// The lines that make a scheduler on the subject.
    pub rust: Option<String>,
    /// What to use in a loop of one's own.
    pub own_loop: Vec<String>,
    pub evidence: Vec<Evidence>,
}

/// The choice on one workload, at one load.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Situation {
    pub workload: String,
    /// The workload's plain name, without its load.
    pub title: String,
    /// Such as `half load`, if the load client set one.
    pub load: Option<String>,
    pub per_second: Option<f64>,
    /// What that counts, such as `requests`.
    pub unit: String,
    /// `None` when too little is known.
    pub subject: Option<String>,
    pub name: Option<String>,
    pub finding: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct CapabilityAdvice {
    /// As a subject's option spells it, such as `direct-data`.
    pub capability: String,
    /// Its plain name, and what it does.
    pub title: String,
    pub meaning: String,
    pub default: Setting,
    /// The default, unless forcing it beats that.
    pub setting: Setting,
    pub reason: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    On,
    Off,
    /// The Ring chooses for each stream.
    Auto,
    /// Too little was measured to tell whether forcing it gains.
    Undecided,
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

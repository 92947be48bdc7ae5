//! A gate's verdict and the checks behind it.

use serde::Serialize;

use super::GateVerdict;

#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    pub verdict: GateVerdict,
    pub base: String,
    pub head: String,
    /// As a fraction: 0.03 for 3%.
    pub tolerance: f64,
    pub checks: Vec<Check>,
}

/// One thing that the gate judged on one workload.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub workload: String,
    /// A metric's name, `stalls`, `starts`, `sustained`, or the fault that a sustained round showed:
    /// `pauses`, `drift`, `sustained_memory`, `sustained_time` or `sustained_p99`.
    pub name: String,
    /// How much worse the head may be, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    pub verdict: GateVerdict,
    /// Sentences: what was proved or ruled out, and what else moved.
    pub explanation: Vec<String>,
}

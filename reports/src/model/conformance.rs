//! Outcomes of the conformance suite.

use serde::{Deserialize, Serialize};

/// One case on one subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub id: String,
    pub group: String,
    pub subject: String,
    pub status: CaseStatus,
    /// What was expected and seen in a failure, or the reason for a skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Pass,
    Fail,
    Skip,
}

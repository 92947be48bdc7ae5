//! Outcomes of the conformance suite.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One case on one subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CaseOutcome {
    pub id: String,
    pub group: String,
    pub subject: String,
    pub status: CaseStatus,
    /// What was expected and seen in a failure, or the reason for a skip.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// How long its process lived.
    #[serde(default)]
    pub seconds: f64,
    /// The parts of a failure's `detail`. Results in format 1 lack them.
    #[serde(flatten)]
    pub failure: Option<Failure>,
}

/// A breach of the contract.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub rule: String,
    pub expected: String,
    pub seen: String,
    /// The source line of the check.
    pub place: Option<String>,
    /// The command that runs the case again.
    pub repeat: String,
}

impl CaseOutcome {
    /// What a case's own process can tell. The suite fills in the rest.
    pub fn new(status: CaseStatus, detail: impl Into<String>) -> Self {
        let (id, group, subject, seconds, failure) = Default::default();
        Self {
            id,
            group,
            subject,
            status,
            detail: detail.into(),
            seconds,
            failure,
        }
    }

    pub fn failed(expected: impl Into<String>, seen: String, place: Option<String>) -> Self {
        let failure = Some(Failure {
            expected: expected.into(),
            seen,
            place,
            ..Failure::default()
        });
        Self {
            failure,
            ..Self::new(CaseStatus::Fail, "")
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaseStatus {
    Pass,
    Fail,
    Skip,
}

/// How many cases ended each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a CaseOutcome>) -> Self {
        let mut tally = Self::default();
        for case in cases {
            match case.status {
                CaseStatus::Pass => tally.passed += 1,
                CaseStatus::Fail => tally.failed += 1,
                CaseStatus::Skip => tally.skipped += 1,
            }
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} passed, {} failed, {} skipped",
            self.passed, self.failed, self.skipped
        )
    }
}

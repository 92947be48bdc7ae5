//! The lines that a report opens with.

use super::Verdict;

/// One finding in a reader's words.
#[derive(Debug, Clone)]
pub struct Answer {
    /// What it is about, such as `TCP, 64 connections`.
    pub topic: String,
    /// What follows the topic and a colon: one or more sentences.
    pub text: String,
    /// A word or two to stand beside it, such as `faster`.
    pub tag: &'static str,
    /// Gives the tag its colour.
    pub verdict: Verdict,
    pub evidence: Place,
}

impl Answer {
    pub fn sentence(&self) -> String {
        format!("{}: {}", self.topic, self.text)
    }
}

/// A part of a report. An index counts from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Overview,
    Workload(usize),
    Sweep(usize),
    /// A comparison that several results share.
    Comparison(usize),
}

impl Place {
    pub(crate) fn anchor(self) -> String {
        match self {
            Self::Overview => "overview".into(),
            Self::Workload(index) => format!("workload-{}", index + 1),
            Self::Sweep(index) => format!("sweep-{}", index + 1),
            Self::Comparison(index) => format!("comparison-{}", index + 1),
        }
    }
}

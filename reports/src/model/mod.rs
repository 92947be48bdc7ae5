//! What a report is made from. Every number here is final: nothing in this crate estimates or decides.

mod advice;
mod advice_words;
mod answer;
mod cell;
mod gate;
mod names;
mod percentiles;
mod sweep;

use std::time::{Duration, SystemTime};

use serde::Serialize;

pub use advice::{
    Advice, CapabilityAdvice, Claim, ClaimStatus, Evidence, Recommendation, Setting, Situation,
};
pub use answer::{Answer, Place};
pub(crate) use cell::headline_metric;
pub use cell::{Cell, Margin, Measurement, Moment, Round, Workload};
pub use gate::{Check, Gate};
pub use names::{Names, SubjectName};
pub use percentiles::Percentiles;
pub use ringmark_schema::*;
pub use sweep::{Crossover, Sweep, SweepPoint};

/// The finished numbers of one result file.
///
/// In every sentence of a report, text between backticks is shown as code.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// The user's name for the run.
    pub label: Option<String>,
    /// The folder or file that it was read from, which names it among others.
    pub source: Option<String>,
    /// The command that repeats the run, quoted for a shell.
    pub command: String,
    pub started: Option<SystemTime>,
    pub elapsed: Duration,
    /// False when the run was interrupted or ended by a failure.
    pub complete: bool,
    pub machine: Machine,
    pub names: Names,
    /// What won, where and by how much, the most important first.
    pub answers: Vec<Answer>,
    /// Sentences that follow the answers. A gate's first is its verdict.
    pub summary: Vec<String>,
    /// Warnings about the whole run. Narrower ones belong to a workload, a measurement or a cell.
    pub warnings: Vec<String>,
    pub workloads: Vec<Workload>,
    /// What was planned and has no figures.
    pub missing: Vec<Missing>,
    pub gate: Option<Gate>,
    pub sweeps: Vec<Sweep>,
    pub conformance: Vec<CaseOutcome>,
    pub advice: Option<Advice>,
}

impl Report {
    /// The answers and the summary, as plain sentences.
    pub fn sentences(&self) -> Vec<String> {
        let advised = self.advice.iter().flat_map(Advice::in_order);
        let advised = advised.map(Recommendation::sentences);
        let answers = advised.chain(self.answers.iter().map(Answer::sentence));
        answers.chain(self.summary.iter().cloned()).collect()
    }

    /// Every cell with its workload and measurement; within a workload, the baseline's come first.
    pub fn cells(&self) -> impl Iterator<Item = (&Workload, &Measurement, &Cell)> {
        self.measurements().flat_map(|(workload, measurement)| {
            let cells = measurement.cells.iter();
            cells.map(move |cell| (workload, measurement, cell))
        })
    }

    /// The points of a sweep that were measured, each with its workload.
    pub fn swept<'a>(
        &'a self,
        sweep: &'a Sweep,
    ) -> impl Iterator<Item = (&'a SweepPoint, &'a Workload)> {
        sweep.points.iter().filter_map(|point| {
            let workload = self
                .workloads
                .iter()
                .find(|workload| workload.name == point.workload)?;
            Some((point, workload))
        })
    }

    pub fn measurements(&self) -> impl Iterator<Item = (&Workload, &Measurement)> {
        self.workloads.iter().flat_map(|workload| {
            let measurements = workload.measurements.iter();
            measurements.map(move |measurement| (workload, measurement))
        })
    }
}

/// A subject that has no figures, and why.
#[derive(Debug, Clone, Serialize)]
pub struct Missing {
    pub subject: String,
    /// `None` when the subject is missing from every workload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<String>,
    pub cause: Cause,
    pub reason: String,
}

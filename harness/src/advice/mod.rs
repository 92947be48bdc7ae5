//! Which queue and capabilities to use here.
//!
//! `work` and `questions` decide what to measure, and `course` and `patience` for how long. A `duel`
//! weighs two subjects on one workload, and a `finding` on several. From those, `queues`,
//! `capabilities` and `claims` judge the `answers`, from the result alone, so that the advice replays
//! from its file. Only `words` and `steps` put it into words.

mod answers;
mod capabilities;
mod claims;
pub mod course;
mod duel;
mod finding;
mod patience;
pub mod questions;
mod queues;
mod steps;
#[cfg(test)]
mod tests;

mod words;
mod work;

use ringmark_reports::{Advice, Report};

use crate::result::RunResult;
use answers::Answers;
pub use answers::conforming;
pub use patience::wants_rounds;

use work::Work;
pub use work::Workloads;

/// Puts the advice of a result that has some, and its conformance cases, into its report.
pub fn add_to(report: &mut Report, result: &RunResult) {
    let Some(answers) = Answers::of(result) else {
        return;
    };
    let capabilities = capabilities::all(&answers);
    let recommendation = |work| words::recommendation(&answers, work, &capabilities);
    report.advice = Some(Advice {
        queues: Work::ALL.map(recommendation).into(),
        capabilities: capabilities.iter().map(words::capability).collect(),
        claims: claims::check(&answers).map(words::claim).collect(),
        op_cost: words::op_cost(&answers),
    });
    report.answers.clear();
    report.summary = words::notes(&answers);
    report.conformance = answers.inquiry.conformance.clone();
}

//! Which backend and capabilities to use here.
//!
//! `questions` and `patience` decide what to measure. `queues`, `capabilities` and `claims` judge
//! the `answers`, from the result alone, so that the advice replays from its file. Only `reasons`,
//! `overview` and `text` put it into words.

mod answers;
mod capabilities;
mod claims;
mod overview;
mod patience;
pub mod questions;
mod queues;
mod reasons;
#[cfg(test)]
mod tests;
mod text;

use ringmark_reports::{Advice, Report};

use crate::result::Inquiry;
use answers::Answers;
pub use answers::conforming;
pub use patience::wants_rounds;
pub use text::text;

/// Puts the advice, the conformance cases and their sentences into the report of the measurements.
pub fn add_to(report: &mut Report, inquiry: &Inquiry) {
    let answers = Answers::new(inquiry, &report.workloads);
    let advice = Advice {
        queues: queues::picks(&answers).map(reasons::recommendation).into(),
        capabilities: Vec::from_iter(capabilities::judge(&answers).map(reasons::capability)),
        claims: Vec::from_iter(claims::check(&answers).map(reasons::claim)),
    };
    report.summary = overview::sentences(&answers, &advice);
    report.advice = Some(advice);
    report.conformance = inquiry.conformance.clone();
}

//! Which backend and capabilities to use here. `questions` decides what to measure; the other
//! files turn the answers into advice, from the result alone, so that it replays from its file.

mod answers;
mod capabilities;
mod claims;
mod overview;
mod patience;
pub mod questions;
mod queues;
#[cfg(test)]
mod tests;
mod text;

use ringmark_reports::{Advice, CaseOutcome, Report, Tally};

use crate::result::Inquiry;
use answers::Answers;
pub use patience::wants_rounds;
pub use text::text;

/// Puts the advice, the conformance cases and their sentences into the report of the measurements.
pub fn add_to(report: &mut Report, inquiry: &Inquiry) {
    let answers = Answers::new(inquiry, &report.workloads);
    let advice = Advice {
        queues: queues::recommend(&answers),
        capabilities: capabilities::advise(&answers),
        claims: claims::check(&answers),
    };
    report.summary = overview::sentences(&answers, &advice);
    report.advice = Some(advice);
    report.conformance = inquiry.conformance.clone();
}

/// A subject's name without its options.
fn backend(subject: &str) -> &str {
    subject.split_once(':').map_or(subject, |(name, _)| name)
}

fn with_option(subject: &str, option: &str) -> String {
    format!(
        "{subject}{}{option}",
        if subject.contains(':') { ',' } else { ':' }
    )
}

/// The backends that may be measured and recommended.
pub fn conforming(cases: &[CaseOutcome]) -> Vec<&'static str> {
    ["poll", "uring", "iocp", "threads"]
        .into_iter()
        .filter(|backend| conforms(cases, backend))
        .collect()
}

/// A backend conforms when cases ran on it and none failed, whatever its options.
fn conforms(cases: &[CaseOutcome], subject: &str) -> bool {
    let tally = Tally::of(
        cases
            .iter()
            .filter(|case| backend(&case.subject) == backend(subject)),
    );
    tally.passed > 0 && tally.failed == 0
}

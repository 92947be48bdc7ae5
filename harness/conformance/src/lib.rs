//! The conformance suite: the contract of an [`OperationQueue`](ringmark_engine::OperationQueue)
//! and of the streams above it, as named cases.
//!
//! Each case runs in a process of its own, under a watchdog, and ends with a check for leaks. To
//! run the suite on a queue of your own, call it from a test:
//!
//! ```no_run
//! use ringmark_conformance::{Subject, Suite};
//! # use ringmark_engine::PollQueue as MyQueue;
//!
//! // In a function marked `#[test]`:
//! Suite::in_test(vec![Subject::custom("mine", MyQueue::new)]).assert_passes();
//! ```

#![warn(missing_docs)]

#[macro_use]
mod case;
mod assignment;
mod cases;
mod report;
mod soak;
mod subject;
mod suite;
mod support;
#[allow(unsafe_code)]
mod sys;

pub use assignment::Assignment;
pub use case::Case;
pub use report::{Column, Matrix};
pub use ringmark_schema::{CaseOutcome, CaseStatus, Failure, Tally};
pub use soak::{Soak, SoakFigures};
pub use subject::Subject;
pub use suite::{Progress, Suite, SuiteError};

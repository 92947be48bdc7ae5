//! Finished numbers in; a page, plots and exports out.
//!
//! Fill in a [`Report`], then call [`Format::render`]. This crate holds no statistics: every ratio,
//! interval and verdict arrives decided, so all formats give the same figures.

mod change;
mod export;
pub mod figures;
mod fleet;
mod format;
mod glossary;
mod model;
mod page;
mod plot;
mod text;
mod wording;

pub use change::{Change, Quantity};
pub use export::hgrm::files as hgrm_files;
pub use export::junit::conformance as conformance_junit;
pub use format::{Format, RenderError};
pub use glossary::glossary;
pub use model::*;
pub use text::{code, list, literal, one_line, unique, unmarked, visible};
pub use wording::attributed;

/// The self-contained page of one result.
pub fn html(report: &Report) -> String {
    page::render(std::slice::from_ref(report))
}

/// The summary of one result for a pull request or a CI job.
pub fn markdown(report: &Report) -> String {
    export::markdown::render(std::slice::from_ref(report))
}

/// What `--json` prints for one result.
pub fn json(report: &Report) -> String {
    export::json::render(std::slice::from_ref(report))
}

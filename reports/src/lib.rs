//! Finished numbers in; a page, plots and exports out.
//!
//! Fill in a [`Report`], then call [`Format::render`]. This crate holds no statistics: every ratio,
//! interval and verdict arrives decided, so all formats give the same figures.

mod export;
pub mod figures;
mod format;
mod model;
mod page;

pub use format::{Format, RenderError};
pub use model::*;

/// The self-contained page of one result.
pub fn html(report: &Report) -> String {
    page::render(std::slice::from_ref(report))
}

/// What `--json` prints for one result.
pub fn json(report: &Report) -> String {
    export::json::render(std::slice::from_ref(report))
}

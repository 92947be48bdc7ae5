//! The formats that a report can take.

use crate::{Report, export, page};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Html,
    Json,
}

/// The format cannot hold what it was given.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RenderError(String);

impl Format {
    pub const ALL: &[Self] = &[Self::Html, Self::Json];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Json => "json",
        }
    }

    /// Renders one result, or several side by side.
    pub fn render(self, reports: &[Report]) -> Result<String, RenderError> {
        match self {
            Self::Html => Ok(page::render(reports)),
            Self::Json => Ok(export::json::render(reports)),
        }
    }
}

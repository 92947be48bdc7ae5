//! The formats that a report can take.

use crate::export::{bencher, benchfmt, csv, github_action, hgrm, json, junit, markdown};
use crate::{Report, page, plot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Html,
    Markdown,
    Json,
    Csv,
    Junit,
    Svg,
    Benchfmt,
    Bencher,
    BencherV1,
    GithubAction,
    /// All histograms in one text. [`hgrm_files`](crate::hgrm_files) gives them apart.
    Hgrm,
}

/// The format cannot hold what it was given.
#[derive(Debug, thiserror::Error)]
#[error("the {} format holds one result: export each by itself, or set them side by side with html, markdown, json, csv or junit", .0.name())]
pub struct RenderError(Format);

impl Format {
    pub const ALL: &[Self] = &[
        Self::Html,
        Self::Markdown,
        Self::Json,
        Self::Csv,
        Self::Junit,
        Self::Svg,
        Self::Benchfmt,
        Self::Bencher,
        Self::BencherV1,
        Self::GithubAction,
        Self::Hgrm,
    ];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Markdown => "markdown",
            Self::Json => "json",
            Self::Csv => "csv",
            Self::Junit => "junit",
            Self::Svg => "svg",
            Self::Benchfmt => "benchfmt",
            Self::Bencher => "bencher",
            Self::BencherV1 => "bencher-v1",
            Self::GithubAction => "github-action",
            Self::Hgrm => "hgrm",
        }
    }

    /// Renders one result, or several side by side.
    pub fn render(self, reports: &[Report]) -> Result<String, RenderError> {
        Ok(match (self, reports) {
            (Self::Html, _) => page::render(reports),
            (Self::Markdown, _) => markdown::render(reports),
            (Self::Json, _) => json::render(reports),
            (Self::Csv, _) => csv::render(reports),
            (Self::Junit, _) => junit::render(reports),
            (Self::Svg, [report]) => plot::sheet::render(report),
            (Self::Benchfmt, [report]) => benchfmt::render(report),
            (Self::Bencher, [report]) => bencher::version_0(report),
            (Self::BencherV1, [report]) => bencher::version_1(report),
            (Self::GithubAction, [report]) => github_action::render(report),
            (Self::Hgrm, [report]) => hgrm::render(report),
            _ => return Err(RenderError(self)),
        })
    }
}

//! `ringmark report`

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ringmark_reports::{Format, Report};
use ringmark_workloads::Subject;

use crate::exit::{Exit, wrong_call};
use crate::session::Folder;
use crate::{analysis, result, sys, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A result.json, or its folder. Several are shown side by side
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    /// `text` is every figure, for a terminal [default: html]
    #[arg(short, long, ignore_case = true, value_parser = formats())]
    format: Option<Output>,
    /// The file to write; for hgrm, a folder that gets a file for each distribution [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Compare with this subject, in place of the one that came first in the run
    #[arg(long, value_name = "SUBJECT")]
    baseline: Option<Subject>,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Export(Format),
    /// What `--details` prints.
    Text,
}

impl Output {
    fn all() -> impl Iterator<Item = Self> {
        (Format::ALL.iter().copied().map(Self::Export)).chain([Self::Text])
    }

    fn name(self) -> &'static str {
        match self {
            Self::Export(format) => format.name(),
            Self::Text => "text",
        }
    }

    fn render(self, reports: &[Report]) -> Result<String> {
        match (self, reports) {
            (Self::Export(format), _) => format
                .render(reports)
                .map_err(|it| wrong_call(it.to_string())),
            (Self::Text, [report]) => Ok(terminal::details(report)),
            (Self::Text, _) => Err(wrong_call(
                "the text format holds one result: set several side by side with html or markdown",
            )),
        }
    }
}

fn formats() -> impl TypedValueParser<Value = Output> {
    PossibleValuesParser::new(Output::all().map(Output::name)).map(|name| {
        let named = Output::all().find(|format| format.name().eq_ignore_ascii_case(&name));
        named.expect("clap has checked the name")
    })
}

pub fn run(
    Args {
        results,
        format,
        out,
        baseline,
    }: Args,
    json: bool,
) -> Result<Exit> {
    let format = match (format, json) {
        (None | Some(Output::Export(Format::Json)), true) => Output::Export(Format::Json),
        (Some(other), true) => {
            return Err(wrong_call(format!(
                "--json and --format {} disagree; keep one",
                other.name()
            )));
        }
        (format, false) => format.unwrap_or(Output::Export(Format::Html)),
    };
    let reports = results.iter().map(|path| {
        let mut result = result::load(path)?;
        if let Some(baseline) = &baseline {
            result
                .rebase(baseline)
                .map_err(|why| wrong_call(format!("{}: {why}", path.display())))?;
        }
        Ok(Report {
            source: Some(source(path)),
            ..analysis::report(&result)
        })
    });
    let reports = reports.collect::<Result<Vec<_>>>()?;
    let text = || format.render(&reports);
    let Some(out) = out else {
        return terminal::print(&text()?).map(|()| Exit::Fine);
    };
    if let Ok(target) = out.canonicalize()
        && results.iter().any(|path| {
            Folder::of_result(path)
                .result
                .canonicalize()
                .is_ok_and(|it| it == target)
        })
    {
        return Err(wrong_call(format!(
            "--out {} is the result itself; name another file",
            out.display()
        )));
    }
    let written = match reports.as_slice() {
        [report]
            if format == Output::Export(Format::Hgrm)
                && out.extension().is_none_or(|it| it != "hgrm") =>
        {
            write_hgrm(report, &out)
        }
        _ => sys::file::replace(&out, text()?.as_bytes()),
    };
    written.map_err(|error| wrong_call(format!("cannot write {}: {error}", out.display())))?;
    Ok(Exit::Fine)
}

/// A result's folder, or its file if that has a name of its own.
fn source(path: &Path) -> String {
    let folder = path
        .parent()
        .filter(|it| path.ends_with("result.json") && it.file_name().is_some());
    folder
        .unwrap_or(path)
        .components()
        .as_path()
        .display()
        .to_string()
}

/// The plotter takes one distribution to a file.
fn write_hgrm(report: &Report, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let files = ringmark_reports::hgrm_files(report);
    files
        .into_iter()
        .try_for_each(|(name, text)| sys::file::replace(&folder.join(name), text.as_bytes()))
}

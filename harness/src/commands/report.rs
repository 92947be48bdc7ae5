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
    /// [default: html]
    #[arg(short, long, ignore_case = true, value_parser = formats())]
    format: Option<Format>,
    /// The file to write; for hgrm, a folder that gets a file for each distribution [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Compare with this subject, in place of the one that came first in the run
    #[arg(long, value_name = "SUBJECT")]
    baseline: Option<Subject>,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name())).map(|name| {
        let named = Format::ALL
            .iter()
            .find(|format| format.name().eq_ignore_ascii_case(&name));
        *named.expect("clap has checked the name")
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
        (None | Some(Format::Json), true) => Format::Json,
        (Some(other), true) => {
            return Err(wrong_call(format!(
                "--json and --format {} disagree; keep one",
                other.name()
            )));
        }
        (format, false) => format.unwrap_or(Format::Html),
    };
    let reports = results.iter().map(|path| {
        let mut result = result::load(path)?;
        if let Some(baseline) = &baseline {
            result
                .rebase(baseline)
                .map_err(|why| wrong_call(format!("{}: {why}", path.display())))?;
        }
        Ok(analysis::report(&result))
    });
    let reports = reports.collect::<Result<Vec<_>>>()?;
    let text = || {
        format
            .render(&reports)
            .map_err(|error| wrong_call(error.to_string()))
    };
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
        [report] if format == Format::Hgrm && out.extension().is_none_or(|it| it != "hgrm") => {
            write_hgrm(report, &out)
        }
        _ => sys::file::replace(&out, text()?.as_bytes()),
    };
    written.map_err(|error| wrong_call(format!("cannot write {}: {error}", out.display())))?;
    Ok(Exit::Fine)
}

/// The plotter takes one distribution to a file.
fn write_hgrm(report: &Report, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let files = ringmark_reports::hgrm_files(report);
    files
        .into_iter()
        .try_for_each(|(name, text)| sys::file::replace(&folder.join(name), text.as_bytes()))
}

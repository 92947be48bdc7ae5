//! `ringmark doctor`

use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Cell, Color};

use crate::doctor::probe::Outcome;
use crate::doctor::{Diagnosis, Tried};
use crate::exit::{Exit, wrong_call};
use crate::plan::CpuOptions;
use crate::result::Setup;
use crate::terminal::{self, paragraphs};

#[derive(clap::Args)]
pub struct Args {
    /// A directory on the storage to be tested
    #[arg(long, value_name = "PATH", default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    cpus: CpuOptions,
}

pub fn run(Args { dir, cpus }: Args, json: bool) -> Result<Exit> {
    if !dir.is_dir() {
        return Err(wrong_call(format!(
            "--dir {} is not a directory",
            dir.display()
        )));
    }
    let diagnosis = Diagnosis::make(&Setup {
        placement: cpus.choose()?,
        dir,
        ..Setup::default()
    })?;
    terminal::print(&if json {
        serde_json::to_string_pretty(&diagnosis)? + "\n"
    } else {
        text(&diagnosis)
    })?;
    Ok(Exit::Fine)
}

fn text(diagnosis: &Diagnosis) -> String {
    let Diagnosis {
        machine,
        backends,
        features,
        causes,
        distortions,
    } = diagnosis;
    let mut blocks = vec![
        format!("{} {} on {}\n", machine.os, machine.kernel, machine.cpu),
        trials("Backends", backends),
    ];
    if !features.is_empty() {
        blocks.push(trials("Features of io_uring", features));
    }
    for (index, cause) in causes.iter().enumerate() {
        let title = if index == 0 {
            "Why io_uring is refused"
        } else {
            "Also"
        };
        blocks.push(format!(
            "{title}\n{}",
            paragraphs([
                format!("  Evidence: {}", cause.evidence),
                format!("  Remedy: {}", cause.remedy)
            ])
        ));
    }
    let distortions = distortions.iter().map(|it| format!("- {it}"));
    blocks.push(match paragraphs(distortions) {
        none if none.is_empty() => {
            "Nothing was found that would distort a benchmark here.\n".into()
        }
        some => format!("What would distort a benchmark here\n{some}"),
    });
    blocks.join("\n")
}

fn trials(title: &str, trials: &[Tried]) -> String {
    let mut table = terminal::columns();
    for Tried {
        name,
        about,
        outcome,
    } in trials
    {
        let (word, color, detail) = match outcome {
            Outcome::Works => ("works", Color::Green, *about),
            Outcome::Absent => ("absent", Color::Yellow, *about),
            Outcome::Refused { error, .. } => ("refused", Color::Red, error.as_str()),
            Outcome::Failed { error } => ("failed", Color::Red, error.as_str()),
        };
        table.add_row([
            Cell::new(format!(" {name}")),
            Cell::new(word).fg(color),
            Cell::new(detail),
        ]);
    }
    format!("{title}\n{}\n", table.trim_fmt())
}

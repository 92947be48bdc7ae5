//! `ringmark conform`

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish};
use ringmark_conformance::{Assignment, Case, Matrix, Subject, Suite, SuiteError};
use ringmark_workloads::Subject as Spec;
use serde_json::{Value, json};

use crate::exit::{self, Exit, wrong_call};
use crate::plan::Swept;
use crate::{sys, terminal};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// A case's name, or a part of the names to run, such as `cancel/`
    filter: Option<String>,
    /// A subject, such as `uring:direct-data=on`; repeat it for more [default: each of our queues,
    /// and their capability variants]
    #[arg(short, long = "subject", value_name = "SUBJECT")]
    subjects: Vec<Swept<Spec>>,
    /// List the cases and their rules, and run nothing
    #[arg(long, conflicts_with_all = ["subjects", "junit"])]
    list: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many cases run at once [default: six for each CPU, and at most 32]
    #[arg(short, long, value_name = "COUNT")]
    jobs: Option<NonZero<usize>>,
    /// How long a case waits for something that must happen; the watchdog allows three times that
    #[arg(long, default_value = "10s", value_parser = patience, value_name = "TIME")]
    patience: Duration,
}

fn patience(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(3600);
    let patience = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    allowed
        .contains(&patience)
        .then_some(patience)
        .ok_or_else(|| "use 1s to 1h".to_owned())
}

pub fn run(args: Args, json: bool) -> Result<Exit> {
    if let Some(assignment) = Assignment::of_this_process() {
        let subject = subject(&assignment.subject().parse()?)?;
        assignment.run(&subject);
    }
    let filter = args.filter.unwrap_or_default();
    if args.list {
        return list(&filter, json);
    }
    let specs: Vec<Spec> = args
        .subjects
        .into_iter()
        .flat_map(|swept| swept.specs)
        .collect();
    let mut suite = suite(named_or_default(&specs)?)
        .filter(filter)
        .patience(args.patience);
    if let Some(jobs) = args.jobs {
        suite = suite.jobs(jobs);
    }
    // Tried before the run, so that a wrong path costs nothing.
    if let Some(path) = &args.junit {
        sys::file::check(path)
            .map_err(|error| wrong_call(format!("cannot write {}: {error}", path.display())))?;
    }

    let Some(matrix) = run_with_progress(&suite)? else {
        return Ok(Exit::Interrupted);
    };
    terminal::print(&if json {
        format!("{:#}\n", matrix.to_json())
    } else {
        ringmark_reports::visible(&matrix.to_string())
    })?;
    if let Some(path) = &args.junit {
        let junit = ringmark_reports::conformance_junit(&matrix.cells, matrix.time);
        sys::file::replace(path, junit.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let tally = matrix.tally();
    Ok(match (tally.failed, tally.passed) {
        (1.., _) => Exit::Failure,
        (0, 0) => Exit::CouldNotMeasure,
        (0, 1..) => Exit::Fine,
    })
}

/// The suite, with this program running the cases. Each subject's name must be its spelling.
pub fn suite(subjects: Vec<Subject>) -> Suite {
    let repeat = |case: &str, subject: &str| format!("ringmark conform {case} -s {subject}");
    Suite::in_program(subjects, ["conform"], repeat)
}

/// `None` if it was interrupted.
pub fn run_with_progress(suite: &Suite) -> Result<Option<Matrix>> {
    exit::catch_interrupts()?;
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let outcome = suite.run_with(|progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        if exit::interrupted() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    match outcome {
        // Ctrl-C reaches the cases too, whose deaths are no failures.
        _ if exit::interrupted() => Ok(None),
        Ok(matrix) => Ok(Some(matrix)),
        Err(error @ (SuiteError::NoMatch(_) | SuiteError::NoneApplies(_))) => {
            Err(bad_filter(&error))
        }
        Err(error) => Err(error.into()),
    }
}

fn bad_filter(error: &SuiteError) -> anyhow::Error {
    wrong_call(format!(
        "{error}; `ringmark conform --list` shows the cases"
    ))
}

fn named_or_default(specs: &[Spec]) -> Result<Vec<Subject>> {
    let mut subjects: Vec<Subject> = Vec::new();
    for spec in specs {
        let subject = subject(spec)?;
        subject
            .probe()
            .with_context(|| format!("{spec} is unavailable"))?;
        if subjects
            .iter()
            .all(|earlier| earlier.name() != subject.name())
        {
            subjects.push(subject);
        }
    }
    Ok(if specs.is_empty() {
        Subject::defaults()
    } else {
        subjects
    })
}

/// The queue that a spelling names.
fn subject(spec: &Spec) -> Result<Subject> {
    match (spec.queue(), spec.measuring_option()) {
        (Some(queue), None) => Ok(Subject::of(queue)),
        (Some(_), Some(option)) => Err(wrong_call(format!(
            "`{option}` is for measurements only; take it out of {spec}"
        ))),
        (None, _) => Err(wrong_call(format!(
            "{spec} has no operation queue to check; use poll, uring, threads, iocp, ring or mixed"
        ))),
    }
}

fn list(filter: &str, json: bool) -> Result<Exit> {
    let cases = Case::matching(filter);
    if cases.is_empty() {
        return Err(bad_filter(&SuiteError::NoMatch(filter.to_owned())));
    }
    terminal::print(&if json {
        let entry =
            |case: &Case| json!({"id": case.id(), "group": case.group(), "rule": case.rule()});
        format!(
            "{:#}\n",
            json!({"cases": cases.iter().map(entry).collect::<Value>()})
        )
    } else {
        let width = cases.iter().map(|case| case.id().len()).max().unwrap_or(0);
        cases
            .iter()
            .map(|case| format!("{:width$}  {}\n", case.id(), case.rule()))
            .collect()
    })?;
    Ok(Exit::Fine)
}

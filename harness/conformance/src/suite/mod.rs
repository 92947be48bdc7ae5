//! Running cases on subjects, each pair in a process of its own.

mod launch;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZero;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use std::{env, thread};

use launch::Launched;

use crate::assignment::DEFAULT_PATIENCE;
use crate::{Assignment, Case, CaseOutcome, CaseStatus, Column, Matrix, Subject};

const FILTER_VARIABLE: &str = "RINGMARK_CONFORM_FILTER";
const NO_SKIPS_VARIABLE: &str = "RINGMARK_NO_SKIPS";

/// Most cases spend most of their time waiting.
const JOBS_PER_CPU: usize = 6;
const MAX_DEFAULT_JOBS: usize = 32;
const LOOK_EVERY: Duration = Duration::from_millis(1);

type Repeat = dyn Fn(&str, &str) -> String;

/// A run of the suite, and its settings.
#[must_use]
pub struct Suite {
    subjects: Vec<Subject>,
    arguments: Vec<OsString>,
    repeat: Box<Repeat>,
    filter: String,
    jobs: NonZero<usize>,
    patience: Duration,
}

/// How far a run has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Cells that have their verdict.
    pub done: usize,
    /// Cells in all.
    pub total: usize,
}

/// Why a run has no matrix.
#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    /// No case has such a name.
    #[error("no case matches `{0}`")]
    NoMatch(String),
    /// The cases that match are about other queues.
    #[error("the cases that match `{0}` apply to none of these subjects")]
    NoneApplies(String),
    /// The progress callback asked for the end.
    #[error("the run was stopped")]
    Stopped,
    /// A process or a temporary file could not be made.
    #[error("cannot run a case: {0}")]
    Io(#[from] io::Error),
}

impl Suite {
    /// For a program. Started with `arguments`, it must find its [`Assignment`] and run it.
    ///
    /// `repeat` gives the command that runs one case, by its name, on one subject, by its name.
    pub fn in_program(
        subjects: Vec<Subject>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
        repeat: impl Fn(&str, &str) -> String + 'static,
    ) -> Self {
        let cpus = thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = (cpus * JOBS_PER_CPU).min(MAX_DEFAULT_JOBS);
        Self {
            subjects,
            arguments: arguments.into_iter().map(Into::into).collect(),
            repeat: Box::new(repeat),
            filter: String::new(),
            jobs: NonZero::new(jobs).unwrap_or(NonZero::<usize>::MIN),
            patience: DEFAULT_PATIENCE,
        }
    }

    /// For a `#[test]`, which each case's process runs again up to this call. Make it the test's first act.
    ///
    /// The variable `RINGMARK_CONFORM_FILTER` sets the [filter](Self::filter).
    ///
    /// # Panics
    /// If it is not called on the test's own thread, whose name is the test's.
    pub fn in_test(subjects: Vec<Subject>) -> Self {
        if let Some(assignment) = Assignment::of_this_process() {
            let subject = subjects.iter().find(|it| it.name() == assignment.subject());
            assignment.run(subject.expect("the test must name the same subjects each time"));
        }
        let test = thread::current().name().map(str::to_owned);
        let test = test.expect("call `Suite::in_test` on the test's own thread");
        let arguments = [&test, "--exact", "--nocapture", "--include-ignored"].map(str::to_owned);
        let repeat =
            move |case: &str, _: &str| format!("{FILTER_VARIABLE}={case} cargo test {test}");
        Self::in_program(subjects, arguments, repeat)
            .filter(env::var(FILTER_VARIABLE).unwrap_or_default())
    }

    /// Runs only the cases that [`Case::matching`] gives.
    pub fn filter(self, filter: impl Into<String>) -> Self {
        Self {
            filter: filter.into(),
            ..self
        }
    }

    /// How many cases run at once; by default six for each CPU, and at most 32.
    pub fn jobs(self, jobs: NonZero<usize>) -> Self {
        Self { jobs, ..self }
    }

    /// How long a case waits for something that must happen; 10 s by default. The watchdog allows three times that.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Runs every case on every subject that it applies to. A subject that is unavailable gets skips.
    pub fn run(&self) -> Result<Matrix, SuiteError> {
        self.run_with(|_| ControlFlow::Continue(()))
    }

    /// Like [`run`](Self::run), with a callback that is called often and can stop the run.
    pub fn run_with(
        &self,
        mut watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Matrix, SuiteError> {
        let started = Instant::now();
        let (columns, plan) = self.plan()?;
        let scratch = tempfile::Builder::new()
            .prefix("ringmark-conform-")
            .tempdir()?;
        let skipped =
            |(.., skip): &Planned| Some(CaseOutcome::new(CaseStatus::Skip, skip.as_ref()?));
        let mut verdicts: Vec<_> = plan.iter().map(skipped).collect();
        let mut waiting = plan
            .iter()
            .enumerate()
            .filter(|(_, (_, _, skip))| skip.is_none());
        let mut running: Vec<(usize, Launched)> = Vec::new();
        let mut progress = Progress {
            done: verdicts.iter().flatten().count(),
            total: plan.len(),
        };
        while progress.done < progress.total {
            if watch(progress).is_break() {
                return Err(SuiteError::Stopped);
            }
            if running.len() < self.jobs.get()
                && let Some((at, (case, subject, _))) = waiting.next()
            {
                let assignment = Assignment {
                    case: case.id(),
                    subject: subject.name().to_owned(),
                    patience: self.patience,
                };
                running.push((
                    at,
                    Launched::start(&self.arguments, &assignment, scratch.path())?,
                ));
            } else {
                thread::sleep(LOOK_EVERY);
            }
            for (at, launched) in &mut running {
                verdicts[*at] = launched.verdict()?;
            }
            progress.done += running
                .extract_if(.., |(at, _)| verdicts[*at].is_some())
                .count();
        }
        let cells = plan.iter().zip(verdicts.into_iter().flatten());
        let cells = cells.map(|((case, subject, _), mut cell)| {
            (cell.id, cell.group) = (case.id(), case.group().to_owned());
            cell.subject = subject.name().to_owned();
            if let Some(failure) = &mut cell.failure {
                failure.rule = case.rule().to_owned();
                failure.repeat = (self.repeat)(&cell.id, &cell.subject);
                cell.detail = crate::report::explain(failure);
            }
            cell
        });
        Ok(Matrix {
            columns,
            cells: cells.collect(),
            time: started.elapsed(),
        })
    }

    /// The cells, each with the reason to skip it if there is one.
    fn plan(&self) -> Result<(Vec<Column>, Vec<Planned<'_>>), SuiteError> {
        let cases = Case::matching(&self.filter);
        if cases.is_empty() {
            return Err(SuiteError::NoMatch(self.filter.clone()));
        }
        let column = |subject: &Subject| Column {
            subject: subject.name().to_owned(),
            is_variant: subject.is_variant(),
            unavailable: subject.probe().err().map(|cause| cause.to_string()),
        };
        let columns: Vec<_> = self.subjects.iter().map(column).collect();
        let traits: Vec<_> = self.subjects.iter().map(Subject::traits).collect();
        let mut plan = Vec::new();
        for case in cases {
            let lacking = case
                .declaration
                .body
                .err()
                .map(|needs| format!("it needs {needs}, which {} lacks", crate::sys::NAME));
            for ((subject, column), traits) in self.subjects.iter().zip(&columns).zip(&traits) {
                if case.applies_to(subject, *traits) {
                    plan.push((
                        case,
                        subject,
                        column.unavailable.clone().or(lacking.clone()),
                    ));
                }
            }
        }
        if plan.is_empty() {
            return Err(SuiteError::NoneApplies(self.filter.clone()));
        }
        Ok((columns, plan))
    }

    /// Runs the suite, prints the matrix, and panics if a case fails or none passes.
    ///
    /// If the variable `RINGMARK_NO_SKIPS` is set, a skip is a failure too.
    #[track_caller]
    pub fn assert_passes(&self) {
        let matrix = self.run().unwrap_or_else(|error| panic!("{error}"));
        // Past the test runner's capture, so that skips show in a run that passes.
        let _ = write!(io::stderr(), "\n{matrix}");
        let tally = matrix.tally();
        assert!(tally.failed == 0, "the queue breaks the contract: {tally}");
        assert!(tally.passed > 0, "no case could run: {tally}");
        assert!(
            tally.skipped == 0 || env::var_os(NO_SKIPS_VARIABLE).is_none(),
            "{NO_SKIPS_VARIABLE} is set: {tally}"
        );
    }
}

type Planned<'a> = (Case, &'a Subject, Option<String>);

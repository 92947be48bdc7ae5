//! The process that runs one case.

use std::io::Write;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, panic, process};

use serde::{Deserialize, Serialize};

use crate::support::leaks::Baseline;
use crate::{Case, CaseOutcome, CaseStatus, Subject, sys};

pub(crate) const VARIABLE: &str = "RINGMARK_CONFORM_CASE";

/// Tells the verdict from whatever else the process prints.
pub(crate) const VERDICT_MARK: &str = "ringmark-verdict ";

pub(crate) const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

static PATIENCE: OnceLock<Duration> = OnceLock::new();

/// How long a case waits for something that must happen.
pub(crate) fn patience() -> Duration {
    PATIENCE.get().copied().unwrap_or(DEFAULT_PATIENCE)
}

/// The case and the subject that a [`Suite`](crate::Suite) started this process for.
#[derive(Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub(crate) case: String,
    pub(crate) subject: String,
    pub(crate) patience: Duration,
}

impl Assignment {
    /// `None` unless a suite started this process.
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&env::var(VARIABLE).ok()?).ok()
    }

    /// The subject's name.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// Runs the case, reports to the suite and ends the process.
    pub fn run(self, subject: &Subject) -> ! {
        PATIENCE.get_or_init(|| self.patience);
        sys::prepare_case_process();
        // Ending the process here means that no fiber or thread can swallow a failure.
        panic::set_hook(Box::new(|panic| {
            let seen = panic.payload_as_str().unwrap_or("a panic").to_owned();
            let place = panic.location().map(ToString::to_string);
            conclude(CaseOutcome::failed("no error and no panic", seen, place))
        }));
        let case = Case::all().find(|case| case.id() == self.case);
        let declaration = case.expect("the suite names its own cases").declaration;
        let body = declaration
            .body
            .expect("the suite skips what this platform lacks");
        let baseline = Baseline::take();
        body(&subject.with(declaration.capabilities));
        baseline.check();
        conclude(CaseOutcome::new(CaseStatus::Pass, ""))
    }
}

pub(crate) fn conclude(verdict: CaseOutcome) -> ! {
    let line = match PATIENCE.get() {
        Some(_) => VERDICT_MARK.to_owned() + &serde_json::to_string(&verdict).unwrap_or_default(),
        // No suite is listening: this is a soak.
        None => match &verdict.failure {
            Some(failure) => format!("Fail({failure:#?})"),
            None => format!("{:?}({:?})", verdict.status, verdict.detail),
        },
    };
    // Not `println!`, which a test runner captures. If it fails, the suite reports a missing verdict.
    let _ = std::io::stdout().write_all(format!("\n{line}\n").as_bytes());
    process::exit((verdict.status == CaseStatus::Fail).into())
}

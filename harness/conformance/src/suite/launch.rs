//! One case's process, as the suite sees it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::assignment::{VARIABLE, VERDICT_MARK};
use crate::{Assignment, CaseOutcome, CaseStatus, sys};

const WATCHDOG_IN_PATIENCES: u32 = 3;
const SHOWN_LINES: usize = 30;

/// Dropping it kills the process.
pub(super) struct Launched {
    child: Child,
    /// A file, since a process would block on a full pipe.
    output: File,
    started: Instant,
    watchdog: Duration,
}

impl Launched {
    pub fn start(
        arguments: &[OsString],
        assignment: &Assignment,
        scratch: &Path,
    ) -> io::Result<Self> {
        let output = tempfile::tempfile_in(scratch)?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(arguments)
            .env(VARIABLE, serde_json::to_string(assignment)?)
            // What a failed case leaves behind goes with the suite's folder.
            .envs([("TMPDIR", scratch), ("TMP", scratch)])
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        Ok(Self {
            child: sys::spawn_case_process(&mut command)?,
            output,
            started: Instant::now(),
            watchdog: assignment.patience.saturating_mul(WATCHDOG_IN_PATIENCES),
        })
    }

    /// `None` while it runs.
    pub fn verdict(&mut self) -> io::Result<Option<CaseOutcome>> {
        let time = self.started.elapsed();
        let status = self.child.try_wait()?;
        if status.is_none() && time < self.watchdog {
            return Ok(None);
        }
        self.stop();
        let mut output = Vec::new();
        self.output.rewind()?;
        self.output.read_to_end(&mut output)?;
        let mut outcome = judge(status, &String::from_utf8_lossy(&output), self.watchdog);
        outcome.seconds = time.as_secs_f64();
        Ok(Some(outcome))
    }

    fn stop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The first verdict counts: it may come from a forked child, whose parent then fails in turn.
fn judge(status: Option<ExitStatus>, output: &str, watchdog: Duration) -> CaseOutcome {
    let verdict: Option<CaseOutcome> = output
        .lines()
        .find_map(|line| serde_json::from_str(line.strip_prefix(VERDICT_MARK)?).ok());
    let ending = match (verdict, status) {
        (Some(verdict), _) if verdict.status == CaseStatus::Fail => return verdict,
        (Some(verdict), Some(status)) if status.success() => return verdict,
        (None, Some(status)) if status.success() => "its process ended with no verdict".to_owned(),
        (_, Some(status)) => format!("its process ended with {status}"),
        (_, None) => format!("it hung, and the watchdog killed it after {watchdog:?}"),
    };
    let is_news = |line: &&str| !line.is_empty() && !line.starts_with(VERDICT_MARK);
    let printed = output.lines().filter(is_news).take(SHOWN_LINES);
    let seen = printed.fold(ending, |seen, line| seen + "\n" + line);
    CaseOutcome::failed("the case runs to its end", seen, None)
}

//! What the measuring commands share: from a plan to a saved result, its page and its table.
//!
//! ```text
//! let (mut session, mut result) = Session::open(&plan, &options)?;
//! session.measure(&plan, &mut result);
//! session.publish(&result, &analysis::report(&result), json)
//! ```

mod folder;
pub mod machine;
pub mod options;
pub mod programs;
pub mod sustain;

use std::time::{Duration, Instant};

use anyhow::Result;
use ringmark_reports::Report;

pub use folder::Folder;
pub use options::Options;

use crate::exit::{Exit, catch_interrupts};
use crate::measure;
use crate::plan::{Plan, budget, preflight};
use crate::result::{self, Ending, RunResult};
use crate::stage::Processes;
use crate::terminal::{self, Progress};

/// Saving waits at least this long, and long enough to take no more than 2% of the time.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// A command that needs more of the budget than this for one run can get no verdict in it.
const WATCH_SHARE: f64 = 0.05;
const SHORTEST_WATCH: Duration = Duration::from_secs(2);

pub struct Session {
    pub stage: Processes,
    pub recorder: Recorder,
    began: Instant,
    budget: Duration,
    details: bool,
}

/// Shows progress and saves the result as it grows.
pub struct Recorder {
    pub folder: Folder,
    pub progress: Progress,
    next_save: Instant,
}

impl Session {
    /// Checks the plan against the machine, and saves a result that has no rounds yet.
    pub fn open(plan: &Plan, options: &Options) -> Result<(Self, RunResult)> {
        let setup = options.setup(plan)?;
        let machine = machine::describe(&setup);
        let shortfall = sustain::shortfall(plan, options.sustain, options.budget);
        let result = RunResult {
            warnings: machine::warnings(plan, &setup, &machine),
            machine,
            ..RunResult::new(plan.goal, setup, plan.groups())
        };
        let session = Self::resume(
            plan,
            &result,
            || Folder::create(options.out.as_deref()),
            options,
        )?;
        if let Some(shortfall) = shortfall {
            terminal::complain("warning", &shortfall);
        }
        Ok((session, result))
    }

    /// Continues a result. The folder is asked for only once all checks have passed.
    pub fn resume(
        plan: &Plan,
        result: &RunResult,
        folder: impl FnOnce() -> Result<Folder>,
        options: &Options,
    ) -> Result<Self> {
        let began = Instant::now();
        preflight::check(plan, &result.setup)?;
        budget::check(plan, options.budget)?;
        let mut stage = Processes::new(&result.setup, options.timeout)?;
        stage.longest_watch = options.budget.mul_f64(WATCH_SHARE).max(SHORTEST_WATCH);
        for contest in &plan.contests {
            // One that may be left out meets the same error in its first round.
            if let (Err(error), false) = (stage.prepare(&contest.workload), contest.optional) {
                return Err(error.into());
            }
        }
        catch_interrupts()?;
        let folder = folder()?;
        result::save(result, &folder.result)?;
        let recorder = Recorder {
            folder,
            progress: Progress::new(options.budget),
            next_save: began,
        };
        Ok(Self {
            stage,
            recorder,
            began,
            budget: options.budget,
            details: options.details,
        })
    }

    /// What is left for measuring. A hundredth of the budget is kept for writing the report.
    pub fn time_left(&self) -> Duration {
        self.budget
            .mul_f64(0.99)
            .saturating_sub(self.began.elapsed())
    }

    /// Adds rounds until the plan's goal is reached or the budget is spent. The result's groups
    /// are those of the plan, and its ending tells whether all went well.
    pub fn measure(&mut self, plan: &Plan, result: &mut RunResult) {
        let budget = self.time_left();
        let recorder = &mut self.recorder;
        measure::measure(plan, result, &mut self.stage, budget, &mut |result| {
            recorder.progress.show(|| {
                let (decided, all) = measure::progress(result);
                format!("{decided} of {all} workloads decided")
            });
            recorder.save_if_due(result)
        });
    }

    /// Saves the result and the page, and prints the table or the JSON. The exit is that of the
    /// result's ending: a verdict is the caller's business.
    pub fn publish(self, result: &RunResult, report: &Report, json: bool) -> Result<Exit> {
        let output = if json {
            ringmark_reports::json(report)
        } else {
            self.text(report)
        };
        self.publish_with(result, report, &output)
    }

    /// The answer and the table that was asked for.
    pub fn text(&self, report: &Report) -> String {
        match self.details {
            true => terminal::details(report),
            false => terminal::text(report),
        }
    }

    /// The same, for a command that prints something of its own.
    pub fn publish_with(self, result: &RunResult, report: &Report, output: &str) -> Result<Exit> {
        let Self {
            recorder: Recorder {
                folder, progress, ..
            },
            stage,
            details,
            ..
        } = self;
        drop((stage, progress));
        // The figures are printed even if they cannot be saved.
        let saved = folder.save(result, report);
        terminal::print(output)?;
        for warning in &result.warnings {
            terminal::complain("warning", warning);
        }
        if let Err(error) = saved {
            terminal::complain("error", &format!("{error:#}"));
            return Ok(Exit::CouldNotMeasure);
        }
        terminal::complain(
            "saved",
            &format!("{} and {}", folder.result.display(), folder.page.display()),
        );
        if !details {
            let words = [
                "ringmark",
                "report",
                &folder.result.to_string_lossy(),
                "--format",
                "text",
            ];
            terminal::complain("for every figure", &shell_words::join(words));
        }
        Ok(match &result.ending {
            Ending::Finished => Exit::Fine,
            Ending::Failed { reason } => {
                terminal::complain("error", reason);
                Exit::CouldNotMeasure
            }
            Ending::Interrupted | Ending::Running => {
                terminal::complain("interrupted", "the result is marked incomplete");
                Exit::Interrupted
            }
        })
    }
}

impl Recorder {
    pub fn save_if_due(&mut self, result: &RunResult) -> Result<()> {
        let now = Instant::now();
        if now >= self.next_save {
            result::save(result, &self.folder.result)?;
            self.next_save = now + SAVE_EVERY.max(now.elapsed() * 50);
        }
        Ok(())
    }
}

//! `ringmark gate`

mod ending;
mod github;
mod resume;

use std::path::PathBuf;

use anyhow::Result;
use ringmark_reports::GateVerdict;
use ringmark_workloads::Subject;

use crate::analysis::gate::{Judgement, Terms};
use crate::exit::Exit;
use crate::plan::{Plan, defaults};
use crate::result::{Ending, RunResult};
use crate::session::{Options, Session, programs};
use crate::stats::Tolerance;
use crate::terminal;
pub use github::tell_error;

#[derive(clap::Args)]
pub struct Args {
    /// The subject as it was, such as `poll:binary=old/ringmark` or `exec:node old.js`
    #[arg(long, value_name = "SUBJECT", required_unless_present = "resume")]
    base: Option<Subject>,
    /// The subject as it would become
    #[arg(long, value_name = "SUBJECT", required_unless_present = "resume")]
    head: Option<Subject>,
    /// Pass when the head is proved within this; fail when it is proved worse by a third of it
    /// [default: 3%; 6% between two builds of ringmark, unless only `socket` or `serve` is gated]
    #[arg(long, value_name = "PERCENT")]
    tolerance: Option<Tolerance>,
    /// Exit with 0, not 3, when the budget ends without a verdict, unless the head looks far worse
    #[arg(long)]
    allow_inconclusive: bool,
    /// Add rounds to an earlier gate's result [default: the one in --out]
    #[arg(long, value_name = "RESULT")]
    resume: Option<Option<PathBuf>>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args, json: bool) -> Result<Exit> {
    let (plan, mut session, mut result) = match (&args.resume, &args.base, &args.head) {
        (None, Some(base), Some(head)) => {
            let defaults = || defaults::gate_workloads(&[base.clone(), head.clone()]);
            let workloads = args.options.workloads().unwrap_or_else(defaults);
            let tolerance = args
                .tolerance
                .unwrap_or_else(|| defaults::gate_tolerance(base, head, &workloads));
            let plan = Plan::gate(base, head, workloads, tolerance);
            let (mut session, mut result) = Session::open(&plan, &args.options)?;
            result.setup.programs = programs::loaded(&plan, &mut session.stage);
            session.recorder.save_if_due(&result)?;
            (plan, session, result)
        }
        _ => resume::open(&args)?,
    };
    session.measure(&plan, &mut result);
    trace_regressions(&plan, &mut result, &mut session);

    let saved = session
        .recorder
        .folder
        .result
        .to_string_lossy()
        .into_owned();
    Ok(match ending::publish(session, &mut result, json)? {
        (Exit::Fine, GateVerdict::Regression) => Exit::Failure,
        (Exit::Fine, GateVerdict::Inconclusive) => {
            let command = shell_words::join(["ringmark", "gate", "--resume", &saved]);
            terminal::complain("to add rounds", &command);
            match args.allow_inconclusive.then(|| why_not_excused(&result)) {
                Some(None) => Exit::Fine,
                Some(Some(why)) => {
                    terminal::complain("not excused", why);
                    Exit::Inconclusive
                }
                None => Exit::Inconclusive,
            }
        }
        (exit, _) => exit,
    })
}

/// `--allow-inconclusive` is for a noisy machine, and not for these.
fn why_not_excused(result: &RunResult) -> Option<&'static str> {
    let terms = Terms::of(result)?;
    let groups = || result.groups.iter();
    if groups().any(|group| Judgement::new(group, terms).looks_gross()) {
        Some("the head looks far worse, and only the budget was lacking to prove it")
    } else {
        groups()
            .any(|group| group.rounds.is_empty())
            .then_some("nothing was measured")
    }
}

/// Counts both sides' system calls from outside, where the gate has failed.
fn trace_regressions(plan: &Plan, result: &mut RunResult, session: &mut Session) {
    let Some(terms) = Terms::of(result) else {
        return;
    };
    if result.ending != Ending::Finished || plan.subjects().any(|it| it.kind().is_outside()) {
        return;
    }
    for (contest, group) in plan.contests.iter().zip(&mut result.groups) {
        if Judgement::new(group, terms).has_failed() {
            for (subject, entry) in contest.subjects.iter().zip(&mut group.subjects) {
                entry.trace = Some(session.stage.trace(&contest.workload, subject));
            }
        }
    }
}

//! `ringmark advise`: diagnose the machine, run conformance, then measure.

use std::time::Duration;

use anyhow::Result;
use ringmark_conformance::Subject;
use ringmark_engine::spec::QueueKind::{self, Mixed, Poll, Threads, Uring};
use ringmark_reports::{CaseOutcome, Tally};

use super::conform;
use crate::advice::course::{self, Measurer};
use crate::advice::{self, Workloads, questions};
use crate::analysis;
use crate::doctor::probe::{Outcome, Symptom};
use crate::doctor::trials::DEFERRED_TASK_WORK;
use crate::doctor::{Diagnosis, is_in_memory};
use crate::exit::Exit;
use crate::plan::{Limits, Plan, budget, preflight};
use crate::result::{Ending, Inquiry, RunResult, Setup};
use crate::session::{Options, Session};
use crate::terminal;

#[derive(clap::Args)]
#[command(mut_arg("budget", |budget| budget.default_value("160s").help("The longest that measuring may take, after conformance")))]
pub struct Args {
    /// Give the advice only, without checking the RFC's claims
    #[arg(long)]
    no_claims: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(Args { no_claims, options }: Args, json: bool) -> Result<Exit> {
    let place = Setup {
        placement: options.cpus.choose()?,
        dir: options.dir.clone().unwrap_or(".".into()),
        ..Setup::default()
    };
    let diagnosis = Diagnosis::make(&place)?;
    let io_uring_kills = matches!(
        diagnosis.io_uring(),
        Some(Outcome::Refused {
            symptom: Symptom::Killed,
            ..
        })
    );
    let mut inquiry = Inquiry {
        io_uring_refusal: refusal(&diagnosis),
        memory_file_system: crate::sys::file_system(&place.dir).filter(|kind| is_in_memory(kind)),
        defers_task_work: (diagnosis.features.iter())
            .find(|it| it.name == DEFERRED_TASK_WORK)
            .map(|it| matches!(it.outcome, Outcome::Works)),
        ..Inquiry::default()
    };
    let own = options.workloads().unwrap_or_default();
    for workload in &own {
        preflight::cpus(workload, &place.placement.cpus)?;
    }
    let limits = Limits::here(&place.placement.cpus);
    let workloads = Workloads {
        own: &own,
        files_in_memory: inquiry.memory_file_system.is_some(),
        has_client: place.placement.cpus.len() > 1,
    };
    let choose = |usable: &[QueueKind]| {
        let mut chosen = questions::choose(usable, &workloads, !no_claims);
        let notices = questions::fit(&mut chosen, &own, &limits);
        (chosen, notices)
    };

    // A plan that takes conformance for granted has whatever is wrong with the call refused at once.
    let (hoped_for, mut notices) = choose(&[Uring, Threads, Poll, Mixed]);
    let hoped_for = questions::plan(&hoped_for, &own);
    let needed: Duration = hoped_for.contests.iter().map(budget::usual_time).sum();
    notices.extend((needed > options.budget).then(|| {
        format!(
            "the budget is too short for every question, so the queues come first; for all, give about --budget {}",
            budget::roughly(needed)
        )
    }));
    let (folder, mut result) = Session::open(&hoped_for, &options)
        .map(|(session, result)| (session.recorder.folder, result))?;
    for notice in &notices {
        terminal::complain("warning", notice);
    }
    result.warnings.extend(notices);
    let distortions = diagnosis
        .distortions
        .iter()
        .filter(|it| it.name != "debug build");
    result.warnings.extend(
        distortions.filter_map(|it| Some(format!("{} {}", it.effect, it.remedy.as_ref()?))),
    );

    match conformance(io_uring_kills)? {
        Some(cases) => {
            inquiry.conformance = cases;
            inquiry.questions = choose(&advice::conforming(&inquiry.conformance)).0;
            result.ending = Ending::Finished;
        }
        None => result.ending = Ending::Interrupted,
    }
    let plan = questions::plan(&inquiry.questions, &own);
    let failed = Tally::of(&inquiry.conformance).failed > 0;
    result.inquiry = Some(inquiry);
    let mut session = Session::resume(&plan, &result, || Ok(folder), &options)?;
    course::follow(&mut result, &own, &mut session);
    let report = analysis::report(&result);
    Ok(match session.publish(&result, &report, json)? {
        Exit::Fine if failed => Exit::Failure,
        exit => exit,
    })
}

impl Measurer for Session {
    fn time_left(&self) -> Duration {
        self.time_left()
    }

    fn measure(&mut self, plan: &Plan, result: &mut RunResult) {
        self.measure(plan, result);
    }
}

/// The whole suite; `None` if it was interrupted.
fn conformance(io_uring_kills: bool) -> Result<Option<Vec<CaseOutcome>>> {
    let mut subjects = Subject::defaults();
    // A mixed queue tries io_uring first. With no case run on it, it is not measured either.
    let is_safe = |it: &Subject| {
        it.spec()
            .is_some_and(|it| matches!(it.kind, Poll | Threads))
    };
    subjects.retain(|subject| !io_uring_kills || is_safe(subject));
    let matrix = conform::run_with_progress(&conform::suite(subjects))?;
    Ok(matrix.map(|matrix| matrix.cells))
}

fn refusal(diagnosis: &Diagnosis) -> Option<String> {
    match (diagnosis.io_uring()?, diagnosis.causes.first()) {
        (
            Outcome::Refused {
                symptom: Symptom::OtherSystem,
                ..
            },
            _,
        ) => None,
        (Outcome::Refused { .. }, Some(cause)) => {
            Some(format!("{} {}", cause.evidence, cause.remedy))
        }
        _ => None,
    }
}

//! `ringmark advise`: diagnose the machine, run conformance, then measure.

use std::time::Duration;

use anyhow::Result;
use ringmark_conformance::Subject;
use ringmark_engine::spec::QueueKind::{self, Poll, Threads, Uring};
use ringmark_reports::{CaseOutcome, Tally};

use super::conform;
use crate::advice::{self, questions};
use crate::analysis;
use crate::doctor::probe::{Outcome, Symptom};
use crate::doctor::{Diagnosis, is_in_memory};
use crate::exit::Exit;
use crate::plan::{Limits, budget, preflight};
use crate::result::{Ending, Inquiry, Question, Setup, Topic};
use crate::session::{Options, Session};
use crate::terminal;

/// The share of the budget that one workload and baseline may take beyond the usual rounds.
const OVERTIME_SHARE: f64 = 0.06;

#[derive(clap::Args)]
#[command(mut_arg("budget", |budget| budget.default_value("140s").help("The longest that measuring may take, after conformance")))]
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
        overtime_s: options.budget.as_secs_f64() * OVERTIME_SHARE,
        ..Inquiry::default()
    };
    let own = options.workloads().unwrap_or_default();
    for workload in &own {
        preflight::cpus(workload, &place.placement.cpus)?;
    }
    let limits = Limits::here(&place.placement.cpus);
    let choose = |backends: &[QueueKind], inquiry: &Inquiry| {
        let mut chosen = questions::choose(backends, inquiry, &own, !no_claims);
        // An embedded Ring tries io_uring first.
        chosen.retain(|question| !(io_uring_kills && question.topic == Topic::Embedding));
        let notices = questions::fit(&mut chosen, &own, &limits);
        (chosen, notices)
    };
    // Without the user's own workloads there is no advice on the queues.
    let plan_of = |questions: &[Question]| {
        let mut plan = questions::plan(questions);
        for contest in &mut plan.contests[..questions::stages(questions)[0]] {
            contest.optional = !own.contains(&contest.workload);
        }
        plan
    };

    // A plan that takes conformance for granted has whatever is wrong with the call refused at once.
    let (hoped_for, mut notices) = choose(&[Uring, Threads, Poll], &inquiry);
    let hoped_for = plan_of(&hoped_for);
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
            inquiry.questions = choose(&advice::conforming(&inquiry.conformance), &inquiry).0;
            result.ending = Ending::Finished;
        }
        None => result.ending = Ending::Interrupted,
    }
    let plan = plan_of(&inquiry.questions);
    let stages = questions::stages(&inquiry.questions);
    let failed = Tally::of(&inquiry.conformance).failed > 0;
    result.inquiry = Some(inquiry);
    let mut session = Session::resume(&plan, &result, || Ok(folder), &options)?;
    if !plan.contests.is_empty() {
        result.groups.clear();
    }
    for stage in stages {
        let has_time = result.groups.is_empty() || !session.time_left().is_zero();
        if result.ending == Ending::Finished && has_time && stage > result.groups.len() {
            result
                .groups
                .extend(plan.groups().drain(result.groups.len()..stage));
            session.measure(&plan, &mut result);
        }
    }
    let report = analysis::report(&result);
    let output = if json {
        ringmark_reports::json(&report)
    } else {
        advice::text(&report)
    };
    Ok(match session.publish_with(&result, &report, &output)? {
        Exit::Fine if failed => Exit::Failure,
        exit => exit,
    })
}

/// The whole suite; `None` if it was interrupted.
fn conformance(io_uring_kills: bool) -> Result<Option<Vec<CaseOutcome>>> {
    let mut subjects = Subject::defaults();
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

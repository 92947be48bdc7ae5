//! `ringmark calibrate`

use std::time::Duration;

use anyhow::Result;
use ringmark_reports::GateVerdict;
use ringmark_workloads::Subject;

use crate::analysis::gate::{Judgement, Terms};
use crate::analysis::{self, calibration};
use crate::exit::{Exit, wrong_call};
use crate::measure::measure;
use crate::plan::{Contest, Plan, defaults};
use crate::result::{Ending, Goal, Round, RunResult, Setup, Trial};
use crate::session::{Options, Session, options};
use crate::stats::Tolerance;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The built-in subject to gate against itself, and against a slowed copy
    #[arg(short, long, default_value = "poll")]
    subject: Subject,
    /// The gate's tolerance, and the size of the planted slowdown
    #[arg(long, value_name = "PERCENT", default_value = "3%")]
    tolerance: Tolerance,
    /// The most trials of each kind on each workload; the budget may allow fewer
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// The budget of one trial
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = options::time)]
    trial_budget: Duration,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args, json: bool) -> Result<Exit> {
    // The trials' rounds are pooled under this plan, whose ratios show what was really planted.
    let plan = pooled_plan(&args)?;
    let (mut session, mut result) = Session::open(&plan, &args.options)?;
    result.ending = run_trials(&args, &plan, &mut session, &mut result)?;

    let report = analysis::report(&result);
    let calibrations = calibration::of(&result.trials);
    let output = if json {
        let mut document: serde_json::Value =
            serde_json::from_str(&ringmark_reports::json(&report))?;
        document["calibration"] = serde_json::to_value(&calibrations)?;
        format!("{document:#}\n")
    } else {
        terminal::text(&report)
    };
    let tried_all = result.trials.len() >= plan.contests.len();
    Ok(match session.publish_with(&result, &report, &output)? {
        Exit::Fine if !tried_all => Exit::Inconclusive,
        exit => exit,
    })
}

/// Two contests for each workload: unchanged, then planted.
fn pooled_plan(
    Args {
        subject,
        tolerance,
        options,
        ..
    }: &Args,
) -> Result<Plan> {
    let slowed = subject.with_slow(tolerance.percent()).ok();
    let Some(slowed) = slowed.filter(|_| !subject.to_string().contains("slow=")) else {
        return Err(wrong_call(format!(
            "no slowdown can be planted in `{subject}`; calibrate a built-in subject without `slow=`, \
             with `-w serve` to learn about outside ones"
        )));
    };
    let workloads = options
        .workloads()
        .unwrap_or_else(|| defaults::gate_workloads(&[]));
    let contests = workloads.iter().flat_map(|workload| {
        [subject, &slowed]
            .map(|head| Contest::new(workload.clone(), vec![subject.clone(), head.clone()]))
    });
    Ok(Plan {
        goal: Goal::Compare { narrow: false },
        contests: contests.collect(),
        subjects_named: true,
    })
}

fn run_trials(
    args: &Args,
    plan: &Plan,
    session: &mut Session,
    result: &mut RunResult,
) -> Result<Ending> {
    let mut seeds = fastrand::Rng::with_seed(result.setup.seed);
    let contests = plan.contests.iter().enumerate().cycle();
    for (index, contest) in contests.take(plan.contests.len() * args.trials as usize) {
        // A trial that the end of the budget cut off would count against the gate.
        let longest_s = result
            .trials
            .iter()
            .map(|trial| trial.took_s)
            .fold(0.0, f64::max);
        if session.time_left().as_secs_f64() <= longest_s.min(args.trial_budget.as_secs_f64()) {
            break;
        }
        let (base, head) = (&contest.subjects[0], &contest.subjects[1]);
        let gate = Plan::gate(base, head, vec![contest.workload.clone()], args.tolerance);
        let setup = Setup {
            seed: seeds.u64(..),
            ..result.setup.clone()
        };
        let mut trial = RunResult::new(gate.goal, setup, gate.groups());
        let budget = session.time_left().min(args.trial_budget);
        let (progress, done) = (&mut session.recorder.progress, result.trials.len());
        measure(&gate, &mut trial, &mut session.stage, budget, &mut |_| {
            progress.show(|| format!("{done} trials done"));
            Ok(())
        });
        if trial.ending != Ending::Finished {
            return Ok(trial.ending);
        }
        let terms = Terms::of(&trial).expect("a trial is a gate");
        let verdict = Judgement::new(&trial.groups[0], terms).verdict();
        pool(
            result,
            index,
            trial,
            verdict,
            (base != head).then_some(args.tolerance),
        );
        session.recorder.save_if_due(result)?;
    }
    Ok(Ending::Finished)
}

fn pool(
    result: &mut RunResult,
    index: usize,
    mut trial: RunResult,
    verdict: GateVerdict,
    planted: Option<Tolerance>,
) {
    let (own, pooled) = (trial.groups.remove(0), &mut result.groups[index]);
    let (rounds, took_s) = (own.rounds.len(), trial.elapsed_s);
    result.trials.push(Trial {
        workload: own.workload,
        planted,
        verdict,
        rounds,
        took_s,
    });
    let later = |round: Round| Round {
        at_s: result.elapsed_s + round.at_s,
        ..round
    };
    pooled.rounds.extend(own.rounds.into_iter().map(later));
    pooled.repeated += own.repeated;
    (pooled.subjects, pooled.definition) = (own.subjects, own.definition);
    result.elapsed_s += took_s;
}

//! `ringmark calibrate`

use std::time::Duration;

use anyhow::Result;
use ringmark_workloads::{Plant, Subject};

use crate::analysis::gate::{HEAD, Judgement, Terms};
use crate::analysis::{self, calibration};
use crate::exit::{Exit, wrong_call};
use crate::measure::measure;
use crate::plan::{Contest, Plan, defaults};
use crate::result::{Ending, Goal, Round, RunResult, Setup, Trial};
use crate::session::{Options, Session, options, sustain};
use crate::stats::Tolerance;

/// The share of the budget that goes to trials of quick rounds, until they have all been run.
const QUICK_SHARE: f64 = 0.6;
/// A whole gate may need this many sustained rounds.
const SUSTAINED_ROUNDS: u32 = 3;

#[derive(clap::Args)]
#[command(mut_arg("budget", |budget| budget.default_value("10m")))]
pub struct Args {
    /// The built-in subject to gate against itself, and against copies with planted faults
    #[arg(short, long, default_value = "poll")]
    subject: Subject,
    /// The gate's tolerance, and the size of the planted slowdown
    #[arg(long, value_name = "PERCENT", default_value = "3%")]
    tolerance: Tolerance,
    /// The most trials of each kind on each workload; the budget may allow fewer
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// The budget of one trial, beside its sustained rounds
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = options::time)]
    trial_budget: Duration,
    #[command(flatten)]
    options: Options,
}

/// One kind of trial on one workload.
struct Kind {
    gate: Plan,
    /// The group in which a quick trial's rounds are pooled. A whole gate has none.
    pool: Option<usize>,
    planted: Option<Tolerance>,
    fault: Option<Plant>,
    trials: u32,
    spent_s: f64,
    longest_s: f64,
}

pub fn run(args: Args, json: bool) -> Result<Exit> {
    // The trials' rounds are pooled under this plan, whose ratios show what was really planted.
    let plan = pooled_plan(&args)?;
    let kinds = kinds(&args, &plan);
    // Each trial has its own sustained round, and the pool none.
    let mut options = args.options.clone();
    options.sustain = None;
    let (mut session, mut result) = Session::open(&plan, &options)?;
    result.ending = run_trials(&args, kinds, &mut session, &mut result)?;

    let report = analysis::report(&result);
    let calibrations = calibration::of(&result.trials);
    let output = if json {
        let mut document: serde_json::Value =
            serde_json::from_str(&ringmark_reports::json(&report))?;
        document["calibration"] = serde_json::to_value(&calibrations)?;
        format!("{document:#}\n")
    } else {
        session.text(&report)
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
    let Some(slowed) = slowed.filter(|_| {
        !["slow=", "plant="]
            .iter()
            .any(|it| subject.to_string().contains(it))
    }) else {
        return Err(wrong_call(format!(
            "no slowdown can be planted in `{subject}`; calibrate a built-in subject without `slow=` or `plant=`, \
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

fn kinds(args: &Args, plan: &Plan) -> Vec<Kind> {
    let kind = |contest: &Contest, head: &Subject| Kind {
        gate: Plan::gate(
            &args.subject,
            head,
            vec![contest.workload.clone()],
            args.tolerance,
        ),
        pool: None,
        planted: None,
        fault: None,
        trials: 0,
        spent_s: 0.0,
        longest_s: 0.0,
    };
    let quick = plan
        .contests
        .iter()
        .enumerate()
        .map(|(index, contest)| Kind {
            pool: Some(index),
            planted: (contest.subjects[HEAD] != args.subject).then_some(args.tolerance),
            ..kind(contest, &contest.subjects[HEAD])
        });
    let mut kinds = Vec::from_iter(quick);
    for fault in [None].into_iter().chain(Plant::ALL.map(Some)) {
        // The hand-written loops take no plant, and the report says that none was tried.
        let head = fault.map_or(Ok(args.subject.clone()), |it| args.subject.with_plant(it));
        for (contest, head) in plan.contests.iter().step_by(2).zip(head.iter().cycle()) {
            kinds.push(Kind {
                fault,
                ..kind(contest, head)
            });
        }
    }
    kinds
}

/// The kind that is furthest behind its share of the time, of those that can still have a trial.
fn next<'a>(args: &Args, kinds: &'a mut [Kind], left: Duration) -> Option<&'a mut Kind> {
    let quick = kinds.iter().filter(|kind| kind.pool.is_some()).count() as f64;
    let whole = kinds.len() as f64 - quick;
    let behind = |kind: &Kind| match kind.pool {
        Some(_) => kind.spent_s * quick / QUICK_SHARE,
        None => kind.spent_s * whole / (1.0 - QUICK_SHARE),
    };
    // A trial that the end of the budget cut off would count against the gate.
    let fits = |kind: &Kind| {
        let one_round = kind.pool.map_or(2 * sustain(args), |_| Duration::ZERO);
        left.as_secs_f64() > 1.25 * kind.longest_s.max(one_round.as_secs_f64())
    };
    let open = (kinds.iter_mut()).filter(|kind| kind.trials < args.trials && fits(kind));
    open.min_by(|a, b| behind(a).total_cmp(&behind(b)))
}

fn sustain(args: &Args) -> Duration {
    args.options.sustain.unwrap_or(sustain::DEFAULT)
}

fn run_trials(
    args: &Args,
    mut kinds: Vec<Kind>,
    session: &mut Session,
    result: &mut RunResult,
) -> Result<Ending> {
    let mut seeds = fastrand::Rng::with_seed(result.setup.seed);
    while let Some(kind) = next(args, &mut kinds, session.time_left()) {
        let load = kind.pool.is_none().then(|| sustain(args));
        let setup = Setup {
            seed: seeds.u64(..),
            sustain_s: load.map(|load| load.as_secs_f64()),
            ..result.setup.clone()
        };
        let mut trial = RunResult::new(kind.gate.goal, setup, kind.gate.groups());
        let wanted = args.trial_budget + 2 * SUSTAINED_ROUNDS * load.unwrap_or_default();
        let budget = session.time_left().min(wanted);
        let (progress, done) = (&mut session.recorder.progress, result.trials.len());
        measure(
            &kind.gate,
            &mut trial,
            &mut session.stage,
            budget,
            &mut |_| {
                progress.show(|| format!("{done} trials done"));
                Ok(())
            },
        );
        if trial.ending != Ending::Finished {
            return Ok(trial.ending);
        }
        kind.trials += 1;
        kind.spent_s += trial.elapsed_s;
        kind.longest_s = kind.longest_s.max(trial.elapsed_s);
        file(result, kind, trial);
        session.recorder.save_if_due(result)?;
    }
    Ok(Ending::Finished)
}

fn file(result: &mut RunResult, kind: &Kind, mut trial: RunResult) {
    let terms = Terms::of(&trial).expect("a trial is a gate");
    let own = trial.groups.remove(0);
    result.trials.push(Trial {
        workload: own.workload.clone(),
        planted: kind.planted,
        whole: kind.pool.is_none(),
        fault: kind.fault,
        verdict: Judgement::new(&own, terms).verdict(),
        rounds: own.rounds.len(),
        took_s: trial.elapsed_s,
    });
    if let Some(index) = kind.pool {
        let pooled = &mut result.groups[index];
        let later = |round: Round| Round {
            at_s: result.elapsed_s + round.at_s,
            ..round
        };
        pooled.rounds.extend(own.rounds.into_iter().map(later));
        pooled.repeated += own.repeated;
        (pooled.subjects, pooled.definition) = (own.subjects, own.definition);
    }
    result.elapsed_s += trial.elapsed_s;
}

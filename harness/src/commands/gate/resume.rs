//! `--resume`: more rounds count as the same evidence only if nothing else has changed.

use anyhow::Result;
use ringmark_workloads::{SpecError, Workload};

use super::Args;
use crate::analysis::gate::{BASE, HEAD};
use crate::exit::wrong_call;
use crate::plan::{Plan, preflight};
use crate::result::{self, Ending, Goal, RunResult};
use crate::session::{Folder, Session, machine, programs};
use crate::stage::Processes;

pub fn open(args: &Args) -> Result<(Plan, Session, RunResult)> {
    let named = args.resume.clone().flatten();
    let Some(path) = named.as_ref().or(args.options.out.as_ref()) else {
        return Err(wrong_call(
            "--resume needs the folder of an earlier gate, after it or in --out",
        ));
    };
    let refuse = |why: String| wrong_call(format!("cannot resume {}: {why}", path.display()));
    let stale = |why: String| refuse(format!("{why}, so start a new gate"));
    // Before reading, or rounds that were saved meanwhile would be lost.
    let earlier = Folder::of_result(path).claimed()?;
    let mut result = result::load(path)?;
    let plan = plan_of(&result).map_err(refuse)?;
    if let Some(what) = difference(args, &plan, &result)? {
        return Err(stale(format!("{what} is not what it was")));
    }
    let saved = earlier.result.metadata()?.modified()?;
    if let Some(why) = programs::change(&result.setup.programs, saved) {
        return Err(stale(why));
    }
    preflight::check(&plan, &result.setup)?;
    let loaded = programs::loaded(
        &plan,
        &mut Processes::new(&result.setup, args.options.timeout)?,
    );
    if let Some(why) = programs::addition(&result.setup.programs, &loaded) {
        return Err(stale(why));
    }
    if let Some(label) = &args.options.label {
        result.setup.label = Some(label.clone());
    }
    let same_place = |out: &std::path::Path| {
        Folder::of_result(out).result.canonicalize().ok()
            == Folder::of_result(path).result.canonicalize().ok()
    };
    let folder = || match args.options.out.as_deref() {
        Some(out) if !same_place(out) => Folder::create(Some(out)),
        _ => Ok(earlier.clone()),
    };
    let session = Session::resume(&plan, &result, folder, &args.options)?;
    Ok((plan, session, result))
}

fn plan_of(result: &RunResult) -> Result<Plan, String> {
    let Goal::Gate { tolerance } = result.goal else {
        return Err("it is not a gate's result".into());
    };
    // A subject that crashed once must not turn green by being asked again.
    let mut entries = result.groups.iter().flat_map(|group| &group.subjects);
    if let Some(failed) = entries.find(|entry| entry.absence.is_some()) {
        return Err(format!(
            "`{}` failed in it, so start a new gate",
            failed.subject
        ));
    }
    // One that ran out of memory or descriptors is not listed as absent.
    if let Ending::Failed { .. } = result.ending {
        return Err("it ended in an error, so start a new gate".into());
    }
    let parse = || {
        let subject = |side: usize| result.groups[0].subjects[side].subject.spec();
        let workloads = result
            .groups
            .iter()
            .map(|group| group.workload.parse::<Workload>());
        Ok(Plan::gate(
            subject(BASE).map_err(Clone::clone)?,
            subject(HEAD).map_err(Clone::clone)?,
            workloads.collect::<Result<_, _>>()?,
            tolerance,
        ))
    };
    parse().map_err(|error: SpecError| error.to_string())
}

/// The first thing that differs from the earlier gate. What the call leaves out is taken from it.
fn difference(args: &Args, plan: &Plan, result: &RunResult) -> Result<Option<String>> {
    fn differs<T: PartialEq>(given: Option<T>, earlier: T) -> bool {
        given.is_some_and(|given| given != earlier)
    }
    let (options, setup) = (&args.options, &result.setup);
    let subjects = &plan.contests[0].subjects;
    let workloads = plan
        .contests
        .iter()
        .map(|contest| contest.workload.clone())
        .collect();
    let dir = options.dir.as_ref().map(std::path::absolute).transpose()?;
    let here = machine::describe(setup);
    let fixed = [
        ("--base", differs(args.base.as_ref(), &subjects[BASE])),
        ("--head", differs(args.head.as_ref(), &subjects[HEAD])),
        ("--workload", differs(options.workloads(), workloads)),
        (
            "--tolerance",
            differs(
                args.tolerance.map(|tolerance| Goal::Gate { tolerance }),
                plan.goal,
            ),
        ),
        (
            "the choice of CPUs (--cpus, --subject-cpus, --client-cpus)",
            !options.cpus.agree_with(&setup.placement)?,
        ),
        ("--dir", differs(dir.as_ref(), &setup.dir)),
        ("--stretch", differs(options.stretch, setup.stretch)),
        (
            "--warm-up",
            differs(
                options.warm_up.map(|time| Some(time.as_secs_f64())),
                setup.warm_up_s,
            ),
        ),
        (
            "--sustain",
            differs(options.sustain.map(Some), setup.sustain()),
        ),
        (
            "the machine",
            (&here.kernel, &here.cpu) != (&result.machine.kernel, &result.machine.cpu),
        ),
    ];
    Ok(fixed
        .into_iter()
        .find(|&(_, differs)| differs)
        .map(|(what, _)| what.to_owned()))
}

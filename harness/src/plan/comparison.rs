//! The plan of `run`. What the user named stays as it is; the defaults give way to the machine's
//! limits and to the budget.

use std::time::Duration;

use ringmark_workloads::{Subject, Workload};

use super::budget::{roughly, usual_time};
use super::{Contest, Limits, Plan, defaults};
use crate::result::Goal;

/// The plan, and what to tell the user before it starts.
pub fn plan(
    workloads: Option<Vec<Workload>>,
    subjects: &[Subject],
    limits: &Limits,
    budget: Duration,
) -> (Plan, Vec<String>) {
    let contest = |workload: Workload| match subjects {
        [] => Contest::new(workload.clone(), defaults::subjects(&workload)),
        named => Contest::new(workload, named.to_vec()),
    };
    let mut notices = Vec::new();
    let contests = match workloads {
        Some(named) => named.into_iter().map(contest).collect(),
        None => {
            let all = defaults::run_workloads(subjects).into_iter().map(contest);
            let possible = within_limits(all.collect(), limits, &mut notices);
            within_budget(possible, budget, &mut notices)
        }
    };
    notices.extend(contests.iter().flat_map(Contest::same_paths));
    let needed: Duration = contests.iter().map(usual_time).sum();
    if needed > budget && contests.iter().any(|contest| contest.subjects.len() > 1) {
        notices.push(format!(
            "the budget is too short for every verdict, so the quickest come first; for all, give about --budget {}",
            roughly(needed)
        ));
    }
    let plan = Plan {
        goal: Goal::Compare { narrow: true },
        contests,
        subjects_named: !subjects.is_empty(),
    };
    (plan, notices)
}

/// If nothing would be left, all stay as they are, for the checks to refuse.
fn within_limits(all: Vec<Contest>, limits: &Limits, notices: &mut Vec<String>) -> Vec<Contest> {
    let (mut kept, mut changes) = (Vec::<Contest>::new(), Vec::new());
    for contest in &all {
        let (workload, subjects) = (&contest.workload, &contest.subjects);
        let same: Vec<String> = contest.same_paths().collect();
        let pointless = (same.len() + 1 == subjects.len()).then(|| same.into_iter().next());
        let inexpressible = workload.check_subject(&subjects[0]).err();
        if let Some(why) = inexpressible
            .map(|it| it.to_string())
            .or(pointless.flatten())
        {
            changes.push(format!("left out: {why}"));
            continue;
        }
        let mut fitted = Some(workload.clone());
        if let Some(why) = limits.refusal(workload, subjects.len()) {
            let is_new = |it: &Workload| all.iter().chain(&kept).all(|other| other.workload != *it);
            fitted = limits.fit(workload, subjects.len()).filter(is_new);
            changes.push(Limits::notice(fitted.as_ref(), &why));
        }
        kept.extend(fitted.map(|workload| Contest {
            workload,
            optional: true,
            ..contest.clone()
        }));
    }
    if kept.is_empty() {
        return all;
    }
    notices.extend(changes);
    kept
}

/// The most telling workloads whose verdicts fit the budget, and at least one.
fn within_budget(all: Vec<Contest>, budget: Duration, notices: &mut Vec<String>) -> Vec<Contest> {
    let mut ranked: Vec<&Contest> = all.iter().collect();
    ranked.sort_by_key(|contest| defaults::rank(&contest.workload));
    let (mut needed, mut left_out) = (Duration::ZERO, Vec::new());
    for contest in ranked {
        if needed.is_zero() || needed + usual_time(contest) <= budget {
            needed += usual_time(contest);
        } else {
            left_out.push(contest.workload.to_string());
        }
    }
    if !left_out.is_empty() {
        notices.push(format!(
            "left out, so that the budget can decide the rest: {}; the whole plan needs about --budget {}",
            crate::analysis::list(&left_out),
            roughly(all.iter().map(usual_time).sum()),
        ));
    }
    let is_kept = |contest: &Contest| !left_out.contains(&contest.workload.to_string());
    all.into_iter().filter(is_kept).collect()
}

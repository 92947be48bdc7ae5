//! How a comparison spends its budget, and what it does at a limit.

use ringmark_reports::Verdict;

use super::*;
use crate::plan::budget::GRACE;
use crate::result::Ending;

fn decided(report: &Report) -> usize {
    let times = report
        .cells()
        .filter(|(_, _, cell)| cell.metric == Metric::TimePerOp);
    let verdicts = times.map(|(_, _, cell)| cell.verdict);
    verdicts
        .filter(|it| !matches!(it, Verdict::Baseline | Verdict::Undecided))
        .count()
}

#[track_caller]
fn failure(scene: &Scene) -> String {
    match scene.result().ending {
        Ending::Failed { reason } => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_short_budget_decides_some_workloads_and_not_none() {
    let scene = Scene {
        workloads: vec![
            "fsync:files=1",
            "fsync:files=2",
            "fsync:files=3",
            "fsync:files=4",
        ],
        budget: Duration::from_secs(5),
        ..Scene::run([costing(1.0), costing(1.5)])
    };
    let result = scene.result();
    assert!(result.elapsed_s <= 5.0);
    assert!((2..4).contains(&decided(&analysis::report(&result))));
}

#[test]
fn a_very_slow_subject_has_the_fewest_rounds_and_has_them_alone() {
    let scene = Scene::run([costing(1.0), costing(1.02), costing(100_000.0)]).noise(0.01);
    let result = scene.result();
    let group = &result.groups[0];
    assert_eq!(decided(&analysis::report(&result)), 2);
    assert_eq!(group.figures(2).count(), analysis::Rule::fewest_rounds(3));
    assert_eq!(group.pairs(1, 2).count(), 1);
}

#[test]
fn a_path_beside_itself_gets_an_interval_and_no_call_for_a_longer_budget() {
    let scene = Scene::run([costing(1.0), costing(1.0)]).noise(0.5);
    let setup = scene.result().setup;
    let mut result = RunResult::new(scene.goal, setup, scene.plan().groups());
    result.groups[0].subjects[1].same_path = true;
    scene.add_rounds(&mut result);
    assert_eq!(
        result.groups[0].rounds.len(),
        analysis::Rule::fewest_rounds(2)
    );
    let report = analysis::report(&result);
    assert_eq!(decided(&report), 0);
    assert!(!report.summary.concat().contains("--budget"));
}

#[test]
fn a_first_round_that_outlasts_the_budget_is_refused_with_the_time_that_it_needs() {
    let slow = || Script {
        set_up: Duration::from_secs(2),
        ..costing(1.0)
    };
    let scene = Scene {
        budget: Duration::from_millis(200),
        ..Scene::run([slow(), slow(), slow()])
    };
    assert!(failure(&scene).contains("more than --budget 32s"));
    assert!(scene.result().elapsed_s < (scene.budget + GRACE + slow().set_up).as_secs_f64());
}

#[test]
fn a_limit_leaves_out_a_default_workload_and_ends_a_run_that_named_it() {
    let limited = Script {
        limited_on: Some("fsync"),
        ..costing(2.0)
    };
    let named = Scene {
        workloads: vec!["fsync", "pipe"],
        ..Scene::run([costing(1.0), limited])
    };
    assert!(failure(&named).contains("the disk is full"));
    let by_default = Scene {
        workloads_named: false,
        ..named
    };
    let report = by_default.report();
    assert!(report.complete && decided(&report) == 1);
    assert!(report.warnings[0].starts_with("left out: fsync:"));

    let nothing_else = Scene {
        workloads: vec!["fsync"],
        ..by_default
    };
    assert!(failure(&nothing_else).contains("the disk is full"));
}

#[test]
fn rounds_are_halved_far_from_a_tie_unless_that_costs_a_p99_and_doubled_near_one() {
    let operations = |baseline, subject, round| {
        let result = Scene::run([costing(baseline), costing(subject)])
            .noise(0.02)
            .result();
        let figures = result.groups[0].figures(0).nth(round);
        figures.unwrap().operations.get()
    };
    assert!((1900..2400).contains(&operations(1.0, 0.5, 1)));
    assert!((1100..1200).contains(&operations(3.0, 1.0, 1)));
    assert!((3700..4400).contains(&operations(1.0, 1.02, 1)));
    assert!((7400..8800).contains(&operations(1.0, 1.02, 8)));
}

#[test]
fn a_dear_subject_gets_its_interval_before_a_near_tie_gets_more() {
    let scene = Scene::run([costing(1.0), costing(1.02), costing(100_000.0)]).noise(0.02);
    let rounds = scene.result().groups.remove(0).rounds;
    let fewest = analysis::Rule::fewest_rounds(3);
    let nth = |subject, n| {
        rounds
            .iter()
            .filter(|it| it.of(subject).is_some())
            .nth(n)
            .unwrap()
    };
    assert!(nth(2, fewest - 1).at_s < nth(1, fewest).at_s);
}

#[test]
fn a_subject_that_cannot_reach_an_interval_takes_no_time_from_a_near_tie() {
    let scene = Scene {
        budget: Duration::from_secs(8),
        ..Scene::run([costing(1.0), costing(1.02), costing(100_000.0)]).noise(0.5)
    };
    let group = scene.result().groups.remove(0);
    // Its price is known after its first round apart from the others.
    assert_eq!(group.figures(2).count(), 2);
    assert!(group.figures(1).count() > analysis::Rule::fewest_rounds(3));
}

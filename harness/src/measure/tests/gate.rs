use super::*;
use GateVerdict::{Inconclusive, Pass, Regression};

#[test]
fn a_planted_three_percent_is_caught() {
    assert!(Scene::gate(costing(1.03)).count(100, Regression) >= 95);
}

#[test]
fn a_slowdown_proved_small_passes_and_is_mentioned() {
    // The tail is undecided for a while, so time gathers enough rounds for both proofs.
    let report = Scene::gate(Script {
        stall_chance: 0.6,
        ..costing(1.02)
    })
    .noise(0.0)
    .report();
    let mut checks = report.gate.as_ref().unwrap().checks.iter();
    let time = checks.find(|it| it.name == "time_per_op").unwrap();
    assert_eq!(time.verdict, Pass);
    assert!(time.explanation[0].contains("a small slowdown"), "{time:?}");
}

#[test]
fn an_inconclusive_gate_says_what_it_ruled_out_and_can_be_resumed() {
    let short = Scene {
        budget: Duration::from_millis(480),
        ..Scene::gate(costing(1.0)).noise(0.04)
    };
    let mut result = short.result();
    let (report, earlier) = (analysis::report(&result), result.groups[0].rounds.clone());
    assert_eq!(verdict(&report), Inconclusive);
    assert_says(&report, "% is ruled out, and the tolerance is 3%");

    Scene {
        budget: Duration::from_secs(60),
        seed: 2,
        ..short
    }
    .add_rounds(&mut result);
    assert_eq!(verdict(&analysis::report(&result)), Pass);
    let rounds = &result.groups[0].rounds;
    assert_eq!(rounds[0].seed, earlier[0].seed);
    assert!(
        rounds[earlier.len()..]
            .iter()
            .all(|new| earlier.iter().all(|old| old.seed != new.seed))
    );
}

#[test]
fn a_slow_subject_gets_longer_rounds_for_its_p99() {
    let gate = |tail| Scene {
        scripts: vec![
            costing(100.0),
            Script {
                tail,
                ..costing(100.0)
            },
        ],
        budget: Duration::from_secs(120),
        ..Scene::gate(costing(1.0))
    };
    assert_eq!(
        (gate(2.0).verdict(), gate(4.0).verdict()),
        (Pass, Regression)
    );
}

#[test]
fn a_p99_that_lacks_samples_is_not_dropped_from_a_pass() {
    let sparse = Script {
        samples: 500,
        ..costing(1.0)
    };
    let report = Scene::gate(sparse).report();
    assert_eq!(verdict(&report), Inconclusive);
    assert_says(&report, "no round has had the 1000 samples");
}

#[test]
fn a_gross_regression_is_proved_in_fewer_rounds_than_a_pass() {
    let rounds = |cost| Scene::gate(costing(cost)).result().groups[0].rounds.len();
    assert_eq!(Scene::gate(costing(12.0)).verdict(), Regression);
    assert!(rounds(12.0) < rounds(1.0));
}

#[test]
fn too_few_rounds_forecast_the_rest() {
    let report = Scene {
        budget: Duration::from_millis(230),
        ..Scene::gate(costing(1.0))
    }
    .report();
    assert_says(
        &report,
        "no rise is ruled out yet, and the tolerance is 3%. About 3 more rounds",
    );
}

#[test]
fn an_unfinished_gate_never_passes() {
    let mut result = Scene::gate(costing(1.0)).result();
    assert_eq!(verdict(&analysis::report(&result)), Pass);
    result.ending = crate::result::Ending::Running;
    assert_eq!(verdict(&analysis::report(&result)), Inconclusive);

    let mut interrupted = Scene::gate(costing(1.0));
    interrupted.weather.interrupt_at = Some(Duration::from_millis(150));
    assert_eq!(
        interrupted.result().ending,
        crate::result::Ending::Interrupted
    );
    let crashing = Script {
        crash_at: Duration::from_millis(150),
        ..costing(1.0)
    };
    assert_eq!(Scene::gate(crashing).verdict(), GateVerdict::Error);
}

#[test]
fn rare_stalls_keep_the_gate_open_and_fail_it() {
    let report = Scene::gate(Script {
        stall_chance: 0.4,
        ..costing(1.0)
    })
    .report();
    assert_eq!(verdict(&report), Regression);
    assert_says(&report, "rose: the head had more in");
}

#[test]
fn stalls_on_both_sides_need_no_proof() {
    let stalling = Script {
        stall_chance: 0.3,
        ..costing(1.0)
    };
    let scene = Scene {
        scripts: vec![stalling.clone(), stalling.clone()],
        ..Scene::gate(stalling)
    };
    assert_eq!(scene.count(30, Pass), 30);
}

#[test]
fn a_client_at_its_limit_hides_neither_work_nor_waiting() {
    let limited = |script| Script {
        client_ns: 20_000.0,
        ..script
    };
    let gate = |head| {
        let scripts = vec![limited(costing(1.0)), limited(head)];
        Scene {
            workloads: vec!["serve"],
            scripts,
            ..Scene::gate(costing(1.0))
        }
        .verdict()
    };
    assert_eq!(gate(costing(1.0)), Pass);
    assert_eq!(gate(costing(1.1)), Regression);
    assert_eq!(
        gate(Script {
            sleep_ns: 12_000.0,
            ..costing(1.0)
        }),
        Regression
    );
}

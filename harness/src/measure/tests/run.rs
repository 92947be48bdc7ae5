use ringmark_reports::{Cause, Verdict};
use ringmark_workloads::Error;

use super::*;
use crate::result::Ending;

#[test]
fn a_run_says_what_won_and_ends_early() {
    let report = Scene::run([costing(1.0), costing(0.8), costing(1.0)]).report();
    let verdicts = [0, 1, 2].map(|subject| cell(&report, subject, Metric::TimePerOp).verdict);
    assert_eq!(
        verdicts,
        [Verdict::Baseline, Verdict::Faster, Verdict::Same]
    );
    assert!(report.complete && report.elapsed < Duration::from_secs(10));
    assert_says(
        &report,
        "Pipes, 64 pairs: io_uring completes 25% more round trips a second than",
    );
}

#[test]
fn several_workloads_are_counted_first() {
    let workloads = vec!["pipe:pairs=1", "pipe:pairs=8", "socket"];
    let report = Scene {
        workloads,
        ..Scene::run([costing(1.0), costing(0.5)])
    }
    .report();
    assert_says(&report, "on 3 workloads: faster on 3. TCP, 64 connections:");
}

#[test]
fn a_subject_whose_verdict_is_in_is_left_out() {
    let scene = Scene::run([costing(1.0), costing(3.0), costing(1.0)]).noise(0.04);
    let report = Scene {
        goal: Goal::Compare { narrow: false },
        ..scene
    }
    .report();
    let [base, clear, close] =
        [0, 1, 2].map(|subject| cell(&report, subject, Metric::TimePerOp).rounds);
    assert!(
        clear < 12 && close > 2 * clear && base == close,
        "{base} {clear} {close}"
    );
}

#[test]
fn the_budget_is_kept_and_shared_and_noise_is_never_the_same() {
    let scene = Scene::run([costing(1.0), costing(1.0)]).noise(0.5);
    let result = Scene {
        workloads: vec!["pipe", "fsync"],
        ..scene
    }
    .result();
    assert!(
        (19.0..=20.0).contains(&result.elapsed_s),
        "{}",
        result.elapsed_s
    );
    assert!(result.groups.iter().all(|group| group.spent_s() > 9.0));
    let report = analysis::report(&result);
    assert_eq!(
        cell(&report, 1, Metric::TimePerOp).verdict,
        Verdict::Undecided
    );
    assert_says(&report, "2 of 2 comparisons");
}

#[test]
fn a_workload_with_long_rounds_gets_enough_for_an_interval() {
    let result = Scene {
        workloads: vec!["fsync", "pipe"],
        budget: Duration::from_millis(4200),
        ..Scene::run([costing(1.0), costing(1.0)]).noise(0.5)
    }
    .result();
    let report = analysis::report(&result);
    assert!(cell(&report, 1, Metric::TimePerOp).high.is_some());
    assert!(result.groups[1].spent_s() > 1.0);
}

#[test]
fn every_subject_gets_a_figure_however_short_the_budget() {
    let scene = Scene::run([costing(1.0), costing(2.0)]);
    let result = Scene {
        workloads: vec!["pipe", "fsync"],
        budget: Duration::from_nanos(1),
        ..scene
    }
    .result();
    assert!(
        result
            .groups
            .iter()
            .all(|group| group.rounds.len() == 1 && group.rounds[0].turns == 1)
    );
}

#[test]
fn a_spinning_subject_is_suspended_and_slows_nobody() {
    let report = Scene::run([
        costing(1.0),
        Script {
            spins: true,
            ..costing(1.0)
        },
    ])
    .report();
    assert_eq!(cell(&report, 1, Metric::TimePerOp).verdict, Verdict::Same);
    assert!(report.workloads[0].measurements[0].warnings.is_empty());
    assert_says(&report, "uring: it used CPU off its turn");
}

#[test]
fn a_missing_subject_is_a_gap_by_default_and_an_error_by_name() {
    let missing = Script {
        start_error: Some(Error::Unavailable("refused".into())),
        ..costing(1.0)
    };
    let named = Scene::run([costing(1.0), missing, costing(2.0)]);
    let reason = "`uring` is unavailable on pipe:pairs=64,size=64: refused".into();
    assert_eq!(named.result().ending, Ending::Failed { reason });

    let report = Scene {
        subjects_named: false,
        workloads: vec!["pipe", "socket"],
        ..named
    }
    .report();
    assert!(report.complete);
    assert_eq!(cell(&report, 1, Metric::TimePerOp).verdict, Verdict::Slower);
    let [listed] = report.missing.as_slice() else {
        panic!("{:?}", report.missing)
    };
    assert_eq!(
        (listed.subject.as_str(), listed.cause),
        ("uring", Cause::Unavailable)
    );
}

#[test]
fn a_subject_that_crashes_late_leaves_no_figure() {
    let crashing = Script {
        crash_at: Duration::from_millis(250),
        ..costing(0.5)
    };
    let report = Scene::run([costing(1.0), crashing]).report();
    assert!(!report.complete);
    assert!(
        report
            .cells()
            .all(|(_, measurement, _)| measurement.subject == "poll")
    );
}

#[test]
fn percentiles_with_few_samples_are_pooled_and_get_no_verdict() {
    let sparse = |tail| Script {
        samples: 200,
        tail,
        ..costing(1.0)
    };
    let report = Scene::run([sparse(2.0), sparse(8.0)]).report();
    let p99 = cell(&report, 1, Metric::P99);
    assert!(p99.pooled && p99.verdict == Verdict::Undecided && p99.low.is_none());
    assert!((3.8..4.2).contains(&p99.ratio.unwrap()));
}

#[test]
fn cpu_stands_in_for_time_when_the_client_is_the_limit() {
    let limited = |ratio| Script {
        client_ns: 20_000.0,
        ..costing(ratio)
    };
    let sleepy = Script {
        sleep_ns: 25_000.0,
        ..limited(0.5)
    };
    let report = Scene {
        workloads: vec!["serve"],
        ..Scene::run([limited(1.0), limited(0.5), sleepy])
    }
    .report();
    assert_eq!(cell(&report, 1, Metric::TimePerOp).verdict, Verdict::Faster);
    assert_says(&report, "50% less CPU");
    // Using little CPU is no excuse for being slower than the client.
    assert_eq!(cell(&report, 2, Metric::TimePerOp).verdict, Verdict::Slower);
}

#[test]
fn another_baseline_inverts_the_ratio() {
    let mut result = Scene::run([costing(1.0), costing(0.8), costing(0.4)]).result();
    result.rebase(&" URING".parse().unwrap()).unwrap();
    let report = analysis::report(&result);
    for (subject, ratio) in [(0, 1.0), (1, 1.25), (2, 0.5)] {
        let found = cell(&report, subject, Metric::TimePerOp).ratio.unwrap();
        assert!((found / ratio - 1.0).abs() < 0.02, "{found} for {ratio}");
    }
    let absent = result.rebase(&"tokio".parse().unwrap()).unwrap_err();
    assert!(absent.contains("one of: poll threads uring"), "{absent}");
    let gate = Scene::gate(costing(1.0))
        .result()
        .rebase(&"poll".parse().unwrap());
    assert!(gate.unwrap_err().contains("only to a result of `run`"));
}

#[test]
fn a_rate_in_per_cent_is_a_share_of_the_warm_baseline() {
    let baseline = Script {
        ageing: std::rc::Rc::new(|age_s, _| (3.0 - age_s).max(1.0)),
        ..Script::default()
    };
    let scene = Scene {
        workloads: vec!["serve:rate=50%"],
        ..Scene::run([baseline, costing(1.5)])
    };
    let rate = scene.result().groups[0].rate.unwrap();
    assert!((47_000..53_000).contains(&rate), "{rate}");
}

#[test]
fn bodies_of_another_size_are_pointed_out_unless_their_sizes_only_vary() {
    let mut result = Scene::run([Script::default(), costing(0.5)]).result();
    let mut report_with = |size: fn(usize, usize) -> usize| {
        for (number, round) in result.groups[0].rounds.iter_mut().enumerate() {
            for (subject, figures) in round.figures.iter_mut().flatten().enumerate() {
                figures.body_bytes = Some(size(subject, number) as f64);
            }
        }
        analysis::report(&result)
    };
    assert_says(
        &report_with(|subject, _| 615 - 3 * subject),
        "bodies of 612 bytes and the baseline's of 615",
    );
    let varying = report_with(|subject, round| 600 + subject + round % 3);
    assert!(!crate::terminal::text(&varying).contains("bodies"));
}

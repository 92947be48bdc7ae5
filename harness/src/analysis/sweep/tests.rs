use ringmark_reports::{Cell, Measurement};

use serde_json::json;

use super::*;
use crate::result::{Round, SubjectRecord};
use Verdict::{Faster, Same, Slower, Undecided};

fn report(workloads: &[(&str, Verdict)], asked: &[&str]) -> Report {
    let measurement = |subject: &str, verdict| Measurement {
        subject: subject.into(),
        cells: [Metric::TimePerOp, Metric::P99]
            .map(|metric| Cell {
                verdict,
                ..Cell::undecided(metric, 1.0, 9)
            })
            .into(),
        ..Measurement::default()
    };
    let workloads = workloads.iter().map(|(spec, verdict)| Workload {
        name: spec.parse::<Spec>().unwrap().to_string(),
        measurements: vec![
            measurement("poll", Verdict::Baseline),
            measurement("uring", *verdict),
        ],

        ..Workload::default()
    });
    let mut report = Report {
        workloads: workloads.collect(),
        ..Report::default()
    };
    add_to(
        &mut report,
        &asked.iter().map(|key| key.to_string()).collect::<Vec<_>>(),
        &[],
    );
    report
}

#[test]
fn a_crossover_lies_between_proved_points() {
    let points = [
        ("pipe:pairs=100", Faster),
        ("pipe:pairs=1", Slower),
        ("pipe:pairs=10", Same),
        ("pipe:pairs=1000", Faster),
    ];
    let report = report(&points, &[]);
    assert_eq!(
        report.sentences(),
        [
            "Pipes, by pairs: `uring` overtakes `poll` between 1 pair and 100 pairs. ".to_owned()
                + &report.sweeps[0].findings[0]
        ]
    );
    assert_eq!(
        report.sweeps[0].findings,
        [
            "Against `poll`, `uring` is slower at 1 pair, the same at 10 pairs and faster from 100 to 1,000 pairs."
        ]
    );
}

#[test]
fn an_undecided_point_proves_no_crossover() {
    let report = report(
        &[("pipe:size=1", Undecided), ("pipe:size=16k", Faster)],
        &["size"],
    );
    assert_eq!(
        report.sentences(),
        [
            "Pipes, 64 pairs, by size: no crossover was proved. Against `poll`, `uring` is undecided at 1 B messages and faster at 16 KiB messages."
        ]
    );
}

#[test]
fn only_workloads_that_agree_in_all_else_share_a_curve() {
    let points = [
        ("pipe:pairs=1", Slower),
        ("pipe:pairs=2", Faster),
        ("pipe:pairs=3,size=8", Faster),
        ("socket", Same),
    ];
    assert!(report(&points, &[]).sweeps.is_empty());
    assert_eq!(
        report(&points, &["pairs"])
            .sweeps
            .iter()
            .map(|sweep| sweep.points.len())
            .collect::<Vec<_>>(),
        [2]
    );
}

#[test]
fn a_sweep_of_rate_goes_by_p99() {
    let findings = &report(
        &[
            ("serve:rate=1000", Faster),
            ("serve:rate=900000", Undecided),
        ],
        &["rate"],
    )
    .sweeps[0]
        .findings;

    assert_eq!(
        findings[0],
        "Against `poll`, the p99 latency of `uring` is lower at 1,000 requests a second and undecided at 900,000 requests a second."
    );
}

#[test]
fn an_overload_counts_only_in_most_rounds() {
    let group = |workload: &str, overloaded: usize| {
        let round = |index: usize| {
            let notes =
                &[json!({"kind": "overloaded", "text": ""})][..usize::from(index < overloaded)];
            let figures = json!({"operations": 1, "elapsed_ns": 1, "cpu_ns": 1, "notes": notes});
            Round {
                figures: vec![serde_json::from_value(figures).unwrap()],
                ..Round::default()
            }
        };
        let subjects = vec![SubjectRecord {
            subject: crate::result::Stored::spelled("poll"),
            ..SubjectRecord::default()
        }];
        Group {
            workload: workload.into(),
            subjects,
            rounds: (0..3).map(round).collect(),
            ..Group::default()
        }
    };
    let mut report = report(&[("serve:rate=1000", Same), ("serve:rate=9000", Same)], &[]);
    let groups = [
        group(&report.workloads[0].name, 1),
        group(&report.workloads[1].name, 2),
    ];
    add_to(&mut report, &["rate".into()], &groups);
    assert_eq!(
        report.sweeps[0].findings[0],
        "`poll` is first overloaded at 9,000 requests a second."
    );
}

//! Every workload on every subject, and the arithmetic of a round.

use std::time::{Duration, Instant};

use ringmark_workloads::{Error, Fixtures, Turn};

use crate::support::{SHORT, round, run_in, skip, storage, subject, subjects, workload};

pub fn runs_everywhere(specs: &[&str]) {
    let (subjects, mut fixtures) = (subjects(), Fixtures::new(storage()));
    let turns = [
        Turn::measured(SHORT),
        Turn::lead_in(SHORT),
        Turn::measured(Duration::ZERO),
    ];
    for workload in specs.iter().copied().map(workload) {
        let setting = fixtures.prepare(&workload, 9).unwrap();
        for subject in subjects
            .iter()
            .filter(|subject| workload.check_subject(subject).is_ok())
        {
            let cell = format!("{workload} on {subject}");
            let (summary, script) = match run_in(&setting, subject, &workload, &turns) {
                Ok(outcome) => outcome,
                Err(error @ Error::MachineLimit(_)) => {
                    skip(&cell, &error);
                    continue;
                }
                Err(error) => panic!("{cell}: {error}"),
            };
            let [first, _lead_in, last] = script.slices[..] else {
                panic!("{cell}: not three slices")
            };
            assert!(first.operations > 0 && last.operations > 0, "{cell}");
            assert_eq!(
                summary.total.operations,
                first.operations + last.operations,
                "{cell}"
            );
            assert_eq!(
                summary.total.elapsed,
                first.elapsed + last.elapsed,
                "{cell}"
            );
            assert_eq!(summary.latency.len(), summary.total.operations, "{cell}");
            assert_eq!(summary.stalls.is_some(), workload.needs().ticker, "{cell}");
            assert!(
                summary.least_served > 0.0 && summary.least_served <= 1.0,
                "{cell}"
            );
            assert!(
                summary.total.system_calls.is_some() || !subject.kind().is_ours(),
                "{cell}"
            );
        }
    }
}

#[test]
fn round_trips_run_everywhere() {
    runs_everywhere(&[
        "socket:conns=8",
        "socket:conns=1,size=1",
        "socket:conns=3,family=unix,pipeline=5",
        "socket:conns=2,deadlines",
        "pipe:pairs=4",
        "pipe:pairs=2,deadlines",
    ]);
}

#[test]
fn requests_beyond_any_buffer_do_not_deadlock() {
    runs_everywhere(&[
        "socket:conns=2,size=1MiB,pipeline=8",
        "socket:conns=2,size=1MiB,family=unix",
        "socket:conns=2,size=1,pipeline=1024,family=unix",
        "pipe:pairs=2,size=1MiB",
    ]);
}

#[test]
fn file_workloads_run_everywhere() {
    runs_everywhere(&[
        "fsync:files=2",
        "fsync:files=2,size=100,append",
        "fsync:files=2,sync=data",
        "cached-read:file=1MiB",
        "cached-read:tasks=4,size=5000,file=1MiB",
        "cold-read:tasks=2,file=1MiB",
        "cold-read:tasks=2,size=100k,file=400k",
    ]);
}

#[test]
fn the_other_workloads_run_everywhere() {
    runs_everywhere(&[
        "stream:conns=2",
        "stream:conns=1,size=3",
        "select:fds=20",
        "resolve:tasks=2,delay=100us",
        "timers:tasks=3",
        "multiplex:conns=4,slow=40%,delay=100us",
        "multiplex:conns=4,slow=40%,delay=100us,offload=off",
    ]);
}

#[test]
fn an_empty_slice_is_one_pass() {
    let (summary, _) = round(
        "tokio",
        "socket:conns=7,pipeline=3",
        &[Turn::measured(Duration::ZERO)],
    );
    assert_eq!((summary.total.operations, summary.least_served), (21, 1.0));
}

#[test]
fn a_slice_lasts_its_length() {
    let (summary, _) = round("tokio", "pipe:pairs=2", &[Turn::measured(SHORT)]);
    assert!(summary.total.elapsed >= SHORT);
}

#[test]
fn a_slowdown_is_really_spent_and_counted() {
    let began = Instant::now();
    let (summary, _) = round("tokio:slow=900%", "pipe:pairs=1", &[Turn::measured(SHORT)]);
    assert!(summary.total.elapsed >= SHORT * 10);
    assert!(began.elapsed() >= summary.total.elapsed);
}

#[test]
fn a_subject_that_cannot_express_a_workload_says_so() {
    let setting = Fixtures::new(storage())
        .prepare(&workload("socket"), 0)
        .unwrap();
    for (runner, work) in [
        ("exec:cat", "socket"),
        ("raw-epoll", "timers"),
        ("monoio", "select"),
        ("tokio", "serve"),
    ] {
        let outcome = run_in(&setting, &subject(runner), &workload(work), &[]);
        assert!(
            matches!(outcome, Err(Error::Unsupported(_))),
            "{work} on {runner}"
        );
    }
}

#[test]
fn every_submitted_operation_pays_its_cost() {
    // The caller waits once in every round trip.
    let (summary, _) = round("poll:op-cost=1ms", "pipe:pairs=1", &[Turn::measured(SHORT)]);
    assert!(summary.latency.min() >= 990_000);
}

#[test]
fn the_backend_that_ran_is_named() {
    let backend = |subject| round(subject, "pipe:pairs=1", &[]).1.ready.unwrap().backend;
    assert_eq!(backend("poll:selector=portable"), "polling");
    assert_eq!(backend("threads"), "threads");
}

#[test]
fn files_decides_whether_a_read_is_an_operation() {
    let quickest = |subject| {
        round(subject, "cached-read:file=64k", &[Turn::measured(SHORT)])
            .0
            .latency
            .min()
    };
    assert!(quickest("threads:nowait=off,op-cost=1ms") >= 990_000);
    assert!(quickest("threads:files=off,op-cost=1ms") < 990_000);
}

#[cfg(all(feature = "peers", target_os = "linux"))]
#[test]
fn the_hand_written_loop_runs_under_sqpoll() {
    let work = workload("socket:conns=4,pipeline=2");
    let setting = Fixtures::new(storage()).prepare(&work, 0).unwrap();
    let mut script = crate::support::Script {
        turns: vec![Turn::measured(SHORT)],
        ..Default::default()
    };
    match ringmark_workloads::run_with_sqpoll(0, &work, &setting, &mut script) {
        Err(error @ Error::Unavailable(_)) => skip("SQPOLL", &error),
        outcome => assert!(outcome.unwrap().total.operations >= 8),
    }
}

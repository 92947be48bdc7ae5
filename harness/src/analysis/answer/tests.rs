use ringmark_reports::{Place, Report};
use serde_json::json;

use crate::result::{Goal, Group, Round, RunResult, Setup, Stored, SubjectRecord};

const SUBJECTS: [&str; 4] = ["poll", "uring", "threads", "tokio"];
/// A cost that is half the baseline's in one round, and twice it in the next.
const ERRATIC: f64 = 0.0;

/// Each workload with the costs of the subjects beside `poll`.
fn result(workloads: &[(&str, &[f64])]) -> RunResult {
    let group = |(workload, costs): &(&str, &[f64])| {
        let round = |number: usize| {
            let figures = [1.0].iter().chain(*costs).map(|&cost| {
                let cost = if cost == ERRATIC {
                    [0.5, 2.0][number % 2]
                } else {
                    cost
                };
                let nanos = (cost * 1e6) as u64;
                let figures = json!({"operations": 1000, "elapsed_ns": nanos, "cpu_ns": nanos});
                serde_json::from_value(figures).unwrap()
            });
            Round {
                figures: figures.collect(),
                ..Round::default()
            }
        };
        let subjects = SUBJECTS[..=costs.len()]
            .iter()
            .map(|subject| SubjectRecord {
                subject: Stored::spelled(subject),
                backend: "epoll".into(),
                ..SubjectRecord::default()
            });
        Group {
            workload: workload
                .parse::<ringmark_workloads::Workload>()
                .unwrap()
                .to_string(),
            subjects: subjects.collect(),
            rounds: (0..20).map(round).collect(),
            ..Group::default()
        }
    };
    let groups = workloads.iter().map(group).collect();
    RunResult::new(Goal::Compare { narrow: false }, Setup::default(), groups)
}

fn report(result: &RunResult) -> Report {
    crate::analysis::report(result)
}

#[test]
fn each_verdict_has_its_sentence_with_its_interval() {
    assert_eq!(
        report(&result(&[("socket", &[0.8, 1.01, ERRATIC])])).sentences(),
        [
            "TCP, 64 connections: io_uring completes 25% more round trips a second than epoll (25 to 25%, with 95% confidence).",
            "TCP, 64 connections: thread pool and epoll are the same in round trips a second, to within 3% (−1.0 to −0.9%, with 95% confidence).",
            "TCP, 64 connections: it is undecided how tokio compares with epoll in round trips a second (−50 to +100%, with 95% confidence).",
            "Undecided, which does not mean the same: 1 of 3 comparisons. A longer `--budget` gives more rounds.",
        ]
    );
}

#[test]
fn many_gains_hide_no_loss_and_every_comparison_is_counted() {
    let names = Vec::from_iter((0..9).map(|power| format!("pipe:pairs={0},size={0}", 2 << power)));
    let mut workloads = Vec::from_iter(names.iter().map(|name| (name.as_str(), &[0.5, 0.6][..])));
    workloads.extend([
        ("timers", &[1.05, 70.0][..]),
        ("select", &[ERRATIC, 1.0]),
        ("socket", &[0.9, 1.5]),
    ]);
    let report = report(&result(&workloads));
    let lines = report.sentences();
    assert_eq!(
        lines[0],
        "io_uring against epoll, on 12 workloads: faster on 10, slower on 1 and undecided on 1."
    );
    assert!(lines[1].starts_with("TCP, 64 connections: io_uring completes 11% more"));
    assert_eq!(report.answers[1].evidence, Place::Workload(11));
    for loss in [
        "io_uring completes 4.8% fewer sleeps",
        "thread pool completes 1/70 as many sleeps a second as epoll",
    ] {
        assert!(lines.iter().any(|line| line.contains(loss)), "{lines:#?}");
    }
    assert_eq!(report.answers.len(), super::MOST_LINES + 2);
    assert!(lines[7].ends_with("they are faster in 9, slower in 2 and the same within 3% in 1."));
}

#[test]
fn less_cpu_is_never_called_faster() {
    let mut result = result(&[("serve:conns=1", &[0.8]), ("serve", &[0.8])]);
    let rounds = result.groups.iter_mut().flat_map(|group| &mut group.rounds);
    for figures in rounds.flat_map(|round| round.figures.iter_mut().flatten()) {
        (figures.paced, figures.elapsed_ns) = (true, 2_000_000.try_into().unwrap());
    }
    result.setup.swept = vec!["conns".into()];
    let report = report(&result);
    let text = [report.sentences(), report.sweeps[0].findings.clone()]
        .concat()
        .concat();
    assert!(
        text.contains("io_uring uses 20% less CPU per operation than epoll")
            && text.contains("lighter on CPU on 2")
    );
    assert!(
        !text.contains("faster") && !text.contains("more requests"),
        "{text}"
    );
}

#[test]
fn a_command_takes_time_and_a_lone_subject_has_its_figures() {
    let mut commands = result(&[("command", &[0.8])]);
    commands.groups[0].whole_runs = true;
    assert!(report(&commands).sentences()[0].contains("takes 20% less time than"));
    assert_eq!(
        report(&result(&[("pipe", &[])])).sentences(),
        ["Pipes, 64 pairs: epoll completes 1.00M round trips a second."]
    );
}

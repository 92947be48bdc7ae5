//! The advice on scripted figures.

use ringmark_engine::spec::QueueKind;
use ringmark_reports::{
    Advice, CaseOutcome, CaseStatus, Cell, ClaimStatus, Measurement, Metric, Report, Setting,
    Workload,
};
use ringmark_workloads::Subject;

use super::{add_to, conforming, questions};
use crate::result::{Inquiry, Stored, Topic};
use crate::stats::{Interval, Tolerance, compare};

/// A subject's cost on a workload: the product of the rules whose two texts occur in their names.
type Rule = (&'static str, &'static str, f64);

/// In a rule, every subject whose files go to a Ring.
const OFFLOADS: &str = "offloads";

/// Much as the RFC found.
const AS_PUBLISHED: &[Rule] = &[
    ("pipe:", "uring", 0.9),
    ("select", "uring", 0.5),
    ("socket", "threads", 3.0),
    ("socket", "direct-data=on", 1.2),
    ("socket", "edge=off", 1.1),
    ("fsync", OFFLOADS, 0.3),
    ("cold-read", OFFLOADS, 0.4),
    ("cached-read", "nowait=off", 2.0),
    ("accept-burst", "multishot-accept=off", 50.0),
];

struct Script {
    rules: Vec<Rule>,
    /// The factor by which each interval reaches to either side.
    spread: f64,
    inquiry: Inquiry,
    own: Vec<&'static str>,
    /// The questions are spelled as in results from when a Ring needed `files=on`.
    files_were_opt_in: bool,
}

impl Script {
    fn new(more: &[Rule]) -> Self {
        let case = |subject: &str| CaseOutcome {
            id: "a".into(),
            group: "b".into(),
            subject: subject.into(),
            ..CaseOutcome::new(CaseStatus::Pass, "")
        };
        let conformance = ["poll", "uring", "uring:kernel=5.19", "threads"]
            .map(case)
            .into();
        Self {
            rules: [AS_PUBLISHED, more].concat(),
            spread: 1.005,
            inquiry: Inquiry {
                conformance,
                ..Inquiry::default()
            },
            own: Vec::new(),
            files_were_opt_in: false,
        }
    }

    fn mark(mut self, subjects: &[&str], status: CaseStatus) -> Self {
        self.inquiry
            .conformance
            .iter_mut()
            .filter(|case| subjects.contains(&&*case.subject))
            .for_each(|case| case.status = status);
        self
    }

    fn cost(&self, workload: &str, subject: &str) -> f64 {
        let blocks = subject.parse::<Subject>().unwrap().blocks_on_files();
        let subject = format!("{subject} {}", if blocks { "" } else { OFFLOADS });
        let applying = self
            .rules
            .iter()
            .filter(|rule| workload.contains(rule.0) && subject.contains(rule.1));
        applying.map(|rule| rule.2).product()
    }

    fn report(mut self) -> Report {
        let own: Vec<_> = self.own.iter().map(|spec| spec.parse().unwrap()).collect();
        self.inquiry.questions = questions::choose(
            &conforming(&self.inquiry.conformance),
            &self.inquiry,
            &own,
            true,
        );
        for question in &mut self.inquiry.questions {
            if self.files_were_opt_in && question.topic == Topic::Files {
                question.subject = Stored::spelled(&format!("{}:files=on", question.subject));
            }
        }
        let workloads = questions::plan(&self.inquiry.questions)
            .contests
            .into_iter()
            .map(|contest| {
                let name = contest.workload.to_string();
                let base = self.cost(&name, &contest.subjects[0].to_string());
                let measurements = contest.subjects.iter().map(|subject| {
                    let cost = self.cost(&name, &subject.to_string());
                    let (low, high) = (cost / base / self.spread, cost / base * self.spread);
                    let cell = |(metric, tolerance)| Cell {
                        ratio: Some(cost / base),
                        low: Some(low),
                        high: Some(high),
                        verdict: compare(Interval { low, high }, tolerance),
                        ..Cell::undecided(metric, cost * 1e6, 9)
                    };
                    let cells = [
                        (Metric::TimePerOp, Tolerance::DEFAULT),
                        (Metric::P99, Tolerance::TAIL),
                        (Metric::StallP99, Tolerance::TAIL),
                    ];
                    Measurement {
                        subject: subject.to_string(),
                        cells: cells.map(cell).into(),
                        ..Measurement::default()
                    }
                });
                Workload {
                    measurements: measurements.collect(),
                    name,
                    ..Workload::default()
                }
            });
        let mut report = Report {
            workloads: workloads.collect(),
            ..Report::default()
        };
        add_to(&mut report, &self.inquiry);
        report
    }

    fn advice(self) -> Advice {
        self.report().advice.unwrap()
    }

    fn picks(self) -> Vec<String> {
        self.advice()
            .queues
            .into_iter()
            .map(|pick| pick.subject.unwrap_or("none".into()))
            .collect()
    }
}

fn setting(advice: &Advice, capability: &str) -> Setting {
    advice
        .capabilities
        .iter()
        .find(|it| it.capability == capability)
        .unwrap()
        .setting
}

fn status(advice: &Advice, words: &str) -> ClaimStatus {
    advice
        .claims
        .iter()
        .find(|it| it.claim.contains(words))
        .unwrap()
        .status
}

#[test]
fn the_published_figures_reproduce_every_claim_and_give_the_published_defaults() {
    assert_eq!(Script::new(&[]).picks(), ["poll", "uring", "mixed"]);
    let advice = Script::new(&[]).advice();
    assert_eq!(
        advice
            .claims
            .iter()
            .map(|claim| claim.status)
            .collect::<Vec<_>>(),
        [ClaimStatus::Reproduced; 9]
    );
    let settings = [
        "files",
        "direct-data",
        "multishot-accept",
        "edge",
        "direct-accept",
    ]
    .map(|name| setting(&advice, name));
    assert_eq!(
        settings,
        [
            Setting::On,
            Setting::Off,
            Setting::On,
            Setting::On,
            Setting::NoDifference
        ]
    );
    assert!(
        advice
            .claims
            .iter()
            .any(|claim| claim.finding.contains("67% less throughput"))
    );
}

#[test]
fn a_ring_is_recommended_for_sockets_only_if_it_wins_without_losing() {
    assert_eq!(Script::new(&[("socket", "uring", 0.9)]).picks()[0], "uring");
    assert_eq!(
        Script::new(&[("socket", "uring", 0.9), ("conns=1000", "uring", 1.2)]).picks()[0],
        "poll"
    );
    assert_eq!(Script::new(&[("socket", "uring", 0.96)]).picks()[0], "poll");
    let direct = Script::new(&[("socket", "direct-data=on", 0.7)]).picks();
    assert_eq!(
        [&direct[0], &direct[2]],
        ["uring:direct-data=on", "uring:direct-data=on"]
    );
}

#[test]
fn mixed_work_keeps_sockets_on_the_poll_queue_when_the_ring_slows_them() {
    assert_eq!(Script::new(&[("socket", "uring", 1.1)]).picks()[2], "mixed");
    assert_eq!(
        Script::new(&[("socket", "uring", 1.1), ("socket", "mixed", 1.3)]).picks()[2],
        "uring"
    );
    assert_eq!(Script::new(&[("", OFFLOADS, 5.0)]).picks(), ["poll"; 3]);
}

#[test]
fn threads_are_recommended_for_files_when_proved_faster() {
    assert_eq!(Script::new(&[("", "threads", 0.8)]).picks()[1], "threads");
}

#[test]
fn wide_intervals_recommend_nothing_and_never_read_as_no_difference() {
    let noisy = || Script {
        spread: 100.0,
        ..Script::new(&[])
    };
    assert_eq!(noisy().picks(), ["none"; 3]);
    let advice = noisy().advice();
    assert!(
        advice
            .capabilities
            .iter()
            .all(|it| it.setting == Setting::Undecided)
    );
    assert!(
        advice
            .claims
            .iter()
            .all(|it| it.status == ClaimStatus::Undecided)
    );
}

#[test]
fn a_run_without_figures_recommends_nothing() {
    let mut inquiry = Script::new(&[]).inquiry;
    inquiry.questions = questions::choose(&conforming(&inquiry.conformance), &inquiry, &[], true);
    let mut report = Report::default();
    add_to(&mut report, &inquiry);
    assert!(
        report
            .advice
            .unwrap()
            .queues
            .iter()
            .all(|pick| pick.subject.is_none())
    );
}

#[test]
fn a_backend_that_failed_conformance_is_never_recommended() {
    let failing =
        |subjects: &[&str]| Script::new(&[("", "uring", 0.1)]).mark(subjects, CaseStatus::Fail);
    assert_eq!(
        failing(&["uring:kernel=5.19"]).picks(),
        ["poll", "threads", "threads"]
    );
    assert_eq!(failing(&["poll"]).picks(), ["uring", "uring", "uring"]);
    assert_eq!(failing(&["uring", "threads"]).picks(), ["poll"; 3]);
    assert_eq!(failing(&["poll", "uring", "threads"]).picks(), ["none"; 3]);
    assert!(
        failing(&["uring"])
            .report()
            .summary
            .iter()
            .any(|sentence| sentence.contains("That rules out `uring`"))
    );
}

#[test]
fn without_io_uring_its_claims_stay_undecided_and_threads_take_the_files() {
    let refused = || Script::new(&[]).mark(&["uring", "uring:kernel=5.19"], CaseStatus::Skip);
    assert_eq!(refused().picks(), ["poll", "threads", "mixed"]);
    let advice = refused().advice();
    assert_eq!(
        [status(&advice, "on pipes"), status(&advice, "Threads")],
        [ClaimStatus::Undecided, ClaimStatus::Reproduced]
    );
    assert_eq!(setting(&advice, "direct-data"), Setting::Off);
}

#[test]
fn claims_are_contradicted_only_on_proof() {
    let advice = Script::new(&[
        ("socket", "uring", 1.2),
        ("pipe:", "uring", 1.0 / 0.9),
        ("accept-burst", "uring", 2.0),
    ])
    .advice();
    let statuses = ["on par", "on pipes", "cures"].map(|words| status(&advice, words));
    assert_eq!(
        statuses,
        [
            ClaimStatus::Contradicted,
            ClaimStatus::Contradicted,
            ClaimStatus::Undecided
        ]
    );
}

#[test]
fn syncs_in_memory_test_no_claim() {
    let mut script = Script::new(&[]);
    script.inquiry.memory_file_system = Some("tmpfs".into());
    assert_eq!(status(&script.advice(), "on fsync"), ClaimStatus::Undecided);
}

#[test]
fn the_users_workloads_replace_the_defaults_of_their_kind() {
    let script = Script {
        own: vec!["pipe:pairs=8", "cached-read:tasks=4"],
        ..Script::new(&[])
    };
    assert_eq!(script.picks(), ["uring", "poll", "uring"]);
}

#[test]
fn the_cost_at_which_direct_data_flips_is_named() {
    let rules = [
        ("socket", "direct-data=on", 0.75),
        ("socket", "direct-data=on,skip-drained=off,op-cost=500", 1.3),
        (
            "socket",
            "direct-data=on,skip-drained=off,op-cost=2500",
            2.0,
        ),
    ];
    let summary = Script::new(&rules).report().summary.join("\n");
    assert!(
        summary.contains(
            "turns into a loss when each submitted operation costs between 100 ns and 500 ns"
        ),
        "{summary}"
    );
}

#[test]
fn each_question_changes_one_capability() {
    let inquiry = Script::new(&[]).inquiry;
    let options = |subject: &str| {
        subject
            .split([':', ','])
            .map(str::to_owned)
            .collect::<std::collections::BTreeSet<_>>()
    };
    for question in questions::choose(&conforming(&inquiry.conformance), &inquiry, &[], true) {
        if matches!(
            question.topic,
            Topic::Capability { .. } | Topic::OpCost { .. }
        ) {
            assert_eq!(
                options(question.baseline.as_str())
                    .symmetric_difference(&options(question.subject.as_str()))
                    .count(),
                1,
                "{question:?}"
            );
        }
    }
}

#[test]
fn a_capability_that_wins_only_in_part_is_mentioned_but_not_recommended() {
    let rules = [
        ("socket", "multishot-recv=on", 0.9),
        ("conns=1000", "multishot-recv=on", 1.3),
    ];
    let pick = Script::new(&rules).advice().queues.remove(0);
    assert_eq!(pick.subject.unwrap(), "poll");
    assert!(
        pick.reason
            .contains("`uring:multishot-recv=on` gains too little, or only in part")
    );
}

#[test]
fn multishot_receive_is_not_recommended_on_small_messages_alone() {
    let rules = [
        ("socket", "multishot-recv=on", 0.9),
        ("128KiB", "multishot-recv=on", 1.3),
    ];
    let advice = Script::new(&rules).advice();
    assert_eq!(advice.queues[0].subject.as_deref(), Some("poll"));
    assert_eq!(setting(&advice, "multishot-recv"), Setting::Undecided);

    let own = Script {
        own: vec!["socket:conns=64"],
        ..Script::new(&rules)
    };
    assert_eq!(setting(&own.advice(), "multishot-recv"), Setting::On);
}

#[test]
fn the_queues_are_measured_first_and_the_claims_last() {
    let inquiry = Script::new(&[]).inquiry;
    let questions = questions::choose(&conforming(&inquiry.conformance), &inquiry, &[], true);
    let (contests, [queues, capabilities, all]) = (
        questions::plan(&questions).contests,
        questions::stages(&questions),
    );
    let first: Vec<&str> = contests[..queues]
        .iter()
        .map(|contest| contest.workload.name())
        .collect();
    assert_eq!(first, ["socket", "socket", "socket", "fsync", "cold-read"]);
    assert!(queues < capabilities && capabilities < all && all == contests.len());
}

#[test]
fn advice_from_when_files_were_opt_in_still_names_the_option() {
    let stored = Script {
        files_were_opt_in: true,
        ..Script::new(&[("socket", "direct-data=on", 0.7)])
    };
    assert_eq!(
        stored.picks()[1..],
        ["uring:files=on", "uring:files=on,direct-data=on"]
    );
}

#[test]
fn a_subject_of_another_build_keeps_its_spelling_and_is_not_recommended() {
    let mut script = Script::new(&[("socket", "uring", 0.5)]);
    let mut inquiry = script.inquiry.clone();
    inquiry.questions = questions::choose(&conforming(&inquiry.conformance), &inquiry, &[], true);
    let (known, unknown) = ("uring", "uring:zero-copy=on");
    let stored = serde_json::to_string(&inquiry.questions).unwrap();
    let stored = stored.replace(&format!("\"{known}\""), &format!("\"{unknown}\""));
    inquiry.questions = serde_json::from_str(&stored).unwrap();
    assert_eq!(serde_json::to_string(&inquiry.questions).unwrap(), stored);

    // Its failure still counts against its backend.
    script.inquiry.conformance[2].subject = unknown.into();
    let failing = script.mark(&[unknown], CaseStatus::Fail);
    assert!(!conforming(&failing.inquiry.conformance).contains(&QueueKind::Uring));

    let mut report = Script::new(&[]).report();
    let measurements = report
        .workloads
        .iter_mut()
        .flat_map(|it| &mut it.measurements);
    measurements
        .filter(|it| it.subject == known)
        .for_each(|it| it.subject = unknown.into());
    add_to(&mut report, &inquiry);
    let files = report.advice.unwrap().queues.remove(1);
    assert_eq!(
        (files.subject, &*files.evidence[0].subject),
        (None, unknown)
    );
}

#[test]
fn the_claims_give_files_to_the_ring_only_where_they_are_about_files() {
    for (name, workload, [_, queue]) in super::claims::experiments(QueueKind::Uring) {
        let workload: ringmark_workloads::Workload = workload.parse().unwrap();
        let blocks = Subject::from(queue).blocks_on_files();
        assert_eq!(blocks, workload.needs().disk == 0, "{name:?}");
    }
}

#[test]
fn a_short_backlog_scales_the_burst_of_the_capabilities_and_drops_its_claims() {
    let inquiry = Script::new(&[]).inquiry;
    let mut asked = questions::choose(&conforming(&inquiry.conformance), &inquiry, &[], true);
    let limits = crate::plan::Limits {
        cpus: vec![0, 1],
        backlog: Some(128),
        ..Default::default()
    };
    assert_eq!(questions::fit(&mut asked, &[], &limits).len(), 1);
    asked.retain(|question| question.workload.as_str().starts_with("accept-burst"));
    assert_eq!(asked.len(), 2);
    assert!(
        asked
            .iter()
            .all(|it| it.workload.as_str().contains("conns=125") && it.metric == Metric::TimePerOp)
    );
}

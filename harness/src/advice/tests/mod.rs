//! The advice on a scripted machine.

mod capabilities;
mod claims;
mod machine;
mod queues;
mod steps;
mod words;

use std::time::Duration;

use ringmark_reports::Metric::{self, TimePerOp as Time};
use ringmark_reports::{Advice, CapabilityAdvice, CaseOutcome, CaseStatus, Report};

use super::{Workloads, add_to, conforming, course, questions};
use crate::result::{Ending, Goal, Inquiry, Placement, Question, RunResult, Setup, Topic};
use machine::{BLOCKS, Machine, OFFLOADS, Rule};

/// Much as the RFC found.
const AS_PUBLISHED: &[Rule] = &[
    ("pipe:", "uring", Time, 0.9),
    ("select", "uring", Time, 0.5),
    ("socket", "threads", Time, 3.0),
    ("serve", "threads", Time, 1.5),
    ("socket", "direct-data=on", Time, 1.2),
    ("serve", "edge=off", Time, 1.2),
    ("service", OFFLOADS, Time, 0.5),
    ("fsync", OFFLOADS, Time, 0.3),
    ("cold-read", OFFLOADS, Time, 0.4),
    ("cached-read", "nowait=off", Time, 2.0),
    ("accept-burst", "multishot-accept=off", Time, 50.0),
];

#[derive(Clone)]
struct Script {
    rules: Vec<Rule>,
    noise: f64,
    client_ns: f64,
    budget_s: u64,
    seed: u64,
    inquiry: Inquiry,
    own: Vec<&'static str>,
    has_client: bool,
    /// The questions that are asked. Fewer make a quicker test.
    asks: fn(&Topic) -> bool,
}

impl Script {
    fn new(more: &[Rule]) -> Self {
        let case = |subject: &str| CaseOutcome {
            id: "a".into(),
            group: "b".into(),
            subject: subject.into(),
            ..CaseOutcome::new(CaseStatus::Pass, "")
        };
        let subjects = ["poll", "uring", "uring:kernel=5.19", "threads", "mixed"];
        Self {
            rules: [AS_PUBLISHED, more].concat(),
            noise: 0.003,
            client_ns: 0.0,
            budget_s: 160,
            seed: 1,
            inquiry: Inquiry {
                conformance: subjects.map(case).into(),
                defers_task_work: Some(true),
                ..Inquiry::default()
            },
            own: Vec::new(),
            has_client: true,
            asks: |_| true,
        }
    }

    fn asking(self, asks: fn(&Topic) -> bool) -> Self {
        Self { asks, ..self }
    }

    fn of_queues(more: &[Rule]) -> Self {
        Self::new(more).asking(|it| matches!(it, Topic::Service | Topic::Sockets | Topic::Files))
    }

    fn of_sockets(more: &[Rule]) -> Self {
        Self::new(more).asking(|it| *it == Topic::Sockets)
    }

    fn on(self, own: &[&'static str]) -> Self {
        let own = own.into();
        Self { own, ..self }
    }

    fn mark(mut self, subjects: &[&str], status: CaseStatus) -> Self {
        let cases = self.inquiry.conformance.iter_mut();
        (cases.filter(|case| subjects.contains(&&*case.subject)))
            .for_each(|case| case.status = status);
        self
    }

    fn questions(&self) -> Vec<Question> {
        let workloads = Workloads {
            own: &super::work::known(&self.own),
            files_in_memory: self.inquiry.memory_file_system.is_some(),
            has_client: self.has_client,
        };
        let mut asked = questions::choose(&conforming(&self.inquiry.conformance), &workloads, true);
        asked.retain(|it| (self.asks)(&it.topic));
        asked
    }

    /// Before anything is measured.
    fn begun(&self) -> RunResult {
        let setup = Setup {
            seed: self.seed,
            stretch: 1,
            placement: Placement {
                cpus: vec![0, 1],
                ..Placement::default()
            },
            ..Setup::default()
        };
        RunResult {
            ending: Ending::Finished,
            inquiry: Some(Inquiry {
                questions: self.questions(),
                ..self.inquiry.clone()
            }),
            ..RunResult::new(Goal::Compare { narrow: false }, setup, Vec::new())
        }
    }

    fn result(&self) -> RunResult {
        let mut machine = Machine {
            rules: self.rules.clone(),
            noise: self.noise,
            client_ns: self.client_ns,
            budget: Duration::from_secs(self.budget_s),
            now: Default::default(),
        };
        let mut result = self.begun();
        course::follow(&mut result, &super::work::known(&self.own), &mut machine);
        assert_eq!(result.ending, Ending::Finished);
        result
    }

    fn report(&self) -> Report {
        report(&self.result())
    }

    fn advice(&self) -> Advice {
        self.report().advice.unwrap()
    }

    /// For sockets, for files and for a service.
    fn picks(&self) -> Vec<String> {
        picks(&self.advice())
    }
}

fn report(result: &RunResult) -> Report {
    let mut report = Report::default();
    add_to(&mut report, result);
    report
}

fn picks(advice: &Advice) -> Vec<String> {
    let subjects = advice.queues.iter().map(|pick| pick.subject.as_deref());
    subjects.map(|it| it.unwrap_or("none").into()).collect()
}

fn capability<'a>(advice: &'a Advice, name: &str) -> &'a CapabilityAdvice {
    (advice.capabilities.iter().find(|it| it.capability == name)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(text.contains(words), "no {words:?} in: {text}");
}

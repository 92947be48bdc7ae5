//! What the PHP Ring API RFC says of the two queues, as experiments with stated thresholds.

use ringmark_engine::spec::QueueKind::{self, Poll, Ring, Threads, Uring};
use ringmark_engine::spec::{Affects, Capability, Mode, QueueSpec};
use ringmark_reports::{ClaimStatus, Evidence};

use super::answers::{Answers, best_ring, conforming};
use super::duel::Duel;
use crate::result::{ClaimName, Topic};

/// In a pipeline most reads find their data waiting; in plain round trips none does.
pub const DATA_IS_THERE: &str = "socket:pipeline=16";

/// The two ratios between which a claim puts the subject's cost.
#[derive(Clone, Copy)]
pub struct Expected(pub f64, pub f64);

/// A difference within 3% is none, here as in every comparison.
const AHEAD: Expected = Expected(0.0, 1.0 / 1.03);
const BEHIND: Expected = Expected(1.03, f64::INFINITY);

struct Definition {
    name: ClaimName,
    statement: &'static str,
    workload: &'static str,
    /// The baseline and the subject. `Ring` stands for the Ring's backend on this machine.
    queues: [QueueKind; 2],
    /// What is switched on or off in the subject.
    switch: Option<(Capability, bool)>,
    expected: Expected,
}

#[rustfmt::skip]
const CLAIMS: [Definition; 9] = [
    Definition {
        name: ClaimName::ParOnSockets, statement: "io_uring is on par on sockets (within 10%)",
        workload: "socket", queues: [Poll, Uring], switch: None, expected: Expected(1.0 / 1.1, 1.1),
    },
    Definition {
        name: ClaimName::AheadOnPipes, statement: "io_uring is ahead on pipes",
        workload: "pipe", queues: [Poll, Uring], switch: None, expected: AHEAD,
    },
    Definition {
        name: ClaimName::AheadOnFsync, statement: "io_uring is ahead on fsync",
        workload: "fsync", queues: [Poll, Uring], switch: None, expected: AHEAD,
    },
    Definition {
        name: ClaimName::AheadOnSelects, statement: "io_uring is ahead on large selects",
        workload: "select:fds=1000,set=off", queues: [Poll, Uring], switch: None, expected: AHEAD,
    },
    Definition {
        name: ClaimName::DirectLoses, statement: "Direct operations lose when the data is there",
        workload: DATA_IS_THERE, queues: [Uring, Uring], switch: Some((Capability::DirectData, true)), expected: BEHIND,
    },
    Definition {
        name: ClaimName::CachedReadsLose, statement: "Cached reads lose on the Ring",
        workload: "cached-read", queues: [Poll, Ring], switch: None, expected: BEHIND,
    },
    Definition {
        name: ClaimName::ThreadsBehind, statement: "Threads are far behind on sockets (a fifth less throughput, or worse)",
        workload: "socket", queues: [Poll, Threads], switch: None, expected: Expected(1.25, f64::INFINITY),
    },
    Definition {
        name: ClaimName::OneShotRuins, statement: "One-shot direct accept ruins a burst's p99 (3 times the Poll queue's, or worse)",
        workload: "accept-burst", queues: [Poll, Ring], switch: Some((Capability::MultishotAccept, false)), expected: Expected(3.0, f64::INFINITY),
    },
    Definition {
        name: ClaimName::MultishotCures, statement: "Multishot accept cures it (under twice the Poll queue's p99)",
        workload: "accept-burst", queues: [Poll, Ring], switch: None, expected: Expected(0.0, 2.0),
    },
];

/// The RFC's executors lack our shortcuts, and never choose a path as they go.
pub fn as_in_the_rfc(queue: QueueSpec) -> QueueSpec {
    let ours = queue
        .kind
        .all_it_has()
        .filter(|it| it.affects() != Affects::Files)
        .filter(|&it| queue.mode(it) == Mode::Auto || matches!(it, Capability::SkipDrained));
    ours.fold(queue, |queue, it| queue.with(it, false))
}

/// Each claim's workload, baseline and subject. Only claims about files keep files on the Ring.
pub fn experiments(ring: QueueKind) -> [(ClaimName, &'static str, [QueueSpec; 2]); 9] {
    CLAIMS.map(|claim| {
        let is_about_files = matches!(
            claim.name,
            ClaimName::AheadOnFsync | ClaimName::CachedReadsLose
        );
        let mut queues = claim.queues.map(|kind| {
            let queue = as_in_the_rfc(QueueSpec::new(if kind == Ring { ring } else { kind }));
            match is_about_files {
                true => queue.with(Capability::Nowait, false),
                false => queue.with(Capability::Files, false),
            }
        });
        if let Some((capability, on)) = claim.switch {
            queues[1] = queues[1].with(capability, on);
        }
        (claim.name, claim.workload, queues)
    })
}

impl Expected {
    fn status(self, evidence: &Evidence) -> ClaimStatus {
        let low = evidence.low.unwrap_or(0.0);
        let high = evidence.high.unwrap_or(f64::INFINITY);
        match self {
            Self(least, most) if low >= least && high <= most => ClaimStatus::Reproduced,
            Self(least, most) if high < least || low > most => ClaimStatus::Contradicted,
            _ => ClaimStatus::Undecided,
        }
    }
}

pub fn is_open(name: ClaimName, evidence: &Evidence) -> bool {
    let mut claims = CLAIMS.iter().filter(|claim| claim.name == name);
    claims.any(|claim| claim.expected.status(evidence) == ClaimStatus::Undecided)
}

pub struct Checked<'a> {
    pub name: ClaimName,
    pub statement: &'static str,
    pub status: ClaimStatus,
    pub expected: Expected,
    pub duel: Option<Duel<'a>>,
    pub caveat: Option<Caveat<'a>>,
}

/// Why this machine cannot test a claim.
pub enum Caveat<'a> {
    NoIoUring,
    SyncsInMemory(&'a str),
}

/// Every claim, unless none was asked about.
pub fn check<'a>(answers: &Answers<'a>) -> impl Iterator<Item = Checked<'a>> {
    let mut questions = answers.inquiry.questions.iter();
    let asked = questions.any(|question| matches!(question.topic, Topic::Claim(_)));
    let claims = CLAIMS.iter().filter(move |_| asked);
    claims.map(|claim| check_one(answers, claim))
}

fn check_one<'a>(answers: &Answers<'a>, claim: &Definition) -> Checked<'a> {
    let question = answers.questions(Topic::Claim(claim.name)).next();
    let duel = question.and_then(|it| answers.answer(it));
    let ring = best_ring(&conforming(&answers.inquiry.conformance));
    let caveat = match &answers.inquiry.memory_file_system {
        _ if claim.queues[1] == Uring && ring != Some(Uring) => Some(Caveat::NoIoUring),
        Some(on) if claim.name == ClaimName::AheadOnFsync => Some(Caveat::SyncsInMemory(on)),
        _ => None,
    };
    let status = |duel: &Duel| claim.expected.status(&duel.main().evidence);
    Checked {
        name: claim.name,
        statement: claim.statement,
        status: (duel.as_ref().filter(|_| caveat.is_none())).map_or(ClaimStatus::Undecided, status),
        expected: claim.expected,
        duel,
        caveat,
    }
}

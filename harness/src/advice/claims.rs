//! What the PHP Ring API RFC says of the two queues, as experiments with stated thresholds.

use ringmark_engine::spec::QueueKind::{self, Poll, Ring, Threads, Uring};
use ringmark_engine::spec::{Capability, QueueSpec};
use ringmark_reports::{Cell, ClaimStatus, Evidence, Verdict};

use super::answers::{Answers, Finding};
use crate::result::{ClaimName, Topic};

/// In a pipeline most reads find their data waiting; in plain round trips none does.
pub const DATA_IS_THERE: &str = "socket:pipeline=16";

/// What a cell must prove.
#[derive(Clone, Copy)]
enum Expected {
    Verdict(Verdict),
    /// The ratio lies between these two.
    Between(f64, f64),
}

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
        workload: "socket", queues: [Poll, Uring], switch: None, expected: Expected::Between(1.0 / 1.1, 1.1),
    },
    Definition {
        name: ClaimName::AheadOnPipes, statement: "io_uring is ahead on pipes",
        workload: "pipe", queues: [Poll, Uring], switch: None, expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::AheadOnFsync, statement: "io_uring is ahead on fsync",
        workload: "fsync", queues: [Poll, Uring], switch: None, expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::AheadOnSelects, statement: "io_uring is ahead on large selects",
        workload: "select:fds=1000", queues: [Poll, Uring], switch: None, expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::DirectLoses, statement: "Direct operations lose when the data is there",
        workload: DATA_IS_THERE, queues: [Uring, Uring], switch: Some((Capability::DirectData, true)), expected: Expected::Verdict(Verdict::Slower),
    },
    Definition {
        name: ClaimName::CachedReadsLose, statement: "Cached reads lose on the Ring",
        workload: "cached-read", queues: [Poll, Ring], switch: Some((Capability::Nowait, false)), expected: Expected::Verdict(Verdict::Slower),
    },
    Definition {
        name: ClaimName::ThreadsBehind, statement: "Threads are far behind on sockets (a fifth less throughput, or worse)",
        workload: "socket", queues: [Poll, Threads], switch: None, expected: Expected::Between(1.25, f64::INFINITY),
    },
    Definition {
        name: ClaimName::OneShotRuins, statement: "One-shot direct accept ruins a burst's p99 (3 times the Poll queue's, or worse)",
        workload: "accept-burst", queues: [Poll, Ring], switch: Some((Capability::MultishotAccept, false)), expected: Expected::Between(3.0, f64::INFINITY),
    },
    Definition {
        name: ClaimName::MultishotCures, statement: "Multishot accept cures it (under twice the Poll queue's p99)",
        workload: "accept-burst", queues: [Poll, Ring], switch: None, expected: Expected::Between(0.0, 2.0),
    },
];

/// The RFC's executors lack our shortcut on sockets and pipes, and leave files to the loop.
pub fn as_in_the_rfc(queue: QueueSpec) -> QueueSpec {
    let queue = queue.with(Capability::SkipDrained, false);
    queue.with(Capability::Files, false)
}

/// Each claim's workload, baseline and subject. Only claims about files keep files on the Ring.
pub fn experiments(ring: QueueKind) -> [(ClaimName, &'static str, [QueueSpec; 2]); 9] {
    CLAIMS.map(|claim| {
        let mut queues = claim
            .queues
            .map(|it| QueueSpec::new(if it == Ring { ring } else { it }));
        if let Some((capability, on)) = claim.switch {
            queues[1] = queues[1].with(capability, on);
        }
        if !matches!(
            claim.name,
            ClaimName::AheadOnFsync | ClaimName::CachedReadsLose
        ) {
            queues = queues.map(as_in_the_rfc);
        }
        (claim.name, claim.workload, queues)
    })
}

impl Expected {
    fn status(self, verdict: Verdict, low: Option<f64>, high: Option<f64>) -> ClaimStatus {
        let (low, high) = (low.unwrap_or(0.0), high.unwrap_or(f64::INFINITY));
        match self {
            Self::Verdict(expected) if verdict == expected => ClaimStatus::Reproduced,
            Self::Verdict(_) if verdict != Verdict::Undecided => ClaimStatus::Contradicted,
            Self::Between(least, most) if low >= least && high <= most => ClaimStatus::Reproduced,
            Self::Between(least, most) if high < least || low > most => ClaimStatus::Contradicted,
            _ => ClaimStatus::Undecided,
        }
    }
}

pub fn is_open(name: ClaimName, cell: &Cell) -> bool {
    let open = |claim: &Definition| {
        claim.expected.status(cell.verdict, cell.low, cell.high) == ClaimStatus::Undecided
    };
    CLAIMS.iter().any(|claim| claim.name == name && open(claim))
}

pub struct Checked<'a> {
    pub name: ClaimName,
    pub statement: &'static str,
    pub status: ClaimStatus,
    pub finding: Finding<'a>,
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
    let finding = answers.about(Topic::Claim(claim.name));
    let caveat = match &answers.inquiry.memory_file_system {
        _ if claim.queues[1] == Uring && answers.ring != Some(Uring) => Some(Caveat::NoIoUring),
        Some(on) if claim.name == ClaimName::AheadOnFsync => Some(Caveat::SyncsInMemory(on)),
        _ => None,
    };
    let status = |it: &Evidence| claim.expected.status(it.verdict, it.low, it.high);
    let evidence = finding.evidence.first().filter(|_| caveat.is_none());
    Checked {
        name: claim.name,
        statement: claim.statement,
        status: evidence.map_or(ClaimStatus::Undecided, status),
        finding,
        caveat,
    }
}

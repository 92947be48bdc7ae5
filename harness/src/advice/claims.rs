//! What the PHP Ring API RFC says of the two queues, as experiments with stated thresholds.

use ringmark_reports::{Cell, Claim, ClaimStatus, Verdict};

use super::answers::{Answers, Finding};
use super::{questions, with_option};
use crate::result::{ClaimName, Topic};

/// The RFC's executors lack our shortcut on sockets and pipes.
const EXTRAS_OFF: &str = "skip-drained=off";
/// Its Ring also leaves files to the loop, except in the claims about files.
pub const AS_IN_THE_RFC: &str = "files=off,skip-drained=off";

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
    workloads: &'static [&'static str],
    /// The baseline and the subject. `ring` stands for the Ring's backend on this machine.
    subjects: [&'static str; 2],
    expected: Expected,
}

#[rustfmt::skip]
const CLAIMS: [Definition; 9] = [
    Definition {
        name: ClaimName::ParOnSockets, statement: "io_uring is on par on sockets (within 10%)",
        workloads: &["socket"], subjects: ["poll", "uring"], expected: Expected::Between(1.0 / 1.1, 1.1),
    },
    Definition {
        name: ClaimName::AheadOnPipes, statement: "io_uring is ahead on pipes",
        workloads: &["pipe"], subjects: ["poll", "uring"], expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::AheadOnFsync, statement: "io_uring is ahead on fsync",
        workloads: &["fsync"], subjects: ["poll", "uring"], expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::AheadOnSelects, statement: "io_uring is ahead on large selects",
        workloads: &["select:fds=1000"], subjects: ["poll", "uring"], expected: Expected::Verdict(Verdict::Faster),
    },
    Definition {
        name: ClaimName::DirectLoses, statement: "Direct operations lose when the data is there",
        workloads: &[DATA_IS_THERE], subjects: ["uring", "uring:direct-data=on"], expected: Expected::Verdict(Verdict::Slower),
    },
    Definition {
        name: ClaimName::CachedReadsLose, statement: "Cached reads lose on the Ring",
        workloads: &["cached-read"], subjects: ["poll", "ring:nowait=off"], expected: Expected::Verdict(Verdict::Slower),
    },
    Definition {
        name: ClaimName::ThreadsBehind, statement: "Threads are far behind on sockets (a fifth less throughput, or worse)",
        workloads: &["socket"], subjects: ["poll", "threads"], expected: Expected::Between(1.25, f64::INFINITY),
    },
    Definition {
        name: ClaimName::OneShotRuins, statement: "One-shot direct accept ruins a burst's p99 (3 times the Poll queue's, or worse)",
        workloads: &["accept-burst"], subjects: ["poll", "ring:multishot-accept=off"], expected: Expected::Between(3.0, f64::INFINITY),
    },
    Definition {
        name: ClaimName::MultishotCures, statement: "Multishot accept cures it (under twice the Poll queue's p99)",
        workloads: &["accept-burst"], subjects: ["poll", "ring"], expected: Expected::Between(0.0, 2.0),
    },
];

/// Each claim's workloads, with its baseline and subject in the RFC's own configuration.
pub fn experiments(
    ring: &str,
) -> impl Iterator<Item = (ClaimName, &'static [&'static str], [String; 2])> {
    CLAIMS.iter().map(move |claim| {
        let on_files = matches!(
            claim.name,
            ClaimName::AheadOnFsync | ClaimName::CachedReadsLose
        );
        let subjects = claim.subjects.map(|subject| {
            let subject = subject
                .strip_prefix("ring")
                .map_or(subject.into(), |options| format!("{ring}{options}"));
            if on_files {
                subject
            } else {
                with_option(&subject, AS_IN_THE_RFC)
            }
        });
        (claim.name, claim.workloads, subjects)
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

/// Every claim, unless none was asked about.
pub fn check(answers: &Answers) -> Vec<Claim> {
    let asked = answers
        .inquiry
        .questions
        .iter()
        .any(|question| matches!(question.topic, Topic::Claim(_)));
    CLAIMS
        .iter()
        .filter(|_| asked)
        .map(|claim| check_one(answers, claim))
        .collect()
}

fn check_one(answers: &Answers, claim: &Definition) -> Claim {
    let finding = answers.about(Topic::Claim(claim.name));
    let statuses = || {
        finding
            .evidence
            .iter()
            .map(|it| claim.expected.status(it.verdict, it.low, it.high))
    };
    let reproduced = finding
        .all(|it| claim.expected.status(it.verdict, it.low, it.high) == ClaimStatus::Reproduced);
    let otherwise = statuses()
        .find(|status| *status == ClaimStatus::Contradicted)
        .unwrap_or(ClaimStatus::Undecided);
    let mut status = if reproduced {
        ClaimStatus::Reproduced
    } else {
        otherwise
    };
    let mut text = match finding.evidence.first() {
        // The evidence has the full spellings.
        Some(_) => finding
            .sentence()
            .replace(&format!(":{EXTRAS_OFF}"), "")
            .replace(&format!(",{EXTRAS_OFF}"), ""),
        None if claim.subjects[1].starts_with("uring")
            && questions::ring(answers.inquiry) != Some("uring") =>
        {
            "Not measured, since io_uring cannot be used here.".into()
        }
        None => finding.sentence(),
    };
    match (claim.name, &answers.inquiry.memory_file_system) {
        (ClaimName::AheadOnFsync, Some(memory)) => {
            status = ClaimStatus::Undecided;
            text += &format!(" On {memory} a sync does nothing, so this is no test of it.");
        }
        (ClaimName::ThreadsBehind, _) => text += &throughput_lost(&finding).unwrap_or_default(),
        _ => {}
    }
    Claim {
        claim: claim.statement.into(),
        status,
        finding: text,
        evidence: finding.evidence,
    }
}

fn throughput_lost(finding: &Finding) -> Option<String> {
    let lost = 100.0 * (1.0 - 1.0 / finding.evidence.first()?.ratio);
    let direction = if lost < 0.0 { "more" } else { "less" };
    Some(format!(
        " That is {:.0}% {direction} throughput; the RFC's own pool, of another design, has 50 to 85% less.",
        lost.abs()
    ))
}

//! The queue to use for each kind of work. The Poll queue is the simpler one, so a Ring is
//! recommended only on proof.

use ringmark_reports::figures::duration;
use ringmark_reports::{CaseStatus, Evidence, Metric, Recommendation, Verdict};

use super::answers::{Answers, Finding, Lean, brief};
use super::{conforms, questions, with_option};
use crate::result::Topic;
use crate::stats::Tolerance;

/// A loop that blocks on files is fit for mixed work only if it stalls less than this many times
/// as long as one that offloads them.
const NOTABLE_STALL: f64 = 2.0;
/// Storage drifts, so threads displace the native backend only when proved below this share of its time.
const THREADS_WIN_BELOW: f64 = 0.9;

/// The Poll queue is given up only for a ratio proved below this. A smaller gain does not pay for a
/// second interface, and would come and go between runs.
pub const RING_WINS_BELOW: f64 = 0.95;

/// Proved well ahead on one workload, and harmless on all.
fn wins(finding: &Finding) -> bool {
    finding.lean() == Lean::Better
        && finding
            .evidence
            .iter()
            .any(|it| it.high.is_some_and(|high| high < RING_WINS_BELOW))
}

pub fn recommend(answers: &Answers) -> Vec<Recommendation> {
    let (sockets, files) = (sockets(answers), files(answers));
    let mixed = mixed(answers, &sockets, &files);
    let picks = [
        ("socket-bound", sockets),
        ("file-bound", files),
        ("mixed", mixed),
    ];
    let picks = picks.into_iter().map(|(work, pick)| {
        let Pick {
            subject,
            reason,
            evidence,
        } = conforming(answers, pick, work != "socket-bound");
        Recommendation {
            work: work.into(),
            subject,
            reason,
            evidence,
        }
    });
    picks.collect()
}

struct Pick {
    subject: Option<String>,
    reason: String,
    evidence: Vec<Evidence>,
}

/// Chooses between the Poll queue and the subject of a finding.
fn against_poll(finding: Finding) -> Pick {
    let poll = Some("poll".to_owned());
    let any = |verdict| finding.evidence.iter().any(|it| it.verdict == verdict);
    let (subject, why) = match finding.lean() {
        Lean::Better if wins(&finding) => (
            Some(finding.evidence[0].subject.clone()),
            "The Ring is faster.",
        ),
        Lean::Better => (
            poll,
            "The Ring's gain was not proved to reach 5%, and the Poll queue is simpler.",
        ),
        Lean::Same => (poll, "The two are the same, and the Poll queue is simpler."),
        Lean::Worse => (poll, "The Ring is slower."),
        Lean::Split => (
            poll,
            "Each wins somewhere, so measure your own work with `-w`.",
        ),
        Lean::Open if any(Verdict::Slower) => (poll, "The Ring is slower on some of it."),
        Lean::Open if any(Verdict::Same) && !any(Verdict::Faster) => (
            poll,
            "The Ring was not proved faster, and the Poll queue is simpler.",
        ),
        Lean::Open => (
            None,
            "This is undecided; a longer `--budget` gives it more rounds.",
        ),
    };
    Pick {
        subject,
        reason: format!("{why} {}", finding.sentence()),
        evidence: finding.evidence,
    }
}

/// The Ring as it comes, unless it needs a capability to win or is proved better with one.
fn sockets(answers: &Answers) -> Pick {
    let helps = |subject: &str| {
        let name = subject.split([':', '=']).nth(1).unwrap_or_default().into();
        answers
            .about(Topic::Capability {
                name,
                subject_has_it: true,
            })
            .lean()
            == Lean::Better
    };
    let subjects = answers
        .questions(Topic::Sockets)
        .map(|question| question.subject.as_str());
    let winners: Vec<&str> = subjects
        .filter(|subject| wins(&on_sockets(answers, subject)))
        .collect();
    let best = winners
        .iter()
        .find(|subject| helps(subject))
        .or(winners.first())
        .copied();
    let shown = best
        .or(questions::ring(answers.inquiry))
        .unwrap_or_default();
    let mut pick = against_poll(on_sockets(answers, shown));
    let all = answers.about(Topic::Sockets).evidence;
    let partly = all
        .iter()
        .find(|it| it.subject != shown && it.verdict == Verdict::Faster);
    if let (None, Some(partly)) = (best, partly) {
        let finding = on_sockets(answers, &partly.subject);
        pick.reason += &format!(
            " `{}` gains too little, or only in part: it {}.",
            partly.subject,
            finding.costs()
        );
        pick.evidence.extend(finding.evidence);
    }
    pick
}

fn on_sockets(answers: &Answers, subject: &str) -> Finding {
    answers.finding(
        answers
            .questions(Topic::Sockets)
            .filter(|question| question.subject == subject),
    )
}

fn files(answers: &Answers) -> Pick {
    let mut pick = against_poll(answers.about(Topic::Files));
    let fallback = answers.about(Topic::FallbackFiles);
    if pick
        .subject
        .as_ref()
        .is_some_and(|subject| subject != "poll")
        && fallback.all(|it| it.high.is_some_and(|high| high < THREADS_WIN_BELOW))
    {
        pick.subject = Some(fallback.evidence[0].subject.clone());
        pick.reason += &format!(
            " Its thread backend is faster still: it {}.",
            fallback.costs()
        );
        pick.evidence.extend(fallback.evidence);
    }
    if let Some(memory) = &answers.inquiry.memory_file_system {
        pick.reason +=
            &format!(" These files were in memory, on {memory}: name real storage with `--dir`.");
    }
    pick
}

/// The workload on which the Poll queue stalled longest, with its p99 stall and the Ring's.
fn stalls<'a>(answers: &Answers<'a>) -> Option<(&'a str, [f64; 2])> {
    let stalls = answers.questions(Topic::Files).filter_map(|question| {
        let [poll, ring] = answers
            .measurements(question)?
            .map(|it| Some(it.cell(Metric::StallP99)?.value));
        Some((question.workload.as_str(), [poll?, ring?]))
    });
    stalls.max_by(|a, b| a.1[0].total_cmp(&b.1[0]))
}

/// No workload mixes the two, so this follows from the costs on sockets and the stalls on files.
fn mixed(answers: &Answers, sockets: &Pick, files: &Pick) -> Pick {
    let stalls = stalls(answers);
    let stall_sentence = stalls.map(|(workload, [poll, ring])| {
        format!(
            "On `{}` the loop's p99 stall is {} with `poll` and {} with files on the Ring. ",
            brief(workload),
            duration(poll),
            duration(ring)
        )
    });
    let pick = |subject: Option<String>, why: String, evidence: Vec<Evidence>| Pick {
        subject,
        reason: stall_sentence.clone().unwrap_or_default() + &why,
        evidence: [evidence, files.evidence.clone()].concat(),
    };
    let blocking_hurts = stalls.is_some_and(|(_, [poll, ring])| poll >= NOTABLE_STALL * ring);
    let (Some(for_sockets), true) = (&sockets.subject, blocking_hurts || files.subject.is_some())
    else {
        return pick(
            None,
            "This follows from the other two answers, which are not both decided.".into(),
            sockets.evidence.clone(),
        );
    };
    if files.subject.as_deref() == Some("poll") && !blocking_hurts {
        return pick(
            Some(for_sockets.clone()),
            "Offloading gains nothing here, so the choice for sockets stands.".into(),
            sockets.evidence.clone(),
        );
    }
    if for_sockets != "poll" {
        let why =
            "Files go to the Ring, which is also the faster on sockets, so one queue does both.";
        return pick(
            Some(with_files(answers, for_sockets)),
            why.into(),
            sockets.evidence.clone(),
        );
    }
    let ring = questions::ring(answers.inquiry).unwrap_or_default();
    let (whole, embedding) = (on_sockets(answers, ring), answers.about(Topic::Embedding));
    // Both stand against the same baseline, so intervals that lie well apart order the two.
    let embedding_costs_more = embedding.all(|embedded| {
        let beside = whole
            .evidence
            .iter()
            .find(|it| it.workload == embedded.workload);
        beside
            .and_then(|it| it.high.zip(embedded.low))
            .is_some_and(|(high, low)| high * Tolerance::DEFAULT.limit() < low)
    });
    if embedding_costs_more || embedding.evidence.is_empty() || !embeds_conforming_ring(answers) {
        let why = format!(
            "Files go to the Ring, and so do sockets. {}",
            whole.sentence()
        );
        return pick(
            Some(with_files(answers, ring)),
            why,
            [whole.evidence, embedding.evidence].concat(),
        );
    }
    let why = format!(
        "Keep sockets on the Poll queue, and give files to an embedded Ring. {}",
        embedding.sentence()
    );
    pick(
        Some("mixed".into()),
        why,
        [embedding.evidence, whole.evidence].concat(),
    )
}

/// The subject with its files on the Ring. Where that took an option, the result's questions spell it.
fn with_files(answers: &Answers, subject: &str) -> String {
    let mut asked = answers.questions(Topic::Files);
    if !asked.any(|question| question.subject.contains("files=on")) {
        return subject.into();
    }
    let spelled = with_option(subject, "files=on");
    spelled
        .parse::<ringmark_workloads::Subject>()
        .map_or(spelled, |subject| subject.to_string())
}

/// `mixed` takes io_uring wherever it works, even if it failed conformance.
fn embeds_conforming_ring(answers: &Answers) -> bool {
    let cases = &answers.inquiry.conformance;
    let failed = |backend| {
        cases
            .iter()
            .any(|case| super::backend(&case.subject) == backend && case.status == CaseStatus::Fail)
    };
    !["poll", "mixed", "uring", "iocp"].into_iter().any(failed)
}

/// The last word: whatever the figures say, a backend that did not pass is never recommended.
fn conforming(answers: &Answers, pick: Pick, files: bool) -> Pick {
    let cases = &answers.inquiry.conformance;
    let only = |subject: Option<String>, reason: &str| Pick {
        subject,
        reason: reason.into(),
        evidence: Vec::new(),
    };
    match (conforms(cases, "poll"), questions::ring(answers.inquiry)) {
        (false, None) => only(None, "No backend passed conformance."),
        (true, None) => only(
            Some("poll".into()),
            "No backend of the Ring passed conformance.",
        ),
        (false, Some(ring)) => only(
            Some(if files {
                with_files(answers, ring)
            } else {
                ring.into()
            }),
            "The Poll queue did not pass conformance.",
        ),
        (true, Some(_)) => match &pick.subject {
            Some(subject) if subject != "mixed" && !conforms(cases, subject) => only(
                None,
                &format!("`{subject}` was fastest, but did not pass conformance."),
            ),
            _ => pick,
        },
    }
}

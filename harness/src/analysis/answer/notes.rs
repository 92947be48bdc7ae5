//! What a reader should know beside the answer.

use ringmark_reports::figures::{count, duration};
use ringmark_reports::{Metric, Quantity, Report, Verdict, list, unique};

use super::{Finding, measured, sentence};
use crate::result::RunResult;

/// A tail gets a sentence when it is this many times the baseline's.
const NOTABLE_TAIL: f64 = 3.0;

pub fn sentences(result: &RunResult, report: &Report, findings: &[Finding]) -> Vec<String> {
    let sentences = [
        undecided(findings),
        longest_tail(report, findings),
        blocked_loop(result, report),
        peers(result, report).filter(|_| !findings.is_empty()),
    ];
    sentences.into_iter().flatten().collect()
}

fn undecided(findings: &[Finding]) -> Option<String> {
    let wanted = || findings.iter().filter(|it| !it.is_moot);
    let open = wanted().filter(|it| it.change.verdict() == Verdict::Undecided);
    let open = open.count();
    (open > 0).then(|| {
        format!(
            "Undecided, which does not mean the same: {open} of {}. A longer `--budget` gives more rounds.",
            count(wanted().count(), "comparison")
        )
    })
}

fn longest_tail(report: &Report, findings: &[Finding]) -> Option<String> {
    let tails = findings.iter().filter_map(|finding| {
        let tail = finding.measurement.change(Quantity::Cost(Metric::P99))?;
        let is_notable = tail.verdict() == Verdict::Slower && tail.cell.ratio? >= NOTABLE_TAIL;
        is_notable.then_some((finding, tail))
    });
    let (finding, tail) = tails.max_by(|a, b| a.1.cell.value.total_cmp(&b.1.cell.value))?;
    Some(format!(
        "{}: {} has a p99 latency of {}, {} as that of {} ({}).",
        report.names.workload(&finding.workload.name),
        finding.subject,
        tail.value(),
        tail.words(),
        finding.baseline,
        sentence::interval(tail),
    ))
}

/// Time alone hides what offloading files is for.
fn blocked_loop(result: &RunResult, report: &Report) -> Option<String> {
    let stalls = measured(result, report).filter_map(|(group, workload)| {
        let stalls = |blocks: bool| {
            let entries = group.subjects.iter();
            entries
                .filter(move |it| it.blocks_loop == blocks)
                .filter_map(|entry| {
                    let subject = entry.subject.as_str();
                    Some((
                        subject,
                        workload.measurement(subject)?.cell(Metric::StallP99)?.value,
                    ))
                })
        };
        let offloading = stalls(false).min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((&group.workload, stalls(true).next()?, offloading))
    });
    let (workload, blocking, offloading) = stalls.max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
    Some(format!(
        "{}: with {}, file calls block the loop, and all other work waits. Its p99 loop stall is {}, against {} for {}.",
        report.names.workload(workload),
        report.names.subject(blocking.0),
        duration(blocking.1),
        duration(offloading.1),
        report.names.subject(offloading.0),
    ))
}

fn peers(result: &RunResult, report: &Report) -> Option<String> {
    let entries = || {
        let all = result.groups.iter().flat_map(|group| &group.subjects);
        all.filter(|entry| entry.absence.is_none())
    };
    let peers = entries().filter(|entry| entry.peer);
    let peers = unique(peers.map(|entry| report.names.subject(entry.subject.as_str())));
    (!peers.is_empty() && entries().any(|entry| !entry.peer)).then(|| {
        format!(
            "A comparison with {} is one of whole runtimes; only ringmark's own subjects differ in \
             nothing but the queue.",
            list(&peers)
        )
    })
}

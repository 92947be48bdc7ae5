//! A comparison's answer in a few lines: which findings come first, and a count of the rest.

mod notes;
mod sentence;
#[cfg(test)]
mod tests;

use ringmark_reports::figures::count;
use ringmark_reports::{
    Answer, Change, Measurement, Place, Report, Verdict, Workload, list, unique,
};

use crate::plan::defaults;
use crate::result::{Group, RunResult};

/// The findings that get a line of their own.
const MOST_LINES: usize = 6;

/// One subject beside its baseline on one workload.
struct Finding<'a> {
    /// The workload's index in the report.
    index: usize,
    workload: &'a Workload,
    measurement: &'a Measurement,
    change: Change<'a>,
    /// Plain names.
    subject: String,
    baseline: String,
    /// How much the workload matters to most people; less is more.
    rank: u8,
    /// It is undecided and known to take the baseline's path, so no budget would make it worth knowing.
    is_moot: bool,
}

impl Finding<'_> {
    fn pair(&self) -> (&str, &str) {
        (&self.subject, &self.baseline)
    }

    /// How far apart the two are at least, so that noise cannot make a finding look large.
    fn size(&self) -> f64 {
        let cell = self.change.cell;
        let nearest = match self.change.verdict() {
            Verdict::Faster => cell.high,
            Verdict::Slower => cell.low,
            _ => return 0.0,
        };
        nearest.or(cell.ratio).map_or(0.0, |it| it.ln().abs())
    }
}

pub fn add_to(report: &mut Report, result: &RunResult) {
    let findings = findings(report, result);
    let answers = match findings.as_slice() {
        [] => (0..report.workloads.len().min(MOST_LINES))
            .filter_map(|index| sentence::alone(report, index))
            .collect(),
        findings => answers(report, findings),
    };
    report.summary = notes::sentences(result, report, &findings);
    report.answers = answers;
}

fn findings<'a>(report: &'a Report, result: &RunResult) -> Vec<Finding<'a>> {
    let mut findings = Vec::new();
    for (index, (group, workload)) in measured(result, report).enumerate() {
        let names = report.subjects_of(workload);
        let rank = (workload.name.parse()).map_or(u8::MAX, |it| defaults::rank(&it));
        for (measurement, subject) in workload.measurements.iter().zip(&names).skip(1) {
            let Some(change) = workload.headline(measurement) else {
                continue;
            };
            let mut entries = group.subjects.iter();
            let same_path =
                entries.any(|it| it.same_path && it.subject.as_str() == measurement.subject);
            findings.push(Finding {
                index,
                workload,
                measurement,
                change,
                subject: subject.clone(),
                baseline: names[0].clone(),
                rank,
                is_moot: same_path && change.verdict() == Verdict::Undecided,
            });
        }
    }
    findings
}

/// Each of the report's workloads, after the group that it was made from.
fn measured<'a, 'b>(
    result: &'a RunResult,
    report: &'b Report,
) -> impl Iterator<Item = (&'a Group, &'b Workload)> {
    let groups = result.groups.iter().filter(|it| super::has_figures(it));
    groups.zip(&report.workloads)
}

/// The first two subjects are the question: epoll and io_uring, unless the user named others.
fn answers(report: &Report, findings: &[Finding]) -> Vec<Answer> {
    let question = findings[0].pair();
    let mut findings = Vec::from_iter(findings);
    findings.sort_by(|a, b| {
        let order = |it: &Finding| {
            (
                it.pair() != question,
                !it.change.is_a_difference(),
                it.is_moot,
                it.rank,
            )
        };
        order(a).cmp(&order(b)).then(b.size().total_cmp(&a.size()))
    });
    let asked = findings.partition_point(|it| it.pair() == question);
    let shown = choose(&findings, asked);
    let place = match report.workloads.len() {
        1 => Place::Workload(0),
        _ => Place::Overview,
    };
    let tally = |topic: String, text: String| Answer {
        topic,
        text,
        tag: "in all",
        verdict: Verdict::Baseline,
        evidence: place,
    };
    let opening = (asked > 1).then(|| {
        let topic = format!(
            "{} against {}, on {}",
            question.0,
            question.1,
            count(asked, "workload")
        );
        tally(topic, format!("{}.", standings(&findings[..asked], "on")))
    });
    let others = &findings[asked..];
    let closing = (asked..findings.len())
        .any(|it| !shown.contains(&it))
        .then(|| {
            let topic = format!(
                "The other subjects, in {}",
                count(others.len(), "comparison")
            );
            tally(
                topic,
                format!("against the baseline they are {}.", standings(others, "in")),
            )
        });
    let lines = shown.iter().map(|&it| sentence::of(report, findings[it]));
    opening.into_iter().chain(lines).chain(closing).collect()
}

/// The places of those that get a line, in order. The largest gain and the largest loss always do,
/// both of the first `asked` and of the others.
fn choose(findings: &[&Finding], asked: usize) -> Vec<usize> {
    let largest = |among: std::ops::Range<usize>, verdict| {
        let alike = among.filter(|&it| findings[it].change.verdict() == verdict);
        alike.max_by(|&a, &b| findings[a].size().total_cmp(&findings[b].size()))
    };
    let extremes = [0..asked, asked..findings.len()]
        .into_iter()
        .flat_map(|among| {
            [Verdict::Faster, Verdict::Slower].map(|verdict| largest(among.clone(), verdict))
        });
    let mut chosen = unique(extremes.flatten().chain(0..findings.len()));
    chosen.truncate(MOST_LINES);
    chosen.sort_unstable();
    chosen
}

/// `faster on 6, slower on 2 and undecided on 1`.
fn standings(findings: &[&Finding], preposition: &str) -> String {
    let mut standings = Vec::from_iter(findings.iter().map(|it| {
        let order = [
            Verdict::Faster,
            Verdict::Slower,
            Verdict::Same,
            Verdict::Undecided,
        ];
        let order = order
            .iter()
            .position(|verdict| *verdict == it.change.verdict());
        (order, it.change.standing())
    }));
    standings.sort();
    let counted = standings.chunk_by(|a, b| a == b);
    list(&Vec::from_iter(counted.map(|alike| {
        format!("{} {preposition} {}", alike[0].1, alike.len())
    })))
}

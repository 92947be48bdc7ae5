//! One finding in a reader's words.

use ringmark_reports::{Answer, Change, Metric, Place, Quantity, Report, Verdict, Workload};

use super::Finding;

const PACED: &str = "The load client or a clock set the pace, so CPU is judged in place of time.";

pub fn of(report: &Report, finding: &Finding) -> Answer {
    let Finding {
        change,
        subject,
        baseline,
        workload,
        ..
    } = finding;
    let (verb, what) = match change.quantity {
        Quantity::Throughput => ("completes", a_second(workload)),
        Quantity::Cost(Metric::CpuPerOp) => ("uses", "CPU per operation".into()),
        Quantity::Cost(_) => ("takes", "time".into()),
    };
    let mut text = match change.verdict() {
        Verdict::Faster | Verdict::Slower => format!(
            "{subject} {verb} {} {what} {} {baseline} ({}).",
            change.words(),
            change.conjunction(),
            interval(*change),
        ),
        Verdict::Same => format!(
            "{subject} and {baseline} are the same in {what}, to within {} ({}).",
            change.margin().unwrap_or_default(),
            interval(*change),
        ),
        _ if finding.is_moot => format!("{subject} does this work in the same way as {baseline}."),
        _ => format!(
            "it is undecided how {subject} compares with {baseline} in {what} ({}).",
            interval(*change)
        ),
    };
    if finding.measurement.judged_by_cpu {
        text += &format!(" {PACED}");
    }
    text.extend([Metric::P99, Metric::StallP99].map(|it| tail(finding, it).unwrap_or_default()));
    Answer {
        topic: report.names.workload(&workload.name),
        text,
        tag: change.tag(),
        verdict: change.verdict(),
        evidence: Place::Workload(finding.index),
    }
}

/// A tail is named where it tells another story than the headline does.
fn tail(finding: &Finding, metric: Metric) -> Option<String> {
    let tail = finding.measurement.change(Quantity::Cost(metric))?;
    let is_news = finding.measurement.judged_by_cpu || tail.verdict() != finding.change.verdict();
    (tail.is_a_difference() && is_news).then(|| {
        let (subject, words, baseline) = (&finding.subject, tail.words(), &finding.baseline);
        format!(
            " The {} of {subject} is {words} {} that of {baseline} ({}).",
            metric.words(),
            tail.conjunction(),
            tail.interval().unwrap_or_else(|| interval(tail)),
        )
    })
}

pub fn interval(change: Change) -> String {
    match (change.interval(), change.verdict()) {
        (Some(interval), _) => format!("{interval}, with 95% confidence"),
        (None, Verdict::Undecided) => "there were too few rounds for an interval".into(),
        (None, _) => "in a single sustained round, which gives no interval".into(),
    }
}

fn a_second(workload: &Workload) -> String {
    workload.throughput_unit.replace("/s", " a second")
}

/// The figures of a workload's only subject.
pub fn alone(report: &Report, index: usize) -> Option<Answer> {
    let workload = &report.workloads[index];
    let only = workload.baseline()?;
    let subject = report.names.subject(&only.subject);
    let mut text = if workload.whole_runs {
        let time = only.change(Quantity::Cost(Metric::TimePerOp))?;
        format!("{subject} takes {}", time.value())
    } else {
        let rate = only.change(Quantity::Throughput)?;
        format!(
            "{subject} completes {} {}",
            rate.value(),
            a_second(workload)
        )
    };
    let p99 = only.change(Quantity::Cost(Metric::P99));
    text.extend(
        (p99.filter(|it| !it.cell.old_way))
            .map(|it| format!(", with a p99 latency of {}", it.value())),
    );
    text += match only.judged_by_cpu {
        true => ". The load client or a clock set that pace.",
        false => ".",
    };
    Some(Answer {
        topic: report.names.workload(&workload.name),
        text,
        tag: "measured",
        verdict: Verdict::Baseline,
        evidence: Place::Workload(index),
    })
}

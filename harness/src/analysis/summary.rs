//! A comparison in a few sentences: what won, where, by how much.

use ringmark_reports::figures::duration;
use ringmark_reports::{Measurement, Metric, Report, Verdict, Workload, shortened};

use super::change;
use crate::result::{RunResult, SubjectRecord};

/// A tail gets a sentence when it is this many times the baseline's.
const NOTABLE_TAIL: f64 = 3.0;

pub fn sentences(result: &RunResult, report: &Report) -> Vec<String> {
    let compared: Vec<&Workload> = report
        .workloads
        .iter()
        .filter(|workload| workload.measurements.len() > 1)
        .collect();
    let mut sentences = match compared.as_slice() {
        [] => Vec::new(),
        [only] => only.measurements[1..]
            .iter()
            .filter_map(|it| one_subject(only, it))
            .collect(),
        several => winners(several),
    };
    sentences.extend(longest_tail(&compared));
    sentences.extend(blocked_loop(result, report));
    sentences.extend(undecided(result, &compared));
    sentences.extend(peers(result).filter(|_| !compared.is_empty()));
    sentences
}

/// The ratio and verdict of the cell that says whether a subject is faster.
fn headline(measurement: &Measurement) -> Option<(f64, Verdict)> {
    let cell = measurement.headline()?;
    Some((cell.ratio?, cell.verdict))
}

fn difference(measurement: &Measurement, ratio: f64) -> String {
    let cost = if measurement.judged_by_cpu {
        "CPU"
    } else {
        "time"
    };
    match ratio {
        ..1.0 => format!("{} less {cost}", change(ratio)),
        ..2.0 => format!("{} more {cost}", change(ratio)),
        _ => format!("{} the {cost}", change(ratio)),
    }
}

fn one_subject(workload: &Workload, measurement: &Measurement) -> Option<String> {
    let (ratio, verdict) = headline(measurement)?;
    let (subject, baseline) = (&measurement.subject, &workload.measurements[0].subject);
    match verdict {
        Verdict::Same => Some(format!(
            "`{subject}` is the same as `{baseline}`, to within 3%."
        )),
        Verdict::Faster | Verdict::Slower => Some(format!(
            "`{subject}` is {} than `{baseline}`: {} per operation.",
            verdict.name(),
            difference(measurement, ratio)
        )),
        Verdict::Baseline | Verdict::Undecided => None,
    }
}

/// Lists each workload under the subject that beat its baseline by most, or under that baseline.
fn winners(workloads: &[&Workload]) -> Vec<String> {
    let mut lists: Vec<(String, Vec<String>)> = Vec::new();
    for (workload, name) in with_short_names(workloads) {
        let baseline = &workload.measurements[0].subject;
        let rivals = || {
            workload.measurements[1..]
                .iter()
                .filter_map(|it| Some((it, headline(it)?)))
        };
        let faster = rivals().filter(|(_, (_, verdict))| *verdict == Verdict::Faster);
        let (opening, item) = match faster.min_by(|a, b| a.1.0.total_cmp(&b.1.0)) {
            Some((best, (ratio, _))) => (
                format!("`{}` beat `{baseline}` on", best.subject),
                format!("`{name}` ({})", difference(best, ratio)),
            ),
            None if rivals().all(|(_, (_, verdict))| verdict == Verdict::Undecided) => continue,
            None => (
                format!("Nothing was proved faster than `{baseline}` on"),
                format!("`{name}`"),
            ),
        };
        match lists.iter_mut().find(|(listed, _)| *listed == opening) {
            Some((_, items)) => items.push(item),
            None => lists.push((opening, vec![item])),
        }
    }
    lists
        .into_iter()
        .map(|(opening, items)| format!("{opening} {}.", list(&items)))
        .collect()
}

fn longest_tail(workloads: &[&Workload]) -> Option<String> {
    let tails = workloads.iter().flat_map(|workload| {
        workload.measurements.iter().filter_map(move |measurement| {
            let cell = measurement
                .cell(Metric::P99)
                .filter(|cell| cell.verdict == Verdict::Slower)?;
            Some((
                workload,
                measurement,
                cell.value,
                cell.ratio.filter(|it| *it >= NOTABLE_TAIL)?,
            ))
        })
    });
    let (workload, measurement, p99, ratio) = tails.max_by(|a, b| a.2.total_cmp(&b.2))?;
    let (_, name) = with_short_names(workloads).find(|(it, _)| std::ptr::eq(*it, *workload))?;
    Some(format!(
        "The longest tail is that of `{}` on `{name}`: a p99 of {}, {} that of `{}`.",
        measurement.subject,
        duration(p99),
        change(ratio),
        workload.measurements[0].subject,
    ))
}

/// Time alone hides what offloading files is for.
fn blocked_loop(result: &RunResult, report: &Report) -> Option<String> {
    let stalls = result.groups.iter().filter_map(|group| {
        let workload = report
            .workloads
            .iter()
            .find(|workload| workload.name == group.workload)?;
        let stall = |entry: &SubjectRecord| {
            Some(
                workload
                    .measurement(entry.subject.as_str())?
                    .cell(Metric::StallP99)?
                    .value,
            )
        };
        let least = |blocks: bool| {
            let entries = group
                .subjects
                .iter()
                .filter(|entry| entry.blocks_loop == blocks);
            let stalls = entries.filter_map(|entry| Some((&entry.subject, stall(entry)?)));
            if blocks {
                stalls.into_iter().next()
            } else {
                stalls.min_by(|a, b| a.1.total_cmp(&b.1))
            }
        };
        Some((&group.workload, least(true)?, least(false)?))
    });
    let (workload, blocking, offloading) = stalls.max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
    Some(format!(
        "`{}` blocks its loop on files: on `{workload}` its p99 stall is {}, against {} for `{}`. \
         Subjects that offload files, as tokio does, belong beside those with `files=on`.",
        blocking.0,
        duration(blocking.1),
        duration(offloading.1),
        offloading.0,
    ))
}

/// No budget would make a path beside itself worth knowing; a warning names such a pair.
fn undecided(result: &RunResult, workloads: &[&Workload]) -> Option<String> {
    let same_path = |workload: &Workload, subject: &str| {
        let groups = result
            .groups
            .iter()
            .filter(|it| it.workload == workload.name);
        let mut entries = groups.flat_map(|group| &group.subjects);
        entries.any(|entry| entry.same_path && entry.subject.as_str() == subject)
    };
    let rivals = || {
        workloads.iter().flat_map(|workload| {
            let rivals = workload.measurements[1..].iter();
            rivals.filter(|it| !same_path(workload, &it.subject))
        })
    };
    let open = rivals()
        .filter(|it| matches!(headline(it), None | Some((_, Verdict::Undecided))))
        .count();
    (open > 0).then(|| {
        format!(
            "Undecided, which does not mean the same: {open} of {} comparisons. A longer `--budget` \
             gives them more rounds.",
            rivals().count()
        )
    })
}

fn peers(result: &RunResult) -> Option<String> {
    let entries = || {
        let all = result.groups.iter().flat_map(|group| &group.subjects);
        all.filter(|entry| entry.absence.is_none())
    };
    let mut peers: Vec<String> = entries()
        .filter(|entry| entry.peer)
        .map(|entry| format!("`{}`", entry.subject))
        .collect();
    peers.sort();
    peers.dedup();
    (!peers.is_empty() && entries().any(|entry| !entry.peer)).then(|| {
        format!(
            "A comparison with {} is one of whole runtimes; only ringmark's own subjects differ in \
             nothing but the queue.",
            list(&peers)
        )
    })
}

/// Each workload, with its name less the parameters that all of its kind share.
fn with_short_names<'a>(
    workloads: &[&'a Workload],
) -> impl Iterator<Item = (&'a Workload, String)> {
    let names: Vec<&str> = workloads.iter().map(|it| it.name.as_str()).collect();
    workloads.iter().copied().zip(shortened(&names, 0))
}

pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

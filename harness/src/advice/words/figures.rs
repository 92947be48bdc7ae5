//! A duel in words: who met, where, and what set them apart.

use ringmark_engine::spec::QueueKind;
use ringmark_reports::figures::duration;
use ringmark_reports::{Change, Evidence, Metric, Quantity, Verdict};
use ringmark_workloads::{Load, Subject};

use crate::advice::duel::{Duel, Gap, Lead};
use crate::advice::work::{HALF_LOAD, LIGHT_LOAD};
use crate::analysis::list;

/// The other side's name and the subject's, as they stand in a sentence.
pub fn names(duel: &Duel) -> [String; 2] {
    duel.sides.map(|side| {
        let entry = &duel.group.subjects[side];
        match entry.subject.spec() {
            Ok(subject) => name(subject, &entry.backend),
            Err(_) => format!("`{}`", entry.subject),
        }
    })
}

pub fn name(subject: &Subject, backend: &str) -> String {
    let title = subject.title(backend);
    match subject.queue().map(|it| it.kind) {
        Some(QueueKind::Threads | QueueKind::Mixed) => format!("the {title}"),
        Some(QueueKind::Poll) if !title.starts_with(backend) || backend.is_empty() => {
            format!("the {title}")
        }
        _ => title,
    }
}

/// Without a rate that is only one of its loads.
pub fn workload_title(duel: &Duel) -> String {
    match duel.question.workload.spec() {
        Ok(workload) if duel.question.lighter => workload.title_without("rate"),
        Ok(workload) => workload.title(),
        Err(_) => format!("`{}`", duel.question.workload),
    }
}

/// Such as `half load`, where the load client sets a load that the workload's title does not.
pub fn load(duel: &Duel) -> Option<&'static str> {
    let workload = duel.question.workload.spec().ok()?;
    let share = workload
        .share_of_capacity()
        .filter(|_| duel.question.lighter);
    match share {
        Some(share) if share * 100.0 < LIGHT_LOAD.midpoint(HALF_LOAD) => Some("light load"),
        Some(_) => Some("half load"),
        None if duel.is_client_bound() => Some("the client's limit"),
        None => (workload.needs().load == Load::Client && workload.needs().in_flight.is_some())
            .then_some("saturation"),
    }
}

/// Such as `on “Echo server, 64 connections”`.
pub fn on(duel: &Duel) -> String {
    format!("on “{}”", workload_title(duel))
}

/// The same, with its load.
pub fn place(duel: &Duel) -> String {
    on(duel) + &load(duel).map_or(String::new(), |load| format!(" at {load}"))
}

/// What one operation is called, in the plural.
pub fn operations(duel: &Duel) -> &'static str {
    let unit = duel
        .question
        .workload
        .spec()
        .map_or("operations", |it| it.unit());
    unit.trim_end_matches("/s")
}

/// The gaps that a reader is told of. A p99 that decides nothing is in the workload's table.
pub fn told<'a>(duel: &'a Duel) -> impl Iterator<Item = &'a Gap> {
    (duel.gaps.iter()).filter(|it| !it.is_guard || it.lead() != Lead::Level)
}

pub fn evidence(duel: &Duel) -> Vec<Evidence> {
    told(duel).map(|it| it.evidence.clone()).collect()
}

/// Such as `completes 25% more requests a second (23 to 27%)`, with the subject before it.
pub fn gaps(duel: &Duel) -> String {
    list(&Vec::from_iter(
        told(duel).map(|it| gap(it, operations(duel))),
    ))
}

/// Such as `Against epoll, io_uring completes 25% more requests a second (23 to 27%)`.
pub fn comparison(duel: &Duel) -> String {
    let [other, subject] = names(duel);
    format!("Against {other}, {subject} {}", gaps(duel))
}

fn gap(gap: &Gap, operations: &str) -> String {
    let cell = &gap.cell;
    let (verb, quantity, what) = match cell.metric {
        Metric::StallP99 => {
            let [other, own] = gap.values().map(duration);
            return format!("stalls its loop for {own} in place of {other} (p99)");
        }
        Metric::TimePerOp => (
            "completes",
            Quantity::Throughput,
            format!("{operations} a second"),
        ),
        Metric::CpuPerOp => ("uses", Quantity::Cost(cell.metric), "CPU".into()),
        Metric::P50 => ("has", Quantity::Cost(cell.metric), "median latency".into()),
        other => ("has", Quantity::Cost(other), other.words().into()),
    };
    let change = Change { cell, quantity };
    let grounds = change.interval().or(change.grounds()).unwrap_or_default();
    match (change.verdict(), change.conjunction(), verb) {
        (Verdict::Faster | Verdict::Slower, "as", "has") => {
            format!("has a {what} {} ({grounds})", change.words())
        }
        (Verdict::Faster | Verdict::Slower, ..) => {
            format!("{verb} {} {what} ({grounds})", change.words())
        }
        (Verdict::Same, ..) => format!("is the same in {what} ({grounds})"),
        _ => format!("shows no proved difference in {what} ({grounds})"),
    }
}

/// Such as `10%`, or `a factor of 2`.
pub fn margin(gap: &Gap) -> String {
    match gap.margin {
        2.0.. => format!("a factor of {}", gap.margin),
        _ => format!("{:.0}%", (gap.margin - 1.0) * 100.0),
    }
}

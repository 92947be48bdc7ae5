//! What holds for the whole machine.

use ringmark_engine::spec::QueueKind;
use ringmark_reports::figures::{duration, estimate};
use ringmark_reports::{CaseStatus, Tally};
use ringmark_workloads::SubjectKind;

use super::figures::{self, gaps, names};
use crate::advice::answers::{Answers, best_ring, conforming, queues_with};
use crate::advice::capabilities;
use crate::analysis::list;
use crate::result::{SubjectRecord, Topic};

pub fn notes(answers: &Answers) -> Vec<String> {
    let refusal = answers.inquiry.io_uring_refusal.as_ref();
    let sentences = [
        refusal.map(|why| format!("io_uring cannot be used here: {why}")),
        Some(conformance(answers)),
        fallback(answers),
    ];
    sentences.into_iter().flatten().collect()
}

fn conformance(answers: &Answers) -> String {
    let cases = &answers.inquiry.conformance;
    let failed = queues_with(CaseStatus::Fail, cases);
    let failed = Vec::from_iter(failed.iter().map(|it| format!("`{}`", it.name())));
    let sentence = format!(
        "Conformance cases, which check that each queue behaves correctly: {}.",
        Tally::of(cases)
    );
    match failed.is_empty() {
        true => sentence,
        false => format!(
            "{sentence} That rules out {}; `ringmark conform` shows each failure.",
            list(&failed)
        ),
    }
}

/// What a Ring loses where the system's own backend is refused, as in many containers.
fn fallback(answers: &Answers) -> Option<String> {
    let native = best_ring(&conforming(&answers.inquiry.conformance))
        .filter(|it| *it != QueueKind::Threads)?;
    let prices = [Topic::Service, Topic::FallbackSockets, Topic::Files].map(|topic| {
        let of_kind = |kind| {
            move |it: &&SubjectRecord| {
                SubjectKind::named_in(it.subject.as_str()) == Some(SubjectKind::Ours(kind))
            }
        };
        answers.questions(topic).find_map(|question| {
            let subjects = &answers.group(question)?.subjects;
            let [native, threads] =
                [native, QueueKind::Threads].map(|kind| subjects.iter().find(of_kind(kind)));
            answers.duel(question, [native?, threads?].map(|it| it.subject.as_str()))
        })
    });
    let prices = Vec::from_iter(prices.into_iter().flatten());
    let [native, _] = names(prices.first()?);
    let each = Vec::from_iter(
        prices
            .iter()
            .map(|it| format!("{} {}", gaps(it), figures::on(it))),
    );
    Some(format!(
        "Where {native} is refused, the Ring falls back to a thread pool. That {}.",
        each.join("; it ")
    ))
}

/// PHP pays for every operation that it submits, and Rust hardly does.
pub fn op_cost(answers: &Answers) -> Option<String> {
    let steps = capabilities::op_costs(answers);
    let cost = |nanos: u64| match nanos {
        0 => "0".to_owned(),
        _ => duration(nanos as f64),
    };
    let each = "each submitted operation costs";
    let turn = match capabilities::turning_point(&steps) {
        (Some(safe), Some(loss)) => format!(
            "turn into a loss when {each} between {} and {}",
            cost(safe),
            cost(loss)
        ),
        (None, Some(0)) => "lose even when submitting costs nothing extra".into(),
        (None, Some(loss)) => format!("lose once {each} {}", cost(loss)),
        (Some(safe), None) => format!("do not lose when {each} {}", cost(safe)),
        (None, None) => "were not proved to win or lose at any cost".into(),
    };
    let times = steps.iter().map(|(nanos, it)| {
        let ratio = estimate(it.ratio, it.low, it.high);
        format!("{ratio} at {}", cost(*nanos))
    });
    let (first, times) = (&steps.first()?.1, list(&Vec::from_iter(times)));
    Some(format!(
        "An interpreter pays for every operation that it submits. On round trips, direct operations {turn}: \
         their time is {times}. That is `{}` against `{}`, with `op-cost` added to both.",
        first.subject, first.baseline
    ))
}

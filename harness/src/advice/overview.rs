//! The advice in a few sentences.

use ringmark_reports::figures::{duration, estimate};
use ringmark_reports::{Advice, CaseStatus, Evidence, Tally, Verdict};

use super::answers::{Answers, brief};
use super::backend;
use crate::analysis::list;
use crate::result::{Inquiry, Topic};

pub fn sentences(answers: &Answers, advice: &Advice) -> Vec<String> {
    let refusal = answers
        .inquiry
        .io_uring_refusal
        .as_ref()
        .map(|why| format!("io_uring cannot be used here: {why}"));
    let sentences = [
        picks(advice),
        refusal,
        Some(conformance(answers.inquiry)),
        fallback(answers),
        op_cost(answers),
    ];
    sentences.into_iter().flatten().collect()
}

fn picks(advice: &Advice) -> Option<String> {
    let picks = advice.queues.iter().filter_map(|pick| {
        Some(format!(
            "`{}` for {} work",
            pick.subject.as_ref()?,
            pick.work
        ))
    });
    let picks: Vec<String> = picks.collect();
    (!picks.is_empty()).then(|| format!("Use {}.", list(&picks)))
}

fn conformance(inquiry: &Inquiry) -> String {
    let failures = inquiry
        .conformance
        .iter()
        .filter(|case| case.status == CaseStatus::Fail);
    let mut failed: Vec<String> = failures
        .map(|case| format!("`{}`", backend(&case.subject)))
        .collect();
    failed.sort();
    failed.dedup();
    let tally = Tally::of(&inquiry.conformance);
    if failed.is_empty() {
        format!("Conformance: {tally}.")
    } else {
        format!(
            "Conformance: {tally}. That rules out {}; `ringmark conform` shows each failure.",
            list(&failed)
        )
    }
}

fn fallback(answers: &Answers) -> Option<String> {
    let prices = [
        answers.about(Topic::FallbackSockets),
        answers.about(Topic::FallbackFiles),
    ];
    let prices = prices.iter().filter_map(|price| {
        Some(format!(
            "against `{}` it {}",
            price.evidence.first()?.baseline,
            price.costs()
        ))
    });
    let prices: Vec<String> = prices.collect();
    (!prices.is_empty())
        .then(|| format!("The price of the thread fallback: {}.", prices.join("; ")))
}

/// PHP pays for every operation that it submits, and Rust hardly does.
fn op_cost(answers: &Answers) -> Option<String> {
    let steps = answers
        .inquiry
        .questions
        .iter()
        .filter_map(|question| match question.topic {
            Topic::OpCost { nanos } => {
                Some((nanos, answers.about(question.topic.clone()).evidence.pop()?))
            }
            _ => None,
        });
    let steps: Vec<(u64, Evidence)> = steps.collect();
    let cost = |nanos: u64| {
        if nanos == 0 {
            "0".to_owned()
        } else {
            duration(nanos as f64)
        }
    };
    let first_loss = steps
        .iter()
        .position(|(_, it)| it.verdict == Verdict::Slower);
    let last_safe = steps[..first_loss.unwrap_or(steps.len())]
        .iter()
        .rfind(|(_, it)| it.verdict != Verdict::Undecided);
    let flip = match (last_safe, first_loss.map(|index| steps[index].0)) {
        (Some((safe, _)), Some(loss)) => format!(
            "turns into a loss when each submitted operation costs between {} and {}",
            cost(*safe),
            cost(loss)
        ),
        (None, Some(0)) => "loses even when submitting costs nothing extra".into(),
        (None, Some(loss)) => format!("loses once each submitted operation costs {}", cost(loss)),
        (Some((safe, _)), None) => format!(
            "does not lose when each submitted operation costs {}",
            cost(*safe)
        ),
        (None, None) => "is undecided at every cost of a submitted operation".into(),
    };
    let figures: Vec<String> = steps
        .iter()
        .map(|(nanos, it)| {
            format!(
                "{} at {}",
                estimate(it.ratio, it.low, it.high),
                cost(*nanos)
            )
        })
        .collect();
    Some(format!(
        "On `{}`, `direct-data` {flip}: its time is {}.",
        brief(&steps.first()?.1.workload),
        list(&figures)
    ))
}

//! The advice in a few sentences.

use ringmark_reports::figures::{duration, estimate};
use ringmark_reports::{Advice, Tally};

use super::answers::Answers;
use super::capabilities;
use super::reasons::{brief, costs};
use crate::analysis::list;
use crate::result::Topic;

pub fn sentences(answers: &Answers, advice: &Advice) -> Vec<String> {
    let refusal = answers.inquiry.io_uring_refusal.as_ref();
    let sentences = [
        picks(advice),
        refusal.map(|why| format!("io_uring cannot be used here: {why}")),
        Some(conformance(answers)),
        fallback(answers),
        op_cost(answers),
    ];
    sentences.into_iter().flatten().collect()
}

fn picks(advice: &Advice) -> Option<String> {
    let picks = advice.queues.iter().filter_map(|pick| {
        let subject = pick.subject.as_ref()?;
        Some(format!("`{subject}` for {} work", pick.work))
    });
    let picks: Vec<String> = picks.collect();
    (!picks.is_empty()).then(|| format!("Use {}.", list(&picks)))
}

fn conformance(answers: &Answers) -> String {
    let failed = Vec::from_iter(answers.failed.iter().map(|it| format!("`{}`", it.name())));
    let tally = Tally::of(&answers.inquiry.conformance);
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
    let prices = [Topic::FallbackSockets, Topic::FallbackFiles].map(|it| answers.about(it));
    let prices = prices.iter().filter_map(|price| {
        let baseline = &price.first?.baseline;
        Some(format!("against `{baseline}` it {}", costs(price)))
    });
    let prices: Vec<String> = prices.collect();
    (!prices.is_empty())
        .then(|| format!("The price of the thread fallback: {}.", prices.join("; ")))
}

/// PHP pays for every operation that it submits, and Rust hardly does.
fn op_cost(answers: &Answers) -> Option<String> {
    let steps = capabilities::op_costs(answers);
    let cost = |nanos: u64| match nanos {
        0 => "0".to_owned(),
        _ => duration(nanos as f64),
    };
    let each = "each submitted operation costs";
    let turn = match capabilities::turning_point(&steps) {
        (Some(safe), Some(loss)) => format!(
            "turns into a loss when {each} between {} and {}",
            cost(safe),
            cost(loss)
        ),
        (None, Some(0)) => "loses even when submitting costs nothing extra".into(),
        (None, Some(loss)) => format!("loses once {each} {}", cost(loss)),
        (Some(safe), None) => format!("does not lose when {each} {}", cost(safe)),
        (None, None) => "is undecided at every cost of a submitted operation".into(),
    };
    let times = steps.iter().map(|(nanos, it)| {
        let ratio = estimate(it.ratio, it.low, it.high);
        format!("{ratio} at {}", cost(*nanos))
    });
    let (workload, times) = (
        brief(&steps.first()?.1.workload),
        list(&Vec::from_iter(times)),
    );
    Some(format!(
        "On `{workload}`, `direct-data` {turn}: its time is {times}."
    ))
}

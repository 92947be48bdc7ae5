//! When a question has had enough rounds.

use ringmark_reports::{Cell, Verdict};

use super::claims;
use super::queues::RING_WINS_BELOW;
use crate::analysis::{Comparison, Rule};
use crate::result::{Group, Inquiry, Question, RunResult, Topic};

/// A clear answer takes no more than these.
const USUAL_ROUNDS: usize = 10;

/// Whether more rounds of this subject could still change the advice, and are worth their time.
pub fn wants_rounds(result: &RunResult, inquiry: &Inquiry, group: &Group, subject: usize) -> bool {
    let mut questions = inquiry
        .questions
        .iter()
        .filter(|question| place(question, group) == Some(subject));
    questions.any(|question| {
        // A cell without a p-value, such as a pooled percentile, will never have an interval.
        let Some(cell) = cell(result, question).filter(|cell| cell.p.is_some()) else {
            return false;
        };
        if cell.low.is_none() || cell.high.is_none() {
            return true;
        }
        let is_open = match question.topic {
            Topic::Claim(name) => claims::is_open(name, &cell),
            // These are prices, for which the interval is the answer.
            Topic::FallbackSockets
            | Topic::FallbackFiles
            | Topic::Embedding
            | Topic::OpCost { .. } => false,
            Topic::Sockets if has_lost(result, inquiry, question) => false,
            Topic::Sockets | Topic::Files if cell.verdict == Verdict::Faster => {
                cell.low < Some(RING_WINS_BELOW) && cell.high >= Some(RING_WINS_BELOW)
            }
            _ => cell.verdict == Verdict::Undecided,
        };
        let overtime_s: f64 = group
            .rounds
            .iter()
            .skip(USUAL_ROUNDS)
            .map(|round| round.took_s)
            .sum();
        is_open && overtime_s < inquiry.overtime_s
    })
}

/// A subject that is proved slower on one workload is not recommended, whatever the others say.
fn has_lost(result: &RunResult, inquiry: &Inquiry, question: &Question) -> bool {
    let related = inquiry
        .questions
        .iter()
        .filter(|other| other.topic == question.topic && other.subject == question.subject);
    related
        .filter_map(|other| cell(result, other))
        .any(|cell| cell.verdict == Verdict::Slower)
}

/// The index of the question's subject, if this is its group.
fn place(question: &Question, group: &Group) -> Option<usize> {
    let is_its_group = group.workload == question.workload.as_str()
        && group.subjects[0].subject == question.baseline;
    group
        .subjects
        .iter()
        .position(|entry| is_its_group && entry.subject == question.subject)
}

fn cell(result: &RunResult, question: &Question) -> Option<Cell> {
    let (group, subject) = result
        .groups
        .iter()
        .find_map(|group| Some((group, place(question, group)?)))?;
    Comparison::new(group, subject, Rule::of(result, group)).cell(question.metric)
}

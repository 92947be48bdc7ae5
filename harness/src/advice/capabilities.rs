//! Each capability of the Ring as on, off, no difference or undecided.

use ringmark_engine::spec::{Capability, QueueKind};
use ringmark_reports::{Evidence, Setting, Verdict};

use super::answers::{Answers, Finding, Lean};
use crate::result::Topic;

pub struct Judged<'a> {
    /// As the result names it, since it may be one that only a later build has.
    pub name: &'a str,
    pub setting: Setting,
    /// Whether the subject had it on, and how it did. `None` if the backend lacks it.
    pub trial: Option<(bool, Finding<'a>)>,
}

pub fn judge<'a>(answers: &Answers<'a>) -> impl Iterator<Item = Judged<'a>> {
    let mut judged: Vec<Judged> = Vec::new();
    for question in &answers.inquiry.questions {
        if let Topic::Capability {
            name,
            subject_has_it: on,
        } = &question.topic
            && judged.iter().all(|earlier| earlier.name != name)
        {
            let finding = answers.about(question.topic.clone());
            let setting = match (finding.lean(), on) {
                (Lean::Better, true) | (Lean::Worse, false) => Setting::On,
                (Lean::Better, false) | (Lean::Worse, true) => Setting::Off,
                (Lean::Same, _) => Setting::NoDifference,
                (Lean::Split | Lean::Open, _) => Setting::Undecided,
            };
            let trial = Some((*on, finding));
            judged.push(Judged {
                name,
                setting,
                trial,
            });
        }
    }
    judged.extend((answers.ring == Some(QueueKind::Threads)).then(|| Judged {
        name: Capability::DirectData.name(),
        setting: Setting::Off,
        trial: None,
    }));
    judged.into_iter()
}

/// How direct data did at each cost of a submitted operation, in nanoseconds, cheapest first.
pub fn op_costs<'a>(answers: &Answers<'a>) -> Vec<(u64, Evidence)> {
    let questions = answers.inquiry.questions.iter();
    let steps = questions.filter_map(|question| match question.topic {
        Topic::OpCost { nanos } => Some((nanos, answers.evidence(question)?)),
        _ => None,
    });
    steps.collect()
}

/// The last cost at which it is known not to lose, and the first at which it is known to.
pub fn turning_point(steps: &[(u64, Evidence)]) -> (Option<u64>, Option<u64>) {
    let loses = |step: &&(u64, Evidence)| step.1.verdict == Verdict::Slower;
    let before = steps.iter().take_while(|step| !loses(step));
    let safe = before
        .filter(|step| step.1.verdict != Verdict::Undecided)
        .last();
    (
        safe.map(|step| step.0),
        steps.iter().find(loses).map(|step| step.0),
    )
}

//! Whether forcing a capability of the Ring on or off beats its default.

use std::collections::HashSet;

use ringmark_reports::{Evidence, Setting, Verdict};

use super::answers::Answers;
use super::finding::{Finding, Standing};
use crate::result::Topic;

pub struct Judged<'a> {
    /// As the result names it, since it may be one that only a later build has.
    pub name: &'a str,
    /// Each way in which it was forced, and how that did against the default.
    pub trials: Vec<(bool, Finding<'a>)>,
}

/// Every capability that was asked about.
pub fn all<'a>(answers: &Answers<'a>) -> Vec<Judged<'a>> {
    let mut seen = HashSet::new();
    let names = answers
        .inquiry
        .questions
        .iter()
        .filter_map(|it| match &it.topic {
            Topic::Capability { name, .. } => seen.insert(name).then_some(name),
            _ => None,
        });
    names.map(|name| judge(answers, name)).collect()
}

pub fn judge<'a>(answers: &Answers<'a>, name: &'a str) -> Judged<'a> {
    let trials = [true, false].map(|subject_has_it| {
        let name = name.into();
        let topic = Topic::Capability {
            name,
            subject_has_it,
        };
        (subject_has_it, answers.about(topic))
    });
    let trials = trials.into_iter().filter(|(_, it)| !it.0.is_empty());
    Judged {
        name,
        trials: trials.collect(),
    }
}

impl Judged<'_> {
    /// The way to force it, if one beats the default.
    pub fn forced(&self) -> Option<bool> {
        let mut trials = self.trials.iter();
        trials.find_map(|(on, it)| (it.standing() == Standing::Wins).then_some(*on))
    }

    /// The default of the build that measured it, which forced it in every other way.
    pub fn default(&self) -> Setting {
        match self.trials[..] {
            [(true, _)] => Setting::Off,
            [(false, _)] => Setting::On,
            _ => Setting::Auto,
        }
    }

    pub fn setting(&self) -> Setting {
        let is_open = |(_, it): &(bool, Finding)| it.standing() == Standing::Open;
        match self.forced() {
            Some(true) => Setting::On,
            Some(false) => Setting::Off,
            None if self.trials.iter().any(is_open) => Setting::Undecided,
            None => self.default(),
        }
    }
}

/// How direct data did at each cost of a submitted operation, in nanoseconds, cheapest first.
pub fn op_costs(answers: &Answers) -> Vec<(u64, Evidence)> {
    let questions = answers.inquiry.questions.iter();
    let steps = questions.filter_map(|question| match question.topic {
        Topic::OpCost { nanos } => Some((nanos, answers.answer(question)?.main().evidence.clone())),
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

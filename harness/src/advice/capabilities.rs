//! Each capability of the Ring as on, off, no difference or undecided.

use ringmark_reports::{CapabilityAdvice, Setting};

use super::answers::{Answers, Lean};
use super::questions;
use crate::result::Topic;

pub fn advise(answers: &Answers) -> Vec<CapabilityAdvice> {
    let mut advice: Vec<CapabilityAdvice> = Vec::new();
    for question in &answers.inquiry.questions {
        if let Topic::Capability {
            name,
            subject_has_it,
        } = &question.topic
            && advice.iter().all(|earlier| earlier.capability != *name)
        {
            advice.push(one(answers, name, *subject_has_it));
        }
    }
    if questions::ring(answers.inquiry) == Some("threads") {
        advice.push(CapabilityAdvice {
            capability: "direct-data".into(),
            setting: Setting::Off,
            reason: "The thread backend does not have it.".into(),
            evidence: Vec::new(),
        });
    }
    advice
}

fn one(answers: &Answers, name: &str, subject_has_it: bool) -> CapabilityAdvice {
    let finding = answers.about(Topic::Capability {
        name: name.into(),
        subject_has_it,
    });
    let lean = finding.lean();
    let setting = match lean {
        Lean::Better | Lean::Worse if subject_has_it == (lean == Lean::Better) => Setting::On,
        Lean::Better | Lean::Worse => Setting::Off,
        Lean::Same => Setting::NoDifference,
        Lean::Split | Lean::Open => Setting::Undecided,
    };
    let reason = match finding.evidence.first() {
        None => finding.sentence(),
        Some(first) => format!(
            "With it {}, `{}` {}.{}",
            if subject_has_it { "on" } else { "off" },
            super::backend(&first.baseline),
            finding.costs(),
            if lean == Lean::Split {
                " It depends on the work, so measure your own with `-w`."
            } else {
                ""
            },
        ),
    };
    CapabilityAdvice {
        capability: name.into(),
        setting,
        reason,
        evidence: finding.evidence,
    }
}

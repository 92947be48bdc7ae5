//! The advice on one capability.

use ringmark_engine::spec::Capability;
use ringmark_reports::{CapabilityAdvice, Setting};

use super::figures::{self, evidence, gaps, margin};
use crate::advice::capabilities::Judged;
use crate::advice::duel::Lead;
use crate::advice::finding::{Finding, Standing};
use crate::advice::steps;

pub fn capability(judged: &Judged) -> CapabilityAdvice {
    let known = (Capability::ALL.into_iter()).find(|it| it.name() == judged.name);
    let mut sentences = Vec::from_iter(verdict(judged, known));
    sentences.extend(judged.trials.iter().filter_map(|(on, it)| trial(*on, it)));
    let duels = judged.trials.iter().flat_map(|(_, it)| it.duels());
    CapabilityAdvice {
        capability: judged.name.into(),
        title: known.map_or(judged.name, |it| it.title()).into(),
        meaning: known.map_or(String::new(), |it| format!("{}.", it.meaning())),
        default: judged.default(),
        setting: judged.setting(),
        reason: sentences.join(" "),
        evidence: duels.flat_map(evidence).collect(),
    }
}

fn verdict(judged: &Judged, known: Option<Capability>) -> Option<String> {
    let findings = || judged.trials.iter().map(|(_, it)| it);
    let Some(first) = findings().flat_map(Finding::duels).next() else {
        return Some("It was not measured, so leave it as it is.".into());
    };
    Some(match (judged.forced(), judged.setting()) {
        (Some(on), _) => format!(
            "Forcing it beats the default {}. For work like that, write `{}`.",
            figures::on(
                (findings().filter(|it| it.standing() == Standing::Wins))
                    .find_map(|it| it.with(Lead::Ahead))?
            ),
            steps::forcing(known?, on)
        ),
        (None, Setting::Undecided) => {
            "The budget ended before anything was proved, so leave it as it is.".into()
        }
        _ if findings().any(|it| it.standing() == Standing::Split) => {
            "Forcing it gains on some work and loses on other work, so measure yours with `-w`."
                .into()
        }
        _ => format!(
            "Forcing it does not gain the {} that is worth a change.",
            margin(first.main())
        ),
    })
}

fn trial(on: bool, finding: &Finding) -> Option<String> {
    let duels = finding
        .duels()
        .map(|it| format!("{} {}", gaps(it), figures::on(it)));
    let (duels, way) = (Vec::from_iter(duels), if on { "on" } else { "off" });
    (!duels.is_empty()).then(|| format!("Forced {way}, the Ring {}.", duels.join("; it ")))
}

//! Recommended queues, capabilities, and the claims that were checked.

use maud::{Markup, html};

use super::parts::{Tone, name, sentence};
use crate::text::capitalized;
use crate::{Advice, ClaimStatus, Evidence, Setting};

pub fn queues(advice: &Advice) -> Markup {
    html! {
        div.picks {
            @for pick in &advice.queues {
                div.card {
                    h3 { (capitalized(&pick.work)) " work" }
                    p.pick { @match &pick.subject { Some(subject) => (name(subject)), None => "No recommendation" } }
                    p { (sentence(&pick.reason)) }
                    (evidence(&pick.evidence))
                }
            }
        }
    }
}

pub fn capabilities(advice: &Advice) -> Option<Markup> {
    let rows = advice.capabilities.iter().map(|one| {
        finding(
            &name(&one.capability),
            &setting_pill(one.setting),
            &one.reason,
            &one.evidence,
        )
    });
    findings(
        "Each capability of the Ring, measured with only that one changed.",
        rows.collect(),
    )
}

pub fn claims(advice: &Advice) -> Option<Markup> {
    let rows = advice.claims.iter().map(|one| {
        finding(
            &sentence(&one.claim),
            &claim_pill(one.status),
            &one.finding,
            &one.evidence,
        )
    });
    findings(
        "What the PHP Ring API RFC says of the two queues, checked on this machine.",
        rows.collect(),
    )
}

pub fn setting_pill(setting: Setting) -> Markup {
    let tone = match setting {
        Setting::On => Tone::Good,
        Setting::Off => Tone::Bad,
        Setting::NoDifference => Tone::Even,
        Setting::Undecided => Tone::Open,
    };
    tone.pill(setting.words())
}

pub fn claim_pill(status: ClaimStatus) -> Markup {
    let tone = match status {
        ClaimStatus::Reproduced => Tone::Good,
        ClaimStatus::Contradicted => Tone::Bad,
        ClaimStatus::Undecided => Tone::Open,
    };
    tone.pill(status.name())
}

fn findings(introduction: &str, rows: Vec<Markup>) -> Option<Markup> {
    (!rows.is_empty()).then(
        || html! { p.note { (introduction) } div.card.findings { @for row in rows { (row) } } },
    )
}

fn finding(topic: &Markup, pill: &Markup, reason: &str, comparisons: &[Evidence]) -> Markup {
    html! { div { div.topic { (topic) } div { (pill) } div { (sentence(reason)) (evidence(comparisons)) } } }
}

fn evidence(comparisons: &[Evidence]) -> Markup {
    html! {
        @if !comparisons.is_empty() {
            details.evidence {
                summary { "Evidence" }
                ul { @for one in comparisons { li { (sentence(&one.sentence())) } } }
            }
        }
    }
}

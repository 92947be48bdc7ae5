//! The advice: its answers, their evidence, what to write, the capabilities and the claims.

use maud::{Markup, html};

use super::parts::{Tone, name, sentence, sentences};
use crate::text::capitalized;
use crate::{Advice, CapabilityAdvice, ClaimStatus, Evidence, Recommendation, Setting};

pub fn queues(advice: &Advice) -> Markup {
    html! {
        div.card.picks {
            @for pick in advice.in_order() {
                div {
                    p.pick { (sentence(&pick.answer())) }
                    p {
                        (sentence(&pick.reason))
                        @if !pick.loads.is_empty() { " " a href={ "#" (pick.work) } { "See why" } }
                    }
                }
            }
            p.note { (Advice::INTERVALS) }
        }
    }
}

pub fn reasons(advice: &Advice) -> Option<Markup> {
    let mut picks = advice.in_order();
    picks.retain(|pick| !pick.loads.is_empty());
    (!picks.is_empty()).then(|| html! { @for pick in picks { (loads(pick)) } })
}

fn loads(pick: &Recommendation) -> Markup {
    html! {
        div.card.why id=(pick.work) {
            h3 { (sentence(&pick.heading())) }
            div.findings {
                @for at in &pick.loads {
                    div {
                        div.topic { (sentence(&pick.label(at))) small { (at.speed()) } }
                        div.choice { (sentence(&at.choice())) }
                        div { (sentence(&at.finding)) }
                    }
                }
            }
            (sentences(&pick.notes))
            (evidence(&pick.evidence))
        }
    }
}

pub fn steps(advice: &Advice) -> Option<Markup> {
    let steps = advice.steps();
    (!steps.is_empty()).then(|| {
        html! {
            @for step in steps {
                div.card.step {
                    h3 { (sentence(&step.title)) }
                    div { p.note { "On ringmark’s engine" } pre.command { (step.rust) } }
                    div {
                        p.note { "In a loop of your own" }
                        ul.sentences { @for line in step.own_loop { li { (sentence(line)) } } }
                    }
                }
            }
        }
    })
}

pub fn capabilities(advice: &Advice) -> Option<Markup> {
    let rows = advice.capabilities.iter().map(|one| {
        let topic = html! { (capitalized(&one.title)) small { (name(&one.capability)) } };
        let text = html! {
            p { (sentence(&one.meaning)) }
            p.note { (sentence(&one.reason)) }
            (evidence(&one.evidence))
        };
        finding(&topic, &setting_pill(one), &text)
    });
    findings(&advice.capabilities_in_short(), rows.collect())
}

pub fn claims(advice: &Advice) -> Option<Markup> {
    let rows = (advice.claims.iter()).map(|one| {
        let pill = claim_pill(one.status);
        finding(&sentence(&one.claim), &pill, &sentence(&one.finding))
    });
    let claims = findings(Advice::CLAIMS, rows.collect())?;
    Some(html! { (claims) @if let Some(text) = &advice.op_cost { p.card { (sentence(text)) } } })
}

/// Only what is to be changed stands out.
pub fn setting_pill(capability: &CapabilityAdvice) -> Markup {
    let tone = match capability.setting {
        Setting::Undecided => Tone::Open,
        _ if capability.is_forced() => Tone::Good,
        _ => Tone::Even,
    };
    tone.pill(capability.verdict())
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

fn finding(topic: &Markup, pill: &Markup, text: &Markup) -> Markup {
    html! { div { div.topic { (topic) } div { (pill) } div { (text) } } }
}

fn evidence(comparisons: &[Evidence]) -> Markup {
    html! {
        @if !comparisons.is_empty() {
            details.evidence {
                summary { "What ran, and its ratios" }
                ul { @for one in comparisons { li { (sentence(&one.sentence())) } } }
            }
        }
    }
}

//! The top of the page: the answer in sentences, and whatever limits it.

use maud::{Markup, html};

use super::advice;
use super::parts::{Tone, name, sentence, sentences, warning, warnings};
use crate::{Gate, GateVerdict, Report};

pub fn render(report: &Report) -> Markup {
    html! {
        p.byline { (report.byline()) }
        @if !report.complete { (warning(&html! { (Report::INCOMPLETE) })) }
        @if let Some(advice) = &report.advice { (advice::queues(advice)) }
        @if !report.summary.is_empty() || report.gate.is_some() {
            div.card.answer {
                @if let Some(gate) = &report.gate { (verdict(gate)) }
                (sentences(&report.summary))
                @if let Some(gate) = &report.gate { (checks(gate)) }
            }
        }
        (warnings(&report.warnings))
        @for missing in report.missing.iter().filter(|missing| !report.shows_beside_workload(missing)) {
            (warning(&sentence(&missing.sentence())))
        }
    }
}

pub fn gate_pill(verdict: GateVerdict) -> Markup {
    let tone = match verdict {
        GateVerdict::Pass => Tone::Good,
        GateVerdict::Regression | GateVerdict::Error => Tone::Bad,
        GateVerdict::Inconclusive => Tone::Open,
    };
    tone.pill(verdict.name())
}

fn verdict(gate: &Gate) -> Markup {
    html! { p.verdict { (gate_pill(gate.verdict)) span { (sentence(&gate.sentence())) } } }
}

fn checks(gate: &Gate) -> Markup {
    html! {
        div.findings {
            @for check in &gate.checks {
                div {
                    div { (name(&check.workload)) br; (check.words()) @if let Some(limit) = &check.limit { small { "limit: " (limit) } } }
                    div { (gate_pill(check.verdict)) }
                    div { @for text in &check.explanation { (sentence(text)) " " } }
                }
            }
        }
    }
}

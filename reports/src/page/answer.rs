//! The top of the page: the answer in sentences, and whatever limits it.

use maud::{Markup, html};

use super::parts::{Tone, sentence, sentences, warning, warnings};
use super::{advice, gate};
use crate::{Answer, Report};

pub fn render(report: &Report) -> Markup {
    html! {
        p.byline { (report.byline()) }
        @if !report.complete { (warning(&html! { (Report::INCOMPLETE) })) }
        @if let Some(advice) = &report.advice { (advice::queues(advice)) }
        @if let Some(gate) = &report.gate {
            (gate::answer(report, gate))
        } @else {
            (card(&report.answers, &report.summary))
        }
        (warnings(&report.warnings))
        @for missing in report.missing.iter().filter(|missing| !report.shows_beside_workload(missing)) {
            (warning(&sentence(&missing.sentence(&report.names))))
        }
    }
}

pub fn card(answers: &[Answer], notes: &[String]) -> Markup {
    html! {
        @if !answers.is_empty() || !notes.is_empty() {
            div.card.answer {
                @if !answers.is_empty() { ol.answers { @for answer in answers { (line(answer)) } } }
                (sentences(notes))
            }
        }
    }
}

fn line(answer: &Answer) -> Markup {
    html! {
        li {
            (Tone::of(answer.verdict).pill(answer.tag))
            p {
                a href={ "#" (answer.evidence.anchor()) } { (sentence(&answer.topic)) }
                ": " (sentence(&answer.text))
            }
        }
    }
}

//! A gate's verdict, and each check beside its own limit.

use maud::{Markup, html};

use super::parts::{Tone, sentence, sentences};
use crate::{Check, Gate, GateVerdict, Place, Report};

/// The verdict, with the checks that keep it from being a pass.
pub fn answer(report: &Report, gate: &Gate) -> Markup {
    let (headline, notes) = report.summary.split_at(report.summary.len().min(1));
    html! {
        div class={ "card answer gate " (gate.verdict.name()) } {
            @for headline in headline { p.verdict { (sentence(headline)) } }
            dl.sides {
                div { dt { "Base" } dd { (sentence(&report.names.subject(&gate.base))) } }
                div { dt { "Head" } dd { (sentence(&report.names.subject(&gate.head))) } }
            }
            @if let Some(checks) = checks(report, gate, false) { (checks) }
            (sentences(notes))
        }
    }
}

pub fn passed(report: &Report) -> Option<Markup> {
    let checks = checks(report, report.gate.as_ref()?, true)?;
    Some(html! { div.card { (checks) } })
}

pub fn pill(verdict: GateVerdict) -> Markup {
    let tone = match verdict {
        GateVerdict::Pass => Tone::Good,
        GateVerdict::Regression | GateVerdict::Error => Tone::Bad,
        GateVerdict::Inconclusive => Tone::Open,
    };
    tone.pill(verdict.name())
}

fn checks(report: &Report, gate: &Gate, passed: bool) -> Option<Markup> {
    let checks = gate.checks.iter();
    let checks = Vec::from_iter(checks.filter(|it| (it.verdict == GateVerdict::Pass) == passed));
    (!checks.is_empty()).then(|| html! {
        @for checks in checks.chunk_by(|a, b| a.workload == b.workload) {
            @let topic = sentence(&report.workload_of(checks[0]));
            h3.checked {
                @match report.gated(checks[0]) {
                    Some((index, _)) => a href={ "#" (Place::Workload(index).anchor()) } { (topic) },
                    None => (topic),
                }
            }
            ol.answers.checks { @for check in checks { (line(report, check)) } }
        }
        @if checks.iter().any(|check| check.metric().is_some() && check.limit.is_some()) { p.glossary { (Report::LIMITS) } }
    })
}

fn line(report: &Report, check: &Check) -> Markup {
    html! {
        li {
            (pill(check.verdict))
            div { b { (check.words()) } @if let Some(limit) = report.limit_of(check) { small { "limit: " (limit) } } }
            p { (sentence(&check.explanation.join(" "))) }
        }
    }
}

//! The advice: its answers first, and after the warnings its evidence and what to write.

use super::writer::{Document, Inline};
use crate::Advice;
use crate::text::capitalized;

pub fn answers(document: &mut Document, advice: &Advice) {
    for pick in advice.in_order() {
        let answer = Inline::sentence(&pick.answer()).bold();
        document.paragraph(answer.and(Inline::sentence(&pick.reason)));
    }
    document.paragraph(Inline::text(Advice::INTERVALS));
}

pub fn details(document: &mut Document, advice: &Advice) {
    for pick in advice
        .in_order()
        .into_iter()
        .filter(|it| !it.loads.is_empty())
    {
        document.heading(3, Inline::sentence(&pick.heading()));
        let rows = pick.loads.iter().map(|it| {
            let texts = [pick.label(it), it.speed(), it.choice(), it.finding.clone()];
            texts.map(|it| Inline::sentence(&it)).into()
        });
        document.table(["Work", "Rate", "Choice", "Why"], rows);
        document.sentences(&pick.notes);
    }
    let steps = advice.steps();
    if !steps.is_empty() {
        document.heading(3, Inline::text("What to write"));
    }
    for step in steps {
        document.paragraph(Inline::sentence(&step.title).bold());
        document.code("rust", step.rust);
        document.paragraph(Inline::text("Or, in a loop of your own:"));
        document.sentences(&Vec::from_iter(step.own_loop.into_iter().map(String::from)));
    }
    capabilities(document, advice);
    claims(document, advice);
}

fn capabilities(document: &mut Document, advice: &Advice) {
    if advice.capabilities.is_empty() {
        return;
    }
    document.heading(3, Inline::text("Capabilities"));
    document.paragraph(Inline::text(&advice.capabilities_in_short()));
    let rows = advice.capabilities.iter().map(|it| {
        vec![
            Inline::text(&capitalized(&it.title)).and(Inline::code(&it.capability)),
            Inline::sentence(&it.meaning),
            Inline::text(it.verdict()).bold(),
            Inline::sentence(&it.reason),
        ]
    });
    document.table(["Capability", "What it does", "Advice", "Why"], rows);
}

fn claims(document: &mut Document, advice: &Advice) {
    if advice.claims.is_empty() {
        return;
    }
    document.heading(3, Inline::text("The RFC's claims"));
    document.paragraph(Inline::text(Advice::CLAIMS));
    let rows = advice.claims.iter().map(|it| {
        vec![
            Inline::sentence(&it.claim),
            Inline::text(it.status.name()).bold(),
            Inline::sentence(&it.finding),
        ]
    });
    document.table(["Claim", "Here", "Finding"], rows);
    document.sentences(advice.op_cost.as_slice());
}

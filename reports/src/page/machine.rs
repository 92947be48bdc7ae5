//! What ran, where, and how to repeat it.

use maud::{Markup, html};

use super::parts::{name, sentence};
use crate::Report;

pub fn details(report: &Report) -> Markup {
    html! { div.card { (facts(report)) } }
}

pub fn facts(report: &Report) -> Markup {
    let machine = &report.machine;
    html! {
        dl {
            div { dt { "System" } dd { (machine.os) " " (machine.kernel) ", " (machine.arch) } }
            div { dt { "CPU" } dd { (machine.cpu) } }
            @for fact in &machine.facts { div { dt { (crate::text::capitalized(&fact.name)) } dd { (fact.value) } } }
        }
        p.note { "To repeat this run, from the folder in which it was made:" }
        pre.command { (report.command) }
    }
}

/// Each subject's plain name, what it is, and its spelling for a command.
pub fn subjects(cast: &[[String; 3]]) -> Option<Markup> {
    (!cast.is_empty()).then(|| {
        html! {
            div.card { dl.cast {
                @for [title, spelling, meaning] in cast {
                    div { dt { (sentence(title)) } dd { (sentence(meaning)) " " (name(spelling)) } }
                }
            } }
        }
    })
}

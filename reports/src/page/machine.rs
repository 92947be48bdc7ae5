//! Where the run took place, and how to repeat it.

use maud::{Markup, html};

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
        p.note { "To repeat this run:" }
        pre.command { (report.command) }
    }
}

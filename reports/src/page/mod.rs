//! The HTML page: one file, with no script and nothing to fetch.

mod advice;
mod answer;
mod conformance;
mod gate;
mod machine;
mod matrix;
mod parts;
mod several;
mod workloads;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::Report;
use crate::plot::palette::{self, Palette};
use crate::text::visible;

/// A part of the page that the navigation links to.
struct Section {
    id: &'static str,
    title: &'static str,
    /// `None` leaves the section out.
    body: Option<Markup>,
}

impl Section {
    fn new(id: &'static str, title: &'static str, body: Option<Markup>) -> Self {
        Self { id, title, body }
    }
}

pub fn render(reports: &[Report]) -> String {
    let palette = Palette::new(reports);
    match reports {
        [report] => single(report, &palette),
        _ => several::page(reports, &palette),
    }
}

fn single(report: &Report, palette: &Palette) -> String {
    let advice = report.advice.as_ref();
    let cast = report.names.cast(std::slice::from_ref(report));
    let sections = [
        Section::new("why", "Why", advice.and_then(advice::reasons)),
        Section::new("steps", "What to write", advice.and_then(advice::steps)),
        Section::new(
            "capabilities",
            "Capabilities",
            advice.and_then(advice::capabilities),
        ),
        Section::new("claims", "Claims", advice.and_then(advice::claims)),
        Section::new("checks", "Checks that passed", gate::passed(report)),
        Section::new("overview", "Overview", matrix::overview(report, palette)),
        Section::new(
            "sustained",
            "Sustained round",
            workloads::sustained(report, palette),
        ),
        Section::new("sweeps", "Sweeps", workloads::sweeps(report, palette)),
        Section::new(
            "workloads",
            "Workloads",
            workloads::details(report, palette),
        ),
        Section::new(
            "conformance",
            "Conformance",
            conformance::matrix(&report.conformance),
        ),
        Section::new(
            "subjects",
            "Subjects",
            machine::subjects(&cast).filter(|_| report.gate.is_none()),
        ),
        Section::new("machine", "Machine", Some(machine::details(report))),
    ];
    document(&report.title(), &answer::render(report), &sections)
}

fn document(title: &str, answer: &Markup, sections: &[Section]) -> String {
    let present = || {
        sections
            .iter()
            .filter_map(|section| Some((section, section.body.as_ref()?)))
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (title) " · ringmark" }
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(include_str!("advice.css"))) (PreEscaped(palette::css())) }
            }
            body {
                header {
                    span.brand { "ringmark" }
                    nav { @for (section, _) in present() { a href={ "#" (section.id) } { (section.title) } } }
                }
                main {
                    h1 { (title) }
                    (answer)
                    @for (section, body) in present() {
                        section id=(section.id) { h2 { (section.title) } (body) }
                    }
                }
                footer {
                    "Each subject is compared with the baseline, the first of its workload. They ran in rounds of fresh processes that took "
                    "turns on the same CPU, so the machine’s drift cancels. Green is proved better than the baseline, and red proved worse. "
                    "The p99 is the latency that 99 operations in 100 stay under, and the p50 is the median. A loop stall is how late a timer fires "
                    "while the work runs."
                }
            }
        }
    };
    visible(&page.into_string()) + "\n"
}

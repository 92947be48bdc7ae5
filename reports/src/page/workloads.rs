//! The sections with plots: each workload around its p99, the sustained round and the sweeps.

use maud::{Markup, html};

use super::parts::{self, Tone, sentence, warning};
use crate::plot::palette::{Entry, Palette};
use crate::plot::tail::{self, Samples};
use crate::{Change, Place, Quantity, Report, Verdict, Workload, figures, plot};

/// The pixels of a percentile plot on a wide screen.
const WIDE: i32 = 880;

pub fn details(report: &Report, palette: &Palette) -> Option<Markup> {
    (!report.workloads.is_empty()).then(|| html! {
        @if report.gate.is_some() {
            p.note { "These are the figures of the quick rounds. A pause, a leak or a bad start need not show in them." }
        }
        @for (index, workload) in report.workloads.iter().enumerate() {
            article.card id=(Place::Workload(index).anchor()) {
                (card(report, workload, &palette.entries(report, workload)))
            }
        }
    })
}

fn card(report: &Report, workload: &Workload, entries: &[Entry]) -> Markup {
    let [first, rest] = workload.quantities();
    let table = |quantities: &[Quantity]| {
        html! {
            (table(workload, entries, quantities))
            (parts::glossary(&crate::glossary(workload.changes(quantities), report.gate.is_some())))
        }
    };
    let mut plots = plot::workload::ratios(workload, entries);
    plots.extend(plot::workload::rounds(entries));
    html! {
        h3 { (sentence(&report.names.workload(&workload.name))) }
        p.note {
            @if !workload.description.is_empty() { "One operation: " (sentence(&workload.description)) ". " }
            (parts::name(&workload.name))
        }
        (percentiles(entries, Samples::Latencies))
        (table(&first))
        (percentiles(entries, Samples::Stalls))
        @for text in report.warnings_of(workload) { (warning(&sentence(&text))) }
        @for missing in report.missing.iter().filter(|missing| missing.workload.as_ref() == Some(&workload.name)) {
            (warning(&sentence(&missing.sentence(&report.names))))
        }
        details.more {
            summary { "More figures, and every round" }
            (table(&rest))
            (parts::figures(&plots))
        }
    }
}

/// Type grows and shrinks with its picture, so a wide screen and a narrow one each get their own.
fn percentiles(entries: &[Entry], samples: Samples) -> Markup {
    html! {
        @for (class, width) in [("wide", WIDE), ("narrow", plot::WIDTH)] {
            @if let Some(plot) = tail::figure(entries, samples, width) {
                div class=(class) { (parts::figure(&plot, &html! { (plot.title) span.aside { " · each box holds a p99" } })) }
            }
        }
    }
}

fn table(workload: &Workload, entries: &[Entry], quantities: &[Quantity]) -> Markup {
    let heading = |quantity: Quantity| match quantity {
        Quantity::Throughput => crate::text::capitalized(workload.throughput_unit),
        _ => quantity.heading().into(),
    };
    let largest = |quantity: &Quantity| {
        let changes = workload.changes(std::slice::from_ref(quantity));
        changes.map(amount).fold(0.0, f64::max)
    };
    let columns = Vec::from_iter(quantities.iter().map(|it| (*it, heading(*it), largest(it))));
    html! {
        @if !columns.is_empty() {
            table.grid.fits.figures {
                thead { tr { th { "Subject" } @for (_, heading, _) in &columns { th scope="col" { (heading) } } } }
                tbody {
                    @for (index, Entry { name, look, measurement }) in entries.iter().enumerate() {
                        tr {
                            th scope="row" {
                                (parts::subject(name, *look)) (parts::flag(&measurement.warnings))
                                small {
                                    @if index == 0 { "the baseline · " }
                                    (figures::count(measurement.rounds.len(), "round"))
                                    @if !name.contains(&measurement.backend) { " · " (measurement.backend) }
                                }
                            }
                            @for (quantity, heading, largest) in &columns {
                                td { @if let Some(change) = measurement.change(*quantity) { (figure(change, heading, *largest)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn amount(change: Change) -> f64 {
    match change.quantity {
        Quantity::Throughput => change.cell.value.recip(),
        Quantity::Cost(_) => change.cell.value,
    }
}

/// A value, a bar that sets it beside the largest in its column, and its comparison.
fn figure(change: Change, heading: &str, largest: f64) -> Markup {
    let share = figures::finite(Some(100.0 * amount(change) / largest)).unwrap_or(0.0);
    html! {
        span.label { (heading) }
        b { (change.value()) (parts::flag(&change.cell.warnings)) }
        i.bar style=(format!("width:{share:.0}%")) {}
        @if change.verdict() != Verdict::Baseline {
            span class=(Tone::of(change.verdict()).class()) { (change.words()) }
            @if let Some(grounds) = change.grounds() { small { (grounds) } }
        }
    }
}

pub fn sustained(report: &Report, palette: &Palette) -> Option<Markup> {
    let plots = report.workloads.iter().map(|workload| {
        let entries = palette.entries(report, workload);
        (workload, plot::timeline::figures(&entries))
    });
    let plots: Vec<_> = plots.filter(|(_, figures)| !figures.is_empty()).collect();
    (!plots.is_empty()).then(|| html! {
        p.note {
            "One process for each subject, kept under load in turns. Pauses show as spikes in the slowest operation, "
            "and leaks as lines that climb."
        }
        @for (workload, figures) in &plots {
            article.card { h3 { (sentence(&report.names.workload(&workload.name))) } (parts::figures(figures)) }
        }
    })
}

pub fn sweeps(report: &Report, palette: &Palette) -> Option<Markup> {
    (!report.sweeps.is_empty()).then(|| {
        html! {
            @for (index, sweep) in report.sweeps.iter().enumerate() {
                article.card id=(Place::Sweep(index).anchor()) {
                    h3 { (sentence(&sweep.title)) }
                    p.note { (parts::name(&sweep.name)) }
                    (parts::figures(&plot::sweep::figures(report, sweep, palette)))
                    (parts::sentences(&sweep.findings))
                }
            }
        }
    })
}

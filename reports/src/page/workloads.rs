//! The sections with plots: each workload's figures, the sweeps, and the rounds.

use maud::{Markup, html};

use super::parts::{self, Tone, sentence, warning};
use crate::plot::palette::Palette;
use crate::{Cell, Metric, Report, Verdict, Workload, figures, plot, text};

pub fn details(report: &Report, palette: &Palette) -> Option<Markup> {
    (!report.workloads.is_empty()).then(|| html! {
        @for (index, workload) in report.workloads.iter().enumerate() {
            article.card id={ "workload-" (index + 1) } {
                h3 { (parts::workload_name(&workload.name)) }
                p.note {
                    (sentence(&workload.description))
                    @if let Some(baseline) = workload.baseline() { " · against " (parts::name(&baseline.subject)) }
                }
                (parts::figures(&plot::workload::figures(workload, palette)))
                (table(workload, palette))
                @for text in workload.all_warnings() { (warning(&sentence(&text))) }
                @for missing in report.missing.iter().filter(|missing| missing.workload.as_ref() == Some(&workload.name)) {
                    (warning(&sentence(&missing.sentence())))
                }
            }
        }
    })
}

fn table(workload: &Workload, palette: &Palette) -> Markup {
    let largest = |metric: Metric| {
        let cells = workload
            .measurements
            .iter()
            .filter_map(|one| one.cell(metric));
        cells.map(|cell| cell.value).fold(0.0, f64::max)
    };
    let metrics: Vec<(Metric, f64)> = workload
        .metrics()
        .into_iter()
        .map(|metric| (metric, largest(metric)))
        .collect();
    html! {
        table.grid.fits.figures {
            thead { tr { th { "Subject" } th scope="col" { "Throughput" } @for (metric, _) in &metrics { th scope="col" { (metric.heading()) } } } }
            tbody {
                @for (name, measurement) in text::named(workload) {
                    tr {
                        th scope="row" {
                            (parts::subject(&name, palette.look(&name))) (parts::flag(&measurement.warnings))
                            small { (measurement.backend) " · " (figures::count(measurement.rounds.len(), "round")) }
                        }
                        td {
                            @if let Some(rate) = measurement.throughput() {
                                span.label { "Throughput" } b { (figures::rate(rate)) } small { (workload.throughput_unit) }
                            }
                        }
                        @for (metric, largest) in &metrics {
                            td { @if let Some(cell) = measurement.cell(*metric) { (figure(cell, *largest)) } }
                        }
                    }
                }
            }
        }
    }
}

/// A value, a bar that sets it beside the largest in its column, and its comparison.
fn figure(cell: &Cell, largest: f64) -> Markup {
    let share = figures::finite(Some(100.0 * cell.value / largest)).unwrap_or(0.0);
    html! {
        span.label { (cell.metric.heading()) }
        b { (figures::value(cell.metric, cell.value)) (parts::flag(&cell.warnings)) }
        i.bar style=(format!("width:{share:.0}%")) {}
        @if let Some(ratio) = cell.ratio.filter(|_| cell.verdict != Verdict::Baseline) {
            span class=(Tone::of(cell).class()) { (figures::ratio(ratio)) " " (cell.verdict_word()) }
            @if let Some(interval) = figures::interval(cell.low, cell.high) { small { (interval) } }
        }
    }
}

pub fn sustained(report: &Report, palette: &Palette) -> Option<Markup> {
    let plots = report
        .workloads
        .iter()
        .map(|workload| (workload, plot::timeline::figures(workload, palette)));
    let plots: Vec<_> = plots.filter(|(_, figures)| !figures.is_empty()).collect();
    (!plots.is_empty()).then(|| html! {
        p.note {
            "One process for each subject, kept under load in turns. Pauses show as spikes in the slowest operation, "
            "and leaks as lines that climb."
        }
        @for (workload, figures) in &plots {
            article.card { h3 { (parts::workload_name(&workload.name)) } (parts::figures(figures)) }
        }
    })
}

pub fn sweeps(report: &Report, palette: &Palette) -> Option<Markup> {
    (!report.sweeps.is_empty()).then(|| {
        html! {
            @for sweep in &report.sweeps {
                article.card {
                    h3 { (parts::workload_name(&sweep.name)) }
                    (parts::sentences(&sweep.findings))
                    (parts::figures(&plot::sweep::figures(report, sweep, palette)))
                }
            }
        }
    })
}

pub fn rounds(report: &Report, palette: &Palette) -> Option<Markup> {
    let plots: Vec<_> = report
        .workloads
        .iter()
        .zip(report.short_names())
        .filter_map(|(workload, name)| Some((plot::workload::rounds(workload, palette)?, name)))
        .collect();
    (!plots.is_empty()).then(|| html! {
        p.note {
            "Each round starts a fresh process for every subject. Lines that rise and fall together show the machine drifting, "
            "which the ratios cancel. A line ends when its subject needs no more rounds."
        }
        div.card.plots { @for (plot, name) in &plots { (parts::figure(plot, &parts::workload_name(name))) } }
    })
}

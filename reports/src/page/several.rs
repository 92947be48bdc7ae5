//! The page of several results. It holds ratios only: times do not travel between machines.

use maud::{Markup, html};

use super::matrix::{self, Grid, Row};
use super::parts::{self, name, sentence, warning};
use super::{Section, advice, answer, conformance, document, machine};
use crate::fleet::{Fleet, Pairing};
use crate::plot::palette::Palette;
use crate::plot::{Figure, Lane};
use crate::text::unique;
use crate::{Advice, Report, Tally};

pub fn page(reports: &[Report], palette: &Palette) -> String {
    let fleet = Fleet::new(reports);
    let answer = html! {
        p.byline { (Fleet::RATIOS_ONLY) }
        div.card.answer { (parts::sentences(&fleet.sentences())) }
        @for text in fleet.warnings() { (warning(&sentence(&text))) }
    };
    let sections = [
        Section::new("verdicts", "Verdicts", verdicts(&fleet)),
        Section::new("overview", "Overview", overview(&fleet, palette)),
        Section::new("ratios", "Ratios", plots(&fleet, palette)),
        Section::new("machines", "Machines", Some(machines(&fleet))),
    ];
    document(&fleet.title(), &answer, &sections)
}

fn grid(fleet: &Fleet, corner: &'static str, rows: Vec<Row>) -> Grid {
    Grid {
        corner,
        columns: fleet.names.iter().map(|name| html! { (name) }).collect(),
        rows,
    }
}

fn heading(pairing: &Pairing, palette: &Palette) -> Markup {
    html! {
        span.pairing { (parts::subject(&pairing.subject, palette.look(&pairing.subject))) " against " (name(pairing.baseline)) }
    }
}

fn overview(fleet: &Fleet, palette: &Palette) -> Option<Markup> {
    matrix::tabs(fleet.metric, |metric| {
        let rows = fleet.pairings.iter().map(|pairing| Row {
            group: Some(pairing.workload.to_owned()),
            heading: heading(pairing, palette),
            tiles: pairing
                .cells(metric)
                .map(|(result, measurement, cell)| {
                    (result, matrix::ratio_tile(measurement, cell, None))
                })
                .collect(),
        });
        grid(fleet, "Comparison", rows.collect())
    })
}

fn plots(fleet: &Fleet, palette: &Palette) -> Option<Markup> {
    let plots = fleet.pairings.iter().filter_map(|pairing| {
        let look = palette.look(&pairing.subject);
        let lanes = pairing.cells(fleet.metric).map(|(result, _, cell)| Lane {
            name: fleet.names[result].clone(),
            look,
            cell,
        });
        let plot = Figure::ratios(fleet.metric, &lanes.collect::<Vec<_>>())?;
        Some(parts::figure(
            &plot,
            &html! { (parts::workload_name(pairing.workload)) (heading(pairing, palette)) },
        ))
    });
    let plots: Vec<Markup> = plots.collect();
    (!plots.is_empty()).then(|| {
        html! {
            p.note { (crate::wording::title(fleet.metric)) " in each result, with its interval." }
            div.card.plots { @for plot in plots { (plot) } }
        }
    })
}

/// Each result's gate, conformance and advice.
fn verdicts(fleet: &Fleet) -> Option<Markup> {
    let reports = || fleet.reports.iter().enumerate();
    let gates = reports().filter_map(|(result, report)| {
        Some((result, answer::gate_pill(report.gate.as_ref()?.verdict)))
    });
    let tallies = fleet
        .reports
        .iter()
        .map(|report| Tally::of(&report.conformance));
    let mut rows = vec![
        Row::new(html! { "Gate" }, gates.collect()),
        Row::new(
            html! { "Conformance" },
            conformance::tiles(tallies.enumerate()),
        ),
    ];
    let answers: Vec<(usize, String, Markup)> = reports()
        .filter_map(|(result, report)| Some((result, report.advice.as_ref()?)))
        .flat_map(|(result, advice)| {
            answers(advice).map(move |(question, answer)| (result, question, answer))
        })
        .collect();
    rows.extend(
        unique(answers.iter().map(|(_, question, _)| question))
            .into_iter()
            .map(|question| {
                let asked = answers.iter().filter(|(_, asked, _)| asked == question);
                Row::new(
                    sentence(question),
                    asked
                        .map(|(result, _, answer)| (*result, answer.clone()))
                        .collect(),
                )
            }),
    );
    let grid = grid(fleet, "Question", rows).render()?;
    Some(html! { div.card { (grid) } })
}

fn answers(advice: &Advice) -> impl Iterator<Item = (String, Markup)> {
    let queues = advice.queues.iter().map(|pick| {
        (
            format!("For {} work", pick.work),
            name(pick.subject.as_deref().unwrap_or("none")),
        )
    });
    let capabilities = advice.capabilities.iter().map(|one| {
        (
            format!("`{}`", one.capability),
            advice::setting_pill(one.setting),
        )
    });
    let claims = advice
        .claims
        .iter()
        .map(|one| (one.claim.clone(), advice::claim_pill(one.status)));
    queues.chain(capabilities).chain(claims)
}

fn machines(fleet: &Fleet) -> Markup {
    html! {
        @for (name, report) in fleet.names.iter().zip(fleet.reports) {
            article.card { h3 { b { (name) } } (machine::facts(report)) }
        }
    }
}

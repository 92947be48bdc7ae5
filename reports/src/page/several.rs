//! The page of several results. It holds ratios only: times do not travel between machines.

use maud::{Markup, html};

use super::matrix::{self, Grid, Row};
use super::parts::{self, sentence, warning};
use super::{Section, advice, answer, conformance, document, gate, machine};
use crate::fleet::{Fleet, Pairing};
use crate::plot::palette::Palette;
use crate::plot::{Figure, Lane};
use crate::text::{capitalized, literal, unique};
use crate::{Advice, Place, Report, Tally};

pub fn page(reports: &[Report], palette: &Palette) -> String {
    let fleet = Fleet::new(reports);
    let answer = html! {
        p.byline { (Fleet::RATIOS_ONLY) }
        (answer::card(&fleet.answers(), &[]))
        @for text in fleet.warnings() { (warning(&sentence(&text))) }
    };
    let sections = [
        Section::new("verdicts", "Verdicts", verdicts(&fleet)),
        Section::new("overview", "Overview", overview(&fleet, palette)),
        Section::new("comparisons", "Comparisons", plots(&fleet, palette)),
        Section::new("subjects", "Subjects", machine::subjects(&fleet.cast())),
        Section::new("machines", "Machines", Some(machines(&fleet))),
    ];
    document(&fleet.title(), &answer, &sections)
}

fn grid(fleet: &Fleet, corner: &'static str, rows: Vec<Row>) -> Grid {
    Grid {
        corner,
        columns: fleet.results.iter().map(|name| html! { (name) }).collect(),
        rows,
    }
}

fn heading(pairing: &Pairing, palette: &Palette) -> Markup {
    html! {
        span.pairing { (parts::subject(&pairing.subject, palette.look(&pairing.key))) " against " (sentence(&pairing.baseline)) }
    }
}

fn overview(fleet: &Fleet, palette: &Palette) -> Option<Markup> {
    matrix::tabs(|metric| {
        let rows = fleet.pairings.iter().map(|pairing| Row {
            group: Some(pairing.workload.clone()),
            heading: heading(pairing, palette),
            tiles: pairing
                .changes(metric)
                .map(|(result, one, change)| (result, matrix::tile(one, change, None)))
                .collect(),
        });
        (
            grid(fleet, "Comparison", rows.collect()),
            fleet.glossary(metric),
        )
    })
}

fn plots(fleet: &Fleet, palette: &Palette) -> Option<Markup> {
    let plots = fleet.pairings.iter().enumerate().filter_map(|(index, pairing)| {
        let by_cpu = pairing.changes(None).any(|(_, one, _)| one.judged_by_cpu);
        let metric = crate::headline_metric(by_cpu);
        let lanes = pairing.changes(Some(metric)).map(|(result, _, change)| Lane {
            name: literal(&fleet.results[result]),
            look: palette.look(&pairing.key),
            change,
        });
        let plot = Figure::ratios(crate::wording::title(metric), &lanes.collect::<Vec<_>>())?;
        let caption = html! { (sentence(&pairing.workload)) span.aside { " · " (metric.words()) } (heading(pairing, palette)) };
        Some(html! { div id=(Place::Comparison(index).anchor()) { (parts::figure(&plot, &caption)) } })
    });
    let plots: Vec<Markup> = plots.collect();
    (!plots.is_empty()).then(|| html! { div.card.plots { @for plot in plots { (plot) } } })
}

/// Each result's gate, conformance and advice.
fn verdicts(fleet: &Fleet) -> Option<Markup> {
    let reports = || fleet.reports.iter().enumerate();
    let gates = reports()
        .filter_map(|(result, report)| Some((result, gate::pill(report.gate.as_ref()?.verdict))));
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
            format!("For {}", pick.title),
            sentence(pick.name.as_deref().unwrap_or("no advice")),
        )
    });
    let capabilities = advice.capabilities.iter().map(|one| {
        (
            format!("{} (`{}`)", capitalized(&one.title), one.capability),
            advice::setting_pill(one),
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
        @for (name, report) in fleet.results.iter().zip(fleet.reports) {
            article.card { h3 { (name) } (machine::facts(report)) }
        }
    }
}

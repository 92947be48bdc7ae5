//! The conformance matrix: groups of cases by subjects.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};
use ringmark_schema::spelling::Spelling;

use super::matrix::{Grid, MOST_COLUMNS, Row};
use super::parts::{Tone, name};
use crate::text::{capitalized, unique};
use crate::{CaseOutcome, CaseStatus, Tally};

pub fn matrix<'a>(cases: &'a [CaseOutcome]) -> Option<Markup> {
    // Too many variants for a table are counted under their queue.
    let merged = unique(cases.iter().map(|case| &case.subject)).len() > MOST_COLUMNS;
    let column = |case: &'a CaseOutcome| {
        if merged {
            Spelling::parse(&case.subject).kind
        } else {
            &case.subject
        }
    };
    let subjects = unique(cases.iter().map(column));
    let columns: HashMap<&str, usize> = subjects.iter().copied().zip(0..).collect();
    let mut groups = HashMap::<&String, BTreeMap<usize, Vec<&CaseOutcome>>>::new();
    for case in cases {
        let row = groups.entry(&case.group).or_default();
        row.entry(columns[column(case)]).or_default().push(case);
    }
    let row = |group: &String| {
        let tallies = groups[group]
            .iter()
            .map(|(column, cases)| (*column, Tally::of(cases.iter().copied())));
        Row::new(html! { (capitalized(group)) }, tiles(tallies))
    };
    let grid = Grid {
        corner: "Group",
        columns: subjects.iter().map(|subject| name(subject)).collect(),
        rows: unique(cases.iter().map(|case| &case.group))
            .into_iter()
            .map(row)
            .collect(),
    };
    let grid = grid.render()?;
    let with = |status: CaseStatus| cases.iter().filter(move |case| case.status == status);
    let reasons = unique(with(CaseStatus::Skip).map(|case| (column(case), &case.detail)));
    Some(html! {
        p.note { "Whether each backend keeps the contract: " (Tally::of(cases)) "." }
        div.card {
            (grid)
            @for case in with(CaseStatus::Fail) {
                p.failure { (Tone::Bad.pill("failed")) " " (name(&case.id)) " on " (name(&case.subject)) }
                pre { (case.detail) }
            }
            @if !reasons.is_empty() {
                details.evidence {
                    summary { "Why cases were skipped" }
                    ul { @for (subject, reason) in reasons { li { (name(subject)) ": " (reason) } } }
                }
            }
        }
    })
}

/// A tile for each column that has cases.
pub fn tiles(tallies: impl Iterator<Item = (usize, Tally)>) -> Vec<(usize, Markup)> {
    let tile = |tally: Tally| {
        let (tone, headline) = match tally {
            Tally { failed: 1.., .. } => (Tone::Bad, format!("{} failed", tally.failed)),
            Tally { passed: 0, .. } => (Tone::Open, "not run".to_owned()),
            _ => (Tone::Good, format!("{} passed", tally.passed)),
        };
        html! {
            div class={ "tile " (tone.class()) } {
                span { (headline) }
                @if tally.failed > 0 { small { (tally.passed) " passed" } }
                @if tally.skipped > 0 { small { (tally.skipped) " skipped" } }
            }
        }
    };
    tallies
        .filter(|(_, tally)| *tally != Tally::default())
        .map(|(column, tally)| (column, tile(tally)))
        .collect()
}

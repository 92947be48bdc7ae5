//! What the words of verdicts mean, for a note under the figures that use them.

use crate::figures::percent;
use crate::text::{list, unique};
use crate::{Change, Metric, Verdict};

/// A sentence for each word that these changes use.
pub fn glossary<'a>(changes: impl IntoIterator<Item = Change<'a>>, is_gate: bool) -> Vec<String> {
    let changes = Vec::from_iter(changes);
    let any = |holds: fn(Change) -> bool| changes.iter().any(|change| holds(*change));
    let confidence = if is_gate {
        "Each end of a range holds with 95% confidence."
    } else {
        "A range holds the true difference with 95% confidence."
    };
    let plain = [
        (any(|it| it.interval().is_some()), confidence),
        (
            any(|it| it.verdict() == Verdict::Same),
            "“Same” means that any difference is proved smaller than the margin beside it.",
        ),
        (
            any(|it| it.is_a_difference() && it.interval().is_none()),
            "“One round” marks a figure of the single sustained round, which has no range and proves nothing.",
        ),
        (
            any(|it| it.cell.judged_by.is_some()),
            "“Paced” means that the load client or a clock set the pace, so CPU per operation is judged in place of time.",
        ),
        (
            any(|it| it.cell.pooled && !it.cell.old_way && it.verdict() != Verdict::Baseline),
            "“Few samples” means that no single round had enough for that percentile, so the rounds are pooled.",
        ),
        (
            any(|it| it.cell.old_way),
            "“Old method” marks a latency that ringmark 0.1 measured on load that was only starting.",
        ),
    ];
    let plain = plain.into_iter().filter(|(is_used, _)| *is_used);
    let mut sentences = Vec::from_iter(plain.map(|(_, sentence)| sentence.to_owned()));
    sentences.extend(undecided(&changes));
    sentences
}

fn undecided(changes: &[Change]) -> Option<String> {
    let open = changes
        .iter()
        .filter(|it| it.cell.is_judged() && it.verdict() == Verdict::Undecided);
    let mut metrics: Vec<(Metric, Option<String>)> = unique(open.map(|it| {
        let bounds = it.cell.margin.zip(it.margin()).map(|(margin, same)| {
            let least = percent(margin.least);
            format!("neither a difference of over {least} nor sameness within {same}")
        });
        (it.cell.metric, bounds)
    }));
    metrics.sort();
    let bounds = unique(metrics.iter().map(|(_, bounds)| bounds));
    let clauses = bounds.iter().map(|&of| {
        let what = of.as_deref().unwrap_or("nothing");
        let sharing = metrics.iter().filter(|(_, bounds)| bounds == of);
        let sharing = Vec::from_iter(sharing.map(|(metric, _)| metric.words().to_owned()));
        match bounds.len() {
            1 => what.to_owned(),
            _ => format!("{what} for {}", list(&sharing)),
        }
    });
    let clauses = Vec::from_iter(clauses).join("; ");
    (!clauses.is_empty())
        .then(|| format!("“Undecided” does not mean the same: the rounds proved {clauses}."))
}

//! A summary for a pull request or a CI job, with the verdict first.

mod advice;
mod writer;

use writer::{Document, Inline};

use crate::fleet::Fleet;

use crate::wording::{KEY_METRICS, title};
use crate::{
    CaseStatus, Change, Gate, GateVerdict, Place, Quantity, Report, Tally, Verdict, Workload,
    glossary,
};

pub fn render(reports: &[Report]) -> String {
    let mut document = Document::default();
    match reports {
        [report] => single(&mut document, report),
        _ => several(&mut document, &Fleet::new(reports)),
    }
    document.finish()
}

fn single(document: &mut Document, report: &Report) {
    document.heading(2, Inline::text(&report.title()));
    document.warnings((!report.complete).then(|| Report::INCOMPLETE.to_owned()));
    if let Some(advice) = &report.advice {
        advice::answers(document, advice);
    }
    document.answers(&report.answers);
    document.sentences(&report.summary);
    if let Some(gate) = &report.gate {
        checks(document, report, gate);
    }
    document.warnings(
        report.warnings.iter().cloned().chain(
            report
                .missing
                .iter()
                .map(|missing| missing.sentence(&report.names)),
        ),
    );
    if let Some(advice) = &report.advice {
        advice::details(document, advice);
    }
    if !report.conformance.is_empty() {
        document.paragraph(Inline::text(&format!(
            "Conformance: {}.",
            Tally::of(&report.conformance)
        )));
        let failures = report
            .conformance
            .iter()
            .filter(|case| case.status == CaseStatus::Fail);
        document.warnings(failures.map(|case| {
            format!(
                "`{}` failed on `{}`: {}",
                case.id, case.subject, case.detail
            )
        }));
    }
    document.paragraph(Inline::text(&format!("{}. To repeat:", report.byline())));
    document.command(&report.command);
    for (index, sweep) in report.sweeps.iter().enumerate() {
        document.heading(3, Inline::sentence(&sweep.title).at(Place::Sweep(index)));
        document.sentences(&sweep.findings);
    }
    document.anchor(Place::Overview);
    for (index, workload) in report.workloads.iter().enumerate() {
        let name = Inline::sentence(&report.names.workload(&workload.name));
        document.heading(3, name.at(Place::Workload(index)));
        cells(document, report, workload);
        document.warnings(report.warnings_of(workload));
    }
    let cast = report.names.cast(std::slice::from_ref(report));
    let rows = cast.iter().map(|[name, spelling, meaning]| {
        vec![
            Inline::sentence(name),
            Inline::code(spelling),
            Inline::sentence(meaning),
        ]
    });
    document.table(["Subject", "Spelled", "What it is"], rows);
}

fn gate_verdict(verdict: GateVerdict) -> Inline {
    let word = Inline::text(verdict.name());
    if verdict == GateVerdict::Pass {
        word
    } else {
        word.bold()
    }
}

fn checks(document: &mut Document, report: &Report, gate: &Gate) {
    document.paragraph(Inline::sentence(&gate.sides(&report.names)));
    let rows = gate.checks.iter().map(|check| {
        let workload = Inline::sentence(&report.workload_of(check));
        vec![
            match report.gated(check) {
                Some((index, _)) => workload.linked_to(Place::Workload(index)),
                None => workload,
            },
            Inline::text(&check.words()),
            Inline::text(&report.limit_of(check).unwrap_or_default()),
            gate_verdict(check.verdict),
            Inline::sentence(&check.explanation.join(" ")),
        ]
    });
    document.table(["Workload", "Check", "Limit", "Verdict", "Why"], rows);
    document.paragraph(Inline::text(Report::LIMITS));
}

/// Two tables, since one of every figure is too wide to read.
fn cells(document: &mut Document, report: &Report, workload: &Workload) {
    let figure = |change: Change| {
        let value = match change.quantity {
            Quantity::Throughput => format!("{} {}", change.value(), workload.throughput_unit),
            Quantity::Cost(_) => change.value(),
        };
        match change.verdict() {
            Verdict::Baseline => Inline::text(&value),
            _ => Inline::text(&format!("{value} ·")).and(comparison(change, "")),
        }
    };
    let tables = workload.quantities();
    for quantities in tables.iter().filter(|it| !it.is_empty()) {
        let subjects = report.subjects_of(workload).into_iter();
        let rows = subjects.zip(&workload.measurements).map(|(name, one)| {
            let figures =
                (quantities.iter()).map(|it| one.change(*it).map(figure).unwrap_or_default());
            [Inline::sentence(&name)]
                .into_iter()
                .chain(figures)
                .collect()
        });
        let headings = quantities.iter().map(|it| it.heading());
        document.table(["Subject"].into_iter().chain(headings), rows);
    }
    let glossary = glossary(workload.changes(&tables.concat()), report.gate.is_some());
    document.paragraph(Inline::text(&glossary.join(" ")));
}

fn comparison(change: Change, noun: &str) -> Inline {
    let phrase = Inline::text(&change.phrase());
    let phrase = if change.is_a_difference() {
        phrase.bold()
    } else {
        phrase
    };
    match noun {
        "" => phrase,
        _ => Inline::text(&format!("{noun}:")).and(phrase),
    }
}

fn several(document: &mut Document, fleet: &Fleet) {
    document.heading(2, Inline::text(&fleet.title()));
    document.answers(&fleet.answers());
    let results = fleet
        .results
        .iter()
        .zip(fleet.reports)
        .map(|(name, report)| {
            let gate = report
                .gate
                .as_ref()
                .map(|gate| gate_verdict(gate.verdict))
                .unwrap_or_default();
            let conformance = if report.conformance.is_empty() {
                String::new()
            } else {
                Tally::of(&report.conformance).to_string()
            };
            vec![
                Inline::text(name),
                gate,
                Inline::text(&conformance),
                Inline::text(&report.machine.kernel),
                Inline::text(&report.machine.cpu),
            ]
        });
    document.table(["Result", "Gate", "Conformance", "Kernel", "CPU"], results);
    document.warnings(fleet.warnings());
    document.paragraph(Inline::text(Fleet::RATIOS_ONLY));
    document.anchor(Place::Overview);
    for metric in [None].into_iter().chain(KEY_METRICS.map(Some)) {
        let pairings = fleet.pairings.iter().enumerate();
        let measured = pairings.filter(|(_, pairing)| pairing.changes(metric).next().is_some());
        let rows = Vec::from_iter(measured.map(|(index, pairing)| {
            let mut changes = vec![Inline::default(); fleet.results.len()];
            for (result, _, change) in pairing.changes(metric) {
                let noun = metric.map_or(change.quantity.heading(), |_| "");
                changes[result] = comparison(change, noun);
            }
            let mut names = [&pairing.workload, &pairing.subject, &pairing.baseline]
                .map(|name| Inline::sentence(name));
            if metric.is_none() {
                names[0] = names[0].clone().at(Place::Comparison(index));
            }
            names.into_iter().chain(changes).collect()
        }));
        if !rows.is_empty() {
            document.heading(3, Inline::text(&metric.map_or("Speed".into(), title)));
            let results = fleet.results.iter().map(String::as_str);
            document.table(
                ["Workload", "Subject", "Baseline"]
                    .into_iter()
                    .chain(results),
                rows,
            );
            document.paragraph(Inline::text(&fleet.glossary(metric).join(" ")));
        }
    }
}

//! A summary for a pull request or a CI job, with the verdict first.

mod writer;

use writer::{Document, Inline};

use crate::fleet::Fleet;
use crate::text::{self, capitalized};
use crate::{
    Advice, CaseStatus, Cell, Evidence, Gate, GateVerdict, Report, Tally, Verdict, Workload,
    figures,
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
    document.sentences(&report.summary);
    if let Some(gate) = &report.gate {
        checks(document, gate);
    }
    document.warnings(
        report
            .warnings
            .iter()
            .cloned()
            .chain(report.missing.iter().map(|missing| missing.sentence())),
    );
    if let Some(advice) = &report.advice {
        recommendations(document, advice);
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
    for sweep in &report.sweeps {
        document.heading(3, Inline::code(&sweep.name));
        document.sentences(&sweep.findings);
    }
    for workload in &report.workloads {
        document.heading(3, Inline::code(&workload.name));
        cells(document, workload);
        document.warnings(workload.all_warnings());
    }
}

fn gate_verdict(verdict: GateVerdict) -> Inline {
    let word = Inline::text(verdict.name());
    if verdict == GateVerdict::Pass {
        word
    } else {
        word.bold()
    }
}

fn checks(document: &mut Document, gate: &Gate) {
    document.paragraph(Inline::sentence(&gate.sentence()));
    let rows = gate.checks.iter().map(|check| {
        let explanation = Inline::sentence(&check.explanation.join(" "));
        vec![
            Inline::code(&check.workload),
            Inline::text(&check.words()),
            Inline::text(check.limit.as_deref().unwrap_or_default()),
            gate_verdict(check.verdict),
            explanation,
        ]
    });
    document.table(["Workload", "Check", "Limit", "Verdict", "Why"], rows);
}

fn recommendations(document: &mut Document, advice: &Advice) {
    let row = |topic: Inline, answer: Inline, reason: &str, evidence: &[Evidence]| {
        let evidence: Vec<String> = evidence.iter().map(Evidence::sentence).collect();
        vec![
            topic,
            answer.bold(),
            Inline::sentence(reason),
            Inline::sentence(&evidence.join("; ")),
        ]
    };
    let queues = advice.queues.iter().map(|pick| {
        let subject = pick
            .subject
            .as_deref()
            .map_or_else(|| Inline::text("none"), Inline::code);
        row(
            Inline::text(&capitalized(&pick.work)),
            subject,
            &pick.reason,
            &pick.evidence,
        )
    });
    document.table(["Work", "Use", "Why", "Evidence"], queues);
    let capabilities = advice.capabilities.iter().map(|one| {
        row(
            Inline::code(&one.capability),
            Inline::text(one.setting.words()),
            &one.reason,
            &one.evidence,
        )
    });
    document.table(["Capability", "Setting", "Why", "Evidence"], capabilities);
    let claims = advice.claims.iter().map(|one| {
        row(
            Inline::sentence(&one.claim),
            Inline::text(one.status.name()),
            &one.finding,
            &one.evidence,
        )
    });
    document.table(["The RFC's claim", "Here", "Finding", "Evidence"], claims);
}

fn cells(document: &mut Document, workload: &Workload) {
    let metrics = workload.metrics();
    let figure = |cell: &Cell| {
        let value = Inline::text(&figures::value(cell.metric, cell.value));
        if cell.verdict == Verdict::Baseline {
            value
        } else {
            value.and(Inline::text("·")).and(comparison(cell))
        }
    };
    let rows = text::named(workload)
        .into_iter()
        .map(|(name, measurement)| {
            let figures = metrics
                .iter()
                .map(|metric| measurement.cell(*metric).map(figure).unwrap_or_default());
            let throughput = workload.throughput_of(measurement).unwrap_or_default();
            [Inline::code(&name), Inline::text(&throughput)]
                .into_iter()
                .chain(figures)
                .collect()
        });
    document.table(
        ["Subject", "Throughput"]
            .into_iter()
            .chain(metrics.iter().map(|metric| metric.heading())),
        rows,
    );
}

fn comparison(cell: &Cell) -> Inline {
    let word = Inline::text(cell.verdict_word());
    let word = if cell.is_judged() && matches!(cell.verdict, Verdict::Faster | Verdict::Slower) {
        word.bold()
    } else {
        word
    };
    match figures::finite(cell.ratio) {
        Some(ratio) => Inline::text(&figures::estimate(ratio, cell.low, cell.high)).and(word),
        None => word,
    }
}

fn several(document: &mut Document, fleet: &Fleet) {
    document.heading(2, Inline::text(&fleet.title()));
    let results = fleet.names.iter().zip(fleet.reports).map(|(name, report)| {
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
    document.sentences(&fleet.sentences());
    document.warnings(fleet.warnings());
    document.paragraph(Inline::text(Fleet::RATIOS_ONLY));
    for metric in crate::wording::KEY_METRICS {
        let measured = || {
            fleet
                .pairings
                .iter()
                .filter(|pairing| pairing.cells(metric).next().is_some())
        };
        if measured().next().is_some() {
            document.heading(3, Inline::text(&crate::wording::title(metric)));
        }
        let rows = measured().map(|pairing| {
            let mut ratios = vec![Inline::default(); fleet.names.len()];
            for (result, _, cell) in pairing.cells(metric) {
                ratios[result] = comparison(cell);
            }
            [pairing.workload, &pairing.subject, pairing.baseline]
                .map(Inline::code)
                .into_iter()
                .chain(ratios)
                .collect()
        });
        document.table(
            ["Workload", "Subject", "Baseline"]
                .into_iter()
                .chain(fleet.names.iter().map(String::as_str)),
            rows,
        );
    }
}

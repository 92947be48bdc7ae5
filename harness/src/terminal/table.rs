//! The figures as a table: a short one, or every metric.

use comfy_table::{Attribute, Cell, CellAlignment, Color, Table};
use ringmark_reports::figures::{ABSENT, count};
use ringmark_reports::{
    Change, Metric, Quantity, Report, Verdict, Workload, attributed, glossary, one_line, unique,
    unmarked,
};

use super::{columns, paragraphs};

/// With more rows than this, the short table has one for each workload and not for each subject.
const MOST_ROWS: usize = 16;
const MOST_RIVALS: usize = 3;

pub fn short(report: &Report) -> String {
    match report.workloads.len() > 1 && report.measurements().count() > MOST_ROWS {
        true => by_workload(report),
        false => by_subject(report),
    }
}

fn by_subject(report: &Report) -> String {
    let is_command = report.workloads.iter().all(|it| it.whole_runs);
    let quantities = match is_command {
        true => [Metric::TimePerOp, Metric::PeakMemory].map(Quantity::Cost),
        false => [Quantity::Throughput, Quantity::Cost(Metric::P99)],
    };
    let [first, second] = if is_command {
        ["time", "memory"]
    } else {
        ["a second", "p99"]
    };
    let mut table = headed(["", first, second, "against the baseline"]);
    for workload in &report.workloads {
        for (subject, one) in report
            .subjects_of(workload)
            .iter()
            .zip(&workload.measurements)
        {
            let values = quantities.map(|it| number(one.change(it)));
            let verdict = workload
                .headline(one)
                .map_or(Cell::new(""), |it| verdict(it, headline(it)));
            table.add_row([name(subject)].into_iter().chain(values).chain([verdict]));
        }
    }
    under_headings(report, &table, |workload| workload.measurements.len())
        + &key(report, headlines(report))
}

/// The subjects that ran most workloads, against each workload's baseline.
fn by_workload(report: &Report) -> String {
    let names = Vec::from_iter(report.workloads.iter().map(|it| report.subjects_of(it)));
    let mut rivals = unique(names.iter().flat_map(|names| names.iter().skip(1)));
    let all = rivals.len();
    rivals.sort_by_cached_key(|rival| names.iter().filter(|it| !it.contains(rival)).count());
    rivals.truncate(MOST_RIVALS);
    let baselines = unique(names.iter().filter_map(|names| names.first()));
    let baseline = if let [only] = baselines[..] {
        only
    } else {
        "baseline"
    };
    let headings = ["", baseline]
        .into_iter()
        .chain(rivals.iter().map(|it| it.as_str()));
    let mut table = headed(headings);
    for (workload, names) in report.workloads.iter().zip(&names) {
        let rate = workload
            .baseline()
            .and_then(|it| it.change(Quantity::Throughput));
        let verdicts = rivals.iter().map(|rival| {
            let place = names.iter().skip(1).position(|name| name == *rival);
            let change = place.and_then(|it| workload.headline(&workload.measurements[it + 1]));
            change.map_or(Cell::new(ABSENT), |change| {
                let words = match change.verdict() {
                    Verdict::Same => change.phrase(),
                    _ => change.words(),
                };
                match change.quantity {
                    Quantity::Throughput => verdict(change, words),
                    _ => verdict(change, format!("{}: {words}", change.noun())),
                }
            })
        });
        let title = name(&report.names.workload(&workload.name));
        let rate = rate.map_or(ABSENT.into(), |rate| rate.value() + "/s");
        let rate = Cell::new(rate).set_alignment(CellAlignment::Right);
        table.add_row([title, rate].into_iter().chain(verdicts));
    }
    let warnings = report.workloads.iter().flat_map(|workload| {
        let title = report.names.workload(&workload.name);
        let warnings = report.warnings_of(workload).into_iter();
        warnings.map(move |warning| (title.clone(), warning))
    });
    let left_out = (all > rivals.len())
        .then(|| format!(" It leaves out {}.", count(all - rivals.len(), "subject")));
    let caption = format!(
        "The table compares operations a second, and has no intervals.{}",
        left_out.unwrap_or_default()
    );
    let open = headlines(report).filter(|it| !it.is_a_difference());
    let key = glossary(open, false)
        .into_iter()
        .filter(|it| it.starts_with('“'));
    let key = Vec::from_iter([caption].into_iter().chain(key)).join(" ");
    table.trim_fmt() + "\n" + &notes(attributed(warnings)) + &paragraphs([key])
}

pub fn full(report: &Report) -> String {
    let mut table = headed(["", "subject", "figure", "against the baseline"]);
    let quantities = Vec::from_iter(report.workloads.iter().map(|it| it.quantities().concat()));
    for (workload, quantities) in report.workloads.iter().zip(&quantities) {
        let subjects = report.subjects_of(workload);
        for quantity in quantities {
            for (index, (subject, one)) in subjects.iter().zip(&workload.measurements).enumerate() {
                let heading = Cell::new(if index == 0 { quantity.heading() } else { "" });
                let change = one.change(*quantity);
                let verdict = change.map_or(Cell::new(""), |it| verdict(it, it.phrase()));
                table.add_row([heading, name(subject), number(change), verdict]);
            }
        }
    }
    let changes = report.workloads.iter().zip(&quantities);
    let changes = changes.flat_map(|(workload, quantities)| workload.changes(quantities));
    let rows =
        |workload: &Workload| workload.measurements.len() * workload.quantities().concat().len();
    under_headings(report, &table, rows) + &key(report, changes)
}

/// One table keeps the columns aligned; each workload's heading and warnings go between its lines.
fn under_headings(report: &Report, table: &Table, rows: impl Fn(&Workload) -> usize) -> String {
    let mut lines = table.lines().map(|line| format!(" {}\n", line.trim_end()));
    let mut text = lines
        .next()
        .filter(|_| !report.workloads.is_empty())
        .unwrap_or_default();
    for workload in &report.workloads {
        let title = one_line(&unmarked(&report.names.workload(&workload.name)));
        text += &match workload.whole_runs {
            true => format!("{title}\n"),
            false => format!("{title} ({})\n", workload.throughput_unit),
        };
        text.extend(lines.by_ref().take(rows(workload)));
        text += &notes(report.warnings_of(workload));
    }
    text
}

fn headlines(report: &Report) -> impl Iterator<Item = Change<'_>> {
    (report.measurements()).filter_map(|(workload, one)| workload.headline(one))
}

fn headline(change: Change) -> String {
    match (change.verdict(), change.quantity) {
        (Verdict::Baseline, _) | (_, Quantity::Throughput) => change.phrase(),
        _ => format!("{}: {}", change.noun(), change.phrase()),
    }
}

fn key<'a>(report: &Report, changes: impl Iterator<Item = Change<'a>>) -> String {
    let sentences = glossary(changes, report.gate.is_some());
    paragraphs((!sentences.is_empty()).then(|| sentences.join(" ")))
}

fn headed<'a>(headings: impl IntoIterator<Item = &'a str>) -> Table {
    let mut table = columns();
    table.add_row(
        headings
            .into_iter()
            .map(|it| name(it).add_attribute(Attribute::Dim)),
    );
    table
}

fn name(name: &str) -> Cell {
    Cell::new(one_line(&unmarked(name)))
}

fn number(change: Option<Change>) -> Cell {
    Cell::new(change.map_or(ABSENT.into(), Change::value)).set_alignment(CellAlignment::Right)
}

fn verdict(change: Change, words: String) -> Cell {
    match change.verdict() {
        Verdict::Faster => Cell::new(words).fg(Color::Green),
        Verdict::Slower => Cell::new(words).fg(Color::Red),
        Verdict::Undecided => Cell::new(words).add_attribute(Attribute::Dim),
        Verdict::Baseline | Verdict::Same => Cell::new(words),
    }
}

fn notes(warnings: Vec<String>) -> String {
    paragraphs(warnings.iter().map(|warning| format!("  ! {warning}")))
}

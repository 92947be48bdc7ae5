//! The report for people: the matrix, the skips, the failures and a total.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use comfy_table::{CellAlignment, Table, presets};

use crate::{CaseOutcome, CaseStatus, Column, Failure, Matrix, Tally};

impl Display for Matrix {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for variants in [false, true] {
            let is_shown = |column: &&Column| {
                column.is_variant == variants && self.cells_of(&column.subject).next().is_some()
            };
            let columns: Vec<_> = self.columns.iter().filter(is_shown).collect();
            if !columns.is_empty() {
                let title = if variants { "variants" } else { "passed" };
                writeln!(f, "{}\n", self.table(title, &columns).trim_fmt())?;
            }
        }
        self.write_skips(f)?;
        for cell in &self.cells {
            if cell.status == CaseStatus::Fail {
                writeln!(f, "FAIL {} on {}\n{}", cell.id, cell.subject, cell.detail)?;
            }
        }
        let (tally, seconds) = (self.tally(), self.time.as_secs_f64());
        write!(f, "{tally} in {seconds:.1} s; ")?;
        match self.distinct_passes() {
            1 => writeln!(f, "1 distinct case passes"),
            cases => writeln!(f, "{cases} distinct cases pass"),
        }
    }
}

impl Matrix {
    fn table(&self, title: &str, columns: &[&Column]) -> Table {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING);
        let headings = columns.iter().map(|column| heading(&column.subject));
        table.add_row([title.to_owned()].into_iter().chain(headings));
        let mut groups = Vec::from_iter(self.cells.iter().map(|cell| Some(&*cell.group)));
        groups.dedup();
        for group in groups.into_iter().chain([None]) {
            let tally = |column: &&Column| {
                let in_group = |cell: &&CaseOutcome| group.is_none_or(|group| cell.group == group);
                Tally::of(self.cells_of(&column.subject).filter(in_group))
            };
            let tallies: Vec<_> = columns.iter().map(tally).collect();
            if tallies.iter().any(|tally| *tally != Tally::default()) {
                let name = group.unwrap_or("all").to_owned();
                table.add_row([name].into_iter().chain(tallies.into_iter().map(entry)));
            }
        }
        for column in table.column_iter_mut().skip(1) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        table
    }

    /// One paragraph for each reason. An unavailable subject is named in place of its cases.
    fn write_skips(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut skips: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for column in &self.columns {
            for cell in self.cells_of(&column.subject) {
                if cell.status == CaseStatus::Skip {
                    let name = match column.unavailable {
                        Some(_) => format!("every case on {}", column.subject),
                        None => cell.id.clone(),
                    };
                    skips.entry(&cell.detail).or_default().insert(name);
                }
            }
        }
        for (reason, names) in skips {
            writeln!(f, "SKIP: {reason}")?;
            names.iter().try_for_each(|name| writeln!(f, "  {name}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}

/// A failure's parts, each under its label.
pub fn explain(failure: &Failure) -> String {
    let fields = [
        ("rule", Some(&failure.rule)),
        ("expected", Some(&failure.expected)),
        ("seen", Some(&failure.seen)),
        ("at", failure.place.as_ref()),
        ("repeat", Some(&failure.repeat)),
    ];
    let line = |(label, text): (&str, Option<&String>)| {
        let lines = text?.lines().map(|it| it.replace(char::is_control, " "));
        let text = lines.collect::<Vec<_>>().join("\n            ");
        Some(format!("  {label:<9} {text}\n"))
    };
    fields.into_iter().filter_map(line).collect()
}

/// A subject's options go below its name, to keep the columns narrow.
fn heading(subject: &str) -> String {
    subject.replace([':', ','], "\n").replace('=', "\n=")
}

fn entry(tally: Tally) -> String {
    let counts = [
        (tally.passed, ""),
        (tally.failed, " FAIL"),
        (tally.skipped, " skip"),
    ];
    let shown = counts.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = shown
        .map(|(count, label)| format!("{count}{label}"))
        .collect();
    if parts.is_empty() {
        "-".to_owned()
    } else {
        parts.join(", ")
    }
}

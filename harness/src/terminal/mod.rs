//! What people read in a terminal.

mod advice;
mod progress;
mod table;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use ringmark_reports::{Answer, Check, GateVerdict, Report, one_line, visible};

pub use progress::Progress;

const SENTENCE_WIDTH: usize = 110;

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<()> {
    match io::stdout()
        .write_all(text.as_bytes())
        .and_then(|()| io::stdout().flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Writes `label: message` to standard error.
pub fn complain(label: &str, message: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{label}: {}", visible(message));
}

/// The answer, and a short table.
pub fn text(report: &Report) -> String {
    render(report, false)
}

/// The answer, every check of a gate, and every metric.
pub fn details(report: &Report) -> String {
    render(report, true)
}

fn render(report: &Report, in_full: bool) -> String {
    let missing = report.missing.iter().map(|missing| {
        let sentence = missing.sentence(&report.names);
        sentence.lines().next().unwrap_or_default().to_owned()
    });
    // A gate's summary opens with its verdict.
    let (verdict, notes) = report
        .summary
        .split_at(usize::from(report.gate.is_some()).min(report.summary.len()));
    let sides = report.gate.as_ref().map(|gate| gate.sides(&report.names));
    if let Some(advice) = &report.advice {
        let table = if in_full {
            table::full(report)
        } else {
            String::new()
        };
        let advice = advice::render(advice, &report.summary, in_full);
        return joined([advice, table, paragraphs(missing)]);
    }
    joined([
        paragraphs(report.answers.iter().map(Answer::sentence)),
        paragraphs(verdict.iter().cloned().chain(sides)) + &checks(report, in_full),
        paragraphs(notes),
        if in_full {
            table::full(report)
        } else {
            table::short(report)
        },
        paragraphs(missing),
    ])
}

/// Blocks of lines, with an empty line between those that have any.
fn joined(blocks: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty())).join("\n")
}

/// All of a gate's checks, or those that keep it from passing.
fn checks(report: &Report, all: bool) -> String {
    let Some(gate) = &report.gate else {
        return String::new();
    };
    let decides =
        |check: &&Check| check.verdict == gate.verdict && check.verdict != GateVerdict::Pass;
    paragraphs(
        gate.checks
            .iter()
            .filter(|check| all || decides(check))
            .map(|check| {
                let limit = report.limit_of(check).map(|it| format!(" (Limit: {it}.)"));
                format!(
                    "{} on {}: {}{}",
                    check.verdict.name(),
                    report.workload_of(check),
                    check.explanation.join(" "),
                    limit.unwrap_or_default(),
                )
            }),
    )
}

pub fn paragraphs(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let options = layout("", "  ");
    let paragraph = |sentence: &str| match one_line(sentence) {
        // A command must stay on one line to be pasted.
        line if line.contains("`ringmark ") || line.contains("`` ringmark ") => line + "\n",
        line => textwrap::fill(&line, &options) + "\n",
    };
    sentences
        .into_iter()
        .map(|sentence| paragraph(sentence.as_ref()))
        .collect()
}

/// Wraps lines between words only, with these before the first and before the rest.
fn layout<'a>(first: &'a str, rest: &'a str) -> textwrap::Options<'a> {
    textwrap::Options::new(SENTENCE_WIDTH)
        .initial_indent(first)
        .subsequent_indent(rest)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}

/// Aligned columns, with no lines between them.
pub fn columns() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}

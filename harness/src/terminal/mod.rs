//! What people read in a terminal.

mod progress;
mod table;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use ringmark_reports::{Report, one_line, visible};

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

/// The table, what is missing from it, a gate's checks, and the sentences.
pub fn text(report: &Report) -> String {
    let missing = report.missing.iter().map(|missing| {
        let place = missing
            .workload
            .as_ref()
            .map(|name| format!(" on {name}"))
            .unwrap_or_default();
        let reason = missing.reason.lines().next().unwrap_or_default();
        format!(
            "{}{place}: {}: {reason}",
            missing.subject,
            missing.cause.name()
        )
    });
    let blocks = [
        table::render(report),
        paragraphs(missing),
        checks(report),
        paragraphs(&report.summary),
    ];
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The checks that gave the gate its verdict.
fn checks(report: &Report) -> String {
    let Some(gate) = &report.gate else {
        return String::new();
    };
    let deciding = gate
        .checks
        .iter()
        .filter(|check| check.verdict == gate.verdict);
    paragraphs(deciding.map(|check| {
        format!(
            "{} on {}: {}",
            check.verdict.name(),
            check.workload,
            check.explanation.join(" ")
        )
    }))
}

pub fn paragraphs(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let options = textwrap::Options::new(SENTENCE_WIDTH)
        .subsequent_indent("  ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let paragraph = |sentence: &str| match one_line(sentence) {
        // A command must stay on one line to be pasted.
        line if line.contains("`ringmark ") => line + "\n",
        line => textwrap::fill(&line, &options) + "\n",
    };
    sentences
        .into_iter()
        .map(|sentence| paragraph(sentence.as_ref()))
        .collect()
}

/// Aligned columns, with no lines between them.
pub fn columns() -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table
}

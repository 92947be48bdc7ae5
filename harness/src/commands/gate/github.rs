//! Tells a GitHub Actions job the verdict, through the files that it names.

use std::fs::OpenOptions;
use std::io::Write;

use ringmark_reports::{GateVerdict, Report};

use crate::terminal;

pub fn tell(report: &Report, verdict: GateVerdict) {
    publish(verdict, || ringmark_reports::markdown(report));
}

/// For a gate that has no report to show.
pub fn tell_error(message: &str) {
    // Indented, the message is code: nothing in it is markup.
    let line = |line: &str| format!("    {}\n", line.replace(char::is_control, " "));
    let lines: String = message.lines().map(line).collect();
    publish(GateVerdict::Error, || {
        format!("## Gate: error\n\nThe gate has no verdict:\n\n{lines}")
    });
}

fn publish(verdict: GateVerdict, summary: impl FnOnce() -> String) {
    append("GITHUB_STEP_SUMMARY", || summary() + "\n");
    append("GITHUB_OUTPUT", || format!("verdict={}\n", verdict.name()));
}

/// A failure here is only a warning: the exit code must still be the verdict's.
fn append(variable: &str, text: impl FnOnce() -> String) {
    let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
        return;
    };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text().as_bytes())) {
        terminal::complain(
            "warning",
            &format!("cannot append to ${variable} ({}): {error}", path.display()),
        );
    }
}

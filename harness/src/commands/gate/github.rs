//! Tells a GitHub Actions job the verdict, through the files that it names.

use std::fs::OpenOptions;
use std::io::Write;

use ringmark_reports::{GateVerdict, Report};

use crate::terminal;

pub fn tell(report: &Report, verdict: GateVerdict) {
    append("GITHUB_STEP_SUMMARY", || {
        ringmark_reports::markdown(report) + "\n"
    });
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

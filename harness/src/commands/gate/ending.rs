//! Gives a gate's verdict in every place, and the same one in each.

use anyhow::Result;
use ringmark_reports::GateVerdict;

use super::github;
use crate::analysis;
use crate::exit::Exit;
use crate::result::{Ending, RunResult};
use crate::session::Session;

/// The exit is that of the result's ending.
pub fn publish(
    session: Session,
    result: &mut RunResult,
    json: bool,
) -> Result<(Exit, GateVerdict)> {
    let mut report = analysis::report(result);
    // A gate that cannot save exits with 4, so that must be known before anything says "pass".
    if let Err(error) = session.recorder.folder.save(result, &report)
        && !matches!(result.ending, Ending::Failed { .. })
    {
        let reason = format!("{error:#}");
        result.ending = Ending::Failed { reason };
        report = analysis::report(result);
    }
    let exit = session.publish(result, &report, json)?;
    let verdict = match &report.gate {
        Some(gate) if exit != Exit::CouldNotMeasure => gate.verdict,
        _ => GateVerdict::Error,
    };
    github::tell(&report, verdict);
    Ok((exit, verdict))
}

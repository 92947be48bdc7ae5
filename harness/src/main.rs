//! ringmark compares a readiness queue with a completion ring on this machine.
//!
//! Data flows one way: a `plan` is measured in rounds (`measure`, on a `stage` of `worker`
//! processes) into a `result`, which `analysis` turns into a report by the rule in `stats`.

mod advice;
mod analysis;
mod commands;
mod doctor;
mod exit;
mod measure;
mod plan;
mod result;
mod session;
mod stage;
mod stats;
mod sys;
mod terminal;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use exit::Exit;

fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    let json = cli.json;
    let exit = cli.run().unwrap_or_else(|error| {
        let message = format!("{error:#}");
        terminal::complain("error", &message);
        if json {
            let failure = serde_json::json!({"complete": false, "error": message});
            // The exit code already tells of the failure.
            let _ = terminal::print(&format!("{failure}\n"));
        }
        Exit::of(&error)
    });
    exit.into()
}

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
mod terminal;
mod worker;

use std::process::ExitCode;

use clap::Parser;
use ringmark_system as sys;

fn main() -> ExitCode {
    commands::Cli::parse().run().into()
}

//! The command line: one file for each command.

mod advise;
mod calibrate;
pub mod conform;
mod doctor;
mod gate;
mod list;
mod report;
mod run;
mod shell;

use anyhow::Result;
use clap::{Parser, Subcommand};
use ringmark_reports::GateVerdict;

use crate::exit::Exit;
use crate::{terminal, worker};

const EXIT_CODES: &str = "Exit codes: 0 fine; 1 a regression or a conformance failure; 2 a wrong call; \
                          3 inconclusive; 4 could not measure; 130 interrupted.";

/// Is a readiness queue or a completion ring better on this machine, for this workload?
#[derive(Parser)]
#[command(name = "ringmark", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// Print JSON in place of text
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compare subjects on workloads, and say which is faster
    Run(run::Args),
    /// Fail if the head is slower than the base, for use in CI
    Gate(gate::Args),
    /// Measure the gate's false alarms and detection on this machine
    Calibrate(calibrate::Args),
    /// Say which backend and capabilities to use here, and why
    Advise(advise::Args),
    /// Say what works here, what does not, and the remedy
    Doctor(doctor::Args),
    /// Check that each queue keeps the contract on this machine
    Conform(conform::Args),
    /// Turn saved results into a page or an export
    Report(report::Args),
    /// List the workloads, the subjects and their options
    List,
    /// Print a script that completes ringmark's commands in a shell
    Completions(shell::CompletionsArgs),
    /// Print the manual page
    Man(shell::ManArgs),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Probe { trial: String },
    #[command(hide = true)]
    Keeper {
        #[arg(long)]
        timing: bool,
    },
}

impl Cli {
    /// Runs the command, and tells of its error in every place where its answer was awaited.
    pub fn run(self) -> Exit {
        let (json, is_gate) = (self.json, matches!(self.command, Command::Gate(_)));
        self.dispatch().unwrap_or_else(|error| {
            let (message, exit) = (format!("{error:#}"), Exit::of(&error));
            terminal::complain("error", &message);
            let mut failure = serde_json::json!({"complete": false, "error": message});
            if is_gate && exit == Exit::CouldNotMeasure {
                failure["verdict"] = GateVerdict::Error.name().into();
                gate::tell_error(&message);
            }
            if json {
                // The exit code already tells of the failure.
                let _ = terminal::print(&format!("{failure}\n"));
            }
            exit
        })
    }

    fn dispatch(self) -> Result<Exit> {
        let json = self.json;
        match self.command {
            Command::Run(args) => run::run(args, json),
            Command::Gate(args) => gate::run(args, json),
            Command::Calibrate(args) => calibrate::run(args, json),
            Command::Conform(args) => conform::run(args, json),
            Command::Report(args) => report::run(args, json),
            Command::List => list::run(json),
            Command::Completions(args) => shell::completions(args),
            Command::Man(args) => shell::man(args),
            Command::Advise(args) => advise::run(args, json),
            Command::Doctor(args) => doctor::run(args, json),
            Command::Probe { trial } => crate::doctor::probe::serve(&trial).map(|()| Exit::Fine),
            Command::Worker => worker::serve().map(|()| Exit::Fine),
            Command::Keeper { timing } => worker::keeper::keep(timing).map(|()| Exit::Fine),
        }
    }
}

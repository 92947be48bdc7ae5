//! Soaks each of the engine's backends, all at once and each in a process of its own.
//!
//! `cargo run --release -p ringmark-conformance --example soak -- --time 10m`

use std::process::{Command, ExitCode};
use std::time::Duration;

use clap::Parser;
use ringmark_conformance::{Soak, Subject};

/// Random timeouts and kills, which must lose no byte and grow neither memory nor descriptors
#[derive(Parser)]
struct Args {
    /// How long it runs
    #[arg(long, default_value = "10m", value_parser = humantime::parse_duration)]
    time: Duration,
    /// How much of one CPU the subjects may use between them, in percent
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    cpu: u16,
    /// Chooses the sizes, the timeouts and the moments of the kills
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// One of the default subjects of `ringmark conform`; repeat it for more [default: all]
    #[arg(short, long = "subject")]
    subjects: Vec<String>,
    /// The subject that this process soaks.
    #[arg(long, hide = true)]
    mine: Option<usize>,
}

fn main() -> std::io::Result<ExitCode> {
    let args = Args::parse();
    let mut subjects = Subject::defaults();
    let names: Vec<_> = subjects.iter().map(Subject::name).collect();
    if let Some(unknown) = args
        .subjects
        .iter()
        .find(|name| !names.contains(&name.as_str()))
    {
        eprintln!(
            "there is no subject `{unknown}`; use one of {}",
            names.join(" ")
        );
        return Ok(ExitCode::from(2));
    }
    subjects.retain(|it| {
        args.subjects.is_empty() || args.subjects.iter().any(|name| name == it.name())
    });

    if let Some(subject) = args.mine.map(|at| &subjects[at]) {
        let cpu_share = f64::from(args.cpu) / 100.0 / subjects.len() as f64;
        let figures = Soak {
            time: args.time,
            cpu_share,
            seed: args.seed,
        }
        .run(subject);
        println!("{}: {figures}", subject.name());
        return Ok(ExitCode::SUCCESS);
    }

    let mut children = Vec::new();
    for (at, subject) in subjects.iter().enumerate() {
        if let Err(cause) = subject.probe() {
            println!("{}: skipped: {cause}", subject.name());
            continue;
        }
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(std::env::args_os().skip(1))
            .arg(format!("--mine={at}"));
        children.push((subject.name(), Soak::start_process(&mut command)?));
    }
    let mut code = if children.is_empty() {
        ExitCode::from(4)
    } else {
        ExitCode::SUCCESS
    };
    for (name, mut child) in children {
        if !child.wait()?.success() {
            println!("{name}: FAILED");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

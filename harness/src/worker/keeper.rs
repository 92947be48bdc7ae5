//! Runs the outside programs that it is sent, one after another, until standard input closes. That
//! also happens when the harness is killed. It ends every process that a program has started.
//!
//! A program prints straight into the keeper's standard error, which is a file, and the keeper adds
//! how it ended. It has one thread, so it needs no more of a limit on processes than it must.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use ringmark_workloads::Program;

use super::protocol::{self, Reply, Run};
use crate::exit::{interrupt_on, interrupted};
use crate::stage::obstacles;
use crate::sys::Collected;
use crate::sys::keeper::{self, Bell};

/// How often the keeper wakes, on the subject's CPU, to look for ended processes and to trim the log.
const GLANCE: Duration = Duration::from_millis(100);

/// A keeper that is `timing` sees the very moment at which a program ends.
pub fn keep(timing: bool) -> Result<()> {
    interrupt_on(keeper::ENDINGS)?;
    let bell = timing.then(Bell::new).transpose()?;
    let send = |reply: &Reply| io::stdout().write_all(&protocol::line(reply));
    send(&Reply::Hello {
        protocol: protocol::VERSION,
    })?;
    for line in io::stdin().lines() {
        let Some(reply) = run(&serde_json::from_str(&line?)?, bell.as_ref()) else {
            break;
        };
        send(&reply)?;
    }
    Ok(())
}

/// `None` if the harness was done first.
fn run(Program { variables, words }: &Program, bell: Option<&Bell>) -> Option<Reply> {
    let name = &words[0];
    let mut command = Command::new(name);
    command.args(&words[1..]).envs(variables.iter().cloned());
    command.stdin(Stdio::null()).stdout(io::stderr());
    let began = Instant::now();
    let first = match keeper::start(command) {
        Ok(first) => first,
        Err(error) => return Some(Reply::Failed(obstacles::cannot_start(name, &error))),
    };
    let (mut run, mut ending) = (Run::default(), None);
    let is_over = loop {
        match keeper::collect() {
            Collected::Ended(process, status, usage) => {
                run.cpu += usage.cpu;
                run.largest = run.largest.max(usage.largest);
                if process == first && ending.is_none() {
                    ending = Some(status.to_string());
                    // One that exits with 0 may have left a server, or some of its work, running.
                    if !status.success() {
                        run.failure.clone_from(&ending);
                        break true;
                    }
                }
            }
            Collected::NoneLeft => break true,
            Collected::NoneEnded if interrupted() => {
                ending = Some("by a signal".into());
                run.failure.clone_from(&ending);
                break true;
            }
            Collected::NoneEnded if keeper::input_closes(GLANCE, bell) => break false,
            Collected::NoneEnded if bell.is_none() => keeper::trim_log(io::stderr()),
            Collected::NoneEnded => {}
        }
    };
    run.elapsed = began.elapsed();
    keeper::end_descendants();
    match ending {
        Some(ending) if is_over => eprintln!("\n{name} ended ({ending})"),
        Some(_) if bell.is_some() => {
            eprintln!(
                "\n{name} had ended, but a run lasts until all that it started has ended too"
            );
        }
        _ => {}
    }
    is_over.then_some(Reply::Ran(run))
}

//! Runs an outside program until standard input closes, which also happens when the harness is
//! killed, and then ends every process that the program started.
//!
//! The program prints straight into the keeper's standard error, which is a file. The keeper's
//! last act is to add how the program ended. It has one thread, so it needs no more of a limit on
//! processes than it must.

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::protocol::{self, Reply};
use crate::exit::interrupted;
use crate::stage::obstacles;
use crate::sys::{Collected, keeper};

/// How often the keeper wakes, on the subject's CPU, to look for ended processes and to trim the log.
const GLANCE: Duration = Duration::from_millis(100);

pub fn keep(program: &str, arguments: &[String]) -> Result<()> {
    // The harness may want to trace the program from its start, so it says when.
    if io::stdin().read_line(&mut String::new())? == 0 {
        return Ok(());
    }
    crate::exit::interrupt_on(keeper::ENDINGS)?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    command.stdout(io::stderr());
    match keeper::start(command) {
        Ok(first) => {
            let ending = watch(first);
            keeper::end_descendants();
            if let Some(ending) = ending {
                eprintln!("\n{program} ended ({ending})");
            }
        }
        Err(error) => {
            let failure = Reply::Failed(obstacles::cannot_start(program, &error));
            io::stdout().write_all(&protocol::line(&failure))?;
        }
    }
    Ok(())
}

/// Says how the program ended, unless the harness was done first.
fn watch(first: u32) -> Option<String> {
    loop {
        match keeper::collect() {
            // A wrapper that exits with 0 may have left its server running.
            Collected::Ended(process, status) if process == first && !status.success() => {
                return Some(status.to_string());
            }
            Collected::Ended(..) => {}
            Collected::NoneLeft => return Some(ExitStatus::default().to_string()),
            Collected::NoneEnded if interrupted() => return Some("by a signal".into()),
            Collected::NoneEnded if keeper::input_closes(GLANCE) => return None,
            Collected::NoneEnded => keeper::trim_log(),
        }
    }
}

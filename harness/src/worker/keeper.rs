//! Runs an outside program until standard input closes, which also happens when the harness is
//! killed, and then ends every process that the program started.
//!
//! The keeper's last act is to write how the program ended, and the end of what it printed, to
//! standard error.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::sys::keeper;

const KEPT_BYTES: usize = 4096;

enum Event {
    /// The harness is done, or the program has failed.
    End(Option<String>),
    AllEnded,
}

pub fn keep(program: &str, arguments: &[String]) -> Result<()> {
    let (events, next) = mpsc::channel();
    let signalled = events.clone();
    keeper::on_termination(move || drop(signalled.send(Event::End(Some("by a signal".into())))))?;
    let (output, input) = io::pipe()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(input.try_clone()?)
        .stderr(input);
    let first = match keeper::start(command) {
        Ok(first) => first,
        Err(error) => {
            eprintln!("cannot start {program}: {error}");
            return Ok(());
        }
    };
    let tail = thread::spawn(|| tail(output));
    let closed = events.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        closed.send(Event::End(None))
    });
    thread::spawn(move || {
        // A wrapper that exits with 0 may have left its server running.
        while let Some((process, status)) = keeper::collect() {
            if process == first && !status.success() {
                events.send(Event::End(Some(status.to_string())))?;
            }
        }
        events.send(Event::AllEnded)
    });

    let ending = match next.recv()? {
        Event::AllEnded => Some("exit status: 0".into()),
        Event::End(ending) => {
            // Again and again, since a process may fork just as we look.
            keeper::kill_descendants();
            while !matches!(
                next.recv_timeout(Duration::from_millis(10)),
                Ok(Event::AllEnded)
            ) {
                keeper::kill_descendants();
            }
            ending
        }
    };
    io::stderr().write_all(&tail.join().unwrap_or_default())?;
    if let Some(ending) = ending {
        eprintln!("\n{program} ended ({ending})");
    }
    Ok(())
}

fn tail(mut output: PipeReader) -> Vec<u8> {
    let (mut kept, mut chunk) = (VecDeque::new(), vec![0; 1 << 16]);
    while let Ok(count @ 1..) = output.read(&mut chunk) {
        kept.extend(&chunk[count.saturating_sub(KEPT_BYTES)..count]);
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    kept.into()
}

//! A child of ours, with a line protocol, a time limit and a log of what it printed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ringmark_workloads::Error;
use serde::Serialize;

use super::obstacles;
use crate::exit::interrupted;
use crate::sys::child;
use crate::worker::protocol::{self, Reply};

const LONGEST_LINE: usize = 1 << 20;
const SHOWN_BYTES: u64 = 8192;
const SHOWN_LINES: usize = 20;
/// How soon an interrupt is noticed.
const GLANCE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Worker,
    /// It must be let go and not killed, or what it keeps would escape.
    Keeper,
}

pub struct Process {
    child: Child,
    role: Role,
    output: BufReader<ChildStdout>,
    log: File,
    timeout: Duration,
    status: Option<ExitStatus>,
    /// When even a worker that shows progress is waited for no longer.
    pub cut_off: Option<Instant>,
}

impl Process {
    /// A worker of this build, or of another.
    pub fn worker(binary: Option<PathBuf>, timeout: Duration) -> Result<Self, Error> {
        // A bare name is a file here, not a program to look up in PATH.
        let binary = binary.map(|path| std::path::absolute(&path).unwrap_or(path));
        let mut command = Command::new(binary.map_or_else(own_binary, Ok)?);
        command.arg("worker");
        Self::spawn(command, Role::Worker, timeout)
    }

    /// It is idle on return, and starts each program that it is [told](Self::tell).
    pub fn keeper(timing: bool, timeout: Duration) -> Result<Self, Error> {
        let mut command = Command::new(own_binary()?);
        command.arg("keeper").args(timing.then_some("--timing"));
        let mut keeper = Self::spawn(command, Role::Keeper, timeout)?;
        keeper.receive().map(|_| keeper)
    }

    fn spawn(mut command: Command, role: Role, timeout: Duration) -> Result<Self, Error> {
        let no_log = |error| Error::MachineLimit(format!("cannot make a log file: {error}"));
        let log = child::log_file().map_err(no_log)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone().map_err(no_log)?);
        let mut child = child::detach(&mut command)
            .spawn()
            .map_err(|error| obstacles::cannot_start(command.get_program().display(), &error))?;
        let output = BufReader::new(child.stdout.take().expect("the output is piped"));
        Ok(Self {
            child,
            role,
            output,
            log,
            timeout,
            status: None,
            cut_off: None,
        })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Keeps only the end of what it has printed.
    pub fn trim_log(&self) {
        crate::sys::keeper::trim_log(&self.log);
    }

    pub fn clear_log(&self) {
        // At worst, an error shows older lines too.
        let _ = self.log.set_len(0);
    }

    pub fn ask(&mut self, message: &impl Serialize) -> Result<Reply, Error> {
        self.tell(message);
        self.receive()
    }

    pub fn tell(&mut self, message: &impl Serialize) {
        if let Some(input) = &mut self.child.stdin {
            // If it has gone, its last words or its silence say more than a broken pipe.
            let _ = input.write_all(&protocol::line(message));
        }
    }

    /// Why a keeper that has stirred could not start its program, if it could not.
    pub fn refusal(&mut self) -> Option<Error> {
        match serde_json::from_slice(&self.read_line().ok()?) {
            Ok(Reply::Failed(error)) => Some(error),
            _ => None,
        }
    }

    pub fn receive(&mut self) -> Result<Reply, Error> {
        let line = self
            .read_line()
            .map_err(|problem| self.failure(&problem.to_string()))?;
        match serde_json::from_slice(&line) {
            Ok(Reply::Failed(error)) => Err(error),
            Ok(reply) => Ok(reply),
            Err(_) => {
                let start: String = String::from_utf8_lossy(&line)
                    .trim()
                    .chars()
                    .take(100)
                    .collect();
                Err(self.failure(&format!(
                    "it is no ringmark worker, or a broken one: it said {start:?}"
                )))
            }
        }
    }

    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let began = Instant::now();
        let mut line = Vec::new();
        while !line.ends_with(b"\n") && line.len() < LONGEST_LINE {
            while self.output.buffer().is_empty()
                && !child::wait_readable(self.output.get_ref(), GLANCE)?
            {
                if interrupted() || began.elapsed() > self.timeout {
                    let waited = humantime::format_duration(self.timeout);
                    return Err(io::Error::other(format!(
                        "it hung: no answer in {waited} (if it is only slow, raise --timeout)"
                    )));
                }
            }
            let mut available = self.output.fill_buf()?;
            let taken = available.read_until(b'\n', &mut line)?;
            if taken == 0 {
                let status = self
                    .end()
                    .map(|status| format!(" ({status})"))
                    .unwrap_or_default();
                return Err(io::Error::other(format!(
                    "it crashed or ended without an answer{status}"
                )));
            }
            self.output.consume(taken);
        }
        Ok(line)
    }

    /// Whether it ends, or says something unasked, within this time.
    pub fn stirs(&self, within: Duration) -> bool {
        child::wait_readable(self.output.get_ref(), within).unwrap_or(true)
    }

    pub fn unexpected(&mut self, reply: &Reply) -> Error {
        self.failure(&format!("it answered out of turn: {reply:?}"))
    }

    /// Ends the process, and adds the end of its output to what went wrong.
    pub fn failure(&mut self, problem: &str) -> Error {
        self.end();
        let problem = match obstacles::tight_process_limit() {
            Some(limit) => format!(
                "{problem}\nThe cause may be {limit}, which leaves only {}; raise it.",
                limit.left()
            ),
            None => problem.into(),
        };
        Error::Failed(match self.last_lines() {
            Ok(lines) if !lines.is_empty() => format!("{problem}\nThe end of its output:{lines}"),
            _ => problem,
        })
    }

    fn last_lines(&mut self) -> io::Result<String> {
        let start = self.log.metadata()?.len().saturating_sub(SHOWN_BYTES);
        self.log.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        self.log.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let last = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        Ok(last
            .iter()
            .map(|line| format!("\n  | {}", line.replace(char::is_control, " ")))
            .collect())
    }

    /// Returns when it is gone, so that its teardown cannot disturb the next round.
    fn end(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            if self.role == Role::Worker {
                child::kill_group(&self.child);
            }
            self.status = self.child.wait().ok();
        }
        self.status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

fn own_binary() -> Result<PathBuf, Error> {
    std::env::current_exe()
        .map_err(|error| Error::Failed(format!("cannot find our own binary: {error}")))
}

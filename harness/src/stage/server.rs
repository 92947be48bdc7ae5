//! The process behind a port: a worker of ours or an outside program. Both are treated alike.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use ringmark_workloads::{Error, Server};

use super::process::Process;
use super::{Cpus, obstacles, pin};
use crate::exit::interrupted;
use crate::measure::Identity;
use crate::sys::tree::Tree;
use crate::worker::protocol::{Reply, Request};

const KNOCK: Duration = Duration::from_millis(3);
/// How long a dying program gets to finish its last words.
const LAST_WORDS: Duration = Duration::from_millis(300);

pub struct EchoServer {
    process: Process,
    pub identity: Identity,
    pub port: u16,
    pub cpus: Cpus,
    pub tree: Tree,
    cpu_before: Duration,
    /// The CPU time of its last slice.
    pub slice_cpu: Duration,
}

impl EchoServer {
    pub fn built_in(process: Process, identity: Identity, port: u16, cpus: Cpus) -> Self {
        let tree = Tree::of(process.id());
        let (cpu_before, slice_cpu) = Default::default();
        Self {
            process,
            identity,
            port,
            cpus,
            tree,
            cpu_before,
            slice_cpu,
        }
    }

    /// Starts the program and waits until it listens.
    pub fn outside(command: &[String], cpus: Cpus, timeout: Duration) -> Result<Self, Error> {
        Self::outside_after(|_| Ok(()), command, cpus, timeout)
    }

    /// `prepare` gets the id of the keeper, before that starts the program.
    pub fn outside_after(
        prepare: impl FnOnce(u32) -> Result<(), Error>,
        command: &[String],
        cpus: Cpus,
        timeout: Duration,
    ) -> Result<Self, Error> {
        obstacles::require_loopback()?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .and_then(|listener| listener.local_addr())
            .map_err(|error| Error::MachineLimit(format!("cannot find a free port: {error}")))?;
        let mut process = Process::keeper(command, address.port(), timeout)?;
        prepare(process.id())?;
        process.release();
        let began = Instant::now();
        while !listens(address) {
            if process.stirs(KNOCK) {
                let refusal = process.refusal();
                return Err(
                    refusal.unwrap_or_else(|| process.failure("it ended before it listened"))
                );
            }
            if interrupted() || began.elapsed() > timeout {
                return Err(process.failure(&format!(
                    "nothing listened on {address} within {}; it must use the port in $PORT or in \
                     {{port}} (if it is only slow, raise --timeout)",
                    humantime::format_duration(timeout)
                )));
            }
        }
        let tree = Tree::below(process.id());
        let identity = Identity {
            backend: "unknown".into(),
            ..Identity::default()
        };
        Ok(Self {
            tree,
            ..Self::built_in(process, identity, address.port(), cpus)
        })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    fn is_worker(&self) -> bool {
        self.identity.definition.is_some()
    }

    /// The engine's count so far, if the subject keeps one.
    pub fn system_calls(&mut self) -> Result<Option<u64>, Error> {
        if !self.is_worker() {
            return Ok(None);
        }
        match self.process.ask(&Request::CountCalls)? {
            Reply::Calls(calls) => Ok(calls),
            other => Err(self.process.unexpected(&other)),
        }
    }

    /// Adds the server's side to an error that the client met.
    pub fn explain(&mut self, error: Error) -> Error {
        if let Error::MachineLimit(_) = error {
            return error;
        }
        self.tree.resume();
        match self.process.stirs(LAST_WORDS) && self.is_worker() {
            true => self.process.receive().err().unwrap_or(error),
            false => self.process.failure(&error.to_string()),
        }
    }
}

fn listens(address: SocketAddr) -> bool {
    // A connection to a free local port can land on itself.
    let knock = TcpStream::connect_timeout(&address, Duration::from_secs(1));
    knock
        .and_then(|stream| stream.local_addr())
        .is_ok_and(|from| from != address)
}

impl Server for EchoServer {
    fn pause(&mut self) -> io::Result<()> {
        self.tree.suspend();
        self.tree.wait_until_stopped()
    }

    fn resume(&mut self) -> io::Result<()> {
        self.tree.resume();
        Ok(())
    }

    fn slice_begins(&mut self) {
        self.cpu_before = self.tree.cpu();
    }

    fn slice_ends(&mut self) {
        // A running thread's CPU clock lags by up to a tick. Visiting its CPU brings it up to date.
        // Both CPUs were usable a moment ago, and the next turn would report it if one no longer is.
        let _ = pin(self.cpus.subject);
        self.slice_cpu = self.tree.cpu().saturating_sub(self.cpu_before);
        let _ = pin(self.cpus.harness);
    }
}

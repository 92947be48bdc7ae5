//! The process behind a port: a worker of ours or an outside program. Both are treated alike.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use ringmark_workloads::{Error, LogFile, Program, Server};

use super::process::Process;
use super::{Cpus, obstacles, pin};
use crate::exit::interrupted;
use crate::measure::Identity;
use crate::sys::listener_on;
use crate::sys::tree::Tree;
use crate::worker::protocol::{Reply, Request};

const GLANCE: Duration = Duration::from_millis(3);
/// How long a dying program gets to finish its last words.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// A server that listens in IPv6 may be about to in IPv4, and every round should use the same.
const BOTH_FAMILIES: Duration = Duration::from_millis(20);

const STOPPING: &str = "ringmark sends SIGSTOP and SIGCONT to queue a burst, and to a server that uses CPU \
                        off its turn. A call such as epoll_wait then fails with EINTR, and must be made again.";

pub struct ServerProcess {
    process: Process,
    pub identity: Identity,
    pub address: SocketAddr,
    pub cpus: Cpus,
    pub tree: Tree,
    /// After the process, so that it is removed only when nobody has it open.
    pub log: Option<LogFile>,
    cpu_before: Duration,
    /// The CPU time of its last slice.
    pub slice_cpu: Duration,
}

impl ServerProcess {
    pub fn built_in(process: Process, identity: Identity, port: u16, cpus: Cpus) -> Self {
        let tree = Tree::of(process.id());
        let (cpu_before, slice_cpu) = Default::default();
        Self {
            process,
            identity,
            address: (Ipv4Addr::LOCALHOST, port).into(),
            cpus,
            tree,
            log: None,
            cpu_before,
            slice_cpu,
        }
    }

    /// Starts the program and waits until it listens.
    pub fn outside(program: &Program, cpus: Cpus, timeout: Duration) -> Result<Self, Error> {
        Self::outside_after(|_| Ok(()), program, cpus, timeout)
    }

    /// `prepare` gets the id of the keeper, before that starts the program.
    pub fn outside_after(
        prepare: impl FnOnce(u32) -> Result<(), Error>,
        program: &Program,
        cpus: Cpus,
        timeout: Duration,
    ) -> Result<Self, Error> {
        obstacles::require_loopback()?;
        let port = obstacles::free_port()?;
        let mut process = Process::keeper(false, timeout)?;
        prepare(process.id())?;
        process.tell(&program.on_port(port));
        pin(cpus.harness())?;
        let address = wait_for_listener(&mut process, port, timeout)?;
        let tree = Tree::below(process.id());
        let identity = Identity::outside();
        Ok(Self {
            tree,
            address,
            ..Self::built_in(process, identity, port, cpus)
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
        let has_ended = self.process.stirs(LAST_WORDS);
        if has_ended && self.is_worker() {
            return self.process.receive().err().unwrap_or(error);
        }
        let may_be_the_stop =
            matches!(error, Error::Failed(_)) && !self.is_worker() && self.tree.was_suspended();
        let hint = match (may_be_the_stop, has_ended) {
            (false, _) => String::new(),
            (true, true) => format!("\nIt ended after it was stopped and continued. {STOPPING}"),
            (true, false) => format!("\nIt had been stopped and continued. {STOPPING}"),
        };
        self.process.failure(&format!("{error}{hint}"))
    }
}

fn wait_for_listener(
    keeper: &mut Process,
    port: u16,
    timeout: Duration,
) -> Result<SocketAddr, Error> {
    let (began, mut in_v6_since) = (Instant::now(), None);
    loop {
        if let Some(address) = listener_on(port)
            && (address.is_ipv4()
                || in_v6_since.get_or_insert_with(Instant::now).elapsed() > BOTH_FAMILIES)
        {
            return Ok(address);
        }
        if keeper.stirs(GLANCE) {
            let refusal = keeper.refusal();
            return Err(refusal.unwrap_or_else(|| keeper.failure("it ended before it listened")));
        }
        if interrupted() || began.elapsed() > timeout {
            return Err(keeper.failure(&format!(
                "nothing listened on port {port} of 127.0.0.1 or ::1 within {}; it must use the port in \
                 $PORT or in {{port}}. Put the subject in single quotes, or your own shell takes $PORT \
                 away (if it is only slow, raise --timeout)",
                humantime::format_duration(timeout)
            )));
        }
    }
}

impl Server for ServerProcess {
    fn log(&self) -> Option<LogFile> {
        self.log.clone()
    }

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
        // These CPUs were usable a moment ago, and the next turn would report it if one no longer is.
        for &cpu in &self.cpus.subject {
            let _ = pin(&[cpu]);
        }
        self.slice_cpu = self.tree.cpu().saturating_sub(self.cpu_before);
        let _ = pin(self.cpus.harness());
    }
}

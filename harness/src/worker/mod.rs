//! The processes that the harness starts: workers, which run a built-in subject for one round,
//! and keepers, which hold an outside program.

pub mod keeper;
pub mod protocol;
mod servers;

use std::io::{self, Write};
use std::process;
use std::time::Duration;

use anyhow::Result;
use ringmark_workloads::{Driver, Error, Load, Ready, Slice, Turn, Workload};

use crate::result::Figures;
use crate::sys;
use protocol::{Assignment, Reply, Request};

/// Serves one round over standard input and output.
pub fn serve() -> Result<()> {
    sys::child::die_with_parent()?;
    send(&Reply::Hello {
        protocol: protocol::VERSION,
    });
    if let Err(error) = assignment().and_then(|assignment| work(&assignment)) {
        send(&Reply::Failed(error));
    }
    Ok(())
}

fn assignment() -> Result<Assignment, Error> {
    serde_json::from_str(&read_line())
        .map_err(|error| Error::Unavailable(format!("that build cannot run this: {error}")))
}

fn work(assignment: &Assignment) -> Result<(), Error> {
    let Assignment {
        subject,
        workload,
        setting,
        cpus,
    } = assignment;
    pin(cpus)?;
    sys::limits::make_room_for_descriptors(workload.needs().descriptors);
    if workload.needs().load == Load::Client {
        return servers::run(assignment);
    }
    let mut driver = PipeDriver {
        workload,
        lead_in: false,
        cpu_before: Duration::ZERO,
        cpu: Duration::ZERO,
    };
    let summary = ringmark_workloads::run(subject, workload, setting, &mut driver)?;
    let figures = Figures {
        paced: workload.needs().paced,
        ..Figures::new(&summary, driver.cpu)?
    };
    send(&Reply::Figures(Box::new(figures)));
    Ok(())
}

fn pin(cpus: &[usize]) -> Result<(), Error> {
    sys::affinity::pin(cpus)
        .map_err(|error| Error::MachineLimit(format!("pinning to CPUs {cpus:?}: {error}")))
}

fn announce(workload: &Workload, ready: Ready, more_ports: Vec<u16>) {
    send(&Reply::Ready {
        definition: format!("{:016x}", workload.fingerprint()),
        ready,
        more_ports,
    });
}

struct PipeDriver<'a> {
    workload: &'a Workload,
    lead_in: bool,
    cpu_before: Duration,
    /// Of the measured slices.
    cpu: Duration,
}

impl Driver for PipeDriver<'_> {
    fn ready(&mut self, ready: Ready) {
        announce(self.workload, ready, Vec::new());
    }

    fn next_turn(&mut self) -> Option<Turn> {
        let Request::Turn(turn) = receive() else {
            return None;
        };
        self.lead_in = turn.lead_in;
        Some(turn)
    }

    fn slice_begins(&mut self) {
        self.cpu_before = sys::exact_cpu_time();
    }

    fn slice_ends(&mut self, slice: Slice) {
        if !self.lead_in {
            self.cpu += sys::exact_cpu_time() - self.cpu_before;
        }
        send(&Reply::Slice(slice));
    }

    fn heartbeat(&self) -> fn() {
        || send(&Reply::Working)
    }
}

/// Once the harness has gone there is nobody to tell, here and in `send`.
fn read_line() -> String {
    let mut line = String::new();
    if !matches!(io::stdin().read_line(&mut line), Ok(1..)) {
        process::exit(0);
    }
    line
}

fn receive() -> Request {
    serde_json::from_str(&read_line()).expect("the harness speaks the version that we announced")
}

fn send(reply: &Reply) {
    if io::stdout().write_all(&protocol::line(reply)).is_err() {
        process::exit(0);
    }
}

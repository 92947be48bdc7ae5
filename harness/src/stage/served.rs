//! A server with the load client that drives it. The client runs in this process, on its own CPUs.

use std::sync::LazyLock;
use std::time::Duration;

use ringmark_workloads::{Client, Error, Placement, Slice, SliceShape, Turn, Workload};

use super::server::ServerProcess;
use super::{note_threads, pin};
use crate::doctor::probe::{self, Outcome};
use crate::doctor::trials::{IO_URING, TRIALS};
use crate::measure::{Control, Identity};
use crate::result::Figures;
use crate::sys::tree::{Census, Memory};

/// After a burst a server has connections to close, for at most this many milliseconds.
const MOST_SETTLING: usize = 100;

/// Tried in another process, since a seccomp filter may kill whoever calls it.
static IO_URING_WORKS: LazyLock<bool> = LazyLock::new(|| {
    let trial = TRIALS.iter().find(|trial| trial.name == IO_URING);
    matches!(trial.map(probe::in_own_process), Some(Ok(Outcome::Works)))
});

pub struct Served {
    server: ServerProcess,
    client: Client,
    burst: bool,
    before: Census,
    calls_before: Option<u64>,
    /// Since the warm-up, lead-ins included.
    operations: u64,
    /// Of the measured slices.
    cpu: Duration,
}

impl Served {
    /// The server may listen on `more_ports` too.
    pub fn connect(
        workload: &Workload,
        mut server: ServerProcess,
        more_ports: &[u16],
        seed: u64,
    ) -> Result<Self, Error> {
        server.tree.census(&server.cpus.subject);
        pin(server.cpus.harness())?;
        let cpus = server.cpus.clone();
        let placement = Placement {
            more_cpus: &cpus.client[1..],
            shares_a_cpu: cpus.client.iter().any(|cpu| cpus.subject.contains(cpu)),
            io_uring: *IO_URING_WORKS,
        };
        let ports = [server.address.port()]
            .into_iter()
            .chain(more_ports.iter().copied());
        let addresses = Vec::from_iter(ports.map(|port| (server.address.ip(), port).into()));
        let client = Client::connect(workload, &addresses, placement, seed, &mut server);
        let mut served = Self {
            client: client.map_err(|error| server.explain(error))?,
            server,
            burst: workload.needs().slices == SliceShape::Burst,
            before: Census::default(),
            calls_before: None,
            operations: 0,
            cpu: Duration::ZERO,
        };
        served.settle();
        Ok(served)
    }

    fn settle(&mut self) {
        if !self.burst {
            return;
        }
        for _ in 0..MOST_SETTLING {
            std::thread::sleep(Duration::from_millis(1));
            if !self.server.tree.is_running() {
                break;
            }
        }
    }
}

impl Control for Served {
    fn identity(&self) -> &Identity {
        &self.server.identity
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.calls_before = self.server.system_calls()?;
        self.before = self.server.tree.census(&self.server.cpus.subject);
        self.operations = 0;
        Ok(())
    }

    fn take_turn(&mut self, turn: Turn) -> Result<Slice, Error> {
        let slice = self.client.slice(turn, &mut self.server);
        let slice = slice.map_err(|error| self.server.explain(error))?;
        self.operations += slice.operations + slice.uncounted;
        if !turn.lead_in {
            self.cpu += self.server.slice_cpu;
        }
        self.settle();
        Ok(slice)
    }

    fn cpu(&self) -> Duration {
        self.server.tree.cpu()
    }

    fn memory(&mut self) -> Option<Memory> {
        self.server.tree.memory()
    }

    fn suspend(&mut self) {
        self.server.tree.suspend();
    }

    fn resume(&mut self) {
        self.server.tree.resume();
    }

    fn finish(self: Box<Self>) -> Result<Figures, Error> {
        let Self {
            mut server,
            client,
            before,
            calls_before,
            operations,
            cpu,
            ..
        } = *self;
        let after = server.tree.census(&server.cpus.subject);
        let calls = server
            .system_calls()?
            .zip(calls_before)
            .map(|(after, before)| after.saturating_sub(before));
        let summary = client.finish().map_err(|error| server.explain(error))?;
        // These two totals cover the lead-ins too.
        let share = |some: u64| some as f64 / operations.max(1) as f64;
        let measured = summary.total.operations + summary.total.uncounted;
        let unseen = after
            .unseen_cpu
            .saturating_sub(before.unseen_cpu)
            .mul_f64(share(measured));
        let mut figures = Figures::new(&summary, cpu + unseen)?;
        figures.system_calls =
            calls.map(|calls| (calls as f64 * share(summary.total.operations)) as u64);
        note_threads(&mut figures, before, after);
        Ok(figures)
    }
}

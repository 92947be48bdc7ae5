//! The load client: one fixed, verifying client for every server, built in or not.
//!
//! A `lane` is one thread's loop over its `connection`s. Their bytes move on a `wire`, and only
//! what the bytes say depends on the `protocol`.

mod burst;
mod connection;
pub(crate) mod demand;
mod flow;
mod lane;
mod lanes;
mod open_loop;
mod pace;
mod protocol;
mod wire;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use demand::Traffic;
use lane::{Lane, Score, Shared};
use lanes::Lanes;
use open_loop::Schedule;
use pace::Effort;
use protocol::Protocol;

use crate::heartbeat::Heartbeat;
use crate::tally::Tally;
use crate::window::Rest;
use crate::{ClientFigures, Error, Server, Slice, Summary, Turn, Warning, Workload};

const WARM_UP: Duration = Duration::from_millis(5);
/// Busier than this, the client is as much the limit as the server.
const BOUND: f64 = 0.9;

/// Where a client runs. It always has the calling thread, wherever that is pinned.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement<'a> {
    /// It starts a thread on each of these too.
    pub more_cpus: &'a [usize],
    /// The server runs on one of its CPUs, so it must sleep while it waits. Otherwise it spins.
    pub shares_a_cpu: bool,
    /// io_uring works here. The client never falls back, as all subjects must meet the same one.
    pub io_uring: bool,
}

/// One round of a [`Load::Client`](crate::Load::Client) workload against a server on loopback.
pub struct Client {
    shared: Arc<Shared>,
    lanes: Lanes,
    in_flight: Option<u64>,
    total: Slice,
    /// Of each lane, in the measured slices.
    efforts: Vec<Effort>,
}

impl Client {
    /// Says, before any server starts, whether the workload's requests can be made.
    pub fn check(workload: &Workload) -> Result<(), Error> {
        if !workload.needs().outside_only {
            return Ok(());
        }
        Protocol::of(workload, SocketAddr::from(([127, 0, 0, 1], 0)), None, 0).map(drop)
    }

    /// Connects to a server that is already listening, and warms it up. A server with several
    /// addresses gets as many connections at each.
    pub fn connect(
        workload: &Workload,
        addresses: &[SocketAddr],
        placement: Placement<'_>,
        seed: u64,
        server: &mut dyn Server,
    ) -> Result<Self, Error> {
        let (protocol, needs) = (
            Protocol::of(workload, addresses[0], server.log(), seed)?,
            workload.needs(),
        );
        let demand = needs
            .demand
            .expect("a workload with a protocol has a demand");
        let shared = Arc::new(Shared {
            demand,
            protocol,
            addresses: addresses.to_vec(),
            sleeps: placement.shares_a_cpu,
            io_uring: placement.io_uring,
            failed: false.into(),
            score: Mutex::new(Score {
                tally: Tally::new(demand.connections, Rest::Drained, Heartbeat::new(|| {})),
                last_reply: Instant::now(),
                schedule: Schedule::of(&demand),
                traces: Default::default(),
            }),
        });
        let is_burst = matches!(demand.traffic, Traffic::Burst { .. });
        let mut client = Self {
            lanes: Lanes::open(&shared, if is_burst { &[] } else { placement.more_cpus })?,
            shared,
            in_flight: needs.in_flight,
            total: Slice::default(),
            efforts: Vec::new(),
        };
        let warm_up = Turn::lead_in(WARM_UP);
        if is_burst {
            (client.lanes.first).burst(warm_up, false, &mut burst::Unobserved(server))?;
        } else {
            client.drive(Traffic::ClosedLoop, warm_up)?;
        }
        Ok(client)
    }

    /// Runs one slice. It ends with no request out.
    pub fn slice(&mut self, turn: Turn, server: &mut dyn Server) -> Result<Slice, Error> {
        let (began, cpu_before) = (Instant::now(), self.cpu_if_sleeping());
        let (slice, mut efforts) = match self.shared.demand.traffic {
            Traffic::Burst { busy } => self.lanes.first.burst(turn, busy, server)?,
            traffic => {
                server.slice_begins();
                let driven = self.drive(traffic, turn);
                server.slice_ends();
                driven?
            }
        };
        if turn.lead_in {
            return Ok(slice);
        }
        if let Some((before, after)) = cpu_before.zip(self.cpu_if_sleeping()) {
            let working = after.saturating_sub(before) / efforts.len() as u32;
            efforts.fill(Effort {
                working,
                busy: working,
                watched: began.elapsed(),
            });
        }
        self.total.add(slice);
        self.efforts.resize(efforts.len(), Effort::default());
        (self.efforts.iter_mut().zip(efforts)).for_each(|(all, effort)| all.add(effort));
        Ok(slice)
    }

    /// A pass that sleeps is longer than its work, so there the CPU clock tells instead.
    fn cpu_if_sleeping(&self) -> Option<Duration> {
        self.shared.sleeps.then(ringmark_system::cpu_time)
    }

    /// Runs a steady load, and then checks the server's log.
    fn drive(&mut self, traffic: Traffic, turn: Turn) -> Result<(Slice, Vec<Effort>), Error> {
        let driven = match traffic {
            Traffic::OpenLoop { .. } => self.open_loop(turn)?,
            _ => self.closed_loop(turn)?,
        };
        if let Some(store) = self.shared.protocol.store() {
            store.audit().verify()?;
        }
        Ok(driven)
    }

    fn closed_loop(&mut self, turn: Turn) -> Result<(Slice, Vec<Effort>), Error> {
        self.shared.score().tally.begin(turn, Instant::now());
        let efforts = self.lanes.all(Lane::closed_loop)?;
        let score = &mut *self.shared.score();
        Ok((score.tally.end(score.last_reply), efforts))
    }

    fn open_loop(&mut self, turn: Turn) -> Result<(Slice, Vec<Effort>), Error> {
        (self.shared).with_schedule(|schedule, ledger| schedule.begin(turn, ledger));
        let efforts = self.lanes.all(Lane::open_loop)?;
        Ok((self.shared.with_schedule(Schedule::end), efforts))
    }

    /// Closes the connections, checking that the server sent nothing more.
    pub fn finish(mut self) -> Result<Summary, Error> {
        self.lanes.all(Lane::close)?;
        let mut score = self.shared.score();
        let mut summary = score.tally.ledger.summary(self.total);
        let busy = (self.efforts.iter().map(Effort::busy_share)).fold(0.0, f64::max);
        // A burst is timed by its first replies, which the client attends to before anything else.
        if busy > BOUND && !matches!(self.shared.demand.traffic, Traffic::Burst { .. }) {
            summary.warnings.push(Warning::ClientBound { busy });
        }
        let traces = score.traces;
        if let Some(replies_between) = traces.replies.checked_div(traces.cuts) {
            summary.warnings.push(Warning::Resent { replies_between });
        }
        if let Some(store) = self.shared.protocol.store() {
            store.describe(&mut summary);
        }
        let has_bodies = matches!(self.shared.protocol, Protocol::Http(_));
        let client = ClientFigures {
            busy,
            cpu: self.efforts.iter().map(|effort| effort.working).sum(),
            lateness: (score.schedule.take()).map(|schedule| schedule.finish(&mut summary)),
            body_bytes: has_bodies.then(|| traces.body_bytes as f64 / traces.replies as f64),
        };
        Ok(Summary {
            in_flight: self.in_flight,
            client: Some(client),
            ..summary
        })
    }
}

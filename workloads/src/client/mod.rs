//! The load client: one fixed, verifying client for every server, built in or not.

mod burst;
mod connection;
mod open_loop;
mod watch;

use std::time::{Duration, Instant};

use connection::Connection;
use open_loop::Schedule;
use watch::{Pace, Watch};

use crate::error::Doing;
use crate::heartbeat::Heartbeat;
use crate::payload::Pattern;
use crate::tally::Tally;
use crate::window::Rest;
use crate::workload::{Plan, Serve, Traffic, read_capacity};
use crate::{ClientFigures, Error, Server, Slice, Summary, Turn, Warning, Workload};

const WARM_UP: Duration = Duration::from_millis(5);
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// Busier than this, the client is as much the limit as the server.
const BOUND: f64 = 0.9;

/// One round of `serve` or `accept-burst` against the echo server at a port of 127.0.0.1.
///
/// It polls without sleeping during a slice, so give its thread a CPU that the server does not use.
pub struct Client {
    plan: Serve,
    port: u16,
    pattern: Pattern,
    watch: Watch,
    connections: Vec<Connection>,
    schedule: Option<Schedule>,
    tally: Tally,
    total: Slice,
    busy: Duration,
    watched: Duration,
}

/// A slice, and for how much of the time that it was watched the client worked.
struct Driven {
    slice: Slice,
    busy: Duration,
    watched: Duration,
}

impl Client {
    /// Connects to a server that is already listening, and warms it up.
    pub fn connect(
        workload: &Workload,
        port: u16,
        seed: u64,
        server: &mut dyn Server,
    ) -> Result<Self, Error> {
        let Plan::Serve(plan) = workload.plan else {
            return Err(Error::Unsupported(format!("{workload} has no client")));
        };
        let mut client = Self {
            plan,
            port,
            pattern: Pattern::new(plan.size, seed),
            watch: Watch::new(16, read_capacity(plan.size))?,
            connections: Vec::new(),
            schedule: match plan.traffic {
                Traffic::OpenLoop { rate } => Some(Schedule::new(rate, plan.connections)),
                _ => None,
            },
            tally: Tally::new(plan.connections, Rest::Drained, Heartbeat::new(|| {})),
            total: Slice::default(),
            busy: Duration::ZERO,
            watched: Duration::ZERO,
        };
        let warm_up = Turn::lead_in(WARM_UP);
        if let Traffic::Burst { .. } = plan.traffic {
            client.burst(warm_up, false, &mut burst::Unobserved(server))?;
        } else {
            client.open_connections()?;
            client.closed_loop(warm_up)?;
        }
        Ok(client)
    }

    /// Each is answered before the next is opened, so that the shortest backlog will do.
    fn open_connections(&mut self) -> Result<(), Error> {
        for index in 0..self.plan.connections {
            let connection = Connection::open(self.port, CONNECT_PATIENCE, &self.pattern, index);
            let mut connection = connection.doing("connecting to the server")?;
            connection.register(self.watch.registry())?;
            connection.send(Instant::now())?;
            self.connections.push(connection);
            self.watch.collect(&mut self.connections, 1)?;
        }
        Ok(())
    }

    /// Runs one slice. It ends with no request out.
    pub fn slice(&mut self, turn: Turn, server: &mut dyn Server) -> Result<Slice, Error> {
        let driven = if let Traffic::Burst { busy } = self.plan.traffic {
            self.burst(turn, busy, server)?
        } else {
            server.slice_begins();
            let driven = match &mut self.schedule {
                Some(schedule) => schedule.run(
                    turn,
                    &mut self.watch,
                    &mut self.connections,
                    &mut self.tally.ledger,
                ),
                None => self.closed_loop(turn),
            };
            server.slice_ends();
            driven?
        };
        if !turn.lead_in {
            self.total.add(driven.slice);
            self.busy += driven.busy;
            self.watched += driven.watched;
        }
        Ok(driven.slice)
    }

    fn closed_loop(&mut self, turn: Turn) -> Result<Driven, Error> {
        let began = Instant::now();
        self.tally.begin(turn, began);
        for connection in &mut self.connections {
            connection.send(began)?;
        }
        let (mut pace, mut working) = (Pace::new(), self.connections.len());
        while working > 0 {
            pace.counting = self.tally.is_counting();
            let worked = self
                .watch
                .pass(&mut self.connections, |index, connection| {
                    let now = Instant::now();
                    self.tally.record(index, 1, None, now);
                    if !self.tally.is_over() {
                        return connection.send(now);
                    }
                    working -= 1;
                    Ok(())
                })?;
            pace.note(worked)?;
        }
        Ok(pace.driven(self.tally.end(pace.now)))
    }

    /// Closes the connections, checking that the server sent nothing more.
    pub fn finish(mut self) -> Result<Summary, Error> {
        self.watch.close(self.connections)?;
        let mut summary = self.tally.ledger.summary(self.total);
        let busy = (self.busy).div_duration_f64(self.watched.max(Duration::from_nanos(1)));
        // A burst is timed by its first replies, which the client attends to before anything else.
        if busy > BOUND && !matches!(self.plan.traffic, Traffic::Burst { .. }) {
            summary.warnings.push(Warning::ClientBound { busy });
        }
        let lateness = self.schedule.map(|schedule| schedule.finish(&mut summary));
        Ok(Summary {
            in_flight: self.plan.needs().in_flight,
            client: Some(ClientFigures { busy, lateness }),
            ..summary
        })
    }
}

//! A burst of connections, all queued with their first request before the server may run.
//! Connecting live would measure the client, which needs 30 ms for a thousand.

use std::io;
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::watch::{LONGEST_SILENCE, Pace, Watch};
use super::{Client, Driven};
use crate::error::{Doing, Result};
use crate::figures::nanoseconds;
use crate::workload::read_capacity;
use crate::{Error, Server, Turn};

/// On loopback a connect that has room completes at once. One that has none is retried after a second.
const QUEUE_PATIENCE: Duration = Duration::from_millis(500);

impl Client {
    pub(super) fn burst(
        &mut self,
        turn: Turn,
        busy: bool,
        server: &mut dyn Server,
    ) -> Result<Driven> {
        // First replies have a poller of their own, so that noticing one never waits for the busy traffic.
        let mut waiting = Watch::new(1024, read_capacity(self.plan.size))?;
        server.pause().doing("pausing the server")?;
        let mut connections = self
            .queue(&waiting)
            .inspect_err(|_| drop(server.resume()))?;

        server.slice_begins();
        let mut pace = Pace::new();
        self.tally.ledger.begin(!turn.lead_in);
        let began = Instant::now();
        server.resume().doing("resuming the server")?;
        let (mut unserved, mut served) = (connections.len(), Vec::with_capacity(connections.len()));
        let (mut moved, mut ended) = (0, began);
        while unserved > 0 {
            let mut worked = waiting.pass(&mut connections, |index, _| {
                let (ledger, last) = (&mut self.tally.ledger, ended);
                ended = Instant::now();
                ledger.note_silence(nanoseconds(ended - last));
                ledger.count(index, 1, nanoseconds(ended - began));
                served.push(index);
                unserved -= 1;
                Ok(())
            })?;
            if busy && unserved > 0 {
                for &index in served[moved..].iter().take(16) {
                    self.adopt(&waiting, &mut connections[index])?;
                    connections[index].send(began)?;
                    (moved, worked) = (moved + 1, true);
                }
                worked |= self
                    .watch
                    .pass(&mut connections, |_, connection| connection.send(began))?;
            }
            pace.note(worked)?;
            // The busy traffic may flow while the listener is neglected.
            if pace.now - ended > LONGEST_SILENCE {
                return Err(Error::Failed(format!(
                    "{unserved} connections of the burst were never served"
                )));
            }
        }
        server.slice_ends();

        served[moved..]
            .iter()
            .try_for_each(|&index| self.adopt(&waiting, &mut connections[index]))?;
        self.watch.collect(&mut connections, moved)?;
        // Paused, it cannot close its end between the end of a stream and the reset.
        server.pause().doing("pausing the server")?;
        let closed = self.watch.close(connections);
        server.resume().doing("resuming the server")?;
        closed?;
        Ok(pace.driven(self.tally.ledger.end(ended - began)))
    }

    fn queue(&self, waiting: &Watch) -> Result<Vec<Connection>> {
        let wanted = self.plan.connections;
        let open = |index| {
            let mut connection =
                match Connection::open(self.port, QUEUE_PATIENCE, &self.pattern, index) {
                    Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                        return Err(overflow(index, wanted));
                    }
                    outcome => outcome.doing("connecting to the server")?,
                };
            connection.register(waiting.registry())?;
            connection.send(Instant::now())?;
            Ok(connection)
        };
        (0..wanted).map(open).collect()
    }

    fn adopt(&self, waiting: &Watch, connection: &mut Connection) -> Result<()> {
        connection.deregister(waiting.registry())?;
        connection.register(self.watch.registry())
    }
}

fn overflow(queued: usize, wanted: usize) -> Error {
    Error::MachineLimit(format!(
        "the server's backlog holds {queued} connections, so a burst of {wanted} cannot be queued: \
         use conns={queued}, or raise the server's listen backlog and net.core.somaxconn"
    ))
}

/// The server during a warm-up, which its owner need not hear of.
pub struct Unobserved<'a>(pub &'a mut dyn Server);

impl Server for Unobserved<'_> {
    fn pause(&mut self) -> io::Result<()> {
        self.0.pause()
    }

    fn resume(&mut self) -> io::Result<()> {
        self.0.resume()
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self) {}
}

//! A burst of connections, all queued with their first request before the server may run.
//! Connecting live would measure the client, which needs 30 ms for a thousand.

use std::io;
use std::time::{Duration, Instant};

use super::connection::{Connection, dial};
use super::lane::{Lane, Watch};
use super::pace::{Effort, LONGEST_SILENCE, Pace};
use super::wire::Wire;
use crate::error::{Doing, Result};
use crate::figures::nanoseconds;
use crate::{Error, Server, Slice, Turn};

/// On loopback a connect that has room completes at once. One that has none is retried after a second.
const QUEUE_PATIENCE: Duration = Duration::from_millis(500);
/// How long a client that sleeps waits for first replies, before it attends to the busy traffic.
const BETWEEN_LOOKS: Duration = Duration::from_micros(100);

impl Lane {
    pub(super) fn burst(
        &mut self,
        turn: Turn,
        busy: bool,
        server: &mut dyn Server,
    ) -> Result<(Slice, Vec<Effort>)> {
        // First replies have a poller of their own, so that noticing one never waits for the busy traffic.
        let mut waiting = Watch::new(Wire::polling(1024)?);
        server.pause().doing("pausing the server")?;
        let mut connections = self
            .queue(&mut waiting.wire)
            .inspect_err(|_| drop(server.resume()))?;

        server.slice_begins();
        let mut pace = Pace::new();
        let ledger = &mut self.shared.score().tally.ledger;
        let patience = self.patience(BETWEEN_LOOKS);
        ledger.begin(!turn.lead_in);
        let began = Instant::now();
        server.resume().doing("resuming the server")?;
        let (mut unserved, mut served) = (connections.len(), Vec::with_capacity(connections.len()));
        let (mut moved, mut ended, mut answered) = (0, began, Vec::new());
        while unserved > 0 {
            let mut worked = waiting.pass(&mut connections, patience, |index| {
                let last = std::mem::replace(&mut ended, Instant::now());
                ledger.note_silence(nanoseconds(ended - last));
                ledger.count(index, 1, nanoseconds(ended - began));
                served.push(index);
                unserved -= 1;
            })?;
            if busy && unserved > 0 {
                for &index in served[moved..].iter().take(16) {
                    connections[index].change_wires(&mut waiting.wire, &mut self.watch.wire)?;
                    answered.push(index);
                    (moved, worked) = (moved + 1, true);
                }
                worked |= (self.watch).pass(&mut connections, Duration::ZERO, |index| {
                    answered.push(index)
                })?;
                (answered.drain(..))
                    .try_for_each(|index| connections[index].send(1, &mut self.watch.wire))?;
            }
            pace.note(worked);
            // The busy traffic may flow while the listener is neglected.
            if pace.now - ended > LONGEST_SILENCE {
                return Err(Error::Failed(format!(
                    "{unserved} connections of the burst were never served"
                )));
            }
        }
        server.slice_ends();

        for &index in &served[moved..] {
            connections[index].change_wires(&mut waiting.wire, &mut self.watch.wire)?;
        }
        self.watch.collect(&mut connections, moved, patience)?;
        // Paused, it cannot close its end between the end of a stream and the reset.
        server.pause().doing("pausing the server")?;
        let closed = self.watch.close(&mut connections);
        server.resume().doing("resuming the server")?;
        closed?;
        Ok((ledger.end(ended - began), vec![pace.effort]))
    }

    fn queue(&self, waiting: &mut Wire) -> Result<Vec<Connection>> {
        let wanted = self.shared.demand.connections;
        let open = |number| {
            let socket = match dial(self.shared.address(number), Some(QUEUE_PATIENCE)) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    return Err(overflow(number, wanted));
                }
                outcome => outcome.doing("connecting to the server")?,
            };
            let mut connection = self.shared.connection(number, number);
            connection.attach(socket, waiting)?;
            connection.send(1, waiting)?;
            Ok(connection)
        };
        let connections = (0..wanted).map(open).collect::<Result<_>>()?;
        // Whatever the poller has put off is done now, and not on the burst's clock.
        waiting.wait(Duration::ZERO)?;
        Ok(connections)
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

//! Waiting for replies.
//!
//! The client polls without sleeping. It has a CPU to itself, and a client that slept would make
//! the server pay to wake it, more or less often depending on the server.

use std::io;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Registry};

use super::Driven;
use super::connection::Connection;
use crate::error::{Doing, Result};
use crate::{Error, Slice};

/// A server that owes a reply and completes none for this long has hung.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(10);

pub struct Watch {
    poll: Poll,
    events: Events,
    scratch: Vec<u8>,
}

impl Watch {
    /// A pass handles at most `batch` connections, so that other duties are never far away.
    pub fn new(batch: usize, read_capacity: usize) -> Result<Self> {
        Ok(Self {
            poll: Poll::new().doing("creating the client's poller")?,
            events: Events::with_capacity(batch),
            scratch: vec![0; read_capacity],
        })
    }

    pub fn registry(&self) -> &Registry {
        self.poll.registry()
    }

    fn poll(&mut self) -> Result<()> {
        match self.poll.poll(&mut self.events, Some(Duration::ZERO)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            outcome => outcome.doing("polling the connections"),
        }
    }

    /// Calls `replied` for each reply that is now complete, and says whether there was anything to do.
    pub fn pass(
        &mut self,
        connections: &mut [Connection],
        mut replied: impl FnMut(usize, &mut Connection) -> Result<()>,
    ) -> Result<bool> {
        self.poll()?;
        for event in &self.events {
            let index = event.token().0;
            if connections[index].advance(&mut self.scratch)? {
                replied(index, &mut connections[index])?;
            }
        }
        Ok(!self.events.is_empty())
    }

    /// Waits, untimed, for every reply that is owed.
    pub fn collect(&mut self, connections: &mut [Connection], mut owed: usize) -> Result<()> {
        let mut pace = Pace::new();
        while owed > 0 {
            let worked = self.pass(connections, |_, _| {
                owed -= 1;
                Ok(())
            })?;
            pace.note(worked)?;
        }
        Ok(())
    }

    /// Checks that the server has sent nothing more, and closes the connections.
    pub fn close(&mut self, connections: Vec<Connection>) -> Result<()> {
        for mut connection in connections {
            connection.check_quiet(&mut self.scratch)?;
            connection.close();
        }
        Ok(())
    }
}

/// Splits the client's time into working and waiting, and notices a server that has hung.
pub struct Pace {
    /// When the last pass ended.
    pub now: Instant,
    /// Whether the next pass is part of what is measured.
    pub counting: bool,
    busy: Duration,
    watched: Duration,
    last_work: Instant,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            now,
            counting: true,
            busy: Duration::ZERO,
            watched: Duration::ZERO,
            last_work: now,
        }
    }

    /// Accounts for the pass that has just ended.
    pub fn note(&mut self, worked: bool) -> Result<()> {
        let began = std::mem::replace(&mut self.now, Instant::now());
        let took = (self.now - began) * u32::from(self.counting);
        self.watched += took;
        if !worked {
            return check_silence(began - self.last_work);
        }
        self.busy += took;
        self.last_work = self.now;
        Ok(())
    }

    pub fn driven(&self, slice: Slice) -> Driven {
        Driven {
            slice,
            busy: self.busy,
            watched: self.watched,
        }
    }
}

pub fn check_silence(silence: Duration) -> Result<()> {
    if silence > LONGEST_SILENCE {
        return Err(Error::Failed(format!(
            "the server has not answered for {LONGEST_SILENCE:?}"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_server_is_given_up_on() {
        let mut pace = Pace::new();
        pace.note(false).unwrap();
        pace.last_work -= LONGEST_SILENCE * 2;
        assert!(matches!(pace.note(false), Err(Error::Failed(_))));
        assert_eq!(pace.busy, Duration::ZERO);
    }
}

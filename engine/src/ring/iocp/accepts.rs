//! A standing set of accepts, which answers as one multishot would.

use std::io;

use smallvec::SmallVec;

use super::overlapped::{InFlight, Packet};
use super::winsock::require_listening;
use crate::ring::backend::{Answer, Key, Reply};
use crate::ring::syscall::Syscall;

/// Each holds a socket that is ready for a connection.
const STANDING_ACCEPTS: usize = 8;

pub(super) struct AcceptSet {
    key: Key,
    call: Syscall,
    multishot: bool,
    armed: SmallVec<[Packet; STANDING_ACCEPTS]>,
    /// Set once no accept is replaced: the last answer, for when all have ended.
    ending: Option<Reply>,
}

/// The client left before it was accepted, which is no fault of the listener's.
fn is_lost_client(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::ConnectionReset
}

impl AcceptSet {
    /// It fails if not even one accept begins.
    pub fn start(
        key: Key,
        call: Syscall,
        multishot: bool,
        in_flight: &mut InFlight,
    ) -> Result<Self, Reply> {
        require_listening(call.target.handle).map_err(|error| Reply::Done(Err(error)))?;
        let mut set = Self {
            key,
            call,
            multishot,
            armed: SmallVec::new(),
            ending: None,
        };
        set.fill(in_flight)?;
        Ok(set)
    }

    /// A set that is short of sockets goes on with those that it has.
    fn fill(&mut self, in_flight: &mut InFlight) -> Result<(), Reply> {
        let size = if self.multishot { STANDING_ACCEPTS } else { 1 };
        while self.armed.len() < size {
            match in_flight.begin(self.key, &self.call) {
                Ok(packet) => self.armed.push(packet),
                Err(Reply::Done(Err(error))) if is_lost_client(&error) => {}
                Err(reply) if self.armed.is_empty() => return Err(reply),
                Err(_) => break,
            }
        }
        Ok(())
    }

    pub fn stop(&mut self, in_flight: &InFlight) {
        self.end_with(Reply::Stopped, in_flight);
    }

    fn end_with(&mut self, reply: Reply, in_flight: &InFlight) {
        if self.ending.is_none() {
            self.ending = Some(reply);
            self.armed
                .iter()
                .for_each(|packet| in_flight.cancel(*packet));
        }
    }

    /// Takes the reply of one of its accepts. A connection that beats a cancel is still handed on.
    pub fn ended(
        &mut self,
        packet: Packet,
        reply: Reply,
        in_flight: &mut InFlight,
        answers: &mut Vec<Answer>,
    ) {
        self.armed.retain(|armed| *armed != packet);
        match reply {
            Reply::Done(Ok(_)) if self.multishot => answers.push(Answer {
                key: self.key,
                reply,
                more: true,
            }),
            Reply::Done(Ok(_)) => self.ending = Some(reply),
            Reply::Done(Err(error)) if is_lost_client(&error) => {}
            reply => self.end_with(reply, in_flight),
        }
        if self.ending.is_none() {
            self.ending = self.fill(in_flight).err();
        }
        if self.is_over() {
            answers.extend(
                self.ending
                    .take()
                    .map(|reply| Answer::last(self.key, reply)),
            );
        }
    }

    pub fn is_over(&self) -> bool {
        self.armed.is_empty()
    }
}

//! What the client says, and how it checks the answers. Nothing here touches a socket of the load.

mod echo;
mod http;
mod recognise;
mod redis;
mod service;

use std::net::SocketAddr;
use std::sync::Arc;

pub use recognise::mismatch;

use super::demand::Demand;
use crate::error::Result;
use crate::payload::Pattern;
use crate::workload::{Plan, read_capacity};
use crate::{Error, LogFile, Workload};

/// One connection's side of a protocol.
pub trait Conversation {
    /// Appends that many requests, beginning with any that are still unanswered.
    fn write(&mut self, requests: usize, outbox: &mut Vec<u8>);

    /// Checks and takes bytes from the front, up to the end of one reply. A reply is owed.
    fn read(&mut self, bytes: &mut &[u8]) -> Result<Option<Reply>>;

    /// The stream has ended, `in_order` or by a reset. That may end a reply, or cut one short.
    fn end(&mut self, _in_order: bool) -> Result<Option<Reply>> {
        Ok(None)
    }

    /// How many untimed requests to send next, before the load can begin.
    fn next_preparations(&self) -> usize {
        0
    }

    /// Asked after a first request has failed.
    fn impression(&self) -> Impression {
        Impression::Foreign
    }
}

/// What a failed exchange has shown of the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Impression {
    /// It may speak another protocol.
    Foreign,
    /// It speaks this one, if only to refuse.
    Understands,
    /// It listens before it can serve, and says so.
    NotReady,
}

/// A reply that is whole and right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub body_bytes: u64,
    /// The socket carries no other after it.
    pub is_last: bool,
}

/// How a protocol uses its sockets.
#[derive(Clone, Copy)]
pub struct Manners {
    pub read_size: usize,
    /// A socket is meant to carry many requests.
    pub lasting: bool,
    /// The server may close one.
    pub reconnects: bool,
}

pub enum Protocol {
    Echo(Pattern, usize),
    Http(Arc<http::Exchange>),
    Redis(Arc<redis::KeySpace>),
    Service(Arc<service::Store>),
}

impl Protocol {
    pub fn of(
        workload: &Workload,
        address: SocketAddr,
        log: Option<LogFile>,
        seed: u64,
    ) -> Result<Self> {
        let no_log = || Error::Failed(format!("the server of {workload} has no log"));
        Ok(match &workload.plan {
            Plan::Serve(plan) => Self::Echo(Pattern::new(plan.size, seed), plan.size),
            Plan::Http(plan) => Self::Http(http::Exchange::new(plan, address)?.into()),
            Plan::Redis(plan) => Self::Redis(redis::KeySpace::new(*plan, seed).into()),
            Plan::Service(plan) => {
                Self::Service(service::Store::new(*plan, log.ok_or_else(no_log)?, seed).into())
            }
            _ => return Err(Error::Unsupported(format!("{workload} has no client"))),
        })
    }

    pub fn manners(&self, demand: &Demand) -> Manners {
        let (read_size, lasting, reconnects) = match self {
            Self::Echo(_, size) => (read_capacity(*size), true, false),
            Self::Http(exchange) => (demand.read_size(), exchange.keep_alive, true),
            Self::Redis(_) => (demand.read_size(), true, true),
            Self::Service(store) => (store.read_size(), true, false),
        };
        Manners {
            read_size,
            lasting,
            reconnects,
        }
    }

    pub fn conversation(&self, number: usize) -> Box<dyn Conversation> {
        match self {
            Self::Echo(pattern, _) => Box::new(echo::Echo::new(pattern, number)),
            Self::Http(exchange) => Box::new(http::Http::new(exchange.clone())),
            Self::Redis(keys) => Box::new(redis::Redis::new(keys.clone(), number)),
            Self::Service(store) => Box::new(service::Service::new(store.clone(), number)),
        }
    }

    /// Of a server that keeps a log.
    pub fn store(&self) -> Option<&service::Store> {
        match self {
            Self::Service(store) => Some(store),
            _ => None,
        }
    }
}

/// The start of what a server sent, fit for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 100;
    let more = if bytes.len() > LONGEST { "..." } else { "" };
    format!(
        "\"{}{more}\"",
        bytes[..bytes.len().min(LONGEST)].escape_ascii()
    )
}

#[cfg(test)]
pub mod testing {
    use super::*;

    pub fn conversation(spec: &str, number: usize) -> Box<dyn Conversation> {
        let protocol = Protocol::of(
            &spec.parse().unwrap(),
            "127.0.0.1:80".parse().unwrap(),
            None,
            1,
        );
        protocol.unwrap().conversation(number)
    }

    /// Reads the bytes in pieces of random sizes, and at most `owed` replies of them.
    pub fn read_split(
        conversation: &mut dyn Conversation,
        mut bytes: &[u8],
        owed: usize,
        random: &mut fastrand::Rng,
    ) -> Result<Vec<Reply>> {
        let (mut replies, longest) = (Vec::new(), 1 << random.u8(..16));
        while !bytes.is_empty() && replies.len() < owed {
            let mut piece = bytes
                .split_off(..random.usize(1..=longest).min(bytes.len()))
                .unwrap();
            while !piece.is_empty() && replies.len() < owed {
                let before = piece.len();
                replies.extend(conversation.read(&mut piece)?);
                assert!(piece.len() < before, "a read must take a byte");
            }
        }
        Ok(replies)
    }
}

//! The protocol of `service`. A read's reply is its block of the data file, and a write's is its
//! own header. One request is out at a time.

mod audit;

use std::sync::{Arc, Mutex, MutexGuard};

use self::audit::Audit;
use super::{Conversation, Reply};
use crate::data_file::Contents;
use crate::error::Result;
use crate::workload::{self, Ask, HEADER, Request, Requests, hollow_sync, read_capacity};
use crate::{Error, LogFile, Summary, Warning};

/// What the connections know of their server's two files.
pub struct Store {
    plan: workload::Service,
    requests: Requests,
    contents: Contents,
    log: LogFile,
    audit: Mutex<Audit>,
    seed: u64,
}

impl Store {
    pub fn new(plan: workload::Service, log: LogFile, seed: u64) -> Self {
        let requests = Requests::new(plan.size);
        Self {
            audit: Audit::new(&plan, requests.clone(), log.clone()).into(),
            plan,
            requests,
            contents: Contents::new(),
            log,
            seed,
        }
    }

    pub fn read_size(&self) -> usize {
        read_capacity(self.plan.reply)
    }

    pub fn audit(&self) -> MutexGuard<'_, Audit> {
        self.audit.lock().expect("an audit does not panic")
    }

    /// Adds what the storage was, and what could not be checked on it.
    pub fn describe(&self, summary: &mut Summary) {
        summary.file_system.clone_from(&self.log.file_system);
        let hollow = self.log.file_system.as_deref().and_then(hollow_sync);
        let warning = hollow.or((!self.log.shows_syncs).then_some(Warning::SyncsUnseen));
        (summary.warnings).extend(warning.filter(|_| self.plan.writes > 0.0));
    }
}

pub struct Service {
    store: Arc<Store>,
    random: fastrand::Rng,
    /// The one that is out, and how much of its reply has come.
    request: Request,
    received: usize,
    writes: u64,
}

impl Service {
    pub fn new(store: Arc<Store>, number: usize) -> Self {
        Self {
            random: fastrand::Rng::with_seed(store.seed.wrapping_add(number as u64)),
            store,
            request: Request {
                connection: number as u32,
                ask: Ask::Read { offset: 0 },
            },
            received: 0,
            writes: 0,
        }
    }

    #[cold]
    fn wrong_reply(&self) -> Error {
        let connection = self.request.connection;
        Error::WrongBytes(match self.request.ask {
            Ask::Read { offset } => {
                format!("connection {connection} did not get the block at offset {offset}")
            }
            Ask::Write { number } => {
                format!("connection {connection} did not get the reply to its write {number}")
            }
        })
    }
}

impl Conversation for Service {
    fn write(&mut self, requests: usize, outbox: &mut Vec<u8>) {
        debug_assert_eq!((requests, self.received), (1, 0));
        let plan = &self.store.plan;
        self.request.ask = if self.random.f64() < plan.writes {
            let number = self.writes;
            self.writes += 1;
            Ask::Write { number }
        } else {
            let block = plan.reply as u64;
            let offset = self.random.u64(..plan.file / block) * block;
            Ask::Read { offset }
        };
        self.store.requests.write(self.request, outbox);
    }

    fn read(&mut self, bytes: &mut &[u8]) -> Result<Option<Reply>> {
        let (store, at) = (&self.store, self.received);
        let length = match self.request.ask {
            Ask::Read { .. } => store.plan.reply,
            Ask::Write { .. } => HEADER,
        };
        let piece;
        (piece, *bytes) = bytes.split_at(bytes.len().min(length - at));
        let is_right = match self.request.ask {
            Ask::Read { offset } => store.contents.matches(offset + at as u64, piece),
            Ask::Write { .. } => self.request.header()[at..].starts_with(piece),
        };
        if !is_right {
            return Err(self.wrong_reply());
        }
        self.received = (at + piece.len()) % length;
        if self.received > 0 {
            return Ok(None);
        }
        if let Ask::Write { .. } = self.request.ask {
            store.audit().acknowledge()?;
        }
        Ok(Some(Reply::default()))
    }
}

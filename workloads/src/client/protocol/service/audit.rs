//! The client's own check of a service's log. It takes nothing on the server's word.
//!
//! Once N writes are acknowledged, the log's first N records must be whole, and each must be the
//! next write of its connection. With no request out, those are all the writes, each once.

use crate::error::{Doing, Result};
use crate::log_file::Slots;
use crate::workload::{Ask, HEADER, Request, Requests, Service};
use crate::{Error, LogFile, sys};

/// The most that is read at once, unless one record is longer.
const CHUNK: usize = 64 << 10;

pub struct Audit {
    log: LogFile,
    slots: Slots,
    requests: Requests,
    acknowledged: u64,
    verified: u64,
    /// How many writes of each connection have been verified.
    found: Vec<u64>,
    /// What each slot held when it was last verified.
    headers: Vec<[u8; HEADER]>,
    chunk: Vec<u8>,
}

impl Audit {
    pub fn new(plan: &Service, requests: Requests, log: LogFile) -> Self {
        let slots = plan.slots();
        Self {
            log,
            slots,
            requests,
            acknowledged: 0,
            verified: 0,
            found: vec![0; plan.demand.connections],
            headers: vec![[0; HEADER]; slots.count as usize],
            chunk: vec![0; CHUNK.max(slots.size)],
        }
    }

    /// A write has been answered. Only a turn that nearly fills the log pays for any check.
    pub fn acknowledge(&mut self) -> Result<()> {
        self.acknowledged += 1;
        let may_be_written = self.acknowledged + self.found.len() as u64;
        match may_be_written > self.verified + self.slots.count {
            true => self.verify_chunk(),
            false => Ok(()),
        }
    }

    fn check_synced(&self) -> Result<()> {
        if !self.log.shows_syncs {
            return Ok(());
        }
        match sys::unsynced_pages(self.log.file()).doing("looking at the log")? {
            0 => Ok(()),
            pages => Err(Error::Failed(format!(
                "a write was answered before its sync: every request had its reply, and {pages} \
                 of the log's pages had not reached the storage"
            ))),
        }
    }

    /// Call it as soon as no request is out, when a sync that trails its replies is not over yet.
    pub fn verify(&mut self) -> Result<()> {
        self.check_synced()?;
        while self.verified < self.acknowledged {
            self.verify_chunk()?;
        }
        self.read(HEADER)?;
        if self.chunk[..HEADER] != self.headers[(self.verified % self.slots.count) as usize] {
            return Err(Error::WrongBytes(format!(
                "the log has more records than the {} writes that were sent",
                self.acknowledged
            )));
        }
        Ok(())
    }

    /// From the first record that is not verified.
    fn read(&mut self, length: usize) -> Result<()> {
        let offset = self.slots.offset(self.verified);
        let read = sys::read_at(self.log.file(), &mut self.chunk[..length], offset);
        if read.doing("reading the log back")? < length {
            return Err(Error::WrongBytes("the log has been cut short".into()));
        }
        Ok(())
    }

    fn verify_chunk(&mut self) -> Result<()> {
        let fitting = (self.chunk.len() / self.slots.size) as u64;
        let end = self.acknowledged.min(self.verified + fitting);
        let records = self.slots.adjoining(self.verified..end);
        self.read((records.end - records.start) as usize * self.slots.size)?;
        for (record, bytes) in records.zip(self.chunk.chunks(self.slots.size)) {
            let wrong = |how| Error::WrongBytes(format!("record {record} of the log {how}"));
            let last_held = &mut self.headers[(record % self.slots.count) as usize];
            if bytes.starts_with(last_held) {
                return Err(wrong("is missing, though its write was answered".into()));
            }
            let request = self.requests.parse(bytes);
            let Some((request, number, due)) = request.and_then(|it| write(it, &mut self.found))
            else {
                return Err(wrong("is damaged".into()));
            };
            if number != *due {
                return Err(wrong(format!(
                    "is write {number} of connection {}, where write {due} was due",
                    request.connection
                )));
            }
            *due += 1;
            *last_held = request.header();
            self.verified += 1;
        }
        Ok(())
    }
}

/// If it is a write of a connection that exists: its number, and that connection's count.
fn write(request: Request, found: &mut [u64]) -> Option<(Request, u64, &mut u64)> {
    match request.ask {
        Ask::Write { number } => {
            Some((request, number, found.get_mut(request.connection as usize)?))
        }
        Ask::Read { .. } => None,
    }
}

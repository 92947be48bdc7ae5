//! A hand-written io_uring loop: one kernel entry a pass, registered descriptors, multishot
//! receives into a buffer ring, and no completion for a send that succeeds. It needs Linux 6.1.

use std::io;
use std::mem;
use std::os::fd::AsRawFd;
use std::time::Instant;

use io_uring::types::{CancelBuilder, Fixed};
use io_uring::{IoUring, Probe, cqueue, opcode, squeue};

use super::buffer_ring::{BufferRing, GROUP};
use super::party::{self, HandLoop, Next, Party, Score};
use super::{Pool, refused, ring_entries};
use crate::Error;
use crate::error::{Doing, Result};
use crate::runtime::{Job, Outcome, ready_on};

/// The low bits of `user_data`; the rest is the party's index.
const READ: u64 = 0;
const WRITE: u64 = 1;
/// A write that posts a completion only if it fails or falls short.
const SILENT_WRITE: u64 = 2;

/// The most that a pipe takes whole or not at all.
const PIPE_BUF: usize = 4096;
const NO_OFFSET: u64 = u64::MAX;

pub fn launch(pool: Option<Pool>, job: Job<'_>) -> Result<Outcome> {
    let entries = ring_entries(job.shape);
    let ring = IoUring::builder()
        .setup_single_issuer()
        .setup_defer_taskrun()
        .setup_taskrun_flag()
        .setup_submit_all()
        .setup_cqsize(entries * 8)
        .build(entries)
        .map_err(|error| refused("raw-uring", &error))?;
    let hand_loop = UringLoop {
        ring,
        pool,
        buffers: None,
        parties: Vec::new(),
        completions: Vec::new(),
        armed: false,
    };
    party::run(hand_loop, ready_on("io_uring"), job)
}

struct UringLoop {
    ring: IoUring,
    pool: Option<Pool>,
    buffers: Option<BufferRing>,
    parties: Vec<Party>,
    completions: Vec<cqueue::Entry>,
    armed: bool,
}

impl HandLoop for UringLoop {
    fn adopt(&mut self, parties: Vec<Party>) -> Result<()> {
        let submitter = self.ring.submitter();
        let readers = parties.iter().map(|party| party.reader().as_raw_fd());
        let second_pipes = parties.iter().filter(|party| !party.is_socket());
        let table: Vec<_> = readers
            .chain(second_pipes.map(|party| party.writer().as_raw_fd()))
            .collect();
        submitter
            .register_files(&table)
            .doing("registering the descriptors")?;

        let mut probe = Probe::new();
        submitter
            .register_probe(&mut probe)
            .doing("probing io_uring")?;
        if let Some(pool) = self.pool {
            if !parties[0].is_socket() && !probe.is_supported(opcode::ReadMulti::CODE) {
                let remedy =
                    "multishot reads of a pipe need Linux 6.7: use raw-uring:multishot-recv=off";
                return Err(Error::Unavailable(remedy.to_owned()));
            }
            // SAFETY: `drop` cancels every request before it frees the buffers.
            self.buffers = Some(
                unsafe { BufferRing::register(&submitter, pool) }
                    .doing("registering the buffers")?,
            );
        }
        self.parties = parties;
        Ok(())
    }

    fn slice(&mut self, score: &mut Score) -> Result<()> {
        if !mem::replace(&mut self.armed, true) {
            for index in 0..self.parties.len() {
                match self.buffers {
                    Some(_) => self.arm(index, score)?,
                    None => self.advance(index, score)?,
                }
            }
        }
        for index in (0..self.parties.len()).step_by(2) {
            self.parties[index].call(Instant::now());
            self.advance(index, score)?;
        }
        let mut completions = mem::take(&mut self.completions);
        while score.working > 0 {
            self.enter(1, score)?;
            completions.extend(self.ring.completion());
            completions
                .drain(..)
                .try_for_each(|completion| self.complete(&completion, score))?;
        }
        self.completions = completions;
        Ok(())
    }
}

impl UringLoop {
    fn enter(&mut self, wanted: usize, score: &mut Score) -> Result<()> {
        if let Some(buffers) = &mut self.buffers {
            buffers.publish();
        }
        score.system_calls += 1;
        match self.ring.submit_and_wait(wanted) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            outcome => outcome.map(drop).doing("entering the ring"),
        }
    }

    #[inline]
    fn push(
        &mut self,
        entry: squeue::Entry,
        index: usize,
        kind: u64,
        score: &mut Score,
    ) -> Result<()> {
        let entry = entry.user_data((index as u64) << 2 | kind);
        // SAFETY: an entry points only into a party's heap buffers, which never move. A party waits
        // for its read's completion. It rewrites sent bytes only after their completion, or after an
        // answer that proves that the other end has had them all. `drop` cancels what is left.
        while unsafe { self.ring.submission().push(&entry) }.is_err() {
            self.enter(0, score)?;
        }
        Ok(())
    }

    fn arm(&mut self, index: usize, score: &mut Score) -> Result<()> {
        let reader = Fixed(index as u32);
        let entry = if self.parties[index].is_socket() {
            opcode::RecvMulti::new(reader, GROUP).build()
        } else {
            opcode::ReadMulti::new(reader, 0, GROUP)
                .offset(NO_OFFSET)
                .build()
        };
        self.push(entry, index, READ, score)
    }

    /// Submits what the party waits to do.
    #[inline]
    fn advance(&mut self, index: usize, score: &mut Score) -> Result<()> {
        if self.parties[index].next == Next::Write {
            self.write(index, score)?;
        }
        let party = &mut self.parties[index];
        if party.next != Next::Read || self.buffers.is_some() {
            return Ok(());
        }
        let (socket, reader, (_, space)) = (party.is_socket(), Fixed(index as u32), party.inlet());
        let (address, length) = (space.as_mut_ptr(), space.len() as u32);
        let entry = if socket {
            // The other end has yet to send, so trying first would be wasted.
            opcode::Recv::new(reader, address, length)
                .ioprio(POLL_FIRST)
                .build()
        } else {
            opcode::Read::new(reader, address, length)
                .offset(NO_OFFSET)
                .build()
        };
        self.push(entry, index, READ, score)
    }

    #[inline]
    fn write(&mut self, index: usize, score: &mut Score) -> Result<()> {
        let second_pipe = Fixed((self.parties.len() + index) as u32);
        let party = &mut self.parties[index];
        let (address, length) = (party.unwritten().as_ptr(), party.unwritten().len());
        let entry = if party.is_socket() {
            opcode::Send::new(Fixed(index as u32), address, length as u32)
                .flags(libc::MSG_WAITALL | libc::MSG_NOSIGNAL)
                .build()
        } else {
            opcode::Write::new(second_pipe, address, length as u32)
                .offset(NO_OFFSET)
                .build()
        };
        if party.is_last_write() && (party.is_socket() || length <= PIPE_BUF) {
            party.wrote(length);
            self.push(
                entry.flags(squeue::Flags::SKIP_SUCCESS),
                index,
                SILENT_WRITE,
                score,
            )
        } else {
            self.push(entry, index, WRITE, score)
        }
    }

    #[inline]
    fn complete(&mut self, completion: &cqueue::Entry, score: &mut Score) -> Result<()> {
        let (index, kind) = (
            (completion.user_data() >> 2) as usize,
            completion.user_data() & 3,
        );
        let count = match completion.result() {
            // The buffers of this pass go back before the next entry.
            code if code == -libc::ENOBUFS && kind == READ => return self.arm(index, score),
            code @ ..0 => Err(io::Error::from_raw_os_error(-code)).doing("moving bytes")?,
            count => count as usize,
        };
        let party = &mut self.parties[index];
        match (
            kind,
            self.buffers
                .as_mut()
                .zip(cqueue::buffer_select(completion.flags())),
        ) {
            (WRITE, _) => party.wrote(count),
            (READ, None) => party.read(count, score)?,
            (READ, Some((buffers, id))) => {
                // SAFETY: both come from this completion, which is handled once.
                unsafe { buffers.consume(id, count, |bytes| party.received(bytes, score)) }?;
                if !cqueue::more(completion.flags()) {
                    self.arm(index, score)?;
                }
            }
            _ => return Err(Error::Failed(format!("a write ended after {count} bytes"))),
        }
        self.advance(index, score)
    }
}

/// `IORING_RECVSEND_POLL_FIRST`, which the crate does not name.
const POLL_FIRST: u16 = 1;

impl Drop for UringLoop {
    fn drop(&mut self) {
        let submitter = self.ring.submitter();
        match submitter.register_sync_cancel(None, CancelBuilder::any()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                mem::forget((mem::take(&mut self.parties), self.buffers.take()));
            }
            // Otherwise the descriptors would stay open until the kernel got round to the ring.
            _ => drop(submitter.unregister_files()),
        }
    }
}

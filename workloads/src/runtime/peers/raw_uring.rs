//! A hand-written io_uring loop: one kernel entry a pass, registered descriptors, multishot
//! receives into a buffer ring, and no completion for a send that succeeds. It needs Linux 6.1.

use std::io;
use std::mem;
use std::os::fd::AsRawFd;

use io_uring::types::{CancelBuilder, Fd};
use io_uring::{IoUring, Probe, cqueue, opcode, squeue};

use super::buffer_ring::BufferRing;
use super::party::{self, HandLoop, Next, Party, Score};
use super::{Pool, Tuning, ring_entries};
use crate::Error;
use crate::error::{Doing, Result};
use crate::runtime::{Job, Outcome, ready_on};

/// The low bits of `user_data`; the rest is the party's index.
const READ: u64 = 0;
const WRITE: u64 = 1;
/// A write that posts a completion only if it fails or falls short.
const SILENT_WRITE: u64 = 2;
const BUNDLE: u64 = 3;

/// The most that a pipe takes whole or not at all.
const PIPE_BUF: usize = 4096;
const NO_OFFSET: u64 = u64::MAX;
const SEND_FLAGS: i32 = libc::MSG_WAITALL | libc::MSG_NOSIGNAL;

/// The buffer group of receives. A caller that bundles its sends has one more than its index.
const GROUP: u16 = 0;

pub fn launch(tuning: Tuning, job: Job<'_>) -> Result<Outcome> {
    let hand_loop = UringLoop {
        ring: tuning.ring(ring_entries(job.shape))?,
        tuning,
        buffers: None,
        bundles: Vec::new(),
        parties: Vec::new(),
        completions: Vec::new(),
    };
    party::run(hand_loop, ready_on("io_uring"), job)
}

struct UringLoop {
    ring: IoUring,
    tuning: Tuning,
    buffers: Option<BufferRing>,
    /// With `bundles`, a ring for each caller on a socket, at the caller's index.
    bundles: Vec<Option<BufferRing>>,
    parties: Vec<Party>,
    completions: Vec<cqueue::Entry>,
}

impl HandLoop for UringLoop {
    fn adopt(&mut self, parties: Vec<Party>) -> Result<()> {
        self.parties = parties;
        let (submitter, parties) = (self.ring.submitter(), &mut self.parties);
        if self.tuning.fixed_files {
            let readers = parties.iter().map(|party| party.reader().as_raw_fd());
            let second_pipes = parties.iter().filter(|party| !party.is_socket());
            let table: Vec<_> = readers
                .chain(second_pipes.map(|party| party.writer().as_raw_fd()))
                .collect();
            submitter
                .register_files(&table)
                .doing("registering the descriptors")?;
        }
        if self.tuning.fixed_buffers {
            let table: Vec<_> = parties.iter_mut().flat_map(Party::memory).collect();
            // SAFETY: the blocks never move, and only the requests that `push` describes touch them.
            unsafe { submitter.register_buffers(&table) }
                .doing("registering the buffers (at most 16,384, within `ulimit -l`)")?;
        }
        let register = |group, pool| {
            // SAFETY: `drop` cancels every request before it frees the rings.
            unsafe { BufferRing::register(&submitter, group, pool) }
                .doing("registering a buffer ring")
        };
        if let Some(pool) = self.tuning.pool {
            let mut probe = Probe::new();
            submitter
                .register_probe(&mut probe)
                .doing("probing io_uring")?;
            if !parties[0].is_socket() && !probe.is_supported(opcode::ReadMulti::CODE) {
                let remedy =
                    "multishot reads of a pipe need Linux 6.7: use raw-uring:multishot-recv=off";
                return Err(Error::Unavailable(remedy.to_owned()));
            }
            self.buffers.insert(register(GROUP, pool)?).offer_all();
        }
        if self.tuning.bundles && parties[0].is_socket() {
            for (index, party) in parties.iter().enumerate() {
                let pool = party.requests().map(|(count, size)| Pool {
                    count: count.next_power_of_two() as u16,
                    size,
                });
                self.bundles.push(
                    pool.map(|pool| register(index as u16 + 1, pool))
                        .transpose()?,
                );
            }
        }
        Ok(())
    }

    fn start(&mut self, score: &mut Score) -> Result<()> {
        for index in 0..self.parties.len() {
            match self.buffers {
                Some(_) => self.arm(index, score)?,
                None => self.advance(index, score)?,
            }
        }
        for index in (0..self.parties.len()).step_by(2) {
            self.parties[index].call();
            self.advance(index, score)?;
        }
        Ok(())
    }

    fn turn(&mut self, score: &mut Score) -> Result<()> {
        let mut completions = mem::take(&mut self.completions);
        while score.goes_on() {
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
        if self.tuning.sqpoll.is_some()
            && !self.ring.submission().need_wakeup()
            && !self.ring.submission().cq_overflow()
        {
            // The kernel's thread does the work. Spinning for it gives SQPOLL its best time.
            std::hint::spin_loop();
            return Ok(());
        }
        score.system_calls += 1;
        match self.ring.submit_and_wait(wanted) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            outcome => outcome.map(drop).doing("entering the ring"),
        }
    }

    /// The party's descriptor, or its place in the registered table: `push` says which.
    #[inline]
    fn reader(&self, index: usize) -> Fd {
        Fd(if self.tuning.fixed_files {
            index as i32
        } else {
            self.parties[index].reader().as_raw_fd()
        })
    }

    #[inline]
    fn writer(&self, index: usize) -> Fd {
        match &self.parties[index] {
            party if party.is_socket() => self.reader(index),
            _ if self.tuning.fixed_files => Fd((self.parties.len() + index) as i32),
            party => Fd(party.writer().as_raw_fd()),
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
        let mut entry = entry.user_data((index as u64) << 2 | kind);
        if self.tuning.fixed_files {
            entry = entry.flags(squeue::Flags::FIXED_FILE);
        }
        // SAFETY: an entry points only into a party's heap buffers, which never move. A party waits
        // for its read's completion. It rewrites sent bytes only after their completion, or after an
        // answer that proves that the other end has had them all. `drop` cancels what is left.
        while unsafe { self.ring.submission().push(&entry) }.is_err() {
            self.enter(0, score)?;
        }
        Ok(())
    }

    fn arm(&mut self, index: usize, score: &mut Score) -> Result<()> {
        let reader = self.reader(index);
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
        if self.parties[index].next != Next::Read || self.buffers.is_some() {
            return Ok(());
        }
        let (reader, party) = (self.reader(index), &mut self.parties[index]);
        let (socket, (_, space)) = (party.is_socket(), party.inlet());
        let (address, length) = (space.as_mut_ptr(), space.len() as u32);
        let entry = if self.tuning.fixed_buffers {
            opcode::ReadFixed::new(reader, address, length, index as u16 * 2 + 1)
                .offset(NO_OFFSET)
                .build()
        } else if socket {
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
        let (writer, party) = (self.writer(index), &mut self.parties[index]);
        if let Some(Some(bundle)) = self.bundles.get_mut(index) {
            while party.next == Next::Write {
                // SAFETY: the last batch was answered, so the ring is empty, and it holds a whole
                // batch. The party leaves its last request alone until that is answered too.
                unsafe { bundle.stage(party.unwritten(), !party.is_last_write()) };
                party.wrote(party.unwritten().len());
            }
            bundle.publish();
            let entry = opcode::SendBundle::new(writer, index as u16 + 1)
                .flags(SEND_FLAGS)
                .build();
            return self.push(
                entry.flags(squeue::Flags::SKIP_SUCCESS),
                index,
                BUNDLE,
                score,
            );
        }

        let (address, length) = (party.unwritten().as_ptr(), party.unwritten().len());
        let sends = party.is_socket() && !self.tuning.fixed_buffers;
        let entry = if sends {
            opcode::Send::new(writer, address, length as u32)
                .flags(SEND_FLAGS)
                .build()
        } else if self.tuning.fixed_buffers {
            opcode::WriteFixed::new(writer, address, length as u32, index as u16 * 2)
                .offset(NO_OFFSET)
                .build()
        } else {
            opcode::Write::new(writer, address, length as u32)
                .offset(NO_OFFSET)
                .build()
        };
        if party.is_last_write() && (sends || (!party.is_socket() && length <= PIPE_BUF)) {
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
            (BUNDLE, _) => return Ok(()),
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
        let cancelled = submitter.register_sync_cancel(None, CancelBuilder::any());
        // A polling thread could still submit more.
        if self.tuning.sqpoll.is_some()
            || cancelled.is_err_and(|error| error.kind() != io::ErrorKind::NotFound)
        {
            mem::forget((
                mem::take(&mut self.parties),
                self.buffers.take(),
                mem::take(&mut self.bundles),
            ));
        }
        // Otherwise the descriptors would stay open until the kernel got round to the ring.
        let _ = submitter.unregister_files();
    }
}

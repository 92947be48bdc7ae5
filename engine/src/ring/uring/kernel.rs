//! The submission queue, and entering the kernel.

use std::collections::VecDeque;
use std::time::Duration;
use std::{io, mem};

use io_uring::types::{SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring};

use super::entry::Submission;
use crate::ring::UringFeatures;
use crate::sys::fork::KeptFromChildren;
use crate::sys::{RawHandle, count, counted};
use crate::testing::{EnterFault, Faults};

/// How long to leave the kernel alone when it is short of memory.
const BACK_OFF: Duration = Duration::from_micros(200);

/// The kernel adds the timeout to its clock, in nanoseconds. The caller's loop covers longer waits.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Kernel {
    _private: KeptFromChildren,
    pub ring: IoUring,
    /// Waiting for ring space, in order: a cancel never overtakes its target.
    backlog: VecDeque<Submission>,
    pub features: UringFeatures,
    pub worker_limit: usize,
    pub faults: Option<Box<dyn Faults>>,
}

impl Kernel {
    pub fn new(ring: IoUring, features: UringFeatures) -> Self {
        let private = KeptFromChildren::new(RawHandle::of(&ring));
        Self {
            _private: private,
            ring,
            backlog: VecDeque::new(),
            features,
            worker_limit: 0,
            faults: None,
        }
    }

    pub fn try_nop(&mut self) -> io::Result<()> {
        self.push(Submission::nop());
        // A no-op completes during its submission, so no signal can interrupt this wait.
        counted(self.ring.submit_and_wait(1))?;
        match self.ring.completion().next().map(|entry| entry.result()) {
            Some(0) => Ok(()),
            Some(errno) => Err(io::Error::from_raw_os_error(-errno)),
            None => Err(io::Error::other("a no-op was not completed")),
        }
    }

    /// Caps the kernel's worker threads, and keeps them on this thread's CPUs. Both are best effort.
    pub fn confine_workers(&mut self, limit: usize) {
        self.worker_limit = limit;
        let submitter = self.ring.submitter();
        let limit = limit.min(i32::MAX as usize) as u32;
        let _ = submitter.register_iowq_max_workers(&mut [limit; 2]);
        // SAFETY: all zeroes is an empty set, and the call writes no more than the set's size.
        unsafe {
            let mut cpus: libc::cpu_set_t = mem::zeroed();
            if libc::sched_getaffinity(0, size_of_val(&cpus), &mut cpus) == 0 {
                let _ = submitter.register_iowq_aff(&cpus);
            }
        }
        count(3);
    }

    #[inline]
    pub fn push(&mut self, submission: Submission) {
        if !self.backlog.is_empty() || !push_to(&mut self.ring, &submission) {
            self.backlog.push_back(submission);
        }
    }

    #[inline]
    pub fn has_work(&mut self) -> bool {
        self.needs_entry() || !self.ring.completion().is_empty()
    }

    #[inline]
    fn needs_entry(&mut self) -> bool {
        let queue = self.ring.submission();
        !queue.is_empty() || queue.taskrun() || queue.cq_overflow() || !self.backlog.is_empty()
    }

    /// Call it after an entry that completed nothing.
    ///
    /// The kernel can leave its flag for task work raised with none left, and lowers it only when
    /// it runs some. Until then every look at the ring would enter the kernel in vain.
    #[inline]
    pub fn lower_stale_flag(&mut self) {
        let queue = self.ring.submission();
        let is_suspect = queue.taskrun() && queue.is_empty();
        drop(queue);
        if is_suspect {
            std::hint::cold_path();
            Submission::task_work()
                .into_iter()
                .for_each(|entry| self.push(entry));
        }
    }

    pub fn submit(&mut self) -> io::Result<()> {
        if self.submit_backlog()? && !self.ring.submission().is_empty() {
            self.enter(EnterFlags::empty(), 0, None)?;
        }
        Ok(())
    }

    /// Persists through a kernel that takes only some. A lasting failure is reported by the next wait.
    pub fn submit_everything(&mut self) {
        const ATTEMPTS: usize = 1000;
        for _ in 0..ATTEMPTS {
            if self.submit().is_err()
                || (self.backlog.is_empty() && self.ring.submission().is_empty())
            {
                return;
            }
        }
    }

    /// One entry into the kernel submits and waits, unless more is queued than the ring holds.
    #[inline(always)]
    pub fn submit_and_wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let all_fit = self.submit_backlog()?;
        if all_fit && timeout != Some(Duration::ZERO) && self.ring.completion().is_empty() {
            let mut flags = EnterFlags::GETEVENTS;
            let no_iowait = self.features.contains(UringFeatures::NO_IOWAIT);
            flags.set(EnterFlags::NO_IOWAIT, no_iowait);
            self.enter(flags, 1, timeout)?;
        } else if self.needs_entry() {
            self.enter(EnterFlags::GETEVENTS, 0, None)?;
        }
        Ok(())
    }

    /// Says whether the whole backlog has found ring space.
    #[inline(always)]
    fn submit_backlog(&mut self) -> io::Result<bool> {
        while let Some(submission) = self.backlog.front() {
            if push_to(&mut self.ring, submission) {
                self.backlog.pop_front();
            } else if self.enter(EnterFlags::empty(), 0, None)? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns how many calls were submitted. Those that were not stay in the ring for the next entry.
    #[inline(always)]
    fn enter(
        &mut self,
        flags: EnterFlags,
        wanted: u32,
        timeout: Option<Duration>,
    ) -> io::Result<usize> {
        let queued = self.ring.submission().len() as u32;
        let entered = match self.faults.as_mut().and_then(|faults| faults.enter(queued)) {
            None => self.enter_raw(queued, flags, wanted, timeout),
            Some(EnterFault::Short(most)) => self.enter_raw(queued.min(most), flags, 0, None),
            Some(EnterFault::Fail(error)) => Err(error),
        };
        entered.or_else(|error| match error.raw_os_error() {
            Some(libc::EINTR | libc::ETIME | libc::EBUSY) => Ok(0),
            Some(libc::EAGAIN | libc::ENOMEM) => {
                std::thread::sleep(BACK_OFF);
                Ok(0)
            }
            _ => Err(error),
        })
    }

    #[inline(always)]
    fn enter_raw(
        &self,
        queued: u32,
        flags: EnterFlags,
        wanted: u32,
        timeout: Option<Duration>,
    ) -> io::Result<usize> {
        let submitter = self.ring.submitter();
        // SAFETY: the argument has the type that the flags announce, and lives through the call.
        counted(unsafe {
            match timeout.map(|timeout| Timespec::from(timeout.min(LONGEST_WAIT))) {
                Some(timeout) => {
                    let arguments = SubmitArgs::new().timespec(&timeout);
                    let flags = flags | EnterFlags::EXT_ARG;
                    submitter.enter(queued, wanted, flags.bits(), Some(&arguments))
                }
                None => submitter.enter::<libc::sigset_t>(queued, wanted, flags.bits(), None),
            }
        })
    }
}

#[inline]
fn push_to(ring: &mut IoUring, submission: &Submission) -> bool {
    // SAFETY: a submission names only the memory and descriptor of a `Syscall`, which outlive its last completion.
    unsafe { ring.submission().push(submission.entry()) }.is_ok()
}

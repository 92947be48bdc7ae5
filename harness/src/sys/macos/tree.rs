//! A worker, seen from outside. It starts no processes of its own.

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};

use super::raw;
use crate::sys::unix::pid;
pub use crate::sys::{Census, Memory};

const LONGEST_STOP: Duration = Duration::from_secs(10);

pub struct Tree(u32);

pub fn own_cpu() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime)
        .try_into()
        .unwrap_or_default()
}

impl Tree {
    pub fn of(root: u32) -> Self {
        Self(root)
    }

    pub fn below(_root: u32) -> Self {
        unreachable!("no outside program starts here")
    }

    pub fn obstacle() -> Option<&'static str> {
        Some(crate::sys::NO_OUTSIDE_PROGRAMS)
    }

    /// Every thread is a stray.
    pub fn census(&mut self, _cpu: usize) -> Census {
        let threads = raw::process(self.0).map_or(0, |info| info.ptinfo.pti_threadnum as usize);
        Census {
            threads,
            strays: threads,
            ..Census::default()
        }
    }

    pub fn cpu(&self) -> Duration {
        let used = raw::process(self.0)
            .map(|info| info.ptinfo.pti_total_user + info.ptinfo.pti_total_system);
        raw::mach_duration(used.unwrap_or(0))
    }

    pub fn memory(&self) -> Option<Memory> {
        // The footprint is the only measure of which macOS keeps a peak.
        raw::usage(self.0).map(|usage| Memory {
            resident: usage.ri_phys_footprint,
            peak: usage.ri_lifetime_max_phys_footprint,
        })
    }

    pub fn suspend(&mut self) {
        // It fails only for one that has ended.
        let _ = kill_process(pid(self.0), Signal::STOP);
    }

    pub fn wait_until_stopped(&self) -> io::Result<()> {
        let began = Instant::now();
        while raw::process(self.0).is_some_and(|info| info.pbsd.pbi_status != libc::SSTOP) {
            if began.elapsed() > LONGEST_STOP {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "it does not stop"));
            }
            thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        raw::process(self.0).is_some_and(|info| info.ptinfo.pti_numrunning > 0)
    }

    pub fn resume(&self) {
        let _ = kill_process(pid(self.0), Signal::CONT);
    }
}

//! A worker, seen from outside. It starts no processes of its own.

use std::time::Duration;

use rustix::process::Signal;

use super::raw;
use crate::unix::signal;
pub use crate::{Census, Memory};

pub struct Tree(u32);

impl Tree {
    pub fn of(root: u32) -> Self {
        Self(root)
    }

    /// Every thread is a stray.
    pub fn census(&mut self, _cpus: &[usize]) -> Census {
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
        signal(&[self.0], Signal::STOP);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        raw::process(self.0).is_none_or(|info| info.pbsd.pbi_status == libc::SSTOP)
    }

    pub fn is_running(&self) -> bool {
        raw::process(self.0).is_some_and(|info| info.ptinfo.pti_numrunning > 0)
    }

    pub fn resume(&self) {
        signal(&[self.0], Signal::CONT);
    }
}

//! What every Unix does alike.

pub mod child;
pub mod folder;
mod streams;

use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};
pub use {cpu_time as exact_cpu_time, streams::*};

const LONGEST_STOP: Duration = Duration::from_secs(10);

/// The CPU time of all this process's threads.
pub fn cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

pub(crate) fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed()).expect("a process id is positive")
}

pub(crate) fn signal(processes: &[u32], signal: Signal) {
    for &process in processes {
        // It fails only for one that has ended.
        let _ = kill_process(pid(process), signal);
    }
}

impl crate::tree::Tree {
    /// A signal takes effect only when its thread next runs.
    pub fn wait_until_stopped(&self) -> io::Result<()> {
        let began = Instant::now();
        while !self.is_stopped() {
            if began.elapsed() > LONGEST_STOP {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "it does not stop"));
            }
            thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }
}

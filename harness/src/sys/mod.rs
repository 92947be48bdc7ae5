//! What the harness needs from the operating system. A port supplies:
//!
//! - `affinity`: which CPUs are allowed, and pinning a thread to one
//! - `child`: starting a child apart from the terminal, and reading from it with a timeout
//! - `facts`: the description of the machine and of a file system
//! - `file`: replacing a file in one step
//! - `keeper`: running another program so that none of its processes can outlive us
//! - `limits`: the limit on descriptors, and room for them
//! - `trace`: counting a worker's system calls from outside
//! - `tree`: the CPU time and threads of a process with its descendants, and suspending them
//! - `shortcomings`: what it lacks, which every result then says
//!
//! `portable` stands in for `file`, `keeper` and `trace`; the last two refuse.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
#[allow(unsafe_code)]
mod windows;

use std::time::Duration;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(unix)]
pub use unix::limits;
#[cfg(windows)]
pub use windows::*;

/// Something that this system lacks, and what that does to the figures.
pub struct Shortcoming {
    pub name: &'static str,
    pub effect: &'static str,
}

/// The memory of a tree's processes, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub resident: u64,
    /// The most that has been resident.
    pub peak: u64,
}

/// What a look at a tree found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    /// CPU time that `Tree::cpu` has not counted: that of processes which have ended, and of
    /// those found only now.
    pub unseen_cpu: Duration,
    pub threads: usize,
    /// Threads that were free to run on another CPU and could not be pinned.
    pub strays: usize,
}

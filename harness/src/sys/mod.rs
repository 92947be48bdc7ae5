//! What the harness needs from the operating system. A port supplies:
//!
//! - `affinity`: which CPUs are allowed, and pinning a thread to one
//! - `child`: starting a child apart from the terminal, and reading from it with a timeout
//! - `draft`: writing the file that `file::replace` then renames
//! - `facts`: the description of the machine and of a file system
//! - `folder`: claiming a folder, and telling when a file in one last changed
//! - `keeper`: running another program so that none of its processes can outlive us
//! - `limits`: the limits on descriptors and on the size of a file, and room for descriptors
//! - `trace`: counting a worker's system calls from outside, and seeing which files a program uses
//! - `tree`: the CPU time and threads of a process with its descendants, and suspending them
//! - `shortcomings`: what it lacks, which every result then says
//!
//! `portable` stands in for `draft`, `keeper` and `trace`; the last two refuse.

pub mod file;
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

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(unix)]
pub use unix::{folder, limits};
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

/// What a keeper finds when it looks for an ended process.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum Collected {
    Ended(u32, ExitStatus),
    NoneEnded,
    NoneLeft,
}

/// The tightest limit on the number of processes and threads.
pub struct ProcessLimit {
    pub most: u64,
    pub used: u64,
    /// Where it is set.
    pub name: &'static str,
}

impl ProcessLimit {
    pub fn left(&self) -> u64 {
        self.most.saturating_sub(self.used)
    }
}

impl fmt::Display for ProcessLimit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { most, name, .. } = self;
        write!(out, "the limit of {most} processes and threads ({name})")
    }
}

/// What a program does with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum Access {
    /// It asks for the file's size or time, as Python does of a script that it has compiled before.
    Look,
    Read,
    /// It adds to the file or replaces it, without regard to what was there.
    Write,
}

//! What ringmark needs from the operating system, outside its engine. A port supplies:
//!
//! - `affinity`: which CPUs are allowed, and pinning a thread to some
//! - `child`: starting a child apart from the terminal, and reading from it with a timeout
//! - `cpu_time`, and `exact_cpu_time`, which is zero where it would be coarse
//! - `folder`: claiming a folder, and telling when a file in one last changed
//! - `tree`: the CPU time, memory and threads of a process with its descendants, and suspending them
//! - `streams`: local endpoints, and files that are read and written at an offset
//! - `shortcomings`: what it lacks, which every result then says
//!
//! `portable` stands in for the rest, or refuses:
//!
//! - `facts`: the description of the machine
//! - `keeper`: running another program so that none of its processes can outlive us
//! - `listener_on`: finding that program's listener without connecting to it
//! - `trace`: counting a worker's system calls from outside, and seeing which files a program uses
//! - `storage`: the page cache, the type of a file system, and files without a name

pub mod file;
pub mod limits;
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

cfg_select! {
    target_os = "linux" => { pub use {linux::*, unix::*}; }
    target_os = "macos" => { pub use {macos::*, portable::*, unix::*}; }
    windows => { pub use {portable::*, windows::*}; }
}

/// The bytes that can still be written under `dir`, if the file system says.
pub fn free_space(dir: &std::path::Path) -> Option<u64> {
    let figures = fs4::statvfs(dir).ok()?;
    (figures.total_space() > 0).then(|| figures.available_space())
}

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
pub enum Collected {
    Ended(u32, ExitStatus, Usage),
    NoneEnded,
    NoneLeft,
}

/// What an ended process used, with the children that it had waited for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    /// The peak of the largest one, in bytes.
    pub largest: u64,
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
pub enum Access {
    /// It asks for the file's size or time, as Python does of a script that it has compiled before.
    Look,
    Read,
    /// It adds to the file or replaces it, without regard to what was there.
    Write,
}

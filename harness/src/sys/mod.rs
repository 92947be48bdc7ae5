//! What the harness needs from the operating system. A port supplies:
//!
//! - `affinity`: which CPUs are allowed, and pinning a thread to one
//! - `child`: starting a child apart from the terminal, and reading from it with a timeout
//! - `facts`: the description of the machine and of a file system
//! - `file`: replacing a file in one step
//! - `keeper`: running another program so that none of its processes can outlive us
//! - `limits`: the limit on descriptors
//! - `trace`: counting a worker's system calls from outside
//! - `tree`: the CPU time and threads of a process with its descendants, and suspending them

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
pub use linux::*;

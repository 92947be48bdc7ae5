//! What the cases need of each system, beyond `ringmark_system`.
//!
//! A port supplies, under the names exported here:
//!
//! - `spawn_case_process` and `prepare_case_process`, for the two sides of a case's start;
//! - `open_descriptors`, `own_threads`, `heap_bytes` and `resident_bytes`, each `None` where it cannot tell;
//! - `poll_forgets_resets`, and `COARSE_TIMERS`, which says why a short sleep cannot be precise;
//! - `cheap_socket_pair`, `is_readable`, for a Ring's notification handle, and `evict_from_cache`,
//!   which may do nothing.
//!
//! The rest serves the cases that only this system has.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use ringmark_engine::{Descriptor, socket2::SockRef};
pub use ringmark_system::cpu_time;

pub const NAME: &str = match (cfg!(windows), cfg!(target_os = "macos")) {
    (true, _) => "Windows",
    (_, true) => "macOS",
    _ => "this system",
};

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

pub fn socket(descriptor: &Descriptor) -> SockRef<'_> {
    descriptor.into()
}

pub fn nameless_file() -> std::fs::File {
    ringmark_system::scratch_file(&std::env::temp_dir()).unwrap()
}

/// Raises the limit on descriptors, or skips the case.
pub fn allow_descriptors(count: u64) {
    if ringmark_system::limits::allow_descriptors(count).is_err() {
        crate::support::skip(format!("it needs {count} descriptors; raise `ulimit -Hn`"));
    }
}

//! Everything that differs between systems.
//!
//! A port supplies, under the names exported here:
//!
//! - `default_subjects`;
//! - `spawn_case_process` and `prepare_case_process`, for the two sides of a case's start;
//! - `open_descriptors`, `own_threads`, `heap_bytes`, `resident_bytes` and `cpu_time`, each `None`
//!   where it cannot tell;
//! - `socket`, `handle_of` and `cheap_socket_pair`, which join the engine's types to `socket2`;
//! - `nameless_file`, `poll_forgets_resets`, and `COARSE_TIMERS`, which says why a short sleep cannot be precise;
//! - `is_readable`, for a Ring's notification handle, `allow_descriptors`, and `evict_from_cache`,
//!   which may do nothing.
//!
//! The rest serves the cases that only this system has.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub const NAME: &str = match (cfg!(windows), cfg!(target_os = "macos")) {
    (true, _) => "Windows",
    (_, true) => "macOS",
    _ => "this system",
};

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

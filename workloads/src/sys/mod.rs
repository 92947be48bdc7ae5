//! What a port must supply.
//!
//! - `LocalEndpoint`: a Unix socket, or a pair of pipes; `HAS_LOCAL_ENDPOINTS` says whether there are any.
//! - `LONGEST_BACKLOG`, as `listen` takes it.
//! - `cpu_time`, `free_space`, `page_size`, `scratch_file`, `read_at` and `write_all_at`.
//! - `SharedFile`: a file that other processes can open, and that goes when its maker does.
//! - `file_system`, `resident_share`, `evict` and `no_readahead`, each of which may admit that it cannot.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
#[allow(unsafe_code)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

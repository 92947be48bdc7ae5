//! Limits that can stand in a workload's way.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Raises the soft limit on descriptors to `needed`, for this process and its children.
/// Fails with the hard limit if that is lower.
pub fn allow_descriptors(needed: u64) -> Result<(), u64> {
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_none_or(|soft| soft >= needed) {
        return Ok(());
    }
    let raised = Rlimit {
        current: Some(needed),
        ..limit
    };
    setrlimit(Resource::Nofile, raised).map_err(|_| limit.maximum.unwrap_or(needed))
}

/// The hard limit on descriptors.
pub fn most_descriptors() -> Option<u64> {
    getrlimit(Resource::Nofile).maximum
}

/// In bytes.
pub fn largest_file() -> Option<u64> {
    getrlimit(Resource::Fsize).current
}

/// Grows the table of descriptors now. Once a process has a second thread, Linux pauses it for
/// milliseconds at every doubling. After a failure the table just grows later.
pub fn make_room_for_descriptors(count: u64) {
    if let Ok(highest) = count.saturating_sub(1).try_into() {
        let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stdin(), highest);
    }
}

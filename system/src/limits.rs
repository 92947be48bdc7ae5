//! Limits that can stand in a workload's way. Windows has none of them.

/// Raises the soft limit on descriptors to `needed`, for this process and its children.
/// Fails with the most that is allowed, if that is lower.
pub fn allow_descriptors(needed: u64) -> Result<(), u64> {
    let allowed = rlimit::increase_nofile_limit(needed).map_err(|_| needed)?;
    (allowed >= needed).then_some(()).ok_or(allowed)
}

/// The hard limit on descriptors.
pub fn most_descriptors() -> Option<u64> {
    cfg_select! {
        unix => rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum,
        _ => None,
    }
}

/// In bytes.
pub fn largest_file() -> Option<u64> {
    cfg_select! {
        unix => rustix::process::getrlimit(rustix::process::Resource::Fsize).current,
        _ => None,
    }
}

/// Grows the table of descriptors now. Once a process has a second thread, Linux pauses it for
/// milliseconds at every doubling. After a failure the table just grows later.
pub fn make_room_for_descriptors(_count: u64) {
    #[cfg(unix)]
    if let Ok(highest) = _count.saturating_sub(1).try_into() {
        let _ = rustix::io::fcntl_dupfd_cloexec(std::io::stdin(), highest);
    }
}

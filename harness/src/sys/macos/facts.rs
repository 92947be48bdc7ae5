//! What a reader needs to know about the machine before trusting a figure elsewhere.

use std::path::Path;

use ringmark_reports::Fact;

use super::raw::{sysctl_number, sysctl_text};

pub fn kernel() -> String {
    sysctl_text(c"kern.osrelease").unwrap_or("unknown".into())
}

pub fn cpu_model() -> Option<String> {
    sysctl_text(c"machdep.cpu.brand_string")
}

pub fn details(_cpu: usize) -> Vec<Fact> {
    [
        ("macOS", sysctl_text(c"kern.osproductversion")),
        (
            "memory",
            usable_memory().map(|bytes| format!("{} MiB", bytes >> 20)),
        ),
        (
            "listen backlog limit",
            backlog_limit().map(|limit| limit.to_string()),
        ),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some(Fact::new(name, value?)))
    .collect()
}

/// The type of the file system that holds `dir`, such as `apfs`.
pub fn file_system(dir: &Path) -> Option<String> {
    let name = rustix::fs::statfs(dir).ok()?.f_fstypename;
    let letters = name.into_iter().take_while(|letter| *letter != 0);
    Some(letters.map(|letter| char::from(letter as u8)).collect())
}

/// Threads count against none here, and a worker starts no processes.
pub fn process_limit() -> Option<crate::sys::ProcessLimit> {
    None
}

pub fn backlog_limit() -> Option<u64> {
    sysctl_number(c"kern.ipc.somaxconn")
}

/// In bytes: all of it, since macOS makes room by compressing the rest.
pub fn usable_memory() -> Option<u64> {
    sysctl_number(c"hw.memsize")
}

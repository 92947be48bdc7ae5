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
            sysctl_number(c"hw.memsize").map(|bytes| format!("{} MiB", bytes >> 20)),
        ),
        (
            "listen backlog limit",
            sysctl_number(c"kern.ipc.somaxconn").map(|limit| limit.to_string()),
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

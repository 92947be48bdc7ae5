//! macOS.

pub const COARSE_TIMERS: Option<&str> = Some("macOS lacks a `poll` shorter than a millisecond");

pub fn open_descriptors() -> Option<usize> {
    Some(std::fs::read_dir("/dev/fd").ok()?.count())
}

pub fn own_threads() -> Option<usize> {
    None
}

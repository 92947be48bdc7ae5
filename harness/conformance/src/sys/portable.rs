//! What macOS and Windows share, where Linux has something better.

use ringmark_engine::Descriptor;

/// A case that hangs can outlive a suite that was killed.
pub fn prepare_case_process() {}

pub fn heap_bytes() -> Option<usize> {
    None
}

pub fn evict_from_cache(_file: &Descriptor) {}

pub fn resident_bytes() -> Option<usize> {
    None
}

/// Windows starts and ends threads of its own in every process.
pub fn own_threads() -> Option<usize> {
    None
}

pub const COARSE_TIMERS: Option<&str> = Some(match cfg!(windows) {
    true => "Windows lacks waits shorter than a millisecond",
    false => "macOS lacks a `poll` shorter than a millisecond",
});

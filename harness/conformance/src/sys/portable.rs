//! What macOS and Windows share, where Linux has something better.

use ringmark_engine::poll::SelectorKind;
use ringmark_engine::{BackendKind, Capabilities, Descriptor};

use crate::{RingSettings, Subject};

pub fn default_subjects() -> Vec<Subject> {
    let poll = Subject::poll("poll", SelectorKind::Native);
    let threads = Subject::ring("threads", RingSettings::on(BackendKind::Threads));
    let mixed = Subject::mixed("mixed", SelectorKind::Native, RingSettings::default());
    let threads_files = threads.variant("files", Capabilities::FILES, false);
    if cfg!(windows) {
        let iocp = Subject::ring("iocp", RingSettings::on(BackendKind::Iocp));
        let direct = iocp.variant("direct-data", Capabilities::DIRECT_DATA, true);
        let files = iocp.variant("files", Capabilities::FILES, false);
        vec![poll, iocp, threads, mixed, direct, files, threads_files]
    } else {
        let level = poll.variant("edge", Capabilities::EDGE_REGISTRATIONS, false);
        vec![poll, threads, mixed, level, threads_files]
    }
}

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

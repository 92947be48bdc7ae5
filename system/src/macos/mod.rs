#[allow(unsafe_code)]
mod raw;
pub mod tree;

use super::Shortcoming;

pub fn shortcomings() -> Vec<Shortcoming> {
    vec![Shortcoming {
        name: "no pinning",
        effect: "macOS cannot pin a thread, so --cpus has no effect, subjects may run on cores of different speeds, and one with several threads gets several CPUs",
    }]
}

/// The CPUs can be counted, but not chosen.
pub mod affinity {
    use std::io;

    pub const PINS: bool = false;

    pub fn allowed() -> io::Result<Vec<usize>> {
        Ok((0..std::thread::available_parallelism()?.get()).collect())
    }

    pub fn pin(_cpus: &[usize]) -> io::Result<()> {
        Ok(())
    }

    pub fn siblings(_cpu: usize) -> Option<String> {
        None
    }
}

pub(crate) fn wine() -> Option<String> {
    None
}

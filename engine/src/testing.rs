//! Hooks for tests, which [`RingOptions::faults`](crate::RingOptions::faults) takes.

use std::io;

/// Makes io_uring misbehave in ways that a healthy kernel rarely does.
pub trait Faults {
    /// An error for the creation of the ring.
    fn setup(&mut self) -> Option<io::Error> {
        None
    }

    /// Interferes with an entry into the kernel, which would submit `queued` calls.
    fn enter(&mut self, _queued: u32) -> Option<EnterFault> {
        None
    }

    /// Whether the next read, write or accept answers `EAGAIN` instead of waiting, as on old kernels.
    fn would_block(&mut self) -> bool {
        false
    }
}

/// What goes wrong with one entry into the kernel.
#[derive(Debug)]
pub enum EnterFault {
    /// Nothing is submitted, and the call fails.
    Fail(io::Error),
    /// At most this many calls are submitted.
    Short(u32),
}

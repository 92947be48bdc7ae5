//! Hooks for tests.

use std::io;

/// Has streams take, on any machine and almost from their first call, a path that they would choose later or elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    /// They wait for readiness and make the call, as where system calls are cheap.
    Calls,
    /// They submit operations, as in a crowd where system calls are dear.
    Batches,
    /// They change between the two whenever a second fiber shares their pass.
    Restless,
}

/// Makes io_uring misbehave in ways that a healthy kernel rarely does. See [`RingOptions::faults`](crate::RingOptions::faults).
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

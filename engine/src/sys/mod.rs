//! Everything that differs between systems.
//!
//! A port supplies, under the names exported here:
//!
//! - handles: an owned one, a borrowed one and the plain number ([`RawHandle`]);
//! - `adopt`, which picks the [`Access`] to a descriptor that others may hold too;
//! - the non-blocking calls on sockets and pipes, and the blocking ones on files;
//! - `poll`, and a [`Notifier`] that `poll` and the selectors can watch;
//! - `catch_overflows`, which has a fiber's stack overflow explained before the process ends, and
//!   `has_sign_of_life`, which a thread loses as it ends;
//! - threads that take no signals, and a way to notice a fork;
//! - what a wait of the `polling` crate costs there.
//!
//! `portable` has the rest for a port that brings nothing better: fiber stacks with a guard, and
//! the refusal of waits for children and signals and of reads from the page cache alone.
//!
//! Each function counts the system calls that it makes.

mod access;
#[cfg(target_os = "macos")]
mod apple;
mod count;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(unix)]
#[allow(unsafe_code)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
compile_error!("the engine runs on Linux, macOS and Windows; sys/mod.rs says what a port supplies");

use std::io;
use std::time::{Duration, Instant};

pub(crate) use access::{Access, Adoption, Restore};
#[cfg(target_os = "macos")]
pub(crate) use apple::*;
pub use count::system_calls;
pub(crate) use count::{count, counted};
#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(unix)]
pub use unix::{BorrowedHandle, Handle};
#[cfg(unix)]
pub(crate) use unix::{adopt::*, fork, handle::*, io::*, overflow::*, poll::*, thread::*};
#[cfg(windows)]
pub(crate) use windows::*;
#[cfg(windows)]
pub use windows::{BorrowedHandle, Handle};

use crate::{Events, Interest};

/// Below every fiber's stack. C that is built without stack probes steps over a guard that is
/// smaller than its frame. On Windows all code probes.
#[cfg(unix)]
const GUARD_BYTES: usize = 64 * 1024;

/// A `poll` of so many allocates nothing.
pub(crate) const POLLS_ON_STACK: usize = 32;

/// The time left until `deadline`; `None` for no deadline.
pub(crate) fn time_left(deadline: Option<Instant>) -> Option<Duration> {
    deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

/// No deadline for no timeout, or for one too long to represent.
#[inline]
pub(crate) fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    timeout.and_then(|timeout| Instant::now().checked_add(timeout))
}

#[inline]
pub(crate) fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= Instant::now())
}

pub(crate) fn zero_unless(may_wait: bool, timeout: Option<Duration>) -> Option<Duration> {
    if may_wait {
        timeout
    } else {
        Some(Duration::ZERO)
    }
}

/// What one look finds, if that ends a wait for `interest`.
pub(crate) fn poll_now(handle: RawHandle, interest: Interest) -> io::Result<Option<Events>> {
    let mut seen = None;
    let note = |_, events| seen = Some(events);
    poll(&[(handle, interest)], Some(Duration::ZERO), note)?;
    Ok(seen)
}

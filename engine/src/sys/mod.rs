//! Everything that differs between systems.
//!
//! A port supplies, under the names exported here:
//!
//! - handles: an owned one, a borrowed one and the plain number ([`RawHandle`]);
//! - the non-blocking calls on sockets and pipes, and the blocking ones on files;
//! - `poll`, and a [`Notifier`] that `poll` and the selectors can watch;
//! - fiber stacks with a guard;
//! - threads that take no signals, and a way to notice a fork.
//!
//! Each function counts the system calls that it makes.

mod count;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux;
#[cfg(unix)]
#[allow(unsafe_code)]
mod unix;

pub use count::system_calls;
pub(crate) use count::{count, counted};
#[cfg(target_os = "linux")]
pub(crate) use linux::*;
#[cfg(unix)]
pub use unix::{BorrowedHandle, Handle};
#[cfg(unix)]
pub(crate) use unix::{fork, handle::*, io::*, poll::*, thread::*};

//! Opening a pipe or a terminal again, for a mode of our own.

use rustix::fs::{Mode, OFlags, Stat};

use crate::sys::{self, Handle, RawHandle, counted};
use crate::{Events, Interest};

/// Opening `/dev/ptmx`, `/dev/tty`, `/dev/console` or `/dev/tty0`, or the master of an old-style
/// pseudo-terminal, may give another terminal.
fn is_alias(device: rustix::fs::Dev) -> bool {
    matches!(
        (rustix::fs::major(device), rustix::fs::minor(device)),
        (2 | 5, _) | (4, 0)
    )
}

/// Non-blocking, and otherwise with `flags`. `None` without `/proc`, permission or a free descriptor.
pub(crate) fn reopen(handle: RawHandle, status: &Stat, flags: OFlags) -> Option<Handle> {
    if is_alias(status.st_rdev as _) {
        return None;
    }
    let twin = counted(rustix::fs::open(
        format!("/proc/thread-self/fd/{}", handle.number()),
        (flags & OFlags::RWMODE) | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC,
        Mode::empty(),
    ))
    .ok()?;
    if flags.contains(OFlags::DIRECT) {
        // A pipe's packet mode cannot be asked for in the open.
        let flags = OFlags::DIRECT | OFlags::NONBLOCK;
        counted(rustix::fs::fcntl_setfl(&twin, flags)).ok()?;
    }
    // A named pipe reports no hang-up to a reader that came after its last writer had left.
    let events = sys::poll_now(handle, Interest::Read).ok()?;
    let has_hung_up = events.is_some_and(|events| events.contains(Events::HANG_UP));
    (!has_hung_up).then_some(twin)
}

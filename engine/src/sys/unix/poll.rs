//! `poll(2)`: readiness without a queue.

use std::io;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::sys::{POLL_READ_HANG_UP, POLLS_ON_STACK, RawHandle, counted};
use crate::{Events, Interest};

/// On macOS the timeout is an `int` of milliseconds.
const LONGEST_WAIT: Duration = Duration::from_millis(i32::MAX as u64);

/// The same bits serve `poll`, epoll and io_uring.
const BITS: [(PollFlags, Events); 7] = [
    (PollFlags::IN, Events::READ),
    (PollFlags::OUT, Events::WRITE),
    (PollFlags::PRI, Events::PRIORITY),
    (PollFlags::HUP, Events::HANG_UP),
    (POLL_READ_HANG_UP, Events::READ_HANG_UP),
    (PollFlags::ERR, Events::ERROR),
    (PollFlags::NVAL, Events::ERROR),
];

#[inline]
pub(crate) fn poll_bits(mut wanted: Events) -> PollFlags {
    wanted.set(Events::READ_HANG_UP, wanted.contains(Events::READ));
    let set = BITS.iter().filter(|(_, event)| wanted.contains(*event));
    set.fold(PollFlags::empty(), |all, (bit, _)| all | *bit)
}

#[inline]
pub(crate) fn events_from_bits(bits: u32) -> Events {
    let bits = PollFlags::from_bits_retain(bits as _);
    if bits == PollFlags::IN {
        return Events::READ;
    }
    std::hint::cold_path();
    let set = BITS.iter().filter(|(bit, _)| bits.intersects(*bit));
    set.fold(Events::empty(), |all, (_, event)| all | *event)
}

/// Waits until one of `watched` is ready, and reports those that are, by position.
///
/// The wait may end early, as on a signal, with nothing reported.
pub(crate) fn poll(
    watched: &[(RawHandle, Interest)],
    timeout: Option<Duration>,
    mut report: impl FnMut(usize, Events),
) -> io::Result<()> {
    let mut entries: smallvec::SmallVec<[PollFd<'_>; POLLS_ON_STACK]> = watched
        .iter()
        .map(|(handle, interest)| PollFd::new(handle, poll_bits(interest.event())))
        .collect();
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout.min(LONGEST_WAIT)).ok());
    match counted(rustix::event::poll(&mut entries, timeout.as_ref())) {
        Ok(0) | Err(Errno::INTR) => return Ok(()),
        result => result?,
    };
    for (position, entry) in entries.iter().enumerate() {
        if !entry.revents().is_empty() {
            report(position, events_from_bits(entry.revents().bits() as u32));
        }
    }
    Ok(())
}

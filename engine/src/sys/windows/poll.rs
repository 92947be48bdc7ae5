//! `WSAPoll`: readiness without a queue.

use std::io;
use std::time::Duration;

use smallvec::SmallVec;
use windows_sys::Win32::Networking::WinSock::{
    POLLERR, POLLHUP, POLLNVAL, POLLRDBAND, POLLRDNORM, POLLWRNORM, SOCKET, WSAPOLLFD, WSAPoll,
};

use crate::sys::{RawHandle, check};
use crate::{Events, Interest};

const BITS: [(i16, Events); 6] = [
    (POLLRDNORM, Events::READ),
    (POLLWRNORM, Events::WRITE),
    (POLLRDBAND, Events::PRIORITY),
    (POLLHUP, Events::HANG_UP),
    (POLLERR, Events::ERROR),
    (POLLNVAL, Events::ERROR),
];

/// A timeout as Windows takes it: rounded up, so that a wait never spins, with all ones for none.
pub(crate) fn wait_millis(timeout: Option<Duration>) -> u32 {
    timeout.map_or(u32::MAX, |timeout| {
        timeout.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128) as u32
    })
}

/// Waits until one of `watched` is ready, and reports those that are, by position. A file always is.
///
/// The wait may end early, with nothing reported.
pub(crate) fn poll(
    watched: &[(RawHandle, Interest)],
    mut timeout: Option<Duration>,
    mut report: impl FnMut(usize, Events),
) -> io::Result<()> {
    let mut entries = SmallVec::<[WSAPOLLFD; 4]>::new();
    let mut positions = SmallVec::<[usize; 4]>::new();
    for (position, &(handle, interest)) in watched.iter().enumerate() {
        if handle.is_socket() {
            positions.push(position);
            entries.push(WSAPOLLFD {
                fd: handle.number() as SOCKET,
                events: match interest {
                    Interest::Read => POLLRDNORM,
                    Interest::Write => POLLWRNORM,
                    Interest::Priority => POLLRDBAND,
                },
                revents: 0,
            });
        } else {
            report(position, interest.event());
            timeout = Some(Duration::ZERO);
        }
    }
    // An empty set is an error to `WSAPoll`.
    if entries.is_empty() {
        std::thread::sleep(timeout.unwrap_or(Duration::MAX));
        return Ok(());
    }
    let (len, millis) = (entries.len() as u32, wait_millis(timeout) as i32);
    // SAFETY: the pointer and the length are those of `entries`.
    check(unsafe { WSAPoll(entries.as_mut_ptr(), len, millis) } >= 0)?;
    for (entry, position) in entries.iter().zip(positions) {
        let set = BITS.iter().filter(|(bit, _)| entry.revents & bit != 0);
        let events: Events = set.map(|(_, event)| *event).collect();
        if !events.is_empty() {
            report(position, events);
        }
    }
    Ok(())
}

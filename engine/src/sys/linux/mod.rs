//! What only Linux has, or spells its own way.

mod create;
mod file;
mod notifier;
pub(crate) mod process;
mod reopen;
mod signal_box;
mod signals;
mod stack;

pub(crate) use create::*;
pub(crate) use file::*;
pub(crate) use notifier::Notifier;
pub(crate) use reopen::reopen;
pub(crate) use stack::{Stack, StackArena};

pub(crate) const SEND_FLAGS: rustix::net::SendFlags =
    rustix::net::SendFlags::NOSIGNAL.union(rustix::net::SendFlags::DONTWAIT);
pub(crate) const SEND_CAN_REFUSE_TO_WAIT: bool = true;
pub(crate) const POLL_READ_HANG_UP: rustix::event::PollFlags = rustix::event::PollFlags::RDHUP;
pub(crate) const CAN_READ_CACHED: bool = true;

/// A wait also re-arms and drains the crate's notifier; a timeout adds the setting and arming of its timer.
pub(crate) fn calls_per_polling_wait(has_timeout: bool, _events: usize) -> u64 {
    if has_timeout { 5 } else { 3 }
}

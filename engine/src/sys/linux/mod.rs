//! What only Linux has, or spells its own way.

mod create;
mod file;
mod notifier;
pub(crate) mod process;
mod stack;

pub(crate) use create::*;
pub(crate) use file::*;
pub(crate) use notifier::Notifier;
pub(crate) use stack::{Stack, StackArena};

pub(crate) const SEND_FLAGS: rustix::net::SendFlags = rustix::net::SendFlags::NOSIGNAL;
pub(crate) const POLL_READ_HANG_UP: rustix::event::PollFlags = rustix::event::PollFlags::RDHUP;

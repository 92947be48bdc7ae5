//! What all Unix systems share.

pub(super) mod adopt;
pub(crate) mod fork;
pub(super) mod handle;
pub(super) mod io;
pub(super) mod overflow;
pub(super) mod poll;
pub(super) mod thread;

/// An open descriptor of the system, closed on drop.
pub type Handle = std::os::fd::OwnedFd;

/// A borrowed [`Handle`].
pub type BorrowedHandle<'a> = std::os::fd::BorrowedFd<'a>;

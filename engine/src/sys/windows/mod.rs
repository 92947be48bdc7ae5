//! Windows. Sockets and files are different kinds of handle here, and only sockets can be polled.

#[allow(unsafe_code)]
mod file;
#[allow(unsafe_code)]
mod handle;
#[allow(unsafe_code)]
mod io;
mod notifier;
#[allow(unsafe_code)]
mod overflow;
#[allow(unsafe_code)]
mod poll;
#[allow(unsafe_code)]
mod thread_end;

use std::thread::{self, JoinHandle};

pub(crate) use file::{direct_alignment, make_direct};
pub use handle::{BorrowedHandle, Handle};
pub(crate) use handle::{PortId, RawHandle, borrow_handle, duplicate, set_nonblocking};
pub(crate) use io::*;
pub(crate) use notifier::Notifier;
pub(crate) use overflow::catch_overflows;
pub(crate) use poll::{poll, wait_millis};
pub(crate) use thread_end::has_sign_of_life;

use super::{Access, Adoption};
use crate::DescriptorKind;

/// No call here can ask not to wait, so an adopted socket becomes non-blocking.
pub(crate) fn adopt(handle: RawHandle, kind: DescriptorKind) -> std::io::Result<Adoption> {
    match kind {
        DescriptorKind::File if handle.file().is_ok_and(file::OpenFile::is_direct) => {
            Ok(Adoption::untouched(Access::Uncached))
        }
        DescriptorKind::File => Ok(Adoption::untouched(Access::Plain)),
        _ => Adoption::by_mode(handle, kind),
    }
}

/// The mode cannot be read, but [`adopt`] has set it.
pub(crate) fn is_nonblocking(_socket: RawHandle) -> std::io::Result<bool> {
    Ok(true)
}

/// Nothing that is opened as a file can be polled here.
pub(crate) fn is_stream(_file: RawHandle) -> bool {
    false
}

/// The result of the system call that was just made.
#[inline]
pub(crate) fn check(succeeded: bool) -> std::io::Result<()> {
    // The error is read first: counting uses thread-local storage, which can clear it.
    let result = succeeded
        .then_some(())
        .ok_or_else(std::io::Error::last_os_error);
    super::counted(result)
}

/// Each poll request answers once, and is made again.
pub(crate) fn calls_per_polling_wait(_has_timeout: bool, events: usize) -> u64 {
    1 + events as u64
}

/// There are no signals to block.
#[derive(Clone, Copy)]
pub(crate) struct SignalMask;

impl SignalMask {
    pub fn current() -> Self {
        Self
    }

    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

/// No thread takes signals here.
pub(crate) fn spawn_quiet_thread(
    name: &str,
    body: impl FnOnce() + Send + 'static,
) -> std::io::Result<JoinHandle<()>> {
    thread::Builder::new().name(name.into()).spawn(body)
}

/// There is no fork, so nothing is ever in another process.
pub(crate) mod fork {
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Birthplace;

    impl Birthplace {
        pub fn here() -> Self {
            Self
        }

        #[inline]
        pub fn is_elsewhere(self) -> bool {
            false
        }
    }

    #[derive(Debug)]
    pub(crate) struct KeptFromChildren;

    impl KeptFromChildren {
        pub fn new(_handle: super::RawHandle) -> Self {
            Self
        }
    }
}

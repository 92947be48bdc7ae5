//! Calls that do not wait, on a descriptor whose open file may be shared.
//!
//! Non-blocking mode belongs to the open file, so setting it would break every other holder: the
//! shell whose terminal this is, or a `println!` on a copy. Each kind has its own way around that.

use std::io;
use std::num::NonZeroU16;

use crate::sys::{self, Handle, RawHandle};
use crate::{DescriptorKind, Interest, direct};

/// How calls on a descriptor are kept from waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum Access {
    /// A non-blocking socket or pipe, or a file.
    Plain,
    /// A non-blocking terminal, eventfd or the like. Its reads have boundaries, so none is made ahead.
    Device,
    /// A socket in any mode: each call asks not to wait.
    Socket,
    /// A listener in any mode. An accept has no such flag, so each one sees to the mode first.
    Listener,
    /// It blocks, so a poll comes first. A write is cut to what readiness promises room for.
    Polled { room: Option<NonZeroU16> },
    /// A regular file in the place of a pipe. It is polled too, for those in `/proc` that wait.
    Stored,
    /// A file with direct I/O: even a read that asks not to wait does wait for the device.
    Uncached,
}

/// When a descriptor that the engine made non-blocking becomes blocking again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(crate) enum Restore {
    Never,
    /// A close must not, since a copy that the engine holds elsewhere relies on the mode.
    OnRelease,
    OnClose,
}

/// What it takes to use a descriptor.
pub(crate) struct Adoption {
    pub access: Access,
    /// The same pipe or terminal, opened anew and non-blocking. It is used in place of the original.
    pub twin: Option<Handle>,
    pub restore: Restore,
}

impl Adoption {
    pub fn untouched(access: Access) -> Self {
        Self {
            access,
            twin: None,
            restore: Restore::Never,
        }
    }

    /// Sets non-blocking mode: on what nobody else holds, or where the system has no other way.
    pub fn by_mode(handle: RawHandle, kind: DescriptorKind) -> io::Result<Self> {
        let restore = match sys::set_nonblocking(handle, true)? {
            false => Restore::Never,
            true if kind == DescriptorKind::Pipe => Restore::OnClose,
            true => Restore::OnRelease,
        };
        Ok(Self {
            restore,
            ..Self::untouched(Access::Plain)
        })
    }
}

fn require_readiness(handle: RawHandle, interest: Interest) -> io::Result<()> {
    sys::poll_now(handle, interest)?.ok_or(io::ErrorKind::WouldBlock)?;
    Ok(())
}

impl Access {
    /// Whether a bare `read` or `write` could block.
    pub fn may_block(self) -> bool {
        !matches!(self, Self::Plain | Self::Device | Self::Uncached)
    }

    #[inline(always)]
    pub fn read(self, handle: RawHandle, into: &mut [u8], at: Option<u64>) -> io::Result<usize> {
        match self {
            Self::Plain | Self::Device => sys::read(handle, into, at),
            _ => self.read_with_care(handle, into, at),
        }
    }

    #[cold]
    fn read_with_care(
        self,
        handle: RawHandle,
        into: &mut [u8],
        at: Option<u64>,
    ) -> io::Result<usize> {
        match self {
            Self::Uncached => {
                return sys::read(handle, into, at)
                    .map_err(|error| direct::explain(error, handle, into, at));
            }
            _ if at.is_some() => return sys::read(handle, into, at),
            Self::Socket => return sys::recv(handle, into, false),
            _ => require_readiness(handle, Interest::Read)?,
        }
        if self != Self::Stored {
            // Another reader may have been quicker.
            match sys::read_at_once(handle, into, None) {
                Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
                result => return result,
            }
        }
        sys::read(handle, into, None)
    }

    #[inline(always)]
    pub fn write(self, handle: RawHandle, bytes: &[u8], at: Option<u64>) -> io::Result<usize> {
        match self {
            Self::Plain | Self::Device => sys::write(handle, bytes, at),
            _ => self.write_with_care(handle, bytes, at),
        }
    }

    #[cold]
    fn write_with_care(
        self,
        handle: RawHandle,
        bytes: &[u8],
        at: Option<u64>,
    ) -> io::Result<usize> {
        let len = match self {
            Self::Uncached => {
                return sys::write(handle, bytes, at)
                    .map_err(|error| direct::explain(error, handle, bytes, at));
            }
            _ if at.is_some() => return sys::write(handle, bytes, at),
            Self::Socket => return sys::send(handle, bytes),
            Self::Polled { room: Some(room) } => bytes.len().min(room.get().into()),
            _ => bytes.len(),
        };
        require_readiness(handle, Interest::Write)?;
        sys::write(handle, &bytes[..len], None)
    }

    #[inline]
    pub fn accept(self, listener: RawHandle) -> io::Result<Handle> {
        if self == Self::Listener {
            // Every time, because a sibling that closes its copy puts the mode back.
            sys::set_nonblocking(listener, true)?;
        }
        sys::accept(listener)
    }

    /// For a call that relies on non-blocking mode. A blocking descriptor has that mode only
    /// during the call, and only once it is ready.
    pub fn without_blocking<T>(
        self,
        handle: RawHandle,
        interest: Interest,
        call: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        struct BlocksAgain(RawHandle);
        impl Drop for BlocksAgain {
            fn drop(&mut self) {
                let _ = sys::set_nonblocking(self.0, false);
            }
        }

        if self == Self::Listener {
            sys::set_nonblocking(handle, true)?;
        } else if self.may_block() && !sys::is_nonblocking(handle)? {
            require_readiness(handle, interest)?;
            let _restored = sys::set_nonblocking(handle, true)?.then(|| BlocksAgain(handle));
            return call();
        }
        call()
    }
}

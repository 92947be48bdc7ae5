//! The completion port.

use std::io;
use std::mem::MaybeUninit;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::IO::{
    CreateIoCompletionPort, GetQueuedCompletionStatusEx, OVERLAPPED_ENTRY,
    PostQueuedCompletionStatus,
};

use super::overlapped::Packet;
use crate::sys::{self, PortId, check, counted};

/// Bounds the stack that one call needs. A close can wait on the port from a fiber.
pub(super) const MAX_PACKETS_PER_CALL: usize = 256;

pub(super) struct Port {
    handle: OwnedHandle,
    id: PortId,
}

impl Port {
    pub fn new() -> io::Result<Self> {
        static PORTS_MADE: AtomicU64 = AtomicU64::new(0);
        // With a limit on running threads, a busy owner would keep the pump asleep.
        let any_number_of_threads = u32::MAX;
        // SAFETY: the result is null or a handle that is ours alone.
        let handle = unsafe {
            let port = CreateIoCompletionPort(
                INVALID_HANDLE_VALUE,
                ptr::null_mut(),
                0,
                any_number_of_threads,
            );
            check(!port.is_null())?;
            OwnedHandle::from_raw_handle(port)
        };
        Ok(Self {
            handle,
            id: PortId(PORTS_MADE.fetch_add(1, Relaxed)),
        })
    }

    pub fn id(&self) -> PortId {
        self.id
    }

    /// Has the handle's completions sent here. It fails if they go to any port already.
    pub fn tie(&self, handle: HANDLE) -> io::Result<()> {
        // SAFETY: the system checks both handles, and no memory is named.
        let port = unsafe { CreateIoCompletionPort(handle, self.handle.as_raw_handle(), 0, 0) };
        check(!port.is_null())
    }

    /// Ends a [`take`](Self::take), with [`Packet::WAKE_UP`].
    pub fn wake(&self) {
        // SAFETY: the port is open, and no memory is named.
        counted(unsafe {
            PostQueuedCompletionStatus(self.handle.as_raw_handle(), 0, 0, ptr::null())
        });
    }

    /// Waits for packets, and appends up to `max`. It may return early, with none.
    pub fn take(
        &self,
        timeout: Option<Duration>,
        max: usize,
        packets: &mut Vec<Packet>,
    ) -> io::Result<()> {
        let mut entries =
            [const { MaybeUninit::<OVERLAPPED_ENTRY>::uninit() }; MAX_PACKETS_PER_CALL];
        let mut count = 0;
        // SAFETY: there is room for as many entries as are asked for.
        let succeeded = unsafe {
            GetQueuedCompletionStatusEx(
                self.handle.as_raw_handle(),
                entries.as_mut_ptr().cast(),
                max.min(MAX_PACKETS_PER_CALL) as u32,
                &mut count,
                sys::wait_millis(timeout),
                false.into(),
            )
        };
        if let Err(error) = check(succeeded != 0) {
            let timed_out = error.raw_os_error() == Some(WAIT_TIMEOUT as i32);
            return if timed_out { Ok(()) } else { Err(error) };
        }
        packets.extend(entries[..count as usize].iter().map(|entry| {
            // SAFETY: the system has filled the first `count` entries.
            Packet::of(unsafe { entry.assume_init_ref() }.lpOverlapped)
        }));
        Ok(())
    }
}

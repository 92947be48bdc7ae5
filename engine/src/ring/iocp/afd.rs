//! Readiness through a port: the poll request of the socket driver, AFD.
//!
//! Microsoft does not document it. `select` and `WSAPoll` are built on it, as are libuv, mio and `polling`.

use std::mem::MaybeUninit;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::NtOpenFile;
use windows_sys::Win32::Foundation::{HANDLE, RtlNtStatusToDosError, UNICODE_STRING};
use windows_sys::Win32::Networking::WinSock::{SIO_BASE_HANDLE, SOCKET};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE, SYNCHRONIZE};

use super::port::Port;
use super::winsock::query_socket;
use crate::sys::{RawHandle, counted};
use crate::{Events, Interest};

pub(super) const IOCTL_AFD_POLL: u32 = 0x0001_2024;

const RECEIVE: u32 = 0x001;
const RECEIVE_EXPEDITED: u32 = 0x002;
const SEND: u32 = 0x004;
const DISCONNECT: u32 = 0x008;
const ABORT: u32 = 0x010;
const LOCAL_CLOSE: u32 = 0x020;
const ACCEPT: u32 = 0x080;
const CONNECT_FAIL: u32 = 0x100;

const BITS: [(u32, Events); 6] = [
    (RECEIVE | ACCEPT, Events::READ),
    (SEND, Events::WRITE),
    (RECEIVE_EXPEDITED, Events::PRIORITY),
    (DISCONNECT, Events::READ.union(Events::READ_HANG_UP)),
    (ABORT | LOCAL_CLOSE, Events::HANG_UP),
    (CONNECT_FAIL, Events::ERROR),
];

/// A handle on the driver that is no socket. Its polls can name any socket, whatever port that belongs to.
pub(super) struct Driver(OwnedHandle);

impl Driver {
    pub fn open(port: &Port) -> io::Result<Self> {
        let mut path: Vec<u16> = r"\Device\Afd\Ringmark".encode_utf16().collect();
        let path_bytes = size_of_val(&path[..]) as u16;
        let name = UNICODE_STRING {
            Length: path_bytes,
            MaximumLength: path_bytes,
            Buffer: path.as_mut_ptr(),
        };
        let attributes = OBJECT_ATTRIBUTES {
            Length: size_of::<OBJECT_ATTRIBUTES>() as u32,
            ObjectName: &name,
            ..Default::default()
        };
        let (mut handle, mut status_block) = (ptr::null_mut(), MaybeUninit::uninit());
        let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE;
        // SAFETY: every pointer is to a local that outlives the call. On success the handle is ours alone.
        let handle = unsafe {
            let status = counted(NtOpenFile(
                &mut handle,
                SYNCHRONIZE,
                &attributes,
                status_block.as_mut_ptr(),
                sharing,
                0,
            ));
            if status < 0 {
                return Err(io::Error::from_raw_os_error(
                    RtlNtStatusToDosError(status) as i32
                ));
            }
            OwnedHandle::from_raw_handle(handle)
        };
        port.tie(handle.as_raw_handle())?;
        Ok(Self(handle))
    }

    pub fn handle(&self) -> HANDLE {
        self.0.as_raw_handle()
    }
}

/// `AFD_POLL_INFO` for one socket. The driver writes its answer over the question.
#[derive(Default)]
#[repr(C)]
pub(super) struct PollInfo {
    timeout: i64,
    socket_count: u32,
    exclusive: u32,
    socket: SOCKET,
    bits: u32,
    status: i32,
}

impl PollInfo {
    pub fn new(socket: RawHandle, interest: Interest) -> io::Result<Self> {
        let ending = BITS.iter().filter(|(_, events)| events.satisfy(interest));
        let own = socket.pollable()?.number() as SOCKET;
        Ok(Self {
            timeout: i64::MAX,
            socket_count: 1,
            // A layered provider hides the driver's socket behind one of its own.
            // SAFETY: this question is answered with a socket.
            socket: unsafe { query_socket(socket, SIO_BASE_HANDLE, &()) }.unwrap_or(own),
            bits: ending.fold(0, |all, (bits, _)| all | bits),
            ..Self::default()
        })
    }

    /// What the driver saw, if anything.
    pub fn events(&self) -> Option<Events> {
        let set = BITS.iter().filter(|(bits, _)| self.bits & bits != 0);
        Some(set.map(|(_, events)| *events).collect::<Events>())
            .filter(|events| self.socket_count > 0 && !events.is_empty())
    }
}

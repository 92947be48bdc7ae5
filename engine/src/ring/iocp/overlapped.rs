//! Overlapped calls, and the memory that the system holds for each.
//!
//! A call that has begun gets exactly one packet, also if it succeeds at once or is cancelled.
//! Its record is out of reach from before the call until that packet is taken, and leaks if it never is.

use std::collections::HashMap;
use std::io;
use std::os::windows::io::{AsRawHandle, AsRawSocket};
use std::ptr::{self, NonNull};

use socket2::{Socket, Type};
use windows_sys::Win32::Foundation::{
    ERROR_HANDLE_EOF, ERROR_IO_PENDING, ERROR_LOCK_VIOLATION, ERROR_OPERATION_ABORTED, HANDLE,
    RtlNtStatusToDosError, STATUS_CANCELLED,
};
use windows_sys::Win32::Networking::WinSock::{
    AcceptEx, LPFN_CONNECTEX, SIO_GET_EXTENSION_FUNCTION_POINTER, SO_UPDATE_ACCEPT_CONTEXT,
    SO_UPDATE_CONNECT_CONTEXT, SOCKADDR_STORAGE, SOCKET, WSAESHUTDOWN, WSAGetOverlappedResult,
    WSAID_CONNECTEX, WSARecv, WSASend,
};
use windows_sys::Win32::Storage::FileSystem::{ReadFile, WriteFile};
use windows_sys::Win32::System::IO::{CancelIoEx, DeviceIoControl, OVERLAPPED, OVERLAPPED_0_0};

use super::afd::{self, PollInfo};
use super::winsock::{bind_if_unbound, buffer, query_socket, update_context};
use crate::Output;
use crate::ring::backend::{Key, Reply};
use crate::ring::syscall::{Opcode, Syscall};
use crate::sys::{check, counted};

/// What `AcceptEx` demands for each of the two addresses.
const ADDRESS_ROOM: usize = size_of::<SOCKADDR_STORAGE>() + 16;

/// Names a call by its record's address. It is only ever looked up, so a stranger's packet is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Packet(usize);

impl Packet {
    pub const WAKE_UP: Self = Self(0);

    pub fn of(overlapped: *const OVERLAPPED) -> Self {
        Self(overlapped.addr())
    }
}

/// Everything that the system may write, apart from the operation's buffer.
#[repr(C)]
struct Record {
    overlapped: OVERLAPPED,
    poll: PollInfo,
    addresses: [u8; 2 * ADDRESS_ROOM],
}

struct Flight {
    key: Key,
    call: Syscall,
    /// The handle on which the call was made.
    handle: HANDLE,
    /// The socket that an accept turns into a connection.
    connection: Option<Socket>,
    record: NonNull<Record>,
}

pub(super) struct InFlight {
    driver: afd::Driver,
    flights: HashMap<Packet, Flight>,
    #[expect(clippy::vec_box, reason = "a record is reused at its address")]
    spare: Vec<Box<Record>>,
}

impl InFlight {
    pub fn new(driver: afd::Driver) -> Self {
        Self {
            driver,
            flights: HashMap::new(),
            spare: Vec::new(),
        }
    }

    /// Makes a poll, or a call on a handle that is tied to the port. If no packet will come, it returns the reply.
    pub fn begin(&mut self, key: Key, call: &Syscall) -> Result<Packet, Reply> {
        let mut record = self.spare.pop().unwrap_or_else(|| {
            Box::new(Record {
                overlapped: OVERLAPPED::default(),
                poll: PollInfo::default(),
                addresses: [0; _],
            })
        });
        record.overlapped = OVERLAPPED::default();
        let mut flight = Flight {
            key,
            call: *call,
            handle: call.target.handle.number() as HANDLE,
            connection: None,
            record: NonNull::from(Box::leak(record)),
        };
        match flight.make_call(&self.driver) {
            Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => {
                // SAFETY: the record came from a box, and a call that fails at once keeps no hold on it.
                self.spare
                    .push(unsafe { Box::from_raw(flight.record.as_ptr()) });
                Err(flight.failure(error))
            }
            _ => {
                let packet = Packet::of(flight.overlapped());
                self.flights.insert(packet, flight);
                Ok(packet)
            }
        }
    }

    /// Hurries the packet. It fails only if that is on its way.
    pub fn cancel(&self, packet: Packet) {
        if let Some(flight) = self.flights.get(&packet) {
            // SAFETY: the handle is open and the record alive until the packet is taken.
            counted(unsafe { CancelIoEx(flight.handle, flight.overlapped()) });
        }
    }

    /// Ends the call whose packet has been taken from the port.
    pub fn end(&mut self, packet: Packet) -> Option<(Key, Reply)> {
        let mut flight = self.flights.remove(&packet)?;
        // SAFETY: the record came from a box, and with its packet the system has let go of it.
        let record = unsafe { Box::from_raw(flight.record.as_ptr()) };
        let reply = flight.reply(&record);
        let reply = reply.unwrap_or_else(|error| flight.failure(error));
        self.spare.push(record);
        Some((flight.key, reply))
    }
}

impl Flight {
    fn overlapped(&self) -> *mut OVERLAPPED {
        self.record.as_ptr().cast()
    }

    fn make_call(&mut self, driver: &afd::Driver) -> io::Result<()> {
        let (target, overlapped) = (self.call.target.handle, self.overlapped());
        let (socket, record) = (target.number() as SOCKET, self.record.as_ptr());
        let (no_count, mut count) = (ptr::null_mut(), 0);
        // SAFETY: the record and the operation's memory stay until the packet is taken; see the notes
        // of this module and of `call`. The system reads every other argument before it returns.
        let succeeded = unsafe {
            match self.call.opcode {
                Opcode::Recv(memory, _) => {
                    WSARecv(
                        socket,
                        &buffer(memory),
                        1,
                        no_count,
                        &mut 0,
                        overlapped,
                        None,
                    ) == 0
                }
                Opcode::Send(memory) => {
                    WSASend(socket, &buffer(memory), 1, no_count, 0, overlapped, None) == 0
                }
                Opcode::Accept { .. } => {
                    let domain = counted(target.socket()?.local_addr())?.domain();
                    let connection = counted(Socket::new(domain, Type::STREAM, None))?;
                    let connection = self.connection.insert(connection).as_raw_socket() as SOCKET;
                    let (addresses, room) = (&raw mut (*record).addresses, ADDRESS_ROOM as u32);
                    AcceptEx(
                        socket,
                        connection,
                        addresses.cast(),
                        0,
                        room,
                        room,
                        &mut count,
                        overlapped,
                    ) != 0
                }
                Opcode::Connect(address) => {
                    let address = address.get();
                    bind_if_unbound(target.socket()?, address)?;
                    let connect: LPFN_CONNECTEX =
                        query_socket(target, SIO_GET_EXTENSION_FUNCTION_POINTER, &WSAID_CONNECTEX)?;
                    let connect = connect.ok_or(io::ErrorKind::Unsupported)?;
                    connect(
                        socket,
                        address.as_ptr().cast(),
                        address.len(),
                        ptr::null(),
                        0,
                        &mut count,
                        overlapped,
                    ) != 0
                }
                Opcode::Read(memory, offset) => {
                    (*overlapped).Anonymous.Anonymous = self.aim_at_file(offset)?;
                    ReadFile(
                        self.handle,
                        memory.start(),
                        memory.len(),
                        no_count,
                        overlapped,
                    ) != 0
                }
                Opcode::Write(memory, offset) => {
                    (*overlapped).Anonymous.Anonymous = self.aim_at_file(offset)?;
                    WriteFile(
                        self.handle,
                        memory.start(),
                        memory.len(),
                        no_count,
                        overlapped,
                    ) != 0
                }
                Opcode::Poll { interest, .. } => {
                    (*record).poll = PollInfo::new(target, interest)?;
                    self.handle = driver.handle();
                    let (info, size) = (
                        (&raw mut (*record).poll).cast(),
                        size_of::<PollInfo>() as u32,
                    );
                    DeviceIoControl(
                        self.handle,
                        afd::IOCTL_AFD_POLL,
                        info,
                        size,
                        info,
                        size,
                        no_count,
                        overlapped,
                    ) != 0
                }
                _ => return Err(io::ErrorKind::Unsupported.into()),
            }
        };
        check(succeeded)
    }

    /// Changes to the file's overlapped twin, and splits the offset.
    fn aim_at_file(&mut self, offset: Option<u64>) -> io::Result<OVERLAPPED_0_0> {
        let twin = self.call.target.handle.file()?.overlapped();
        // To the system, some negative offsets mean the end or the position.
        let offset = offset.filter(|offset| i64::try_from(*offset).is_ok());
        let (twin, offset) = twin.zip(offset).ok_or(io::ErrorKind::InvalidInput)?;
        self.handle = twin.as_raw_handle();
        Ok(OVERLAPPED_0_0 {
            Offset: offset as u32,
            OffsetHigh: (offset >> 32) as u32,
        })
    }

    fn reply(&mut self, record: &Record) -> io::Result<Reply> {
        let target = self.call.target.handle;
        let count = record.overlapped.InternalHigh;
        let status = record.overlapped.Internal as i32;
        let output = match self.call.opcode {
            // Bytes that moved before a cancel have moved.
            Opcode::Recv(..) | Opcode::Send(..) if status == STATUS_CANCELLED && count > 0 => {
                Output::Count(count)
            }
            _ if status == STATUS_CANCELLED => return Ok(Reply::Stopped),
            _ if status < 0 => return Err(self.error(&record.overlapped)),
            Opcode::Poll { .. } => match record.poll.events() {
                Some(events) => Output::Events(events),
                None => return Ok(Reply::Stopped),
            },
            Opcode::Accept { .. } => {
                let connection = self.connection.take().expect("an accept has a socket");
                update_context(
                    &connection,
                    SO_UPDATE_ACCEPT_CONTEXT,
                    &(target.number() as SOCKET),
                )
                .map_err(|_| io::ErrorKind::ConnectionReset)?;
                counted(connection.set_nonblocking(true))?;
                Output::Connection(connection.into())
            }
            Opcode::Connect(..) => {
                update_context(target.socket()?, SO_UPDATE_CONNECT_CONTEXT, &())?;
                Output::Nothing
            }
            _ => Output::Count(count),
        };
        Ok(Reply::Done(Ok(output)))
    }

    /// Winsock has its own names for a status: a reset would otherwise be "network name deleted".
    fn error(&self, overlapped: &OVERLAPPED) -> io::Error {
        let target = self.call.target.handle;
        // SAFETY: the call has ended, so this only reads the record.
        let code = unsafe {
            if target.is_socket()
                && WSAGetOverlappedResult(target.number() as SOCKET, overlapped, &mut 0, 0, &mut 0)
                    == 0
            {
                return io::Error::last_os_error();
            }
            RtlNtStatusToDosError(overlapped.Internal as i32)
        };
        io::Error::from_raw_os_error(code as i32)
    }

    /// Some of the system's errors are none to the Ring.
    fn failure(&self, error: io::Error) -> Reply {
        const SHUT_DOWN: u32 = WSAESHUTDOWN as u32;
        let code = error.raw_os_error().unwrap_or(0) as u32;
        Reply::Done(match (code, self.call.opcode) {
            (ERROR_OPERATION_ABORTED, _) => return Reply::Stopped,
            (ERROR_HANDLE_EOF, Opcode::Read(..)) | (SHUT_DOWN, Opcode::Recv(..)) => {
                Ok(Output::Count(0))
            }
            // The lock may be the file's own, which its twin does not share. A worker tries again.
            (ERROR_LOCK_VIOLATION, _) => Err(io::ErrorKind::WouldBlock.into()),
            _ => Err(error),
        })
    }
}

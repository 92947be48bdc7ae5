//! Calls to submission entries, and completion entries to answers.

use std::os::fd::{FromRawFd, OwnedFd};
use std::{io, ptr};

use io_uring::types::{Fd, FsyncFlags};
use io_uring::{cqueue, opcode, squeue};
use rustix::event::PollFlags;

use super::buffers::BUFFER_GROUP;
use crate::queue::SyncScope;
use crate::queue::ledger::TOKEN_BITS;
use crate::ring::backend::{Answer, Chunk, Key, Reply};
use crate::ring::syscall::{Opcode, Syscall};
use crate::sys::{self, RawHandle};
use crate::{Attempt, DescriptorKind, Interest, Output, Token};

/// The top bits of an entry's user data say what the rest is.
mod class {
    pub const NOTHING: u64 = 0;
    pub const WAKER: u64 = 1;
    pub const OPERATION: u64 = 2;
    pub const CONNECTIONS: u64 = 3;
    pub const BYTES: u64 = 4;
    /// And the next two, by interest.
    pub const POLL: u64 = 5;
}

/// `IORING_RECVSEND_POLL_FIRST`: skips the attempt that would only say EAGAIN.
const POLL_FIRST: u16 = 1;
const AT_POSITION: u64 = u64::MAX;
const ACCEPT_FLAGS: i32 = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;

/// An entry that is safe to push: it names no memory but that of a [`Syscall`].
pub(super) struct Submission(squeue::Entry);

#[inline]
fn user_data(key: Key) -> u64 {
    let (class, rest) = match key {
        Key::Operation(token) => (class::OPERATION, token.0),
        Key::Connections(index) => (class::CONNECTIONS, index.into()),
        Key::Bytes(index) => (class::BYTES, index.into()),
        Key::Poll(index, interest) => (class::POLL + interest as u64, index.into()),
    };
    class << TOKEN_BITS | rest
}

fn poll(handle: RawHandle, interest: Interest, multishot: bool) -> squeue::Entry {
    let mut bits = sys::poll_bits(interest.event());
    // io_uring ignores a wake-up that matches only by PRI. A socket's wake-ups carry this bit too.
    bits.set(PollFlags::RDBAND, interest == Interest::Priority);
    opcode::PollAdd::new(Fd(handle.number()), bits.bits().into())
        .multi(multishot)
        .build()
}

impl Submission {
    #[inline]
    pub fn entry(&self) -> &squeue::Entry {
        &self.0
    }

    /// Takes the descriptor's number as that of a registered file.
    #[inline]
    pub fn on_fixed_file(self, is_fixed: bool) -> Self {
        if is_fixed {
            Self(self.0.flags(squeue::Flags::FIXED_FILE))
        } else {
            self
        }
    }

    pub fn nop() -> Self {
        Self(opcode::Nop::new().build())
    }

    /// Two no-ops in a chain. The kernel starts the second as task work.
    pub fn task_work() -> [Self; 2] {
        let first = Self::nop().0.flags(squeue::Flags::IO_LINK);
        [Self(first), Self::nop()]
    }

    pub fn waker(handle: RawHandle) -> Self {
        Self(poll(handle, Interest::Read, true).user_data(class::WAKER << TOKEN_BITS))
    }

    pub fn cancel(key: Key) -> Self {
        let cancel = opcode::AsyncCancel::new(user_data(key)).build();
        Self(cancel.flags(squeue::Flags::SKIP_SUCCESS))
    }

    #[inline(always)]
    pub fn call(key: Key, call: &Syscall, attempt: Attempt) -> Self {
        let handle = call.target.handle;
        let fd = Fd(handle.number());
        let hint = if attempt == Attempt::None {
            0
        } else {
            POLL_FIRST
        };
        let entry = match call.opcode {
            Opcode::Poll {
                interest,
                multishot,
            } => poll(handle, interest, multishot),
            Opcode::Accept { multishot: true } => {
                opcode::AcceptMulti::new(fd).flags(ACCEPT_FLAGS).build()
            }
            Opcode::Accept { multishot: false } => {
                opcode::Accept::new(fd, ptr::null_mut(), ptr::null_mut())
                    .flags(ACCEPT_FLAGS)
                    .build()
            }
            Opcode::RecvAhead if call.target.kind == DescriptorKind::Pipe => {
                opcode::ReadMulti::new(fd, 0, BUFFER_GROUP)
                    .offset(AT_POSITION)
                    .build()
            }
            Opcode::RecvAhead => opcode::RecvMulti::new(fd, BUFFER_GROUP).build(),
            Opcode::Recv(memory, peek) => opcode::Recv::new(fd, memory.start(), memory.len())
                .flags(if peek { libc::MSG_PEEK } else { 0 })
                .ioprio(hint)
                .build(),
            Opcode::Send(memory) => opcode::Send::new(fd, memory.start(), memory.len())
                .flags(libc::MSG_NOSIGNAL)
                .build(),
            Opcode::Connect(address) => {
                opcode::Connect::new(fd, address.get().as_ptr().cast(), address.get().len()).build()
            }
            Opcode::Read(memory, offset) => opcode::Read::new(fd, memory.start(), memory.len())
                .offset(offset.unwrap_or(AT_POSITION))
                .build(),
            Opcode::Write(memory, offset) => opcode::Write::new(fd, memory.start(), memory.len())
                .offset(offset.unwrap_or(AT_POSITION))
                .build(),
            Opcode::Sync(SyncScope::All) => opcode::Fsync::new(fd).build(),
            Opcode::Sync(SyncScope::Data) => {
                opcode::Fsync::new(fd).flags(FsyncFlags::DATASYNC).build()
            }
        };
        Self(entry.user_data(user_data(key)))
    }
}

pub(super) enum Purpose {
    Answer(Key),
    Waker { ended: bool },
    Nothing,
}

#[inline]
pub(super) fn purpose(completion: &cqueue::Entry) -> Purpose {
    let more = cqueue::more(completion.flags());
    let rest = completion.user_data() & ((1 << TOKEN_BITS) - 1);
    let key = match completion.user_data() >> TOKEN_BITS {
        class::NOTHING => return Purpose::Nothing,
        class::WAKER => return Purpose::Waker { ended: !more },
        class::OPERATION => Key::Operation(Token(rest)),
        class::CONNECTIONS => Key::Connections(rest as u32),
        class::BYTES => Key::Bytes(rest as u32),
        poll => Key::Poll(rest as u32, Interest::ALL[(poll - class::POLL) as usize]),
    };
    Purpose::Answer(key)
}

/// Call it once for each completion, with its own key: an accept's descriptor becomes owned here.
#[inline]
pub(super) fn answer(key: Key, completion: &cqueue::Entry) -> Answer {
    let (result, more) = (completion.result(), cqueue::more(completion.flags()));
    let reply = match (key, cqueue::buffer_select(completion.flags())) {
        (_, Some(id)) if result >= 0 => Reply::Chunk(Chunk {
            id,
            len: result as usize,
        }),
        _ if result == -libc::ECANCELED => Reply::Stopped,
        (Key::Bytes(_), _) if result == -libc::ENOBUFS => Reply::Stopped,
        _ if result < 0 => Reply::Done(Err(io::Error::from_raw_os_error(-result))),
        // SAFETY: the kernel has just made this descriptor for an accept of ours, and says so once.
        (Key::Connections(_), _) => Reply::Done(Ok(Output::Connection(unsafe {
            OwnedFd::from_raw_fd(result)
        }))),
        (Key::Poll(..), _) => Reply::Done(Ok(Output::Events(sys::events_from_bits(result as u32)))),
        _ => Reply::Done(Ok(Output::Count(result as usize))),
    };
    Answer { key, reply, more }
}

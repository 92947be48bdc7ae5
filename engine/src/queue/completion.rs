//! How an operation ends.

use std::io::{self, SeekFrom};
use std::net::IpAddr;
use std::process::ExitStatus;

use super::{DescriptorKind, Events, Operation};
use crate::sys::{self, Handle};

/// An operation that has ended, with everything that it owned.
#[derive(Debug)]
pub struct Completion {
    /// The submitted operation. If file work timed out, its buffer stays with the orphan and this one is empty.
    pub operation: Operation,
    /// The request's tag.
    pub tag: u64,
    /// How it ended.
    pub status: Status,
}

/// How an operation ended.
#[derive(Debug)]
pub enum Status {
    /// It ran. Failures are Done too.
    Done(io::Result<Output>),
    /// The descriptor is ready and nothing was performed: the submitter makes the call.
    Ready,
    /// The deadline came first. No bytes moved on a socket or pipe; file work may still go on.
    Timeout,
    /// This queue cannot do it: the submitter does it itself, blocking the thread.
    Unsupported,
}

/// What a successful operation produced.
#[derive(Debug)]
pub enum Output {
    /// A Timer, a Connect or an Fsync.
    Nothing,
    /// How many bytes moved, from the start of the buffer's window.
    Count(usize),
    /// What a Poll saw.
    Events(Events),
    /// The positions of an Any's finished members, in order.
    Members(Vec<usize>),
    /// An accepted socket, non-blocking and close-on-exec.
    Connection(Handle),
    /// A host's addresses.
    Addresses(Vec<IpAddr>),
    /// An address's name.
    Name(String),
    /// A child that has ended.
    Child(ChildExit),
    /// A signal, which is no longer pending.
    Signal(Signal),
}

/// A child that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChildExit {
    /// Its process id.
    pub pid: u32,
    /// How it ended.
    pub status: ExitStatus,
}

/// A signal that was received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal {
    /// Which signal, such as `SIGTERM`.
    pub number: i32,
    /// Why it was sent: the `si_code` of `sigaction(2)`.
    pub code: i32,
    /// The process that sent it.
    pub sender_pid: u32,
    /// The user who sent it.
    pub sender_uid: u32,
}

impl Status {
    #[inline]
    pub(crate) fn done(output: Output) -> Self {
        Self::Done(Ok(output))
    }

    /// Whether it is one of the common ends of a transfer, which have nothing to drop.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Ready | Self::Done(Ok(Output::Count(_))))
    }

    pub(crate) fn failed(error: impl Into<io::Error>) -> Self {
        Self::Done(Err(error.into()))
    }
}

impl Completion {
    /// Undoes a completion that nobody will look at, so that nothing is lost.
    ///
    /// Received bytes, a reset and an accepted connection go back to the descriptor for its next
    /// read or accept; a file's position moves back; a signal becomes pending again.
    pub fn salvage(self) {
        let Status::Done(result) = self.status else {
            return;
        };
        match (self.operation, result) {
            (
                Operation::Read {
                    descriptor, offset, ..
                },
                result,
            ) if descriptor.kind() == DescriptorKind::File => {
                if let (None, Ok(Output::Count(count))) = (offset, result) {
                    // It cannot fail: the read has just moved the position this far.
                    let _ = sys::seek(descriptor.raw(), SeekFrom::Current(-(count as i64)));
                }
            }
            (
                Operation::Recv {
                    descriptor,
                    buffer,
                    peek: false,
                }
                | Operation::Read {
                    descriptor, buffer, ..
                },
                Ok(Output::Count(count)),
            ) => descriptor.unread(&buffer[..count.min(buffer.len())]),
            // The system reports a reset once, and then plain end-of-file.
            (Operation::Recv { descriptor, .. }, Err(error))
                if error.kind() == io::ErrorKind::ConnectionReset =>
            {
                descriptor.keep_error(error);
            }
            (Operation::Accept { descriptor }, Ok(Output::Connection(connection))) => {
                descriptor.unaccept(connection)
            }
            (_, Ok(Output::Signal(signal))) => sys::process::restore_signal(signal),
            _ => {}
        }
    }
}

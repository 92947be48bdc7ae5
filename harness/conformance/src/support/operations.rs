//! Requests in a word, and what their completions hold.

use std::io::Read;
use std::time::Duration;

use ringmark_engine::queue::{Handle, SyncScope};
use ringmark_engine::{
    Completion, Descriptor, Interest, Member, Operation, Output, Request, Status,
};

use super::{after, eventually, fail};
use crate::sys;

const READ_BYTES: usize = 256;

pub fn timer(duration: Duration) -> Request {
    Request::new(Operation::Timer).until(after(duration))
}

pub fn poll(descriptor: &Descriptor, interest: Interest) -> Request {
    Request::new(Operation::Poll {
        descriptor: descriptor.clone(),
        interest,
    })
}

pub fn any(members: impl IntoIterator<Item = Member>) -> Request {
    Request::new(Operation::Any {
        members: members.into_iter().collect(),
    })
}

pub fn recv(socket: &Descriptor) -> Request {
    recv_into(socket, READ_BYTES, false)
}

pub fn recv_into(socket: &Descriptor, room: usize, peek: bool) -> Request {
    Request::new(Operation::Recv {
        descriptor: socket.clone(),
        buffer: vec![0; room].into(),
        peek,
    })
}

pub fn send(socket: &Descriptor, bytes: impl Into<Vec<u8>>) -> Request {
    Request::new(Operation::Send {
        descriptor: socket.clone(),
        buffer: bytes.into().into(),
    })
}

pub fn accept(listener: &Descriptor) -> Request {
    Request::new(Operation::Accept {
        descriptor: listener.clone(),
    })
}

pub fn read(descriptor: &Descriptor, room: usize, offset: Option<u64>) -> Request {
    Request::new(Operation::Read {
        descriptor: descriptor.clone(),
        buffer: vec![0; room].into(),
        offset,
    })
}

pub fn write(descriptor: &Descriptor, bytes: impl Into<Vec<u8>>, offset: Option<u64>) -> Request {
    Request::new(Operation::Write {
        descriptor: descriptor.clone(),
        buffer: bytes.into().into(),
        offset,
    })
}

pub fn fsync(file: &Descriptor) -> Request {
    Request::new(Operation::Fsync {
        descriptor: file.clone(),
        scope: SyncScope::All,
    })
}

pub fn tags(completions: &[Completion]) -> Vec<u64> {
    completions
        .iter()
        .map(|completion| completion.tag)
        .collect()
}

/// The bytes of a read: from its buffer after Done, and from the socket after Ready.
#[track_caller]
pub fn received(completion: Completion) -> Vec<u8> {
    match (completion.status, completion.operation) {
        (Status::Done(Ok(Output::Count(count))), operation) => {
            operation.into_buffer()[..count].to_vec()
        }
        (
            Status::Ready,
            Operation::Recv {
                descriptor,
                mut buffer,
                ..
            },
        ) => {
            let count = (&*sys::socket(&descriptor)).read(&mut buffer).unwrap();
            buffer[..count].to_vec()
        }
        (status, _) => fail("a read that is Done or Ready", format_args!("{status:?}")),
    }
}

/// How many bytes a send moved: its count after Done, and the call's after Ready.
#[track_caller]
pub fn sent(completion: Completion) -> usize {
    match (completion.status, completion.operation) {
        (Status::Done(Ok(Output::Count(count))), _) => count,
        (Status::Ready, Operation::Send { descriptor, buffer }) => {
            sys::socket(&descriptor).send(&buffer).unwrap()
        }
        (status, _) => fail("a send that is Done or Ready", format_args!("{status:?}")),
    }
}

/// The connection of an accept: its output after Done, and the call's after Ready.
#[track_caller]
pub fn accepted(completion: Completion) -> Handle {
    match (completion.status, completion.operation) {
        (Status::Done(Ok(Output::Connection(connection))), _) => connection,
        (Status::Ready, Operation::Accept { descriptor }) => {
            let mut connection = None;
            eventually("a connection after Ready", || {
                connection = sys::socket(&descriptor).accept().ok();
                connection.is_some()
            });
            connection.unwrap().0.into()
        }
        (status, _) => fail(
            "an accept that is Done or Ready",
            format_args!("{status:?}"),
        ),
    }
}

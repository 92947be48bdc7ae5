//! The engine's streams and files, through either of their two sets of calls.

use std::future::ready;
use std::io::{self, Read, Write};
use std::time::Duration;

use ringmark_engine::stream::{Source, kind};
use ringmark_engine::{self as engine, TcpStream};

use super::local::Local;
use crate::buffer::{Buffer, Parts};
use crate::endpoint::Endpoint;
use crate::runtime::{File, Stream, SyncScope};

#[derive(Clone, Copy)]
pub enum Calls {
    Owned,
    /// Those that borrow a slice, as `std::io::Read` and `Write` do.
    Std,
}

pub enum Connection {
    Tcp(TcpStream),
    /// Boxed, or its two pipes would double the stack that every TCP stream takes.
    Local(Box<Local>),
}

impl Connection {
    pub fn adopt(endpoint: Endpoint) -> io::Result<Self> {
        Ok(match endpoint {
            Endpoint::Tcp(socket) => Self::Tcp(TcpStream::from_std(socket)?),
            Endpoint::Local(local) => Local::adopt(local).map(Box::new).map(Self::Local)?,
        })
    }

    /// What is read, and what is written.
    fn sources(&self) -> (&Source, &Source) {
        match self {
            Self::Tcp(socket) => (socket, socket),
            Self::Local(local) => local.sources(),
        }
    }
}

pub struct FiberStream {
    connection: Connection,
    calls: Calls,
}

impl FiberStream {
    pub fn new(connection: Connection, calls: Calls, timeout: Option<Duration>) -> Self {
        let (reader, writer) = connection.sources();
        reader.set_read_timeout(timeout);
        writer.set_write_timeout(timeout);
        Self { connection, calls }
    }

    pub fn reader(&self) -> &Source {
        self.connection.sources().0
    }
}

/// The work is done in the call, which spares each one a state machine.
impl Stream for FiberStream {
    #[inline(always)]
    fn read(&mut self, buffer: &mut Buffer) -> impl Future<Output = io::Result<usize>> {
        let outcome = match &self.connection {
            Connection::Tcp(socket) => self.calls.read(socket, buffer),
            Connection::Local(local) => local.read(self.calls, buffer),
        };
        ready(buffer.grow(outcome))
    }

    #[inline(always)]
    fn write_all(&mut self, buffer: &mut Buffer) -> impl Future<Output = io::Result<()>> {
        ready(match &self.connection {
            Connection::Tcp(socket) => self.calls.write_all(socket, buffer),
            Connection::Local(local) => local.write_all(self.calls, buffer),
        })
    }
}

impl Calls {
    #[inline]
    pub fn read(
        self,
        mut stream: &engine::stream::Stream<impl kind::Readable>,
        buffer: &mut Buffer,
    ) -> io::Result<usize> {
        match self {
            Self::Owned => with_space(buffer, |space| stream.read_owned(space)),
            Self::Std => stream.read(buffer.space()),
        }
    }

    #[inline]
    pub fn write_all(
        self,
        mut stream: &engine::stream::Stream<impl kind::Writable>,
        buffer: &mut Buffer,
    ) -> io::Result<()> {
        match self {
            Self::Owned => with_filled(buffer, 0, |bytes| stream.write_all_owned(bytes)),
            Self::Std => stream.write_all(buffer),
        }
    }
}

#[inline]
fn with_space<T>(buffer: &mut Buffer, call: impl FnOnce(engine::Buffer) -> (T, Vec<u8>)) -> T {
    buffer.lend_now(|block, parts| call(engine::Buffer::window(block, parts.space)))
}

#[inline]
fn with_filled<T>(
    buffer: &mut Buffer,
    from: usize,
    call: impl FnOnce(engine::Buffer) -> (T, Vec<u8>),
) -> T {
    buffer.lend_now(|block, Parts { filled, .. }| {
        call(engine::Buffer::window(
            block,
            filled.start + from..filled.end,
        ))
    })
}

pub struct FiberFile {
    pub file: engine::File,
    pub calls: Calls,
}

impl File for FiberFile {
    #[inline]
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        let outcome = match self.calls {
            Calls::Owned => with_space(buffer, |space| self.file.read_at_owned(space, offset)),
            Calls::Std => self.file.read_at(buffer.space(), offset),
        };
        buffer.grow(outcome)
    }

    async fn write_and_sync(
        &mut self,
        buffer: &mut Buffer,
        offset: u64,
        scope: SyncScope,
    ) -> io::Result<()> {
        let mut written = 0;
        while written < buffer.len() {
            let position = offset + written as u64;
            written += match self.calls {
                Calls::Owned => with_filled(buffer, written, |bytes| {
                    self.file.write_at_owned(bytes, position)
                }),
                Calls::Std => self.file.write_at(&buffer[written..], position),
            }
            .and_then(|count| {
                if count == 0 {
                    Err(io::ErrorKind::WriteZero.into())
                } else {
                    Ok(count)
                }
            })?;
        }
        match scope {
            SyncScope::All => self.file.sync_all(),
            SyncScope::Data => self.file.sync_data(),
        }
    }
}

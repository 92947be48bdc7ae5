//! The engine's streams and files, through either of their two sets of calls.

use std::io::{self, Read, Write};
use std::time::Duration;

use ringmark_engine::{
    self as engine, PipeReader, PipeWriter, Source, TcpStream, UnixStream, kind,
};

use crate::buffer::Buffer;
use crate::endpoint::Endpoint;
use crate::runtime::{File, Stream};
use crate::sys::LocalEndpoint;

#[derive(Clone, Copy)]
pub enum Calls {
    Owned,
    /// Those that borrow a slice, as `std::io::Read` and `Write` do.
    Std,
}

pub enum Connection {
    Tcp(TcpStream),
    Unix(UnixStream),
    Pipes(PipeReader, PipeWriter),
}

impl Connection {
    pub fn adopt(endpoint: Endpoint) -> io::Result<Self> {
        Ok(match endpoint {
            Endpoint::Tcp(socket) => Self::Tcp(TcpStream::from_std(socket)?),
            Endpoint::Local(LocalEndpoint::Socket(socket)) => {
                Self::Unix(UnixStream::from_std(socket)?)
            }
            Endpoint::Local(LocalEndpoint::Pipes(reader, writer)) => {
                Self::Pipes(PipeReader::from_std(reader)?, PipeWriter::from_std(writer)?)
            }
        })
    }

    pub fn unix_sockets() -> io::Result<[Self; 2]> {
        Ok(<[_; 2]>::from(UnixStream::pair()?).map(Self::Unix))
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        let ((far_reader, near_writer), (near_reader, far_writer)) =
            (engine::pipe()?, engine::pipe()?);
        Ok([
            Self::Pipes(near_reader, near_writer),
            Self::Pipes(far_reader, far_writer),
        ])
    }

    /// What is read, and what is written.
    fn sources(&self) -> (&Source, &Source) {
        match self {
            Self::Tcp(socket) => (socket, socket),
            Self::Unix(socket) => (socket, socket),
            Self::Pipes(reader, writer) => (reader, writer),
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

impl Stream for FiberStream {
    #[inline]
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        let outcome = match &self.connection {
            Connection::Tcp(socket) => self.calls.read(socket, buffer),
            Connection::Unix(socket) => self.calls.read(socket, buffer),
            Connection::Pipes(reader, _) => self.calls.read(reader, buffer),
        };
        buffer.grow(outcome)
    }

    #[inline]
    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        match &self.connection {
            Connection::Tcp(socket) => self.calls.write_all(socket, buffer),
            Connection::Unix(socket) => self.calls.write_all(socket, buffer),
            Connection::Pipes(_, writer) => self.calls.write_all(writer, buffer),
        }
    }
}

impl Calls {
    #[inline]
    fn read(
        self,
        mut stream: &engine::Stream<impl kind::Readable>,
        buffer: &mut Buffer,
    ) -> io::Result<usize> {
        match self {
            Self::Owned => with_space(buffer, |space| stream.read_owned(space)),
            Self::Std => stream.read(buffer.space()),
        }
    }

    #[inline]
    fn write_all(
        self,
        mut stream: &engine::Stream<impl kind::Writable>,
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
    buffer.lend_now(|block, filled| {
        let space = filled..block.len();
        call(engine::Buffer::window(block, space))
    })
}

#[inline]
fn with_filled<T>(
    buffer: &mut Buffer,
    from: usize,
    call: impl FnOnce(engine::Buffer) -> (T, Vec<u8>),
) -> T {
    buffer.lend_now(|block, filled| call(engine::Buffer::window(block, from..filled)))
}

pub struct FiberFile {
    pub file: engine::File,
    pub calls: Calls,
}

impl File for FiberFile {
    #[inline]
    async fn read_at(&mut self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        let outcome = match self.calls {
            Calls::Owned => with_space(buffer, |space| self.file.read_at_owned(space, offset)),
            Calls::Std => self.file.read_at(buffer.space(), offset),
        };
        buffer.grow(outcome)
    }

    async fn write_and_sync(&mut self, buffer: &mut Buffer, offset: u64) -> io::Result<()> {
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
        self.file.sync_all()
    }
}

//! The engine's Unix sockets and pipes.

use std::io;

use ringmark_engine::stream::Source;
use ringmark_engine::{PipeReader, PipeWriter, UnixStream, pipe};

use super::streams::Calls;
use crate::buffer::Buffer;
use crate::sys::LocalEndpoint;

pub enum Local {
    Unix(UnixStream),
    Pipes(PipeReader, PipeWriter),
}

impl Local {
    pub fn adopt(endpoint: LocalEndpoint) -> io::Result<Self> {
        Ok(match endpoint {
            LocalEndpoint::Socket(socket) => Self::Unix(UnixStream::from_std(socket)?),
            LocalEndpoint::Pipes(reader, writer) => {
                // Nobody else holds them. A blocking one would be opened a second time.
                rustix::io::ioctl_fionbio(&reader, true)?;
                rustix::io::ioctl_fionbio(&writer, true)?;
                Self::Pipes(PipeReader::from_std(reader)?, PipeWriter::from_std(writer)?)
            }
        })
    }

    pub fn unix_sockets() -> io::Result<[Self; 2]> {
        Ok(<[_; 2]>::from(UnixStream::pair()?).map(Self::Unix))
    }

    pub fn pipes() -> io::Result<[Self; 2]> {
        let ((far_reader, near_writer), (near_reader, far_writer)) = (pipe()?, pipe()?);
        Ok([
            Self::Pipes(near_reader, near_writer),
            Self::Pipes(far_reader, far_writer),
        ])
    }

    /// What is read, and what is written.
    pub fn sources(&self) -> (&Source, &Source) {
        match self {
            Self::Unix(socket) => (socket, socket),
            Self::Pipes(reader, writer) => (reader, writer),
        }
    }

    #[inline]
    pub fn read(&self, calls: Calls, buffer: &mut Buffer) -> io::Result<usize> {
        match self {
            Self::Unix(socket) => calls.read(socket, buffer),
            Self::Pipes(reader, _) => calls.read(reader, buffer),
        }
    }

    #[inline]
    pub fn write_all(&self, calls: Calls, buffer: &mut Buffer) -> io::Result<()> {
        match self {
            Self::Unix(socket) => calls.write_all(socket, buffer),
            Self::Pipes(_, writer) => calls.write_all(writer, buffer),
        }
    }
}

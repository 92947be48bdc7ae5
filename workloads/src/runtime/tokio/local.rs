//! tokio's Unix sockets and pipes.

use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

use super::within;
use crate::sys::LocalEndpoint;

pub enum Local {
    Unix(UnixStream),
    Pipes(pipe::Receiver, pipe::Sender),
}

impl Local {
    pub fn adopt(endpoint: LocalEndpoint) -> io::Result<Self> {
        Ok(match endpoint {
            LocalEndpoint::Socket(socket) => {
                socket.set_nonblocking(true)?;
                Self::Unix(UnixStream::from_std(socket)?)
            }
            LocalEndpoint::Pipes(reader, writer) => Self::Pipes(
                pipe::Receiver::from_owned_fd(reader.into())?,
                pipe::Sender::from_owned_fd(writer.into())?,
            ),
        })
    }

    pub fn poll_read_ready(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            Self::Unix(socket) => socket.poll_read_ready(context),
            Self::Pipes(reader, _) => reader.poll_read_ready(context),
        }
    }

    #[inline]
    pub async fn read(&mut self, timeout: Option<Duration>, space: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Unix(socket) => within(timeout, socket.read(space)).await,
            Self::Pipes(reader, _) => within(timeout, reader.read(space)).await,
        }
    }

    #[inline]
    pub async fn write_all(&mut self, timeout: Option<Duration>, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Unix(socket) => within(timeout, socket.write_all(bytes)).await,
            Self::Pipes(_, writer) => within(timeout, writer.write_all(bytes)).await,
        }
    }
}

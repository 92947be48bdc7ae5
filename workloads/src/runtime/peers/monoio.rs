//! monoio on io_uring. It has no multishot operations.

use std::convert::Infallible;
use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use monoio::buf::{IoBuf, IoBufMut};
use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
use monoio::net::{TcpListener, TcpStream, UnixStream};
use monoio::{IoUringDriver, RuntimeBuilder, fs};

use super::{refused, ring_entries};
use crate::buffer::Buffer;
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::runtime::{File, Job, Outcome, Runtime, Stream, SyncScope, WakerSignal, ready_on};
use crate::sys::LocalEndpoint;

/// The offset that means "wherever the descriptor is", as a pipe needs.
const NO_OFFSET: u64 = u64::MAX;

pub fn launch(job: Job<'_>) -> Result<Outcome> {
    let entries = ring_entries(job.shape);
    let mut ring = io_uring_of_monoio::IoUring::builder();
    ring.setup_coop_taskrun().setup_cqsize(entries * 8);
    let builder = RuntimeBuilder::<IoUringDriver>::new()
        .with_entries(entries)
        .uring_builder(ring);
    let timers = job.shape.timers;
    let job = job.run(Monoio, ready_on("io_uring"));
    let outcome = if timers {
        builder
            .enable_timer()
            .build()
            .map(|mut runtime| runtime.block_on(job))
    } else {
        builder.build().map(|mut runtime| runtime.block_on(job))
    };
    outcome.map_err(|error| refused("monoio", &error))?
}

#[derive(Clone)]
struct Monoio;

enum Connection {
    Tcp(TcpStream),
    Unix(UnixStream),
    /// monoio's own pipe type can only be spliced.
    Pipes(fs::File, fs::File),
}

struct MonoioStream {
    connection: Connection,
    timeout: Option<Duration>,
}

impl Runtime for Monoio {
    type Stream = MonoioStream;
    type Listener = TcpListener;
    type File = fs::File;
    type Signal = WakerSignal;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()> {
        monoio::spawn(task);
        Ok(())
    }

    async fn sleep_until(&self, deadline: Instant) {
        monoio::time::sleep_until(deadline.into()).await;
    }

    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<MonoioStream> {
        let as_file = |end: OwnedFd| fs::File::from_std(end.into());
        let connection = match endpoint {
            Endpoint::Tcp(socket) => Connection::Tcp(TcpStream::from_std(socket)?),
            Endpoint::Local(LocalEndpoint::Socket(socket)) => {
                Connection::Unix(UnixStream::from_std(socket)?)
            }
            Endpoint::Local(LocalEndpoint::Pipes(reader, writer)) => {
                Connection::Pipes(as_file(reader.into())?, as_file(writer.into())?)
            }
        };
        Ok(MonoioStream {
            connection,
            timeout,
        })
    }

    fn listen(&self) -> io::Result<(TcpListener, u16)> {
        crate::endpoint::listen_as(TcpListener::from_std)
    }

    async fn accept_each(
        &self,
        listener: TcpListener,
        mut serve: impl FnMut(MonoioStream) -> io::Result<()>,
    ) -> io::Result<Infallible> {
        loop {
            let (socket, _) = listener.accept().await?;
            serve(MonoioStream {
                connection: Connection::Tcp(socket),
                timeout: None,
            })?;
        }
    }

    fn file(&self, file: std::fs::File) -> io::Result<fs::File> {
        fs::File::from_std(file)
    }
}

async fn within<T>(
    timeout: Option<Duration>,
    call: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    match timeout {
        Some(timeout) => monoio::time::timeout(timeout, call).await?,
        None => call.await,
    }
}

impl Stream for MonoioStream {
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        let read = buffer.lend(async |block, parts| {
            let space = block.slice_mut(parts.space);
            let (outcome, space) = match &mut self.connection {
                Connection::Tcp(socket) => socket.read(space).await,
                Connection::Unix(socket) => socket.read(space).await,
                Connection::Pipes(reader, _) => fs::File::read_at(reader, space, NO_OFFSET).await,
            };
            (outcome, space.into_inner())
        });
        let outcome = within(self.timeout, read).await;
        buffer.grow(outcome)
    }

    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        let write = buffer.lend(async |block, parts| {
            let (outcome, bytes) = match &mut self.connection {
                Connection::Tcp(socket) => socket.write_all(block.slice(parts.filled)).await,
                Connection::Unix(socket) => socket.write_all(block.slice(parts.filled)).await,
                Connection::Pipes(_, writer) => {
                    return write_pipe(writer, block, parts.filled).await;
                }
            };
            (outcome.map(drop), bytes.into_inner())
        });
        within(self.timeout, write).await
    }
}

/// `write_all_at` would add to the offset, which a pipe does not have.
async fn write_pipe(
    pipe: &fs::File,
    mut block: Box<[u8]>,
    mut unsent: Range<usize>,
) -> (io::Result<()>, Box<[u8]>) {
    while !unsent.is_empty() {
        let (outcome, rest) = pipe.write_at(block.slice(unsent.clone()), NO_OFFSET).await;
        block = rest.into_inner();
        match outcome {
            Ok(count) => unsent.start += count,
            Err(error) => return (Err(error), block),
        }
    }
    (Ok(()), block)
}

impl File for fs::File {
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        let read = buffer.lend(async |block, parts| {
            let (outcome, space) =
                fs::File::read_at(self, block.slice_mut(parts.space), offset).await;
            (outcome, space.into_inner())
        });
        let outcome = read.await;
        buffer.grow(outcome)
    }

    async fn write_and_sync(
        &mut self,
        buffer: &mut Buffer,
        offset: u64,
        scope: SyncScope,
    ) -> io::Result<()> {
        let write = buffer.lend(async |block, parts| {
            let (outcome, bytes) = self.write_all_at(block.slice(parts.filled), offset).await;
            (outcome, bytes.into_inner())
        });
        write.await?;
        match scope {
            SyncScope::All => self.sync_all().await,
            SyncScope::Data => self.sync_data().await,
        }
    }
}

//! Single-threaded tokio.

#[cfg_attr(windows, path = "no_local.rs")]
mod local;
mod select;

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::mem;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::{spawn_blocking, spawn_local};

use self::local::Local;
use super::{File, Job, Outcome, Runtime, Stream, StreamSet, SyncScope, WakerSignal, ready_on};
use crate::buffer::Buffer;
use crate::endpoint::Endpoint;
use crate::error::{Doing, Result};
use crate::sys;
use crate::workload::SlowResolver;

pub fn launch(job: Job<'_>) -> Result<Outcome> {
    let mut builder = Builder::new_current_thread();
    builder.enable_io();
    if job.shape.timers {
        builder.enable_time();
    }
    if let Some(threads) = job.shape.pool_threads {
        // Left alone, the pool grows to 512 threads on our one CPU, and takes a second to settle.
        builder.max_blocking_threads(threads);
    }
    // Not a `LocalSet`, whose second run queue would slow tokio down.
    let runtime = builder
        .build_local(LocalOptions::default())
        .doing("starting tokio")?;
    let backend = if cfg!(target_os = "linux") {
        "epoll"
    } else {
        "mio"
    };
    runtime.block_on(job.run(Tokio, ready_on(backend)))
}

#[derive(Clone)]
pub struct Tokio;

enum Connection {
    Tcp(TcpStream),
    Local(Local),
}

pub struct TokioStream {
    connection: Connection,
    timeout: Option<Duration>,
}

pub struct TokioFile(Arc<std::fs::File>);

impl Runtime for Tokio {
    type Stream = TokioStream;
    type Listener = TcpListener;
    type File = TokioFile;
    type Signal = WakerSignal;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()> {
        spawn_local(task);
        Ok(())
    }

    async fn sleep_until(&self, deadline: Instant) {
        tokio::time::sleep_until(deadline.into()).await;
    }

    async fn yield_now(&self) {
        tokio::task::yield_now().await;
    }

    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<TokioStream> {
        let connection = match endpoint {
            Endpoint::Tcp(socket) => {
                socket.set_nonblocking(true)?;
                Connection::Tcp(TcpStream::from_std(socket)?)
            }
            Endpoint::Local(local) => Local::adopt(local).map(Connection::Local)?,
        };
        Ok(TokioStream {
            connection,
            timeout,
        })
    }

    fn listen(&self) -> io::Result<(TcpListener, u16)> {
        crate::endpoint::listen_as(|listener| {
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        })
    }

    async fn accept_each(
        &self,
        listener: TcpListener,
        mut serve: impl FnMut(TokioStream) -> io::Result<()>,
    ) -> io::Result<Infallible> {
        loop {
            let (socket, _) = listener.accept().await?;
            serve(TokioStream {
                connection: Connection::Tcp(socket),
                timeout: None,
            })?;
        }
    }

    fn file(&self, file: std::fs::File) -> io::Result<TokioFile> {
        Ok(TokioFile(Arc::new(file)))
    }

    async fn select(&self, streams: &mut [TokioStream]) -> io::Result<usize> {
        poll_fn(|context| {
            for (index, stream) in streams.iter().enumerate() {
                if stream.poll_readable(context)?.is_ready() {
                    return Poll::Ready(Ok(index));
                }
            }
            Poll::Pending
        })
        .await
    }

    fn select_set(&self, streams: Vec<TokioStream>) -> impl StreamSet<TokioStream> + use<> {
        select::WokenStreams::new(streams)
    }

    async fn offload(&self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Ok(spawn_blocking(work).await?)
    }

    async fn resolve(&self, resolver: SlowResolver, host: String) -> io::Result<IpAddr> {
        // What `tokio::net::lookup_host` does with the system's resolver.
        spawn_blocking(move || resolver.look_up(&host)).await?
    }
}

impl TokioStream {
    /// A short read clears tokio's readiness, so it is stale only before the first read.
    fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &self.connection {
            Connection::Tcp(socket) => socket.poll_read_ready(context),
            Connection::Local(local) => local.poll_read_ready(context),
        }
    }
}

async fn within<T>(
    timeout: Option<Duration>,
    call: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    match timeout {
        Some(timeout) => tokio::time::timeout(timeout, call).await?,
        None => call.await,
    }
}

impl Stream for TokioStream {
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        let space = buffer.space();
        let outcome = match &mut self.connection {
            Connection::Tcp(socket) => within(self.timeout, socket.read(space)).await,
            Connection::Local(local) => local.read(self.timeout, space).await,
        };
        buffer.grow(outcome)
    }

    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        match &mut self.connection {
            Connection::Tcp(socket) => within(self.timeout, socket.write_all(buffer)).await,
            Connection::Local(local) => local.write_all(self.timeout, buffer).await,
        }
    }
}

impl TokioFile {
    /// One trip to the blocking pool, with no copy: `tokio::fs` would add one, and a trip per call.
    async fn offload<T: Send + 'static>(
        &self,
        buffer: &mut Buffer,
        call: impl FnOnce(&std::fs::File, &mut Buffer) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (file, mut moved) = (self.0.clone(), mem::replace(buffer, Buffer::new(0)));
        let outcome;
        (outcome, *buffer) = spawn_blocking(move || (call(&file, &mut moved), moved)).await?;
        outcome
    }
}

impl File for TokioFile {
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        self.offload(buffer, move |file, buffer| {
            let outcome = sys::read_at(file, buffer.space(), offset);
            buffer.grow(outcome)
        })
        .await
    }

    async fn write_and_sync(
        &mut self,
        buffer: &mut Buffer,
        offset: u64,
        scope: SyncScope,
    ) -> io::Result<()> {
        self.offload(buffer, move |file, buffer| {
            sys::write_all_at(file, buffer, offset)?;
            match scope {
                SyncScope::All => file.sync_all(),
                SyncScope::Data => file.sync_data(),
            }
        })
        .await
    }
}

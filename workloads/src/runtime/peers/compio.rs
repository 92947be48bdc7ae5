//! compio on io_uring, with its multishot accept and receive.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::num::NonZero;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::pin::Pin;
use std::time::{Duration, Instant};

use compio::BufResult;
use compio::buf::{IntoInner, IoBuf};
use compio::driver::op::{ReadMulti, RecvFlags, RecvMulti};
use compio::driver::{BufferRef, ProactorBuilder, ToSharedFd};
use compio::fs::pipe;
use compio::io::{AsyncRead, AsyncReadAt, AsyncWriteAtExt, AsyncWriteExt};
use compio::net::{TcpListener, TcpStream, UnixStream};
use compio::runtime::{spawn, spawn_blocking, submit_multi};
use futures_util::StreamExt;

use super::{Pool, refused, ring_entries};
use crate::buffer::Buffer;
use crate::endpoint::Endpoint;
use crate::error::Result;
use crate::runtime::{File, Job, Outcome, Runtime, Stream, SyncScope, WakerSignal, ready_on};
use crate::sys::LocalEndpoint;
use crate::workload::SlowResolver;

pub fn launch(pool: Option<Pool>, multishot_accept: bool, job: Job<'_>) -> Result<Outcome> {
    let entries = ring_entries(job.shape);
    let build = |since_linux_6_1| {
        let mut proactor = ProactorBuilder::new();
        proactor
            .capacity(entries)
            .cqsize(entries * 8)
            .coop_taskrun(true)
            .taskrun_flag(true);
        proactor
            .single_issuer(since_linux_6_1)
            .defer_taskrun(since_linux_6_1);
        if let Some(pool) = pool {
            let count = NonZero::new(pool.count).expect("a pool has buffers");
            proactor
                .buffer_pool_size(count)
                .buffer_pool_buffer_len(pool.size);
        }
        // By default it enters the kernel after every 61 tasks.
        compio::runtime::Runtime::builder()
            .with_proactor(proactor)
            .event_interval(entries as usize)
            .build()
    };
    let runtime = build(true)
        .or_else(|_| build(false))
        .map_err(|error| refused("compio", &error))?;
    let backend = if runtime.driver_type().is_iouring() {
        "io_uring"
    } else {
        "polling"
    };
    let adapter = Compio {
        multishot_recv: pool.is_some(),
        multishot_accept,
    };
    runtime.block_on(job.run(adapter, ready_on(backend)))
}

#[derive(Clone)]
struct Compio {
    multishot_recv: bool,
    multishot_accept: bool,
}

enum Connection {
    Tcp(TcpStream),
    Unix(UnixStream),
    Pipes(pipe::Receiver, pipe::Sender),
}

type Receives = Pin<Box<dyn futures_util::Stream<Item = io::Result<Option<BufferRef>>>>>;

struct CompioStream {
    // Declared first, so that it is cancelled before the connection is closed.
    receives: Option<Receives>,
    /// A received buffer, and how much of it has been read.
    unread: Option<(BufferRef, usize)>,
    multishot: bool,
    connection: Connection,
    timeout: Option<Duration>,
}

fn adopt<T: FromRawFd>(owner: impl IntoRawFd) -> T {
    // SAFETY: the descriptor is open, and `into_raw_fd` gave up the only ownership of it.
    unsafe { T::from_raw_fd(owner.into_raw_fd()) }
}

impl Compio {
    fn wrap(&self, connection: Connection, timeout: Option<Duration>) -> CompioStream {
        CompioStream {
            receives: None,
            unread: None,
            multishot: self.multishot_recv,
            connection,
            timeout,
        }
    }
}

impl Runtime for Compio {
    type Stream = CompioStream;
    type Listener = TcpListener;
    type File = compio::fs::File;
    type Signal = WakerSignal;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()> {
        spawn(task).detach();
        Ok(())
    }

    async fn sleep_until(&self, deadline: Instant) {
        compio::time::sleep_until(deadline).await;
    }

    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<CompioStream> {
        let connection = match endpoint {
            Endpoint::Tcp(socket) => Connection::Tcp(TcpStream::from_std(socket)?),
            Endpoint::Local(LocalEndpoint::Socket(socket)) => {
                Connection::Unix(UnixStream::from_std(socket)?)
            }
            Endpoint::Local(LocalEndpoint::Pipes(reader, writer)) => {
                Connection::Pipes(adopt(reader), adopt(writer))
            }
        };
        Ok(self.wrap(connection, timeout))
    }

    fn listen(&self) -> io::Result<(TcpListener, u16)> {
        crate::endpoint::listen_as(TcpListener::from_std)
    }

    async fn accept_each(
        &self,
        listener: TcpListener,
        mut serve: impl FnMut(CompioStream) -> io::Result<()>,
    ) -> io::Result<Infallible> {
        let mut incoming = listener.incoming();
        loop {
            let accepted = if self.multishot_accept {
                incoming
                    .next()
                    .await
                    .expect("compio re-arms an accept that ends")
            } else {
                listener.accept().await.map(|(socket, _)| socket)
            };
            serve(self.wrap(Connection::Tcp(accepted?), None))?;
        }
    }

    fn file(&self, file: std::fs::File) -> io::Result<compio::fs::File> {
        Ok(adopt(file))
    }

    async fn offload(&self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        (spawn_blocking(work).await).map_err(|error| io::Error::other(error.to_string()))
    }

    async fn resolve(&self, resolver: SlowResolver, host: String) -> io::Result<IpAddr> {
        let lookup = spawn_blocking(move || resolver.look_up(&host));
        lookup
            .await
            .map_err(|error| io::Error::other(error.to_string()))?
    }
}

impl CompioStream {
    /// What `read_multi` does, in a form that does not borrow the connection.
    fn arm(&self) -> io::Result<Receives> {
        let pool = compio::runtime::Runtime::with_current(|runtime| runtime.buffer_pool())?;
        let socket = match &self.connection {
            Connection::Tcp(socket) => socket.to_shared_fd(),
            Connection::Unix(socket) => socket.to_shared_fd(),
            Connection::Pipes(reader, _) => {
                let reads = ReadMulti::new(reader.to_shared_fd(), &pool, 0)?;
                return Ok(Box::pin(submit_multi(reads).into_managed(pool)));
            }
        };
        let receives = RecvMulti::new(socket, &pool, 0, RecvFlags::empty())?;
        Ok(Box::pin(submit_multi(receives).into_managed(pool)))
    }

    async fn read_multishot(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        loop {
            if let Some((received, position)) = self.unread.take() {
                let space = buffer.space();
                let count = space.len().min(received.len() - position);
                space[..count].copy_from_slice(&received[position..][..count]);
                self.unread =
                    (position + count < received.len()).then_some((received, position + count));
                return buffer.grow(Ok(count));
            }
            let receives = match &mut self.receives {
                Some(receives) => receives,
                None => self.receives.insert(self.arm()?),
            };
            match receives.next().await {
                Some(Ok(Some(received))) => self.unread = Some((received, 0)),
                Some(Ok(None)) => return Ok(0),
                None => self.receives = None,
                // The pool is empty. Re-arming at once would only fail again.
                Some(Err(error)) if is_pool_empty(&error) => {
                    self.receives = None;
                    return self.read_once(buffer).await;
                }
                Some(Err(error)) => return Err(error),
            }
        }
    }

    async fn read_once(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        let read = buffer.lend(async |block, parts| {
            let space = block.slice(parts.space);
            returned(match &mut self.connection {
                Connection::Tcp(socket) => socket.read(space).await,
                Connection::Unix(socket) => socket.read(space).await,
                Connection::Pipes(reader, _) => reader.read(space).await,
            })
        });
        let outcome = read.await;
        buffer.grow(outcome)
    }
}

fn is_pool_empty(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::ResourceBusy || error.raw_os_error() == Some(libc::ENOBUFS)
}

fn returned<T, B: IntoInner>(
    BufResult(outcome, window): BufResult<T, B>,
) -> (io::Result<T>, B::Inner) {
    (outcome, window.into_inner())
}

async fn within<T>(
    timeout: Option<Duration>,
    call: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    match timeout {
        Some(timeout) => compio::time::timeout(timeout, call)
            .await
            .map_err(|_| io::ErrorKind::TimedOut)?,
        None => call.await,
    }
}

impl Stream for CompioStream {
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        if self.multishot {
            within(self.timeout, self.read_multishot(buffer)).await
        } else {
            within(self.timeout, self.read_once(buffer)).await
        }
    }

    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        let write = buffer.lend(async |block, parts| {
            let bytes = block.slice(parts.filled);
            returned(match &mut self.connection {
                Connection::Tcp(socket) => socket.write_all(bytes).await,
                Connection::Unix(socket) => socket.write_all(bytes).await,
                Connection::Pipes(_, writer) => writer.write_all(bytes).await,
            })
        });
        within(self.timeout, write).await
    }
}

impl File for compio::fs::File {
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        let read = buffer.lend(async |block, parts| {
            returned(AsyncReadAt::read_at(self, block.slice(parts.space), offset).await)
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
        buffer
            .lend(async |block, parts| {
                returned(self.write_all_at(block.slice(parts.filled), offset).await)
            })
            .await?;
        match scope {
            SyncScope::All => self.sync_all().await,
            SyncScope::Data => self.sync_data().await,
        }
    }
}

//! What a workload may ask of a runtime.
//!
//! Our fibers suspend inside a call, so their futures finish in one poll: a workload awaits these
//! calls one at a time, and uses no combinator or channel. An adapter whose operations own their
//! memory takes it with [`Buffer::lend`].

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::net::IpAddr;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::SyncScope;
use crate::buffer::Buffer;
use crate::endpoint::{Endpoint, Transport};
use crate::workload::SlowResolver;

pub trait Runtime: Clone + 'static {
    type Stream: Stream;
    type Listener: 'static;
    type File: File;
    type Signal: Signal;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()>;

    async fn sleep_until(&self, deadline: Instant);

    /// Lets the other tasks run. A runtime that has no call for it gets a task that wakes itself.
    async fn yield_now(&self) {
        let mut yielded = false;
        poll_fn(|context| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }

    /// With a timeout, every read and write carries a deadline.
    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<Self::Stream>;

    /// Both ends of a new connection, if the runtime is faster on one that it made itself.
    fn own_pair(
        &self,
        _transport: Transport,
        _timeout: Option<Duration>,
    ) -> Option<io::Result<[Self::Stream; 2]>> {
        None
    }

    /// A listener like that of `endpoint::listen`, and its port.
    fn listen(&self) -> io::Result<(Self::Listener, u16)>;

    /// Hands each new connection to `serve`, until either fails.
    async fn accept_each(
        &self,
        listener: Self::Listener,
        serve: impl FnMut(Self::Stream) -> io::Result<()>,
    ) -> io::Result<Infallible>;

    fn file(&self, file: std::fs::File) -> io::Result<Self::File>;

    /// Waits until one of the streams has bytes or has ended, and returns its index.
    async fn select(&self, _streams: &mut [Self::Stream]) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Streams that stay watched between waits. By default each wait is a [`select`](Self::select).
    fn select_set(&self, streams: Vec<Self::Stream>) -> impl StreamSet<Self::Stream> + use<Self> {
        EachTime(self.clone(), streams)
    }

    /// Looks a name up as the runtime would with the system's resolver.
    async fn resolve(&self, _resolver: SlowResolver, _host: String) -> io::Result<IpAddr> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Runs blocking work on the runtime's thread pool.
    async fn offload(&self, _work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// A running count, where the runtime keeps one.
    fn system_calls(&self) -> Option<u64> {
        None
    }
}

pub trait Stream: 'static {
    /// Appends to `buffer`, up to its capacity. Zero means that the stream has ended.
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize>;

    /// Writes all of `buffer`, and leaves it as it was.
    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()>;
}

pub trait StreamSet<S: Stream>: 'static {
    /// Waits until one of the streams has bytes or has ended.
    async fn next_ready(&mut self) -> io::Result<&mut S>;
}

/// Streams that are all given to a new select for each wait.
pub struct EachTime<R: Runtime>(pub R, pub Vec<R::Stream>);

impl<R: Runtime> StreamSet<R::Stream> for EachTime<R> {
    async fn next_ready(&mut self) -> io::Result<&mut R::Stream> {
        let index = self.0.select(&mut self.1).await?;
        Ok(&mut self.1[index])
    }
}

pub trait File: 'static {
    /// Appends to `buffer`, up to its capacity.
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize>;

    /// Writes all of `buffer`, then syncs. One call, so that a runtime can offload the two together.
    async fn write_and_sync(
        &mut self,
        buffer: &mut Buffer,
        offset: u64,
        scope: SyncScope,
    ) -> io::Result<()>;
}

/// Wakes one task. A raise that nobody waits for is kept for the next wait.
pub trait Signal: Default + 'static {
    fn raise(&self);

    async fn wait(&self);
}

/// What an expert would know of a workload when configuring a runtime for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    /// How many streams may be reading at once.
    pub streams: usize,
    /// The most that one read asks for.
    pub read_size: usize,
    /// Whether anything sleeps or has a deadline. Some runtimes are faster without timers.
    pub timers: bool,
    /// The threads that a pool can keep at work on one CPU, where that is known. More only slow it down.
    pub pool_threads: Option<usize>,
    pub resolver: Option<SlowResolver>,
}

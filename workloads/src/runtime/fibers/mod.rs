//! Our fibers, on any of our queues. Each call suspends the whole fiber, so no future here ever waits.

#[cfg_attr(windows, path = "no_local.rs")]
mod local;
mod op_cost;
mod select;
mod setup;
mod streams;

use std::cell::Cell;
use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use ringmark_engine::{self as engine, Fiber, Interest, TcpListener};

use self::local::Local;
use self::streams::{Calls, Connection, FiberFile, FiberStream};
use super::{Job, Outcome, Runtime, Signal, StreamSet, in_one_poll};
use crate::Subject;
use crate::endpoint::{Endpoint, Transport};
use crate::error::{Doing, Result};
use crate::spec::subject::CALLS;
use crate::workload::SlowResolver;

pub fn launch(subject: &Subject, job: Job<'_>) -> Result<Outcome> {
    let (scheduler, ready) = setup::scheduler(subject, job.shape)?;
    let calls = if subject.values.get::<&str>(&CALLS) == "std" {
        Calls::Std
    } else {
        Calls::Owned
    };
    scheduler
        .block_on(|| in_one_poll(job.run(Fibers(calls), ready)))
        .doing("running the scheduler")?
}

#[derive(Clone)]
struct Fibers(Calls);

impl Runtime for Fibers {
    type Stream = FiberStream;
    type Listener = TcpListener;
    type File = FiberFile;
    type Signal = Parking;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()> {
        engine::try_spawn(move || in_one_poll(task)).map(drop)
    }

    async fn sleep_until(&self, deadline: Instant) {
        engine::sleep_until(deadline);
    }

    async fn yield_now(&self) {
        engine::yield_now();
    }

    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<FiberStream> {
        Ok(FiberStream::new(
            Connection::adopt(endpoint)?,
            self.0,
            timeout,
        ))
    }

    /// The engine trusts a short read only on a pipe or a Unix socket that it made itself.
    fn own_pair(
        &self,
        transport: Transport,
        timeout: Option<Duration>,
    ) -> Option<io::Result<[FiberStream; 2]>> {
        let pair = match transport {
            Transport::Tcp => return None,
            Transport::Unix => Local::unix_sockets(),
            Transport::Pipes => Local::pipes(),
        };
        let stream = |end| FiberStream::new(Connection::Local(Box::new(end)), self.0, timeout);
        Some(pair.map(|pair| pair.map(stream)))
    }

    /// Its own, since an adopted one may be shared and costs a call for each accept.
    fn listen(&self) -> io::Result<(TcpListener, u16)> {
        let listener = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0))?;
        socket2::SockRef::from(&listener.descriptor()?).set_tcp_nodelay(true)?;
        let port = listener.local_addr()?.port();
        Ok((listener, port))
    }

    async fn accept_each(
        &self,
        listener: TcpListener,
        mut serve: impl FnMut(FiberStream) -> io::Result<()>,
    ) -> io::Result<Infallible> {
        loop {
            serve(FiberStream::new(
                Connection::Tcp(listener.accept()?),
                self.0,
                None,
            ))?;
        }
    }

    fn file(&self, file: std::fs::File) -> io::Result<FiberFile> {
        Ok(FiberFile {
            file: engine::File::from_std(file)?,
            calls: self.0,
        })
    }

    async fn select(&self, streams: &mut [FiberStream]) -> io::Result<usize> {
        let sources: Vec<_> = streams
            .iter()
            .map(|stream| (stream.reader(), Interest::Read))
            .collect();
        engine::select(&sources, None)?
            .first()
            .copied()
            .ok_or_else(|| io::ErrorKind::TimedOut.into())
    }

    fn select_set(&self, streams: Vec<FiberStream>) -> impl StreamSet<FiberStream> + use<> {
        engine::SelectSet::from_iter(streams)
    }

    /// The resolver was given to the scheduler when it was built.
    async fn resolve(&self, _: SlowResolver, host: String) -> io::Result<IpAddr> {
        engine::lookup_host(&host, None)?
            .first()
            .copied()
            .ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    async fn offload(&self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        Ok(engine::worker::offload(work)?.wait()?)
    }

    fn system_calls(&self) -> Option<u64> {
        Some(engine::system_calls())
    }
}

#[derive(Default)]
struct Parking {
    raised: Cell<bool>,
    waiter: Cell<Option<Fiber>>,
}

impl Signal for Parking {
    fn raise(&self) {
        self.raised.set(true);
        if let Some(waiter) = self.waiter.take() {
            waiter.unpark();
        }
    }

    async fn wait(&self) {
        while !self.raised.take() {
            self.waiter.set(engine::fiber::current());
            engine::park();
        }
    }
}

//! Tokio with one planted fault, to trip each guard of the workloads.

mod service;

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use super::tokio::{Tokio, TokioStream};
use super::{Duty, File, Job, Outcome, Runtime, Stream, SyncScope, WakerSignal, ready_on};
use crate::buffer::Buffer;
use crate::endpoint::Endpoint;
use crate::workload::SlowResolver;
use crate::{Driver, Error, Fixtures, Ready, Setting, Slice, Summary, Turn, Workload, sys};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    ChangesAByte,
    /// A read reports its bytes, but they never reach the buffer.
    ReadsElsewhere,
    WritesTwice,
    DropsFileWrites,
    /// It takes a file that was opened for direct I/O, and uses the page cache.
    #[cfg(target_os = "linux")]
    Buffers,
    BlocksOnSync,
    WakesEarly,
    ResolvesWrongly,
    ReadsTheNextBlock,
    /// With the size of a record.
    InTheLog(service::LogFault, usize),
}

const BLOCKED: Duration = Duration::from_millis(30);

struct Faulty<T>(T, Fault);

impl Runtime for Fault {
    type Stream = Faulty<TokioStream>;
    type Listener = tokio::net::TcpListener;
    type File = Faulty<std::fs::File>;
    type Signal = WakerSignal;

    fn spawn(&self, task: impl Future<Output = ()> + 'static) -> io::Result<()> {
        Tokio.spawn(task)
    }

    async fn sleep_until(&self, deadline: Instant) {
        if *self != Self::WakesEarly {
            Tokio.sleep_until(deadline).await;
        }
    }

    async fn yield_now(&self) {
        Tokio.yield_now().await;
    }

    fn stream(&self, endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<Self::Stream> {
        Ok(Faulty(Tokio.stream(endpoint, timeout)?, *self))
    }

    fn listen(&self) -> io::Result<(Self::Listener, u16)> {
        Tokio.listen()
    }

    async fn accept_each(
        &self,
        listener: Self::Listener,
        mut serve: impl FnMut(Self::Stream) -> io::Result<()>,
    ) -> io::Result<Infallible> {
        (Tokio.accept_each(listener, |stream| serve(Faulty(stream, *self)))).await
    }

    fn file(&self, file: std::fs::File) -> io::Result<Self::File> {
        #[cfg(target_os = "linux")]
        if *self == Self::Buffers {
            rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::empty())?;
        }
        Ok(Faulty(file, *self))
    }

    async fn resolve(&self, _: SlowResolver, _: String) -> io::Result<IpAddr> {
        assert!(*self == Self::ResolvesWrongly);
        Ok(Ipv4Addr::UNSPECIFIED.into())
    }
}

impl Stream for Faulty<TokioStream> {
    async fn read(&mut self, buffer: &mut Buffer) -> io::Result<usize> {
        if self.1 == Fault::ReadsElsewhere {
            let outcome = self.0.read(&mut Buffer::new(buffer.space().len())).await;
            return buffer.grow(outcome);
        }
        self.0.read(buffer).await
    }

    async fn write_all(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        let mut bytes = buffer.to_vec();
        match self.1 {
            Fault::ChangesAByte => bytes[0] = bytes[0].wrapping_add(1),
            Fault::WritesTwice => bytes.extend_from_within(..),
            _ => {}
        }
        let mut changed = Buffer::new(bytes.len());
        changed.set(&bytes);
        self.0.write_all(&mut changed).await
    }
}

impl File for Faulty<std::fs::File> {
    async fn read_at(&self, buffer: &mut Buffer, offset: u64) -> io::Result<usize> {
        let space = buffer.space();
        let outcome = match self.1 {
            Fault::ReadsElsewhere => Ok(space.len()),
            Fault::ReadsTheNextBlock => sys::read_at(&self.0, space, offset ^ space.len() as u64),
            _ => sys::read_at(&self.0, space, offset),
        };
        buffer.grow(outcome)
    }

    async fn write_and_sync(
        &mut self,
        buffer: &mut Buffer,
        offset: u64,
        _: SyncScope,
    ) -> io::Result<()> {
        match self.1 {
            Fault::DropsFileWrites => return Ok(()),
            Fault::InTheLog(fault, size) => return fault.commit(&self.0, buffer, size, offset),
            Fault::BlocksOnSync => std::thread::sleep(BLOCKED),
            _ => {}
        }
        sys::write_all_at(&self.0, buffer, offset).and_then(|()| self.0.sync_data())
    }
}

struct OneTurn(Option<Turn>);

impl Driver for OneTurn {
    fn ready(&mut self, _: Ready) {}

    fn next_turn(&mut self) -> Option<Turn> {
        self.0.take()
    }

    fn slice_begins(&mut self) {}

    fn slice_ends(&mut self, _: Slice) {}
}

fn run(fault: Fault, spec: &str) -> Result<Summary, Error> {
    let workload: Workload = spec.parse().unwrap();
    let mut fixtures = Fixtures::new(std::env::temp_dir());
    let setting = fixtures.prepare(&workload, 3)?;
    let mut driver = OneTurn(Some(Turn::measured(Duration::from_millis(1))));
    run_with(fault, &workload, &setting, &mut driver)
}

fn run_with(
    fault: Fault,
    workload: &Workload,
    setting: &Setting,
    driver: &mut dyn Driver,
) -> Result<Summary, Error> {
    let job = Job {
        shape: workload.needs().shape,
        slow: None,
        plant: None,
        duty: Duty::Round(&workload.plan, setting, driver),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build_local(Default::default());
    match runtime
        .unwrap()
        .block_on(job.run(fault, ready_on("faulty")))?
    {
        Outcome::Ran(summary) => Ok(*summary),
        Outcome::Probed(_) => unreachable!(),
    }
}

#[test]
fn a_runtime_that_damages_bytes_gets_no_figure() {
    let on_streams = [
        Fault::ChangesAByte,
        Fault::ReadsElsewhere,
        Fault::WritesTwice,
    ]
    .into_iter()
    .flat_map(|fault| {
        ["socket:conns=2", "pipe:pairs=2", "stream:conns=1,size=1k"].map(|spec| (fault, spec))
    });
    for (fault, spec) in on_streams.chain([
        (Fault::ReadsElsewhere, "cached-read:file=64k"),
        (Fault::DropsFileWrites, "fsync:files=1"),
        (Fault::DropsFileWrites, "fsync:files=1,append"),
        (Fault::ResolvesWrongly, "resolve"),
    ]) {
        let error = run(fault, spec).err();
        assert!(
            matches!(error, Some(Error::WrongBytes(_))),
            "{fault:?} on {spec}: {error:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn direct_transfers_that_are_buffered_or_lost_get_no_figure() {
    let (reads, writes) = ("cold-read:tasks=1,file=64k,direct", "fsync:files=1,direct");
    let mut fixtures = Fixtures::new(std::env::temp_dir());
    if let Err(error) = fixtures.prepare(&writes.parse().unwrap(), 0) {
        assert!(std::env::var_os("RINGMARK_NO_SKIPS").is_none(), "{error}");
        return eprintln!("skipped: {error}");
    }
    for (fault, spec, complaint) in [
        (Fault::Buffers, reads, "went through the page cache"),
        (Fault::Buffers, writes, "went through the page cache"),
        (Fault::ReadsElsewhere, reads, "wrong bytes"),
        (Fault::DropsFileWrites, writes, "wrong bytes"),
    ] {
        let error = run(fault, spec).unwrap_err().to_string();
        assert!(error.contains(complaint), "{spec}: {error}");
    }
}

#[test]
fn a_sleep_that_ends_early_is_not_punctual() {
    let outcome = run(Fault::WakesEarly, "timers:sleep=100ms");
    assert!(matches!(outcome, Err(Error::Failed(text)) if text.contains("early")));
}

#[test]
fn a_slow_request_that_is_answered_early_is_a_failure() {
    let spec = "multiplex:conns=1,slow=50%,delay=100ms,offload=off";
    let outcome = run(Fault::WakesEarly, spec);
    assert!(matches!(outcome, Err(Error::Failed(text)) if text.contains("early")));
}

#[test]
fn a_tick_that_is_overdue_at_the_end_counts() {
    let stalls = run(Fault::BlocksOnSync, "fsync:files=1")
        .unwrap()
        .stalls
        .unwrap();
    assert!(u128::from(stalls.max()) >= (BLOCKED - Duration::from_millis(2)).as_nanos());
}

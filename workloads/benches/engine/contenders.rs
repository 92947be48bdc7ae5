//! The little that the benchmarks ask of a runtime, on our fibers and on tokio.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use ringmark_engine::{self as engine, Fiber, PollQueue, Scheduler};

use crate::Group;
use crate::waker_signal::WakerSignal;

/// A deadline that never comes.
pub const LONG: Duration = Duration::from_secs(600);

pub trait Contender: 'static {
    type Handle;
    type Signal: Signal;

    fn block_on<T>(timers: bool, future: impl Future<Output = T>) -> T;

    fn spawn(task: impl Future<Output = ()> + 'static) -> Self::Handle;

    async fn join(handle: Self::Handle);

    async fn yield_now();

    async fn wait_with_deadline(signal: &Self::Signal);
}

pub trait Signal: Default + 'static {
    fn raise(&self);

    async fn wait(&self);
}

pub trait Benchmark: Copy + 'static {
    const TIMERS: bool = false;

    async fn time<C: Contender>(&self, iterations: u64) -> Duration;
}

pub fn on_each<B: Benchmark>(mut group: Group<'_>, benchmark: B) {
    fn on<C: Contender, B: Benchmark>(group: &mut Group<'_>, name: &str, &benchmark: &B) {
        let time = |iterations| {
            C::block_on(B::TIMERS, async {
                let elapsed = Rc::new(Cell::new(Duration::ZERO));
                let slot = elapsed.clone();
                // In a task, since a runtime may wake its main future in a slower way.
                let task = C::spawn(async move {
                    // The first iteration allocates what the rest reuse.
                    benchmark.time::<C>(1).await;
                    slot.set(benchmark.time::<C>(iterations).await);
                });
                C::join(task).await;
                elapsed.get()
            })
        };
        group.bench_function(name, |bencher| bencher.iter_custom(time));
    }

    on::<Fibers, B>(&mut group, "fibers", &benchmark);
    on::<Tokio, B>(&mut group, "tokio", &benchmark);
    #[cfg(all(feature = "peers", target_os = "linux"))]
    {
        on::<crate::peers::Compio, B>(&mut group, "compio", &benchmark);
        on::<crate::peers::Monoio, B>(&mut group, "monoio", &benchmark);
    }
}

pub struct Fibers;

fn at_once<T>(future: impl Future<Output = T>) -> T {
    let Poll::Ready(output) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) else {
        unreachable!("a fiber suspends inside its calls")
    };
    output
}

impl Contender for Fibers {
    type Handle = engine::JoinHandle<()>;
    type Signal = Parked;

    fn block_on<T>(_: bool, future: impl Future<Output = T>) -> T {
        Scheduler::new(PollQueue::new().unwrap())
            .block_on(|| at_once(future))
            .unwrap()
    }

    fn spawn(task: impl Future<Output = ()> + 'static) -> Self::Handle {
        engine::spawn(|| at_once(task))
    }

    async fn join(handle: Self::Handle) {
        handle.join().unwrap();
    }

    async fn yield_now() {
        engine::yield_now();
    }

    async fn wait_with_deadline(signal: &Parked) {
        signal.park(|| assert!(engine::park_until(Instant::now() + LONG)));
    }
}

#[derive(Default)]
pub struct Parked(Cell<bool>, Cell<Option<Fiber>>);

impl Parked {
    #[inline(always)]
    fn park(&self, park: impl Fn()) {
        while !self.0.take() {
            self.1.set(engine::fiber::current());
            park();
        }
    }
}

impl Signal for Parked {
    #[inline(always)]
    fn raise(&self) {
        self.0.set(true);
        self.1.take().inspect(Fiber::unpark);
    }

    #[inline(always)]
    fn wait(&self) -> impl Future<Output = ()> {
        self.park(engine::park);
        std::future::ready(())
    }
}

pub struct Tokio;

impl Contender for Tokio {
    type Handle = tokio::task::JoinHandle<()>;
    type Signal = WakerSignal;

    fn block_on<T>(timers: bool, future: impl Future<Output = T>) -> T {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_io();
        if timers {
            builder.enable_time();
        }
        builder
            .build_local(Default::default())
            .unwrap()
            .block_on(future)
    }

    fn spawn(task: impl Future<Output = ()> + 'static) -> Self::Handle {
        tokio::task::spawn_local(task)
    }

    async fn join(handle: Self::Handle) {
        handle.await.unwrap();
    }

    async fn yield_now() {
        tokio::task::yield_now().await;
    }

    async fn wait_with_deadline(signal: &WakerSignal) {
        tokio::time::timeout(LONG, signal.wait()).await.unwrap();
    }
}

//! Spawning, switching and yielding.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use criterion::Criterion;

use crate::contenders::{Benchmark, Contender, Signal, on_each};
use crate::group;

pub fn benchmarks(criterion: &mut Criterion) {
    for batch in [1, 1000] {
        on_each(
            group(criterion, &format!("spawn-and-join-{batch}"), batch),
            SpawnAndJoin { batch },
        );
    }
    on_each(group(criterion, "switch", 2), Switch(Plainly));
    on_each(
        group(criterion, "switch-through-a-call", 2),
        Switch(ThroughACall),
    );
    on_each(
        group(criterion, "switch-with-deadline", 2),
        Switch(WithDeadline),
    );
    on_each(group(criterion, "yield-1000", 1000), Yield { tasks: 1000 });
}

/// Spawns a batch of empty tasks, then joins them all.
#[derive(Clone, Copy)]
struct SpawnAndJoin {
    batch: u64,
}

impl Benchmark for SpawnAndJoin {
    async fn time<C: Contender>(&self, iterations: u64) -> Duration {
        let mut handles = Vec::with_capacity(self.batch as usize);
        let began = Instant::now();
        for _ in 0..iterations {
            handles.extend((0..self.batch).map(|_| C::spawn(async { black_box(()) })));
            for handle in handles.drain(..) {
                C::join(handle).await;
            }
        }
        began.elapsed()
    }
}

trait Waiting: Copy + 'static {
    const TIMERS: bool = false;

    fn wait<C: Contender>(signal: &C::Signal) -> impl Future<Output = ()>;
}

#[derive(Clone, Copy)]
struct Plainly;

impl Waiting for Plainly {
    #[inline(always)]
    fn wait<C: Contender>(signal: &C::Signal) -> impl Future<Output = ()> {
        signal.wait()
    }
}

/// In a function that is not inlined, as in most programs. Its return is mispredicted after a switch of stacks.
#[derive(Clone, Copy)]
struct ThroughACall;

impl Waiting for ThroughACall {
    async fn wait<C: Contender>(signal: &C::Signal) {
        #[inline(never)]
        fn poll_apart<F: Future>(
            future: Pin<&mut F>,
            context: &mut Context<'_>,
        ) -> Poll<F::Output> {
            future.poll(context)
        }
        let mut wait = pin!(async { signal.wait().await });
        poll_fn(|context| poll_apart(wait.as_mut(), context)).await;
    }
}

/// Each wait sets a timer and cancels it.
#[derive(Clone, Copy)]
struct WithDeadline;

impl Waiting for WithDeadline {
    const TIMERS: bool = true;

    fn wait<C: Contender>(signal: &C::Signal) -> impl Future<Output = ()> {
        C::wait_with_deadline(signal)
    }
}

/// Two tasks wake each other in turn.
#[derive(Clone, Copy)]
struct Switch<W>(W);

impl<W: Waiting> Benchmark for Switch<W> {
    const TIMERS: bool = W::TIMERS;

    async fn time<C: Contender>(&self, iterations: u64) -> Duration {
        let signals = Rc::new([C::Signal::default(), C::Signal::default()]);
        let runners = [0, 1].map(|own| {
            let signals = signals.clone();
            C::spawn(async move {
                for _ in 0..iterations {
                    W::wait::<C>(&signals[own]).await;
                    signals[1 - own].raise();
                }
            })
        });
        let began = Instant::now();
        signals[0].raise();
        for runner in runners {
            C::join(runner).await;
        }
        began.elapsed()
    }
}

#[derive(Clone, Copy)]
struct Yield {
    tasks: u64,
}

impl Benchmark for Yield {
    async fn time<C: Contender>(&self, iterations: u64) -> Duration {
        let yielder = |_| {
            C::spawn(async move {
                for _ in 0..iterations {
                    C::yield_now().await;
                }
            })
        };
        let handles: Vec<_> = (0..self.tasks).map(yielder).collect();
        let began = Instant::now();
        for handle in handles {
            C::join(handle).await;
        }
        began.elapsed()
    }
}

//! Spawning, switching and yielding.

use std::hint::black_box;
use std::rc::Rc;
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
    on_each(group(criterion, "switch", 2), Switch::<false>);
    on_each(group(criterion, "switch-with-deadline", 2), Switch::<true>);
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

/// Two tasks wake each other in turn. With a deadline, each wait sets a timer and cancels it.
#[derive(Clone, Copy)]
struct Switch<const DEADLINE: bool>;

impl<const DEADLINE: bool> Benchmark for Switch<DEADLINE> {
    const TIMERS: bool = DEADLINE;

    async fn time<C: Contender>(&self, iterations: u64) -> Duration {
        let signals = Rc::new([C::Signal::default(), C::Signal::default()]);
        let runners = [0, 1].map(|own| {
            let signals = signals.clone();
            C::spawn(async move {
                for _ in 0..iterations {
                    if DEADLINE {
                        C::wait_with_deadline(&signals[own]).await;
                    } else {
                        signals[own].wait().await;
                    }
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

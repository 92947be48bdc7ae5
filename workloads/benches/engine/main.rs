//! What a task, a timer and an operation cost on our engine, beside the peers:
//! `cargo bench -p ringmark-workloads --features peers`.
//!
//! Each throughput counts tasks, switches, yields, timers or operations.

mod contenders;
mod coordination;
mod coordinators;
#[cfg(all(feature = "peers", target_os = "linux"))]
mod peers;
#[cfg(unix)]
mod queues;
mod tasks;
#[path = "../../src/runtime/waker_signal.rs"]
mod waker_signal;
mod workers;

use std::time::Duration;

use contenders::Signal;
use criterion::measurement::WallTime;
use criterion::{Criterion, Throughput};

type Group<'a> = criterion::BenchmarkGroup<'a, WallTime>;

fn group<'a>(criterion: &'a mut Criterion, name: &str, elements: u64) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(elements));
    group
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    tasks::benchmarks(&mut criterion);
    #[cfg(unix)]
    queues::benchmarks(&mut criterion);
    workers::benchmarks(&mut criterion);
    criterion.final_summary();
    coordination::compare();
}

//! What the workers add to a handler, and what a trip to the offload pool costs beside tokio's.

use std::hint::black_box;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use criterion::Criterion;
use ringmark_engine::worker::{Workers, offload};
use ringmark_engine::{PollQueue, Ring, Scheduler};

use crate::group;

const BATCH: u64 = 1000;

pub fn benchmarks(criterion: &mut Criterion) {
    handlers(criterion);
    round_trips(criterion, "offload/alone", 1);
    round_trips(criterion, "offload/batch", BATCH);
}

#[inline(never)]
fn handler(job: u64) {
    black_box(job);
}

/// The time runs on the submitter, so it includes the job queue and the wake-ups.
fn handlers(criterion: &mut Criterion) {
    const LAST: u64 = u64::MAX;
    let mut group = group(criterion, "handler", BATCH);
    group.bench_function("direct", |bencher| {
        bencher.iter(|| (0..BATCH).for_each(handler));
    });

    let (finished, until_finished) = mpsc::channel();
    let started = Workers::options().threads(1).process(move |_| {
        let finished = finished.clone();
        move |job| match job {
            LAST => finished.send(()).unwrap(),
            job => handler(job),
        }
    });
    let (_workers, jobs) = started.unwrap();
    let mut through_worker = |name, submit_batch: &dyn Fn()| {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| {
                let began = Instant::now();
                (0..iterations).for_each(|_| submit_batch());
                jobs.submit(LAST).unwrap();
                until_finished.recv().unwrap();
                began.elapsed()
            });
        });
    };
    through_worker("submit_all", &|| jobs.submit_all(0..BATCH).unwrap());
    through_worker("submit", &|| {
        (0..BATCH).for_each(|job| jobs.submit(job).unwrap());
    });
}

/// Starts `batch` tasks, and then awaits each.
fn round_trips(criterion: &mut Criterion, name: &str, batch: u64) {
    let mut group = group(criterion, name, batch);
    let schedulers = [
        ("poll", Scheduler::new(PollQueue::new().unwrap())),
        ("ring", Scheduler::new(Ring::new().unwrap())),
    ];
    for (name, scheduler) in schedulers {
        let time = |iterations| {
            let (began, mut promises) = (Instant::now(), Vec::new());
            for _ in 0..iterations {
                promises.extend((0..batch).map(|n| offload(move || n).unwrap()));
                for (promise, n) in promises.drain(..).zip(0..) {
                    assert_eq!(promise.wait(), Ok(n));
                }
            }
            began.elapsed()
        };
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| scheduler.block_on(|| time(iterations)).unwrap());
        });
    }

    // One runtime for all samples, so that its threads are warm as ours are.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_io().build().unwrap();
    let time = async move |iterations| -> Duration {
        let (began, mut handles) = (Instant::now(), Vec::new());
        for _ in 0..iterations {
            handles.extend((0..batch).map(|n| tokio::task::spawn_blocking(move || n)));
            for (handle, n) in handles.drain(..).zip(0..) {
                assert_eq!(handle.await.unwrap(), n);
            }
        }
        began.elapsed()
    };
    group.bench_function("tokio", |bencher| {
        bencher.iter_custom(|iterations| runtime.block_on(time(iterations)));
    });
}

//! Timers and operations without a scheduler: on our queues, and on what the peers have in their place.

use std::fs::File;
use std::io::{self, Write};
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use criterion::Criterion;
use ringmark_engine::{
    BackendKind, Completion, Descriptor, DescriptorKind, Interest, Operation, OperationQueue,
    PollQueue, Request, Ring, Status, Submitted,
};

use crate::contenders::{Contender, LONG, Tokio};
use crate::{Group, group};

const BATCH: usize = 64;

pub fn benchmarks(criterion: &mut Criterion) {
    timers(group(criterion, "set-and-cancel-timer", 1));
    group(criterion, "read-the-clock", 1)
        .bench_function("std", |bencher| bencher.iter(|| Instant::now() + LONG));
    polls(group(criterion, "submit-and-reap-poll", BATCH as u64));
    reads(group(criterion, "submit-and-reap-read", BATCH as u64));
}

/// The Poll queue comes first. A backend that this machine refuses is left out, and named.
fn queues() -> Vec<(&'static str, Box<dyn OperationQueue>)> {
    let mut queues = vec![("poll", Box::new(PollQueue::new().unwrap()) as _)];
    for (name, backend) in [
        ("uring", BackendKind::IoUring),
        ("threads", BackendKind::Threads),
    ] {
        match Ring::options().backend(backend).build() {
            Ok(ring) => queues.push((name, Box::new(ring) as _)),
            Err(error) => eprintln!("skipped {name}: {error}"),
        }
    }
    queues
}

/// Each contender reads the clock for its deadline.
fn timers(mut group: Group<'_>) {
    for (name, mut queue) in queues() {
        let mut set_and_cancel =
            || match queue.submit(Request::new(Operation::Timer).until(Instant::now() + LONG)) {
                Submitted::Pending(token) => queue.cancel(token).unwrap(),
                Submitted::Completed(_) => unreachable!("a timer never completes inline"),
            };
        group.bench_function(name, |bencher| bencher.iter(&mut set_and_cancel));
    }
    dropped_sleeps::<Tokio, _>(&mut group, "tokio", tokio::time::sleep);
    #[cfg(all(feature = "peers", target_os = "linux"))]
    {
        dropped_sleeps::<crate::peers::Compio, _>(&mut group, "compio", compio::time::sleep);
        dropped_sleeps::<crate::peers::Monoio, _>(&mut group, "monoio", monoio::time::sleep);
    }
}

fn dropped_sleeps<C: Contender, F: Future>(
    group: &mut Group<'_>,
    name: &str,
    sleep: impl Fn(Duration) -> F,
) {
    let time = |iterations| {
        let sleeps = std::future::poll_fn(|context| {
            let began = Instant::now();
            (0..iterations).for_each(|_| assert!(pin!(sleep(LONG)).poll(context).is_pending()));
            Poll::Ready(began.elapsed())
        });
        C::block_on(true, sleeps)
    };
    group.bench_function(name, |bencher| bencher.iter_custom(time));
}

/// Submits the operations and reaps them, over and over.
fn cycle(
    group: &mut Group<'_>,
    name: &str,
    queue: &mut dyn OperationQueue,
    mut operations: Vec<Operation>,
) {
    let mut completions = Vec::with_capacity(BATCH);
    let mut batch = || {
        for operation in operations.drain(..) {
            if let Submitted::Completed(completion) = queue.submit(Request::new(operation)) {
                completions.push(completion);
            }
        }
        while completions.len() < BATCH {
            queue
                .wait_completions(None, BATCH, &mut completions)
                .unwrap();
        }
        operations.extend(completions.drain(..).map(
            |Completion {
                 operation, status, ..
             }| {
                assert!(matches!(status, Status::Done(Ok(_))));
                operation
            },
        ));
    };
    group.bench_function(name, |bencher| bencher.iter(&mut batch));
}

/// Waits for pipes that are readable already, with no registration: what every queue can do.
fn polls(mut group: Group<'_>) {
    for (name, mut queue) in queues() {
        let readable = |_| {
            let (reader, mut writer) = io::pipe().unwrap();
            writer.write_all(b"x").unwrap();
            let descriptor = Descriptor::adopt(reader, DescriptorKind::Pipe).unwrap();
            (
                Operation::Poll {
                    descriptor,
                    interest: Interest::Read,
                },
                writer,
            )
        };
        let (operations, _writers): (Vec<_>, Vec<_>) = (0..BATCH).map(readable).unzip();
        cycle(&mut group, name, &mut queue, operations);
    }
}

fn cached_file() -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"x").unwrap();
    file
}

/// Reads one cached byte: the cheapest operation that every ring performs.
fn reads(mut group: Group<'_>) {
    for (name, mut queue) in queues().into_iter().skip(1) {
        let read = |_| Operation::Read {
            descriptor: Descriptor::adopt(cached_file(), DescriptorKind::File).unwrap(),
            buffer: vec![0].into(),
            offset: Some(0),
        };
        cycle(&mut group, name, &mut queue, (0..BATCH).map(read).collect());
    }
    #[cfg(all(feature = "peers", target_os = "linux"))]
    crate::peers::reads(&mut group, || (0..BATCH).map(|_| cached_file()).collect());
}

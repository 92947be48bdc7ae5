//! compio and monoio as contenders.

use std::fs::File;
use std::task::Poll;
use std::time::Instant;

use compio::BufResult;
use compio::buf::IntoInner;
use compio::driver::op::ReadAt;
use compio::driver::{ProactorBuilder, PushEntry, SharedFd};

use crate::Group;
use crate::contenders::{Contender, LONG, Signal};
use crate::waker_signal::WakerSignal;

/// Gives the other tasks a turn, in the cheapest way that a polling runtime has.
async fn wake_and_pend() {
    let mut woken = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut woken, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

pub struct Compio;

impl Contender for Compio {
    type Handle = compio::runtime::JoinHandle<()>;
    type Signal = WakerSignal;

    fn block_on<T>(_: bool, future: impl Future<Output = T>) -> T {
        let mut proactor = ProactorBuilder::new();
        proactor.coop_taskrun(true).taskrun_flag(true);
        let mut builder = compio::runtime::Runtime::builder();
        builder
            .with_proactor(proactor)
            .event_interval(1024)
            .build()
            .unwrap()
            .block_on(future)
    }

    fn spawn(task: impl Future<Output = ()> + 'static) -> Self::Handle {
        compio::runtime::spawn(task)
    }

    async fn join(handle: Self::Handle) {
        handle.await.unwrap();
    }

    async fn yield_now() {
        wake_and_pend().await;
    }

    async fn wait_with_deadline(signal: &WakerSignal) {
        compio::time::timeout(LONG, signal.wait()).await.unwrap();
    }
}

pub struct Monoio;

impl Contender for Monoio {
    type Handle = monoio::task::JoinHandle<()>;
    type Signal = WakerSignal;

    fn block_on<T>(timers: bool, future: impl Future<Output = T>) -> T {
        let builder = monoio::RuntimeBuilder::<monoio::IoUringDriver>::new();
        if timers {
            builder.enable_timer().build().unwrap().block_on(future)
        } else {
            builder.build().unwrap().block_on(future)
        }
    }

    fn spawn(task: impl Future<Output = ()> + 'static) -> Self::Handle {
        monoio::spawn(task)
    }

    async fn join(handle: Self::Handle) {
        handle.await;
    }

    async fn yield_now() {
        wake_and_pend().await;
    }

    async fn wait_with_deadline(signal: &WakerSignal) {
        monoio::time::timeout(LONG, signal.wait()).await.unwrap();
    }
}

/// Reads the first byte of each file at once. monoio has no queue apart from its tasks.
pub fn reads(group: &mut Group<'_>, files: impl Fn() -> Vec<File>) {
    group.bench_function("compio", |bencher| {
        let mut proactor = ProactorBuilder::new()
            .coop_taskrun(true)
            .taskrun_flag(true)
            .build()
            .unwrap();
        let mut idle: Vec<_> = files()
            .into_iter()
            .map(|file| (SharedFd::new(file), vec![0]))
            .collect();
        let mut pending = Vec::with_capacity(idle.len());
        bencher.iter(|| {
            for (file, buffer) in idle.drain(..) {
                pending.push((file.clone(), proactor.push(ReadAt::new(file, 0, buffer))));
            }
            for (file, mut entry) in pending.drain(..) {
                let BufResult(count, read) = loop {
                    entry = match entry {
                        PushEntry::Ready(result) => break result,
                        PushEntry::Pending(key) => proactor.pop(key),
                    };
                    if !entry.is_ready() {
                        proactor.poll(None).unwrap();
                    }
                };
                assert_eq!(count.unwrap(), 1);
                idle.push((file, read.into_inner()));
            }
        });
    });

    let in_tasks = async |iterations| {
        let reader = |file| {
            let (file, mut buffer) = (monoio::fs::File::from_std(file).unwrap(), vec![0]);
            monoio::spawn(async move {
                for _ in 0..iterations {
                    let count;
                    (count, buffer) = file.read_at(buffer, 0).await;
                    assert_eq!(count.unwrap(), 1);
                }
                // Kept, so that closing it is not timed.
                file
            })
        };
        let readers: Vec<_> = files().into_iter().map(reader).collect();
        let (began, mut finished) = (Instant::now(), Vec::new());
        for reader in readers {
            finished.push(reader.await);
        }
        began.elapsed()
    };
    group.bench_function("monoio", |bencher| {
        bencher.iter_custom(|iterations| Monoio::block_on(false, in_tasks(iterations)));
    });
}

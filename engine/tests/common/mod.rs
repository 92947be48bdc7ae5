pub mod skip;

use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};
use ringmark_engine::{Scheduler, poll::SelectorKind};
use skip::skip;

/// Runs `test` on a scheduler over each queue and each path through it.
pub fn on_every_queue(test: impl Fn(&Scheduler)) {
    let [poll, threads, mixed] =
        [QueueKind::Poll, QueueKind::Threads, QueueKind::Mixed].map(QueueSpec::new);
    let mut portable = poll;
    portable.selector = Some(SelectorKind::Portable);
    let by_level = poll
        .with(Capability::Edge, false)
        .with(Capability::SkipDrained, false);
    let blocking_files = threads.with(Capability::Files, false);
    for spec in [poll, by_level, portable, threads, blocking_files, mixed] {
        println!("on {spec}");
        test(&spec.builder(spec.open().unwrap().queue).build().unwrap());
    }
    // Only the system's own backend may be refused, or lack a capability.
    for spec in native_paths() {
        println!("on {spec}");
        match spec
            .open()
            .and_then(|open| Ok(spec.builder(open.queue).build()?))
        {
            Ok(scheduler) => test(&scheduler),
            Err(error) => skip(&spec.to_string(), &error),
        }
    }
}

/// The system's own backend, plain and with each capability that changes its path.
fn native_paths() -> Vec<QueueSpec> {
    let [uring, iocp] = [QueueKind::Uring, QueueKind::Iocp].map(QueueSpec::new);
    let direct = |ring: QueueSpec| ring.with(Capability::DirectData, true);
    if cfg!(target_os = "linux") {
        vec![
            uring,
            direct(uring),
            uring.with(Capability::MultishotRecv, true),
        ]
    } else if cfg!(windows) {
        vec![iocp, direct(iocp)]
    } else {
        Vec::new()
    }
}

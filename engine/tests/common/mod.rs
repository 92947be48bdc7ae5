pub mod skip;

use ringmark_engine::{poll::SelectorKind, *};
use skip::skip;

const DIRECT: Capabilities = Capabilities::DIRECT_DATA;

/// The system's own backend, with each set of capabilities that changes its path.
const NATIVE_PATHS: &[(&str, BackendKind, Capabilities)] = if cfg!(target_os = "linux") {
    &[
        ("uring", BackendKind::IoUring, Capabilities::empty()),
        ("uring, direct", BackendKind::IoUring, DIRECT),
        (
            "uring, multishot",
            BackendKind::IoUring,
            Capabilities::MULTISHOT_RECV,
        ),
    ]
} else if cfg!(windows) {
    &[
        ("iocp", BackendKind::Iocp, Capabilities::empty()),
        ("iocp, direct", BackendKind::Iocp, DIRECT),
    ]
} else {
    &[]
};

/// Runs `test` on a scheduler over each queue and each path through it.
pub fn on_every_queue(test: impl Fn(&Scheduler)) {
    let ring = |backend| Ring::options().backend(backend).build();
    let mut builders = vec![
        ("poll", Scheduler::builder(PollQueue::new().unwrap())),
        (
            "poll, level",
            Scheduler::builder(PollQueue::new().unwrap()).capabilities(Capabilities::empty()),
        ),
        (
            "portable",
            Scheduler::builder(PollQueue::with_selector(SelectorKind::Portable).unwrap()),
        ),
        (
            "threads",
            Scheduler::builder(ring(BackendKind::Threads).unwrap()),
        ),
        (
            "threads, blocking files",
            Scheduler::builder(ring(BackendKind::Threads).unwrap()).disable(Capabilities::FILES),
        ),
        (
            "mixed",
            Scheduler::builder(
                MixedQueue::new(PollQueue::new().unwrap(), Ring::new().unwrap()).unwrap(),
            ),
        ),
    ];
    for &(name, backend, extra) in NATIVE_PATHS {
        match ring(backend) {
            Ok(ring) if ring.supported_capabilities().contains(extra) => {
                builders.push((name, Scheduler::builder(ring).enable(extra)))
            }
            Ok(_) => skip(name, &"this kernel lacks the capability"),
            Err(error) => skip(name, &error),
        }
    }
    for (name, builder) in builders {
        println!("on {name}");
        test(&builder.build().unwrap());
    }
}

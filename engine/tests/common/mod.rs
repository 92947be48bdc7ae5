mod skip;

use ringmark_engine::*;
use skip::skip;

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
            Scheduler::builder(ring(BackendKind::Threads).unwrap()).enable(Capabilities::FILES),
        ),
        (
            "mixed",
            Scheduler::builder(
                MixedQueue::new(PollQueue::new().unwrap(), Ring::new().unwrap()).unwrap(),
            ),
        ),
    ];
    for (name, extra) in [
        ("uring", Capabilities::empty()),
        (
            "uring, direct",
            Capabilities::DIRECT_DATA | Capabilities::FILES,
        ),
        ("uring, multishot", Capabilities::MULTISHOT_RECV),
    ] {
        match ring(BackendKind::IoUring) {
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

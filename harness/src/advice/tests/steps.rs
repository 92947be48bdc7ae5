//! What the advice says to write.

use std::error::Error;

use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};
use ringmark_workloads::Subject;

use super::*;
use crate::advice::steps::{forcing, rust};

/// Compiles and runs the lines, and holds them against the printed ones and against the subject
/// that was measured.
macro_rules! check {
    ($subject:literal => $scheduler:ident: $($lines:tt)*) => {{
        let queue = $subject.parse::<Subject>()?.queue().unwrap();
        let squeezed = |text: &str| String::from_iter(text.split_whitespace());
        assert_eq!(squeezed(&rust(queue)), squeezed(stringify!($($lines)*)));
        if let Ok(measured) = queue.open() {
            $($lines)*
            let measured = queue.builder(measured.queue).build()?;
            assert_eq!($scheduler.capabilities(), measured.capabilities(), "{queue}");
            assert_eq!($scheduler.block_on(|| 7)?, 7);
        }
    }};
}

#[test]
fn the_lines_of_rust_compile_and_make_the_subject_that_was_measured() -> Result<(), Box<dyn Error>>
{
    check!("poll" => scheduler:
        use ringmark_engine::{PollQueue, Scheduler};
        let scheduler = Scheduler::new(PollQueue::new()?);
    );
    check!("uring" => scheduler:
        use ringmark_engine::{Ring, Scheduler};
        let scheduler = Scheduler::new(Ring::new()?);
    );
    check!("mixed" => scheduler:
        use ringmark_engine::{MixedQueue, PollQueue, Ring, Scheduler};
        let scheduler = Scheduler::new(MixedQueue::new(PollQueue::new()?, Ring::new()?)?);
    );
    check!("threads:inline-write=on" => scheduler:
        use ringmark_engine::{BackendKind, Capabilities, Ring, Scheduler};
        let scheduler = Scheduler::builder(Ring::options().backend(BackendKind::Threads).build()?)
            .enable(Capabilities::INLINE_WRITES)
            .build()?;
    );
    check!("uring:direct-data=on,multishot-recv=off,fixed-files=on" => scheduler:
        use ringmark_engine::{Capabilities, Ring, Scheduler};
        let scheduler = Scheduler::builder(Ring::options().fixed_files(true).build()?)
            .enable(Capabilities::DIRECT_DATA)
            .disable(Capabilities::MULTISHOT_RECV)
            .build()?;
    );
    Ok(())
}

#[test]
fn every_capability_is_forced_by_its_flag_or_by_the_option_that_was_compiled() {
    for capability in Capability::ALL {
        let call = forcing(capability, true);
        let flag = call
            .strip_prefix(".enable(Capabilities::")
            .and_then(|it| it.strip_suffix(')'));
        match flag {
            Some(name) => assert_eq!(
                ringmark_engine::Capabilities::from_name(name),
                Some(capability.flag())
            ),
            None => assert_eq!(call, ".fixed_files(true)"),
        }
        assert!(rust(QueueSpec::new(QueueKind::Uring).with(capability, true)).contains(&call));
    }
}

#[test]
fn a_loop_of_ones_own_is_told_the_features_of_the_queue_that_won() {
    let script = Script::new(&[
        ("128KiB", "multishot-recv=on", Time, 1.6),
        ("burst", "direct-accept=off", Time, 0.1),
    ]);
    let advice = script
        .asking(|it| !matches!(it, Topic::Claim(_) | Topic::OpCost { .. }))
        .advice();
    let [sockets, files, service] = [0, 1, 2].map(|it| advice.queues[it].own_loop.join(" "));
    assert!(!sockets.contains("IORING"), "{sockets}");
    assert!(
        files.contains("IORING_OP_FSYNC") && !files.contains("RECV"),
        "{files}"
    );
    assert_has(&service, "IORING_SETUP_DEFER_TASKRUN");
    assert_has(
        &service,
        &format!(
            "{}, but not on every stream",
            Capability::MultishotRecv.in_io_uring()
        ),
    );
    assert!(!service.contains("IORING_OP_ACCEPT"), "{service}");
}

//! What a fiber's start and its sleeps cost.

use std::hint::black_box;

use ringmark_engine::{JoinError, PollQueue, Scheduler};

#[test]
fn a_closure_may_be_larger_than_its_stack() {
    let builder = Scheduler::builder(PollQueue::new().unwrap()).stack_size(64 * 1024);
    let scheduler = builder.build().unwrap();
    let captured = [7u8; 96 * 1024];
    let fiber = scheduler.spawn(move || black_box(&captured).last().copied());
    assert_eq!(fiber.join().unwrap(), Some(7));
}

#[cfg(target_os = "linux")]
#[test]
fn a_wait_that_allowed_for_too_much_slack_is_neither_early_nor_busy() {
    use std::time::{Duration, Instant};

    use ringmark_engine::{sleep, system_calls};

    const SLEEPS: u64 = 20;
    const LENGTH: Duration = Duration::from_millis(1);
    let set_slack = |nanos: u64| rustix::thread::set_current_timer_slack(nanos.try_into().ok());

    set_slack(400_000).unwrap();
    let scheduler = Scheduler::new(PollQueue::new().unwrap());
    set_slack(1).unwrap();
    let before = system_calls();
    let shortest = scheduler.block_on(|| {
        let time = |_| {
            let began = Instant::now();
            sleep(LENGTH);
            began.elapsed()
        };
        (0..SLEEPS).map(time).min()
    });
    assert!(shortest.unwrap() >= Some(LENGTH));
    assert!(system_calls() - before < 5 * SLEEPS);
}

#[test]
fn a_panic_keeps_its_payload_in_an_error_that_threads_can_share() {
    let scheduler = Scheduler::new(PollQueue::new().unwrap());
    let join = || -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(scheduler.spawn(|| panic!("on purpose")).join()?)
    };
    let error = join().unwrap_err();
    assert_eq!(error.to_string(), "the fiber panicked: on purpose");
    let JoinError::Panicked(panic) = *error.downcast().unwrap() else {
        panic!("it is no panic");
    };
    assert_eq!(panic.into_payload().downcast_ref(), Some(&"on purpose"));
}

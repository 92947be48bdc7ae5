use std::cell::RefCell;
use std::sync::mpsc;
use std::time::Duration;

use ringmark_engine::{FiberLocal, PollQueue, Scheduler, Watchdog, fiber, park, sleep, spawn};

use crate::{OnDrop, PATIENCE, in_own_process};

#[test]
fn the_watchdog_names_a_fiber_that_blocks_and_no_other() {
    let limit = Duration::from_millis(200);
    let (sender, stalls) = mpsc::channel();
    let watchdog = Watchdog::reporting(limit, move |stall| sender.send(stall.clone()).unwrap());
    let builder = Scheduler::builder(PollQueue::new().unwrap()).watchdog(watchdog);
    let run = || {
        fiber::set_name("patient");
        sleep(limit * 2);
        // It follows this one on the same stack, with no switch.
        spawn(|| fiber::set_name("quick"));
        spawn(move || {
            fiber::set_name("hog\n");
            stalls.recv_timeout(PATIENCE).unwrap()
        })
        .join()
    };
    let stall = builder.build().unwrap().block_on(run).unwrap().unwrap();
    assert_eq!(stall.name.as_deref(), Some("hog\n"));
    assert!(stall.held >= limit);
    assert!(stall.to_string().starts_with(r#"fiber "hog\n" on thread"#));
}

#[test]
fn local_state_is_dropped_on_its_fiber_however_that_ends() {
    static FIRST: FiberLocal<RefCell<Option<OnDrop>>> = FiberLocal::new(RefCell::default);
    static SECOND: FiberLocal<RefCell<Option<OnDrop>>> = FiberLocal::new(RefCell::default);

    let endings: [fn(); 4] = [
        || {},
        || panic!("as planned"),
        park,
        || drop(SECOND.with(|it| it.replace(Some(OnDrop(Box::new(|| panic!("as planned"))))))),
    ];
    let scheduler = Scheduler::new(PollQueue::new().unwrap());
    for end in endings {
        let (sender, names) = mpsc::channel();
        let handle = scheduler.spawn(move || {
            assert!(fiber::name().is_none() && FIRST.with(|it| it.borrow().is_none()));
            fiber::set_name("mine");
            let report = OnDrop(Box::new(move || sender.send(fiber::name()).unwrap()));
            FIRST.with(|it| it.replace(Some(report)));
            end();
        });
        scheduler.run_pass(Duration::ZERO).unwrap();
        handle.kill();
        let _ = handle.join();
        assert_eq!(names.try_recv(), Ok(Some("mine".into())));
    }
    assert!(FIRST.with(|it| it.borrow().is_none()));
}

/// Rust's own report of a thread's overflow shows that other faults are passed on.
#[test]
fn an_overflow_outside_a_fiber_is_left_to_rust() {
    fn recurse(depth: u64) -> u64 {
        match std::hint::black_box([depth; 64])[0] {
            u64::MAX => 0,
            _ => recurse(depth + 1) + std::hint::black_box(1),
        }
    }
    if cfg!(windows) && std::env::var_os("WINEPREFIX").is_some() {
        let reason = "Wine leaves a thread too little stack to report its overflow";
        return crate::common::skip::skip("an overflow outside a fiber", &reason);
    }
    let child = in_own_process(|| {
        let scheduler = Scheduler::new(PollQueue::new().unwrap());
        scheduler.block_on(|| {}).unwrap();
        recurse(0);
    });
    let said = String::from_utf8_lossy(&child.stderr);
    assert!(said.contains("has overflowed its stack") && !said.contains("`stack_size`"));
}

#[test]
fn a_block_on_whose_fiber_catches_every_kill_aborts_and_says_why() {
    let child = in_own_process(|| {
        let _ = Scheduler::new(PollQueue::new().unwrap()).block_on(|| {
            fiber::current().unwrap().kill();
            while std::panic::catch_unwind(park).is_err() {}
        });
    });
    assert!(!child.status.success());
    assert!(String::from_utf8_lossy(&child.stderr).contains("keeps catching its kill"));
}

//! 100,000 live fibers on one thread, each above a guard.
#![cfg(target_os = "linux")]

#[path = "common/skip.rs"]
mod skip;

use std::cell::RefCell;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use ringmark_engine::{PollQueue, Scheduler, park};

const FIBERS: usize = 100_000;
const STACK_BYTES: usize = 32 * 1024;

fn mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps")
        .unwrap()
        .lines()
        .count()
}

#[test]
fn a_hundred_thousand_fibers_each_have_a_guard() {
    let scheduler = Scheduler::builder(PollQueue::new().unwrap())
        .stack_size(STACK_BYTES)
        .build()
        .unwrap();
    let tops = Rc::new(RefCell::new(Vec::new()));
    let spawn = || {
        let tops = Rc::clone(&tops);
        scheduler.spawn(move || {
            let local = 0u8;
            tops.borrow_mut().push((&raw const local).addr());
            park();
        })
    };
    let before = mappings();
    let mut fibers: Vec<_> = (0..1000).map(|_| spawn()).collect();
    if mappings() > before + 1000 {
        return skip::skip(
            "100,000 fibers",
            &"this kernel has no guard regions (Linux 6.13)",
        );
    }
    fibers.extend((1000..FIBERS).map(|_| spawn()));
    scheduler.run_pass(std::time::Duration::ZERO).unwrap();
    assert_eq!(
        (scheduler.live_fibers(), tops.borrow().len()),
        (FIBERS, FIBERS)
    );

    // Through this file a guard reads as an error, where a plain read would fault.
    let memory = std::fs::File::open("/proc/self/mem").unwrap();
    let page = rustix::param::page_size();
    for top in tops.borrow().iter().step_by(97) {
        let mut below = (0..STACK_BYTES + 2 * page)
            .step_by(page)
            .map(|depth| top - depth);
        let guard = below.find(|address| memory.read_at(&mut [0], *address as u64).is_err());
        assert!(
            guard.is_some_and(|guard| top - guard >= STACK_BYTES - page),
            "no guard below {top:#x}"
        );
    }

    fibers.iter().for_each(|fiber| fiber.fiber().unpark());
    scheduler.run().unwrap();
    assert!(fibers.into_iter().all(|fiber| fiber.join().is_ok()));
}

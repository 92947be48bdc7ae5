//! The guard below a stack.

use std::os::fd::AsRawFd;
use std::time::Duration;

use ringmark_engine::{PollQueue, Scheduler, park};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::in_own_process;

const GUARD_BYTES: usize = 64 * 1024;
const STACK_BYTES: usize = 128 * 1024;

/// Does what a C function with a large frame and no probes does: its first write is at the far end.
fn step_to_the_end_of_the_guard() {
    let (local, page) = (0u8, rustix::param::page_size());
    let top = (&raw const local).expose_provenance();
    let (_reader, writer) = std::io::pipe().unwrap();
    // SAFETY: the kernel only reads the byte, and answers with an error if it cannot.
    let is_guard = |at: usize| unsafe { libc::write(writer.as_raw_fd(), at as *const _, 1) } < 0;
    let guard_end = (0..STACK_BYTES + 2 * page)
        .step_by(page)
        .map(|depth| (top - depth).next_multiple_of(page))
        .find(|end| is_guard(end - 1))
        .expect("there is no guard");
    let far_end = std::ptr::with_exposed_provenance_mut::<u8>(guard_end - GUARD_BYTES);
    // SAFETY: it is meant to fault, in a process that exists for that.
    unsafe { far_end.write_volatile(1) };
}

fn overflow_is_caught_after(prepare: impl FnOnce()) {
    let child = in_own_process(|| {
        prepare();
        let builder = Scheduler::builder(PollQueue::new().unwrap()).stack_size(STACK_BYTES);
        let scheduler = builder.build().unwrap();
        // The first to run gets the highest stack, above these neighbours.
        scheduler.spawn(|| {
            let nested = Scheduler::new(PollQueue::new().unwrap());
            nested.block_on(|| {}).unwrap();
            step_to_the_end_of_the_guard();
        });
        (0..3).for_each(|_| drop(scheduler.spawn(park)));
        scheduler.run_pass(Duration::ZERO).unwrap();
    });
    let said = String::from_utf8_lossy(&child.stderr);
    assert!(said.contains("it needs more than 128 KiB"), "{child:?}");
}

/// Has the kernel answer every newer `madvise` with that error number, and do nothing.
fn answer_advice_with(errno: i32) {
    let is_newer = SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::Ge, 22);
    let rule = SeccompRule::new(vec![is_newer.unwrap()]).unwrap();
    let filter = SeccompFilter::new(
        [(libc::SYS_madvise, vec![rule])].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[test]
fn a_large_frame_does_not_step_over_the_guard() {
    overflow_is_caught_after(|| {});
}

#[test]
fn stacks_have_guards_where_the_advice_is_unknown() {
    overflow_is_caught_after(|| answer_advice_with(libc::EINVAL));
}

#[test]
fn stacks_have_guards_where_the_advice_succeeds_and_does_nothing() {
    overflow_is_caught_after(|| answer_advice_with(0));
}

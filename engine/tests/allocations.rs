//! Once warm, no operation allocates, on any thread, and coordinating on one thread makes no system
//! call. The counts are the process's, so this file has one test.
#![cfg(unix)]

mod common;

use std::alloc::System;
use std::io::{self, Read, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

use ringmark_engine::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const STEPS: usize = 300;

/// A table or a pool of threads may still grow while a batch is measured, but then not in every batch.
fn assert_settles(what: &str, mut step: impl FnMut()) {
    let mut batch = || {
        let region = Region::new(ALLOCATOR);
        (0..STEPS).for_each(|_| step());
        region.change().allocations + region.change().reallocations
    };
    assert!((0..20).any(|_| batch() == 0), "{what} keeps allocating");
}

fn sockets_and_pipes() {
    let (mut near, far) = UnixStream::pair().unwrap();
    spawn(move || io::copy(&mut &far, &mut &far));
    near.set_read_timeout(Some(Duration::from_secs(60)));
    let mut owned = vec![7; 64];
    assert_settles("an owned round trip with a deadline", || {
        let (written, bytes) = near.write_all_owned(std::mem::take(&mut owned));
        let (read, bytes) = near.read_owned(bytes);
        assert_eq!(written.and(read).unwrap(), 64);
        owned = bytes;
    });
    assert_settles("a borrowed round trip", || {
        near.write_all(&[7; 64]).unwrap();
        near.read_exact(&mut [0; 64]).unwrap();
    });

    let ((requests, mut writer), (mut reader, replies)) = (pipe().unwrap(), pipe().unwrap());
    spawn(move || io::copy(&mut &requests, &mut &replies));
    assert_settles("a round trip over pipes", || {
        writer.write_all(&[7; 64]).unwrap();
        reader.read_exact(&mut [0; 64]).unwrap();
    });
}

fn files() {
    let file = File::from_std(tempfile::tempfile().unwrap()).unwrap();
    assert_settles("a file write and read", || {
        file.write_at(&[7; 512], 0).unwrap();
        assert_eq!(file.read_at(&mut [0; 512], 0).unwrap(), 512);
    });
}

fn fibers_and_timers() {
    assert_settles("spawn, yield and join", || spawn(yield_now).join().unwrap());
    assert_settles("a sleep", || sleep(Duration::from_micros(1)));
    let me = fiber::current().unwrap();
    assert_settles("a cancelled timer", || {
        let me = me.clone();
        spawn(move || me.unpark());
        assert!(park_until(Instant::now() + Duration::from_secs(60)));
    });
}

fn coordination() {
    let ((ask, questions), (reply, answers)) = (sync::channel(1), sync::channel(1));
    let (mutex, event) = (Rc::new(sync::Mutex::new(())), Rc::new(sync::Event::new()));
    let (shared, at_the_end) = (Rc::clone(&mutex), Rc::clone(&event));
    spawn(move || {
        for () in questions.iter() {
            drop(shared.lock());
            reply.send(()).unwrap();
        }
    });
    let bystander = spawn(move || at_the_end.wait());
    let mut set = SelectSet::from_iter([&answers]);
    let mut step = || {
        let held = mutex.lock().unwrap();
        ask.send(()).unwrap();
        yield_now();
        drop(held);
        answers.recv().unwrap();
        ask.send(()).unwrap();
        assert_eq!(set.wait(None).unwrap(), Some(0));
        answers.try_recv().unwrap();
    };
    assert_settles("a channel, a mutex and a select set", &mut step);
    // The threads of a new queue may make calls of their own as they start.
    let makes_no_call = |_| {
        let before = system_calls();
        (0..STEPS).for_each(|_| step());
        system_calls() == before
    };
    assert!((0..20).any(makes_no_call), "they make system calls");
    assert_settles("a timeout", || {
        timeout(Duration::from_secs(60), &mut step).unwrap();
    });
    event.set();
    bystander.join().unwrap().unwrap();
}

fn select_sets() {
    let (near, far) = UnixStream::pair().unwrap();
    spawn(move || io::copy(&mut &far, &mut &far));
    let mut set = SelectSet::from_iter([&near]);
    assert_settles("a select set with a stream", || {
        (&near).write_all(&[7]).unwrap();
        set.wait(None).unwrap();
        (&near).read_exact(&mut [0]).unwrap();
    });
}

#[test]
fn warm_operations_do_not_allocate() {
    let region = Region::new(ALLOCATOR);
    drop(std::hint::black_box(Box::new(0)));
    assert!(
        region.change().allocations > 0,
        "the allocator is not counting"
    );
    common::on_every_queue(|scheduler| {
        for work in [
            coordination,
            sockets_and_pipes,
            select_sets,
            files,
            fibers_and_timers,
        ] {
            scheduler.block_on(work).unwrap();
        }
    });
}

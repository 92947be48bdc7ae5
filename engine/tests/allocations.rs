//! Once warm, no operation allocates, on any thread. The count is the process's, so this file has one test.
#![cfg(unix)]

mod common;

use std::alloc::System;
use std::io::{self, Read, Write};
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

#[test]
fn warm_operations_do_not_allocate() {
    let region = Region::new(ALLOCATOR);
    drop(std::hint::black_box(Box::new(0)));
    assert!(
        region.change().allocations > 0,
        "the allocator is not counting"
    );
    common::on_every_queue(|scheduler| {
        for work in [sockets_and_pipes, files, fibers_and_timers] {
            scheduler.block_on(work).unwrap();
        }
    });
}

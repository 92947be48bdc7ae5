use std::io;
use std::time::Duration;

use ringmark_engine::worker::{
    AwaitError, OffloadError, OffloadPool, Workers, await_all, await_race, offload,
    offload_fallible,
};
use ringmark_engine::{QueueError, park, spawn, yield_now};

use crate::common::on_every_queue;
use crate::{Gate, OnDrop, eventually};

#[test]
fn no_wake_up_is_lost_among_many_fibers() {
    on_every_queue(|scheduler| {
        let round_trips = |count: u32| {
            (0..count).for_each(|n| assert_eq!(offload(move || n).unwrap().wait(), Ok(n)));
        };
        let fibers: Vec<_> = (1..20)
            .map(|fiber| scheduler.spawn(move || round_trips(fiber * 5)))
            .collect();
        fibers.into_iter().for_each(|fiber| fiber.join().unwrap());
    });
}

#[test]
fn a_deadlock_is_found_after_an_await_and_not_during_one() {
    on_every_queue(|scheduler| {
        let mut has_awaited = false;
        let outcome = scheduler.block_on(|| {
            let nap = || offload(|| std::thread::sleep(Duration::from_millis(10))).unwrap();
            nap().wait().unwrap();
            let _ = nap().wait_timeout(Duration::from_millis(1));
            has_awaited = true;
            park();
        });
        assert!(has_awaited && matches!(outcome, Err(QueueError::Deadlock)));
    });
}

#[test]
fn an_await_keeps_an_unpark_and_can_be_killed() {
    on_every_queue(|scheduler| {
        let run = || {
            let gate = Gate::default();
            let [kept, killed] = [(); 2].map(|()| {
                let gate = gate.clone();
                spawn(move || {
                    offload(move || gate.pass()).unwrap().wait().unwrap();
                    park();
                })
            });
            yield_now();
            kept.fiber().unpark();
            killed.kill();
            assert!(killed.join().is_err());
            gate.open();
            kept.join().unwrap();
        };
        scheduler.block_on(run).unwrap();
    });
}

#[test]
fn a_destructor_of_a_killed_fiber_is_not_kept_waiting() {
    fn await_and_open(gate: &Gate) {
        let held = gate.clone();
        let waited = offload(move || held.pass()).unwrap().wait();
        assert_eq!(waited, Err(AwaitError::CannotWait));
        gate.open();
    }
    on_every_queue(|scheduler| {
        let gate = Gate::default();
        let run = || {
            let gate = gate.clone();
            let _awaits = OnDrop(Box::new(move || await_and_open(&gate)));
            park();
        };
        assert!(scheduler.block_on(run).is_err() && gate.is_open());
    });
}

#[test]
fn threads_start_on_first_use_and_end_when_idle() {
    let pool = (OffloadPool::options().idle_timeout(Duration::from_millis(5))).build();
    for _ in 0..2 {
        assert_eq!(pool.counters().threads, 0);
        let inner = pool.clone();
        let threads = pool.offload(move || inner.counters().threads).unwrap();
        assert_eq!(threads.wait(), Ok(1));
        eventually(|| pool.counters().threads == 0);
    }
}

#[test]
fn a_cancelled_task_frees_its_place_and_a_detached_one_runs() {
    let pool = OffloadPool::options().threads(1).queue_capacity(1).build();
    let (gate, ran) = (Gate::default(), Gate::default());
    let (held, mark) = (gate.clone(), ran.clone());
    pool.offload(move || held.pass()).unwrap().detach();
    drop(pool.offload(|| unreachable!()).unwrap());
    pool.offload(move || mark.open()).unwrap().detach();
    assert!(matches!(pool.offload(|| ()), Err(OffloadError::Full(1))));
    drop(pool);
    gate.open();
    ran.pass();
}

#[test]
fn many_parents_that_await_subtasks_need_few_threads() {
    let pool = OffloadPool::options().threads(2).build();
    let parents = (0..500).map(|n| {
        let parent = move || offload(move || n).unwrap().wait().unwrap();
        pool.offload(parent).unwrap()
    });
    assert!(await_all(parents, None).unwrap().into_iter().eq(0..500));
    assert!(pool.counters().threads < 100, "{pool:?}");
}

#[test]
fn a_result_whose_destructor_panics_costs_no_thread() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("as planned");
        }
    }
    let (pool, gate) = (OffloadPool::options().threads(1).build(), Gate::default());
    let held = gate.clone();
    pool.offload(move || (held.pass(), Bomb)).unwrap().detach();
    gate.open();
    assert_eq!(pool.offload(|| 7).unwrap().wait(), Ok(7));
}

#[test]
fn a_spent_promise_gives_an_error_and_never_a_short_list() {
    let mut promises = [offload(|| 1).unwrap()];
    assert_eq!(await_race(&mut promises, None), Ok((0, 1)));
    assert_eq!(
        await_race(&mut promises, None),
        Err(AwaitError::NothingToAwait)
    );
    assert_eq!(await_all(promises, None), Err(AwaitError::NothingToAwait));
}

#[test]
fn an_io_error_keeps_its_kind() {
    let promise = offload_fallible(|| Err::<(), _>(io::Error::from(io::ErrorKind::NotFound)));
    let error = io::Error::from(promise.unwrap().wait().unwrap_err());
    assert_eq!(error.kind(), io::ErrorKind::NotFound);
}

#[test]
fn workers_use_the_pool_that_they_are_given() {
    let pool = OffloadPool::options().threads(0).build();
    let options = Workers::options().threads(1).offload_pool(pool.clone());
    let (_workers, jobs) = options.process(|_| |()| drop(offload(|| ()))).unwrap();
    jobs.submit(()).unwrap();
    eventually(|| pool.counters().rejected == 1);
}

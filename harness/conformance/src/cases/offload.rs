//! The offload pool, and awaiting one promise.

use std::sync::mpsc;

use ringmark_engine::worker::{
    AwaitError, OffloadError, OffloadPool, Promise, await_race, is_cancelled, offload,
};

use super::workers::{one_worker, start, submit};
use crate::support::*;

pub(super) fn pool_of(threads: usize) -> OffloadPool {
    OffloadPool::options().threads(threads).build()
}

fn held(pool: &OffloadPool, latch: &Latch) -> Promise<()> {
    let latch = latch.clone();
    pool.offload(move || latch.pass()).unwrap()
}

/// Returns once the task runs. It opens the latch when it sees its cancel flag.
pub(super) fn until_cancelled<E: Send + 'static>(pool: &OffloadPool) -> (Promise<u32, E>, Latch) {
    let (began, saw_flag) = (Latch::default(), Latch::default());
    let latches = (began.clone(), saw_flag.clone());
    let promise = pool.offload_fallible(move || {
        latches.0.open();
        eventually("the task sees its cancel flag", is_cancelled);
        latches.1.open();
        Ok(0)
    });
    began.pass();
    (promise.unwrap(), saw_flag)
}

#[track_caller]
fn names(error: &OffloadError, setting: &str) {
    let message = error.to_string();
    check(
        message.contains(setting),
        &format!("an error that names {setting}"),
        message,
    );
}

cases!(
    /// A pool with no threads refuses work, with an error that names the setting.
    #[case(Every)]
    fn disabled_pool_names_its_setting(subject: &Subject) {
        let error = subject.run(|| pool_of(0).offload(|| ()).unwrap_err());
        expect!(error, OffloadError::Disabled);
        names(&error, "`threads`");
    }

    /// While offloaded work blocks, other fibers run. Its end wakes a scheduler that is asleep.
    #[case(Every)]
    fn blocking_work_suspends_only_its_fiber(subject: &Subject) {
        subject.run(|| {
            let (pool, latch) = (pool_of(1), Latch::default());
            let promise = held(&pool, &latch);
            let waiter = spawn_parked(|| promise.wait());
            sleep(MOMENT);
            same("whether the await has ended", waiter.is_finished(), false);
            latch.open();
            same("the result", waiter.join().unwrap(), Ok(()));
            let block = || pool.offload(|| thread::sleep(ms(200))).unwrap().wait();
            same("the result", not_before(ms(200), block), Ok(()));
        });
    }

    /// A full queue refuses at once, with an error that names the setting, and accepts again once it has drained.
    #[case(Every)]
    fn full_queue_refuses_until_it_drains(subject: &Subject) {
        subject.run(|| {
            let pool = OffloadPool::options().threads(1).queue_capacity(2).build();
            for round in 1..=2 {
                let latch = Latch::default();
                let promises = [(); 3].map(|()| held(&pool, &latch));
                let error = pool.offload(|| ()).unwrap_err();
                expect!(error, OffloadError::Full(2));
                names(&error, "`queue_capacity`");
                same("the count of rejections", pool.counters().rejected, round);
                latch.open();
                same(
                    "the results",
                    promises.map(Promise::wait),
                    [const { Ok(()) }; 3],
                );
            }
        });
    }

    /// The await reports a task's panic, and the pool's thread goes on.
    #[case(Every)]
    fn panic_is_reported_and_the_thread_survives(subject: &Subject) {
        allow_panics();
        subject.run(|| {
            let pool = pool_of(1);
            let thread_id = || pool.offload(|| thread::current().id()).unwrap().wait();
            let before = thread_id();
            let panicked = pool.offload::<()>(|| panic!("boom {}", 1)).unwrap().wait();
            same(
                "the await",
                panicked,
                Err(AwaitError::Panicked("boom 1".into())),
            );
            same("the pool's thread", thread_id(), before);
        });
    }

    /// After an await times out, a queued task never starts and a running one sees its cancel flag.
    #[case(Every)]
    fn timeout_cancels_the_task(subject: &Subject) {
        subject.run(|| {
            let (pool, started) = (pool_of(1), Latch::default());
            let (running, saw_flag) = until_cancelled::<()>(&pool);
            let mark = started.clone();
            let queued = pool.offload(move || mark.open()).unwrap();
            let waited = not_before(MOMENT, || queued.wait_timeout(MOMENT));
            same("the queued task's await", waited, Err(AwaitError::TimedOut));
            same("whether the other is cancelled", saw_flag.is_open(), false);
            let waited = running.wait_timeout(Duration::ZERO);
            same(
                "the running task's await",
                waited,
                Err(AwaitError::TimedOut),
            );
            saw_flag.pass();
            pool.offload(|| ()).unwrap().wait().unwrap();
            same("whether the queued task started", started.is_open(), false);
        });
    }

    /// If the result and the deadline are both due in one pass, the result wins.
    #[case(Every)]
    fn result_beats_a_deadline_in_the_same_pass(subject: &Subject) {
        subject.run(|| {
            // A machine that stalls before the thread is held lets the timeout come first, rightly.
            eventually("the await outlasts one pass", || {
                let (pool, latch) = (pool_of(1), Latch::default());
                let promise = held(&pool, &latch);
                let next = pool.offload(|| ()).unwrap();
                let waiter = spawn_parked(|| promise.wait_timeout(ms(30)));
                let due = after(ms(30));
                yield_now();
                let is_in_time = !waiter.is_finished();
                latch.open();
                eventually("both are due", || {
                    next.is_finished() && Instant::now() > due
                });
                if is_in_time {
                    same("the await", waiter.join().unwrap(), Ok(()));
                }
                is_in_time
            });
        });
    }

    /// On a pool of one thread, a task can race two subtasks.
    #[case(Every)]
    fn subtasks_do_not_deadlock(subject: &Subject) {
        subject.run(|| {
            let task = pool_of(1).offload(|| {
                let mut subtasks = [1, 2].map(|number| offload(move || number).unwrap());
                await_race(&mut subtasks, None)
            });
            same("the race", task.unwrap().wait(), Ok(Ok((0, 1))));
        });
    }

    /// A request that ends cancels its own promises, and no others, and does not wait for them.
    #[case(Every)]
    fn ended_request_cancels_only_its_own(subject: &Subject) {
        let (workers, jobs) = start(one_worker(subject).offload_pool(pool_of(2)));
        let (release, began) = (Latch::default(), [(); 2].map(|()| Latch::default()));
        let latch = release.clone();
        let flags = submit(&jobs, 2, move |number, report: mpsc::Sender<_>| {
            let own = began[number as usize].clone();
            let promise = offload(move || {
                own.open();
                latch.pass();
                report.send((number, is_cancelled())).unwrap();
            });
            // Not the pool's count: a task that it counts as running can still be withdrawn.
            began.iter().for_each(Latch::pass);
            if number == 1 {
                promise.unwrap().wait().unwrap();
            }
        });
        eventually("the request ends", || workers.counters().completed == 1);
        release.open();
        let mut flags = Vec::from_iter(flags);
        flags.sort_unstable();
        same("the cancel flags", flags, [(0, true), (1, false)]);
    }
);

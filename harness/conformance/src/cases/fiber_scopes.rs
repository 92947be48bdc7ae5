//! Fibers and schedulers that do not end in order, or will not end.

use std::panic::catch_unwind;

use corosensei::{Coroutine, Yielder};

use crate::support::*;

/// Each resumption ends inside a fiber of a scheduler that runs in the coroutine, until the third.
fn scheduler_in_a_coroutine(subject: &Subject) -> Coroutine<(), (), ()> {
    let scheduler = subject.builder().build().unwrap();
    Coroutine::new(move |yielder: &Yielder<(), ()>, ()| {
        let body = || {
            let own = fiber::current();
            for _ in 0..2 {
                yielder.suspend(());
                same("the coroutine's fiber", &fiber::current(), &own);
                spawn(yield_now).join().unwrap();
            }
        };
        scheduler.block_on(body).unwrap();
    })
}

/// Runs three such coroutines in many orders. Some finish, and some are dropped half-way.
fn interleave(subject: &Subject) {
    let (own, mut random) = (fiber::current(), fastrand::Rng::with_seed(3));
    for _ in 0..8 {
        let mut left = Vec::from([(); 3].map(|()| scheduler_in_a_coroutine(subject)));
        while !left.is_empty() {
            let chosen = random.usize(..left.len());
            left[chosen].resume(());
            if left[chosen].done() || random.usize(..6) == 0 {
                left.swap_remove(chosen);
            }
            same("the caller's fiber", &fiber::current(), &own);
            yield_now();
        }
    }
}

fn catch_every_kill(wait: impl Fn() + std::panic::RefUnwindSafe) {
    loop {
        let _ = catch_unwind(&wait);
    }
}

cases!(
    /// Schedulers inside the program's own coroutines may end in any order, and every caller still finds its own fiber.
    #[case(Every)]
    fn schedulers_end_in_any_order(subject: &Subject) {
        interleave(subject);
        subject.run(|| interleave(subject));
    }

    /// A fiber that catches every kill counts as killed, and its scheduler goes on.
    #[case(Every)]
    fn fiber_that_catches_every_kill_ends(subject: &Subject) {
        subject.run(|| {
            let stubborn = spawn_parked(|| catch_every_kill(|| sleep(NEVER)));
            stubborn.kill();
            expect!(stubborn.join(), Err(JoinError::Killed));
            same("a later fiber", spawn_parked(|| 7).join().unwrap(), 7);
        });
    }

    /// A fiber that catches a few kills and then returns is not cut short.
    #[case(Every)]
    fn fiber_may_catch_some_kills(subject: &Subject) {
        subject.run(|| {
            let count = || (0..20).filter(|_| catch_unwind(park).is_err()).count();
            let counter = spawn_parked(count);
            counter.kill();
            same("kills caught", counter.join().unwrap(), 20);
        });
    }

    /// Dropping a scheduler ends, and closes its queue, though fibers catch every kill; also during a panic.
    #[case(Every)]
    fn drop_outlasts_caught_kills(subject: &Subject) {
        let with_stubborn_fibers = || {
            let scheduler = subject.builder().build().unwrap();
            for wait in [park, yield_now, || sleep(NEVER)] {
                scheduler.spawn(move || catch_every_kill(wait));
            }
            scheduler.run_pass(Duration::ZERO).unwrap();
            scheduler
        };
        drop(with_stubborn_fibers());
        let panicked = catch_unwind(std::panic::AssertUnwindSafe(|| {
            let _scheduler = with_stubborn_fibers();
            std::panic::resume_unwind(Box::new(()))
        }));
        expect!(panicked, Err::<(), _>(_));
    }

    /// Dropping a scheduler ends, though a destructor replaces each fiber that is dropped.
    #[case(Every)]
    fn drop_outlasts_replacements(subject: &Subject) {
        fn keep_one_alive() {
            let replace = OnDrop(keep_one_alive);
            spawn(move || (park(), replace).0);
        }
        subject.run(keep_one_alive);
    }
);

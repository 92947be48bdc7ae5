//! Awaiting several promises: all, race and any.

use ringmark_engine::worker::{AwaitError, Promise, await_all, await_any, await_race};

use super::offload::{pool_of, until_cancelled};
use crate::support::*;

type Outcome = Result<u32, &'static str>;
type Promises<const N: usize> = [Promise<u32, &'static str>; N];

/// Tasks that all run, and each end with their outcome once their latch is open.
fn held<const N: usize>(outcomes: [Outcome; N]) -> (Promises<N>, [Latch; N]) {
    let (pool, latches) = (pool_of(N), [(); N].map(|()| Latch::default()));
    let promises = std::array::from_fn(|at| {
        let (latch, outcome) = (latches[at].clone(), outcomes[at]);
        let task = move || {
            latch.pass();
            outcome
        };
        pool.offload_fallible(task).unwrap()
    });
    (promises, latches)
}

/// Ends the tasks at those positions, one after another.
fn end_in_order<const N: usize>(promises: &Promises<N>, latches: &[Latch; N], order: &[usize]) {
    for &at in order {
        latches[at].open();
        sleep_until_true("the task ends", || promises[at].is_finished());
    }
}

/// Opens the latch from another fiber, which can run only if the caller's wait suspends.
fn open_meanwhile(latch: &Latch) {
    let latch = latch.clone();
    spawn(move || {
        sleep(MOMENT);
        latch.open();
    });
}

cases!(
    /// A race and an any suspend only their fiber.
    #[case(Every)]
    fn race_and_any_suspend_only_the_fiber(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Ok(10), Ok(11)]);
            open_meanwhile(&latches[1]);
            same("the race", await_race(&mut promises, None), Ok((1, 11)));
            open_meanwhile(&latches[0]);
            same("the any", await_any(&mut promises, None), Ok((0, 10)));
        });
    }

    /// The tasks of an all run in parallel, and their results come in the list's order.
    #[case(Every)]
    fn all_keeps_the_order_of_its_list(subject: &Subject) {
        subject.run(|| {
            let (promises, latches) = held([Ok(10), Ok(11), Ok(12)]);
            end_in_order(&promises, &latches, &[2, 1]);
            open_meanwhile(&latches[0]);
            same(
                "the results",
                await_all(promises, None),
                Ok(vec![10, 11, 12]),
            );
        });
    }

    /// A member's failure ends an all at once, wherever it is in the list, and cancels the rest.
    #[case(Every)]
    fn all_fails_fast_and_cancels_the_rest(subject: &Subject) {
        subject.run(|| {
            for place in 0..2 {
                let ([failing], [latch]) = held([Err("broken")]);
                let (other, saw_flag) = until_cancelled(&pool_of(1));
                let mut promises = vec![other];
                promises.insert(place, failing);
                open_meanwhile(&latch);
                same(
                    "the all",
                    await_all(promises, None),
                    Err(AwaitError::Failed("broken")),
                );
                saw_flag.pass();
            }
        });
    }

    /// The first to end wins a race, even if others have ended since. The losers can still be awaited.
    #[case(Every)]
    fn race_goes_to_the_first_to_end(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Ok(10), Ok(11), Ok(12)]);
            end_in_order(&promises, &latches, &[2, 0]);
            same("the race", await_race(&mut promises, None), Ok((2, 12)));
            latches[1].open();
            let [first, second, _] = promises;
            same(
                "the losers",
                [first.wait(), second.wait()],
                [Ok(10), Ok(11)],
            );
        });
    }

    /// If the first to end has failed, so has the race. The losers can still be awaited.
    #[case(Every)]
    fn race_can_be_won_by_a_failure(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Ok(10), Err("broken")]);
            open_meanwhile(&latches[1]);
            let race = await_race(&mut promises, None);
            same("the race", race, Err(AwaitError::Failed("broken")));
            latches[0].open();
            let [loser, _] = promises;
            same("the loser", loser.wait(), Ok(10));
        });
    }

    /// An any passes over a failure for a later success. The pending ones can still be awaited.
    #[case(Every)]
    fn any_waits_for_a_success(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Err("broken"), Ok(11), Ok(12)]);
            end_in_order(&promises, &latches, &[0]);
            open_meanwhile(&latches[1]);
            same("the any", await_any(&mut promises, None), Ok((1, 11)));
            latches[2].open();
            let [_, _, pending] = promises;
            same("the pending one", pending.wait(), Ok(12));
        });
    }

    /// If all fail, the error of an any holds every cause, in the list's order.
    #[case(Every)]
    fn any_reports_every_failure_in_order(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Err("a"), Err("b"), Err("c")]);
            end_in_order(&promises, &latches, &[2, 0]);
            open_meanwhile(&latches[1]);
            let error = await_any(&mut promises, None).unwrap_err();
            let causes = ["a", "b", "c"].map(AwaitError::Failed).into_iter();
            same(
                "the causes",
                error.failures,
                Vec::from_iter(causes.enumerate()),
            );
            same("what cut it short", error.cut_short, None);
        });
    }

    /// The error of an any that times out holds the failures so far.
    #[case(Every)]
    fn any_times_out_with_the_failures_so_far(subject: &Subject) {
        subject.run(|| {
            let (mut promises, latches) = held([Ok(10), Err("broken")]);
            end_in_order(&promises, &latches, &[1]);
            let error = not_before(MOMENT, || await_any(&mut promises, Some(MOMENT))).unwrap_err();
            same(
                "the causes",
                error.failures,
                [(1, AwaitError::Failed("broken"))],
            );
            same(
                "what cut it short",
                error.cut_short,
                Some(AwaitError::TimedOut),
            );
            latches[0].open();
            same("a second any", await_any(&mut promises, None), Ok((0, 10)));
        });
    }

    /// An any or a race over an empty list is an error. An all is an empty list.
    #[case(Every)]
    fn empty_list_never_waits(subject: &Subject) {
        subject.run(|| {
            let mut none: Promises<0> = [];
            let any = await_any(&mut none, None).unwrap_err();
            same("the any", any.cut_short, Some(AwaitError::NothingToAwait));
            same(
                "the race",
                await_race(&mut none, None),
                Err(AwaitError::NothingToAwait),
            );
            same("the all", await_all(none, None), Ok(Vec::new()));
        });
    }
);

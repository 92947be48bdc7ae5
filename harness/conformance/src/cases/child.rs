//! Waiting for children.

use crate::support::*;

linux_cases!(
    const NEEDS: &str = "Linux's process descriptors";

    /// Three fibers wait for three children at once, and each gets its child's exit code.
    #[case(Every)]
    fn waits_overlap(subject: &Subject) {
        subject.run(|| {
            let waits = [1, 2, 3].map(|code| {
                let child = sys::HeldChild::exiting_with(code);
                let pid = child.pid;
                (
                    code,
                    child,
                    spawn_parked(move || wait_child(Some(pid), None).unwrap()),
                )
            });
            for (code, child, waiter) in waits.into_iter().rev() {
                let pid = child.release();
                let exit = waiter.join().unwrap();
                same(
                    "the child and its code",
                    (exit.pid, exit.status.code()),
                    (pid, Some(code)),
                );
            }
        });
    }

    /// A wait that does not block needs no operation.
    #[case(Every)]
    fn try_wait_needs_no_operation(subject: &Subject) {
        subject.run_logged(|log| {
            let child = sys::HeldChild::exiting_with(0);
            same("the exit", try_wait_child(Some(child.pid)).unwrap(), None);
            let pid = child.release();
            eventually("the child is reaped", || {
                try_wait_child(Some(pid)).unwrap().is_some()
            });
            same("operations", log.kinds(), []);
        });
    }

    /// Of two fibers that wait for one child, one gets the status and the other "no such child".
    #[case(Every)]
    fn one_status_for_two_waiters(subject: &Subject) {
        subject.run(|| {
            let child = sys::HeldChild::exiting_with(5);
            let pid = child.pid;
            let waiters = [(); 2].map(|()| spawn_parked(move || wait_child(Some(pid), None)));
            child.release();
            let mut outcomes = waiters.map(|waiter| {
                waiter
                    .join()
                    .unwrap()
                    .map(|exit| exit.status.code())
                    .map_err(|error| error.raw_os_error())
            });
            outcomes.sort();
            same(
                "the outcomes",
                outcomes,
                [Ok(Some(5)), Err(Some(libc::ECHILD))],
            );
        });
    }

    /// A readiness queue answers Unsupported to a wait for any child, which then blocks the thread.
    #[case(ReadinessAlone)]
    fn any_child_blocks_the_thread(subject: &Subject) {
        subject.run_logged(|log| {
            let child = sys::HeldChild::exiting_with(4);
            fails_with(wait_child(None, Some(ms(1))), ErrorKind::TimedOut);
            same("the answer", log.answers()[0], Answer::Unsupported);
            child.release();
            sys::exits_with(None, 4);
        });
    }

    /// With a Ring, a wait for any child suspends only its fiber.
    #[case(Offloading)]
    fn any_child_suspends(subject: &Subject) {
        subject.run(|| {
            let child = sys::HeldChild::exiting_with(4);
            let waiter = spawn_parked(|| wait_child(None, None).unwrap());
            sleep(ms(5));
            let pid = child.release();
            same("the child", waiter.join().unwrap().pid, pid);
        });
    }

    /// A wait that times out, or whose fiber is killed, leaves the status for a later wait.
    #[case(Every)]
    fn abandoned_wait_keeps_the_status(subject: &Subject) {
        let child = sys::HeldChild::exiting_with(6);
        let pid = child.pid;
        subject.run(|| times_out_after(ms(5), || wait_child(Some(pid), Some(ms(5)))));
        let scheduler = kill_after_completion(
            subject,
            move || wait_child(Some(pid), None),
            || _ = child.release(),
        );
        scheduler
            .block_on(|| sys::exits_with(Some(pid), 6))
            .unwrap();
    }
);

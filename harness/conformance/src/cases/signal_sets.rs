//! Signals among threads, children and several sets.

use crate::support::*;

#[cfg(target_os = "linux")]
use libc::{SIGHUP, SIGTERM};

#[cfg(target_os = "linux")]
fn next(signals: &Signals) -> i32 {
    signals.wait(Some(patience())).unwrap().number
}

#[cfg(target_os = "linux")]
fn has_none(signals: &Signals) {
    fails_with(signals.wait(Some(ms(5))), ErrorKind::TimedOut);
}

/// Starts a child as any program would, and checks that SIGTERM ends it.
#[cfg(target_os = "linux")]
fn child_ends_on_sigterm() {
    use std::os::unix::process::ExitStatusExt;

    let mut shell = std::process::Command::new("/bin/sh");
    let status = shell.args(["-c", "kill -TERM $$; exit 0"]).status();
    same(
        "the child's signal",
        status.unwrap().signal(),
        Some(SIGTERM),
    );
}

linux_cases!(
    const NEEDS: &str = "Linux's signals";

    /// A signal reaches the wait, whichever thread it is delivered to and however old that is.
    #[case(Every)]
    fn any_thread_may_get_it(subject: &Subject) {
        let (pool, go) = (super::offload::pool_of(1), Latch::default());
        pool.offload(|| ()).unwrap().wait().unwrap();
        thread::scope(|scope| {
            scope.spawn(|| {
                go.pass();
                sys::raise(SIGTERM);
            });
            subject.run(|| {
                let signals = Signals::new(&[SIGTERM]).unwrap();
                go.open();
                same("from an older thread", next(&signals), SIGTERM);
                pool.offload(|| sys::raise(SIGTERM)).unwrap().detach();
                same("from the pool", next(&signals), SIGTERM);
                sys::send_to_process(SIGTERM);
                same("from the process", next(&signals), SIGTERM);
            });
        });
    }

    /// Children end on a signal that their parent waits for, from whichever thread they are started.
    #[case(Every)]
    fn children_are_not_affected(subject: &Subject) {
        let has_reported = Latch::default();
        let opener = has_reported.clone();
        let watchdog = Watchdog::reporting(ms(1), move |_| {
            child_ends_on_sigterm();
            opener.open();
        });
        run_on(subject.builder().watchdog(watchdog), || {
            let signals = Signals::new(&[SIGTERM]).unwrap();
            child_ends_on_sigterm();
            let pool = super::offload::pool_of(1);
            pool.offload(child_ends_on_sigterm).unwrap().wait().unwrap();
            eventually("the watchdog starts a child", || has_reported.is_open());
            has_none(&signals);
        });
    }

    /// A forked child ends on its parent's signal, unless it makes a set of its own. The parent gets neither.
    #[case(Every)]
    fn forked_child_has_its_own(subject: &Subject) {
        let signals = Signals::new(&[SIGTERM]).unwrap();
        sys::Forked::run(|| {
            expect!(signals.wait(None), Err(_));
            let own = Signals::new(&[SIGTERM]).unwrap();
            sys::raise(SIGTERM);
            same("the child's signal", next(&own), SIGTERM);
        })
        .join();
        // Memcheck would count all that the dying child holds as lost.
        if !sys::is_under_valgrind() {
            sys::Forked::run(|| sys::raise(SIGTERM)).join_killed_by(SIGTERM);
        }
        subject.run(|| has_none(&signals));
    }

    /// Of several sets, one that has its number gets a signal. Dropping a set loses none, and harms no other.
    #[case(Every)]
    fn sets_come_and_go(subject: &Subject) {
        subject.run(|| {
            let [both, term, hup] = [&[SIGTERM, SIGHUP, SIGHUP][..], &[SIGTERM], &[SIGHUP]]
                .map(|numbers| Signals::new(numbers).unwrap());
            sys::raise(SIGTERM);
            has_none(&hup);
            same("the signal", next(&both), SIGTERM);
            has_none(&term);

            sys::raise(SIGHUP);
            drop(both);
            sys::raise(SIGTERM);
            same("the signals", [next(&term), next(&hup)], [SIGTERM, SIGHUP]);

            sys::raise(SIGTERM);
            drop((term, hup));
            sys::raise(SIGHUP);
            let later = Signals::new(&[SIGTERM, SIGHUP]).unwrap();
            same(
                "those kept",
                [next(&later), next(&later)],
                [SIGHUP, SIGTERM],
            );
            has_none(&later);
        });
    }

    /// Repeats of a pending signal are merged, and those of a real-time signal wait in line.
    #[case(Every)]
    fn repeats_merge_unless_real_time(subject: &Subject) {
        let real_time = libc::SIGRTMIN() + 4;
        subject.run(|| {
            let signals = Signals::new(&[SIGHUP, real_time]).unwrap();
            [SIGHUP, real_time]
                .repeat(2)
                .into_iter()
                .for_each(sys::raise);
            let taken = [(); 3].map(|()| next(&signals));
            same("the signals", taken, [SIGHUP, real_time, real_time]);
            has_none(&signals);
        });
    }

    /// A number that cannot be waited for is refused.
    #[case(Every)]
    fn impossible_numbers_are_refused(_subject: &Subject) {
        for number in [-1, 0, libc::SIGKILL, libc::SIGSTOP, libc::SIGSEGV, 65] {
            fails_with(Signals::new(&[SIGHUP, number]), ErrorKind::InvalidInput);
        }
    }

    /// A signal raises the notification handle of a Ring that waits for it.
    #[case(AnyRing)]
    fn embedded_ring_announces_it(subject: &Subject) {
        let signals = Signals::new(&[SIGTERM]).unwrap();
        let mut ring = subject.ring_with(|options| options);
        ring.inner.notification_handle().unwrap();
        let descriptor = signals.descriptor().unwrap();
        ring.start(Request::new(Operation::SigWait { descriptor }));
        ring.stays_quiet();
        sys::raise(SIGTERM);
        let is_raised = sys::is_readable(ring.inner.notification_handle().unwrap(), patience());
        same("the handle is readable", is_raised, true);
        expect!(ring.next().status, Status::Done(Ok(Output::Signal(_))));
    }
);

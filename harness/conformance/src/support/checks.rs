//! Checks that say what was expected and what was seen.

use std::fmt::{Debug, Display};
use std::io::{self, ErrorKind};
use std::panic::Location;
use std::time::{Duration, Instant};

use crate::assignment::{conclude, patience};
use crate::{CaseOutcome, CaseStatus, sys};

const SHOWN_CHARACTERS: usize = 600;

/// Longer than any watchdog, so that a case which waits for it hangs.
pub const NEVER: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a case watches for something that must not happen.
pub const MOMENT: Duration = ms(10);

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn after(duration: Duration) -> Instant {
    Instant::now() + duration
}

#[track_caller]
pub fn fail(expected: impl Display, seen: impl Display) -> ! {
    let shortened = |text: String| text.chars().take(SHOWN_CHARACTERS).collect::<String>();
    let [expected, seen] = [expected.to_string(), seen.to_string()].map(shortened);
    let place = Location::caller().to_string();
    conclude(CaseOutcome::failed(expected, seen, Some(place)))
}

/// The case cannot be checked on this machine.
pub fn skip(reason: impl Display) -> ! {
    conclude(CaseOutcome::new(CaseStatus::Skip, reason.to_string()))
}

#[track_caller]
pub fn check(holds: bool, expected: &str, seen: impl Debug) {
    if !holds {
        fail(expected, format_args!("{seen:?}"));
    }
}

#[track_caller]
pub fn same<S: PartialEq<E> + Debug, E: Debug>(what: &str, seen: S, expected: E) {
    if seen != expected {
        fail(
            format_args!("{what}: {expected:?}"),
            format_args!("{seen:?}"),
        );
    }
}

/// Shows both from their first difference.
#[track_caller]
pub fn same_bytes(seen: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    let (seen, expected) = (seen.as_ref(), expected.as_ref());
    if seen != expected {
        let at = seen
            .iter()
            .zip(expected)
            .take_while(|(a, b)| a == b)
            .count();
        let show = |bytes: &[u8]| {
            let rest = bytes[at..bytes.len().min(at + 24)].escape_ascii();
            format!("{} bytes, from offset {at}: \"{rest}\"", bytes.len())
        };
        fail(show(expected), show(seen));
    }
}

/// A read or a write must have moved exactly that many bytes.
#[track_caller]
pub fn moves(result: io::Result<usize>, count: usize) {
    same("the count", result.unwrap(), count);
}

#[track_caller]
pub fn fails_with<T: Debug>(result: io::Result<T>, kind: ErrorKind) {
    if !result.as_ref().is_err_and(|error| error.kind() == kind) {
        fail(
            format_args!("the error {kind:?}"),
            format_args!("{result:?}"),
        );
    }
}

/// Runs `wait`, which must take at least that long.
#[track_caller]
pub fn not_before<T>(least: Duration, wait: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = wait();
    let took = started.elapsed();
    if took < least {
        fail(
            format_args!("a wait of at least {least:?}"),
            format_args!("{took:?}"),
        );
    }
    result
}

/// `call` must fail as timed out, and not before `timeout`.
#[track_caller]
pub fn times_out_after<T: Debug>(timeout: Duration, call: impl FnOnce() -> io::Result<T>) {
    fails_with(not_before(timeout, call), ErrorKind::TimedOut);
}

/// A loaded machine can delay any one attempt, so only the best of many must be within the limit.
#[track_caller]
pub fn at_best_within(limit: Duration, mut attempt: impl FnMut()) {
    let (give_up, mut best) = (after(patience()), Duration::MAX);
    while best > limit {
        if Instant::now() > give_up {
            fail(
                format_args!("an attempt within {limit:?}"),
                format_args!("{best:?} at best"),
            );
        }
        let started = Instant::now();
        attempt();
        best = best.min(started.elapsed());
    }
}

/// Blocks the thread until something holds that no event announces.
#[track_caller]
pub fn eventually(expected: &str, holds: impl FnMut() -> bool) {
    retry(expected, std::thread::sleep, holds);
}

/// Like [`eventually`], but the other fibers and the queue go on meanwhile.
#[track_caller]
pub fn sleep_until_true(expected: &str, holds: impl FnMut() -> bool) {
    retry(expected, ringmark_engine::sleep, holds);
}

#[track_caller]
fn retry(expected: &str, pause: fn(Duration), mut holds: impl FnMut() -> bool) {
    let give_up = after(patience());
    loop {
        // Read first, so that the last look comes after the time is up.
        let is_last = Instant::now() > give_up;
        if holds() {
            return;
        }
        if is_last {
            fail(expected, format_args!("not so after {:?}", patience()));
        }
        pause(Duration::from_micros(500));
    }
}

/// `wait` must spend less than a tenth of its time on the CPU. It has three tries, since the first may warm up.
#[track_caller]
pub fn stays_idle(mut wait: impl FnMut()) {
    let mut shares = Vec::new();
    let is_idle = (0..3).any(|_| {
        let (started, before) = (Instant::now(), sys::cpu_time());
        wait();
        let used = sys::cpu_time() - before;
        shares.push(used.div_duration_f64(started.elapsed()));
        shares.last() < Some(&0.1)
    });
    check(
        is_idle,
        "an idle wait",
        format_args!("shares of a CPU: {shares:.2?}"),
    );
}

/// From now on a panic unwinds as usual, for cases that cause one.
pub fn allow_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}

/// Bytes in which a gap, a repeat or a swap shows.
pub fn pattern(len: usize) -> Vec<u8> {
    // A prime, so that no buffer size is a multiple of it. Repeating is fast in a debug build too.
    let mut period = vec![0; len.min(8191)];
    fastrand::Rng::with_seed(1).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(8191));
    bytes.truncate(len);
    bytes
}

//! Queues that are broken on purpose. Each must fail a named case, for the right reason.

// Only Linux can see some of the faults.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod queue;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod soak;

use std::time::Duration;

use queue::Broken;
use queue::Flaw::{self, *};
use ringmark_conformance::{CaseStatus, Subject, Suite};

/// The flaw; whether it is planted in a queue that performs; the case; words that the failure must have.
type Plant = (Flaw, bool, &'static str, &'static str);

#[rustfmt::skip]
const PLANTS: &[Plant] = &[
    (DropsACompletion, false, "depth/overflow-loses-nothing", "counted as pending until it is delivered"),
    (DeliversTwice, false, "timer/never-early", "one completion for each operation"),
    (DeliversAfterCancel, false, "cancel/straight-after-submit", "none after a cancel"),
    (WakesTwice, false, "bare/wakes-once-and-takes-nothing", "one wake-up for each bare wait"),
    (LosesACancelledConnection, true, "orphan/accept-gives-its-connection-back", "completions: 1"),
    (LosesACancelledRead, true, "cancel/read-keeps-its-bytes", "completions: 1"),
    (ForgetsRestoredBytes, true, "cancel/buffered-reader-loses-nothing", "a line"),
    (FiresTimersEarly, false, "timer/never-early", "before its deadline"),
    (EndsWaitsEarly, false, "queue/empty-wait-lasts-its-timeout", "a wait of at least"),
    (RoundsTimersUp, false, "fiber/short-sleep-is-precise", "an attempt within"),
    (IgnoresDeadlines, false, "depth/shared-deadline-ends-them-all", "completions: 3000"),
    (ReportsTimeoutAsEnd, true, "timer/silent-read-times-out", "the error TimedOut"),
    (IgnoresMax, false, "queue/max-leaves-the-rest-in-order", "the wait's max"),
    (DeliversNewestFirst, false, "fiber/sleepers-wake-in-order", "out of order"),
    (ForgetsTags, false, "queue/delivers-the-operation-and-its-tag", "the tag"),
    (ReusesTokens, false, "cancel/stale-token-is-harmless", "pending: 4"),
    (MiscountsPending, false, "queue/starts-empty", "pending"),
    (MissesDeadlocks, false, "queue/endless-wait-on-nothing-is-a-deadlock", "Deadlock"),
    (SwapsBuffers, true, "data/owned-buffer-comes-back", "the buffer that came back"),
    (KeepsRegistrations, false, "teardown/close-after-a-select", "the peer sees the connection end"),
    (Hangs, false, "queue/zero-timeout-does-not-wait", "the watchdog killed it"),
    (Crashes, false, "queue/wait-appends", "70"),
    (Panics, false, "queue/wait-appends", "a planted panic"),
    #[cfg(unix)]
    (LosesAnEdge, false, "registration/edge-before-the-wait-is-kept", "completions: 1"),
    #[cfg(unix)]
    (OverstatesSends, true, "data/large-send-may-be-short", "8388608 bytes"),
    #[cfg(target_os = "linux")]
    (Spins, false, "environment/idle-queue-uses-no-cpu", "an idle wait"),
    #[cfg(target_os = "linux")]
    (LeaksAnAcceptedDescriptor, true, "accept/burst-is-accepted-in-order", "descriptors leaked"),
    #[cfg(target_os = "linux")]
    (LeaksAThread, false, "queue/wait-appends", "threads leaked"),
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    (LeaksBuffers, false, "teardown/every-buffer-is-freed", "every buffer is freed"),
];

fn subject(&(flaw, performs, ..): &Plant, is_planted: bool) -> Subject {
    let name = format!("{flaw:?}{}", if is_planted { "" } else { " (the control)" });
    Subject::custom(name, move || {
        Broken::open(performs, is_planted.then_some(flaw))
    })
}

#[test]
fn each_flaw_fails_its_case_and_the_control_passes() {
    let both = |plant| [subject(plant, true), subject(plant, false)];
    // A case's process ends here, whichever of these it was started for.
    drop(Suite::in_test(PLANTS.iter().flat_map(both).collect()));

    let verdict = |plant: &Plant, is_planted, patience| {
        let suite = Suite::in_test(vec![subject(plant, is_planted)]).filter(plant.2);
        suite
            .patience(Duration::from_secs(patience))
            .run()
            .unwrap()
            .cells
            .remove(0)
    };
    let test = std::thread::current();
    std::thread::scope(|scope| {
        for plant @ &(flaw, _, case, words) in PLANTS {
            let check = move || {
                assert_eq!(
                    verdict(plant, false, 10).status,
                    CaseStatus::Pass,
                    "{case} without {flaw:?}"
                );
                // Some flaws show only when patience runs out. A loaded machine may need more of it.
                let mut seen = Vec::new();
                let is_caught = [1, 4, 16].into_iter().any(|patience| {
                    seen.push(verdict(plant, true, patience));
                    matches!(&seen[seen.len() - 1].failure, Some(it) if format!("{} {}", it.expected, it.seen).contains(words))
                });
                assert!(
                    is_caught,
                    "{flaw:?} must fail {case} with `{words}`: {seen:#?}"
                );
            };
            // The suite takes the test's name from its thread.
            let thread = std::thread::Builder::new().name(test.name().unwrap().to_owned());
            thread.spawn_scoped(scope, check).unwrap();
        }
    });
}

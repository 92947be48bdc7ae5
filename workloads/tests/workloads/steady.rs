//! Steady load: what a turn counts, and what it leaves out.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use ringmark_workloads::{Driver, Fixtures, Ready, Slice, Summary, Turn, run};

use crate::support::{round, run_in, storage, subject, subjects, workload};

const TURN: Duration = Duration::from_micros(500);

/// Mean latency times throughput, over the operations in flight.
pub fn littles_law(summary: &Summary) -> f64 {
    let waited = summary.latency.mean() * summary.total.operations as f64;
    waited / summary.total.elapsed.as_nanos() as f64 / summary.in_flight.unwrap() as f64
}

/// Of several tries, the one that a busy machine disturbed least.
pub fn assert_steady(cell: &str, mut measure: impl FnMut() -> Summary) {
    let mut missed = Vec::new();
    for _ in 0..8 {
        let law = littles_law(&measure());
        if (0.95..1.05).contains(&law) {
            return;
        }
        missed.push(law);
    }
    panic!("{cell} broke Little's law: {missed:.2?}");
}

#[test]
fn every_closed_loop_keeps_littles_law_on_every_subject() {
    let (subjects, mut fixtures) = (subjects(), Fixtures::new(storage()));
    for work in [
        "socket:conns=40",
        "pipe:pairs=3",
        "socket:conns=3,pipeline=4",
        "select:fds=8",
        "cached-read:tasks=16,file=1MiB",
        "resolve:tasks=3,delay=50us",
    ]
    .map(workload)
    {
        let setting = fixtures.prepare(&work, 0).unwrap();
        for subject in subjects.iter().filter(|it| work.check_subject(it).is_ok()) {
            assert_steady(&format!("{work} on {subject}"), || {
                let turns = [Turn::measured(TURN); 8];
                run_in(&setting, subject, &work, &turns).unwrap().0
            });
        }
    }
}

#[test]
fn a_task_on_a_loop_that_blocks_waits_for_all_the_others() {
    let (summary, _) = round("poll", "resolve:tasks=8,delay=1ms", &[Turn::measured(TURN)]);
    assert!(summary.latency.min() >= 8_000_000);
    assert!(summary.total.uncounted >= 8);
}

#[test]
fn nothing_escapes_a_sustained_turn() {
    for work in ["socket:conns=2", "cached-read:tasks=4,file=64k", "timers"] {
        let (summary, script) = round("poll", work, &[Turn::sustained(TURN); 2]);
        assert_eq!(summary.total.uncounted, 0, "{work}");
        assert_eq!(summary.latency.len(), summary.total.operations, "{work}");
        for slice in script.slices {
            assert!(slice.slowest >= slice.mean_latency, "{work}");
            assert!(slice.mean_latency.min(slice.longest_silence) > Duration::ZERO);
        }
    }
}

#[test]
fn slow_work_shows_signs_of_life_and_tells_its_least_time() {
    static BEATS: AtomicU32 = AtomicU32::new(0);
    struct Listener;

    impl Driver for Listener {
        fn ready(&mut self, _: Ready) {}

        fn next_turn(&mut self) -> Option<Turn> {
            None
        }

        fn slice_begins(&mut self) {}

        fn slice_ends(&mut self, _: Slice) {}

        fn heartbeat(&self) -> fn() {
            || _ = BEATS.fetch_add(1, Ordering::Relaxed)
        }
    }

    let work = workload("resolve:tasks=3,delay=100ms");
    let setting = Fixtures::new(storage()).prepare(&work, 0).unwrap();
    run(&subject("poll"), &work, &setting, &mut Listener).unwrap();
    assert!(BEATS.load(Ordering::Relaxed) >= 3);
    let least = |name| work.needs().least_turn(&subject(name)).as_millis();
    assert_eq!((least("poll"), least("tokio")), (600, 200));
}

//! What only a running program shows: pauses, ageing, bad starts and memory.

use std::rc::Rc;

use ringmark_reports::Verdict;

use super::super::fake::Pause;
use super::*;
use GateVerdict::{Inconclusive, Pass, Regression};

const SEEDS: u64 = 5;

/// A gate of two outside programs with every default, on a machine that drifts and stalls.
fn gate(base: Script, head: Script) -> Scene {
    Scene {
        workloads: vec!["serve"],
        scripts: vec![base, head],
        outside: true,
        sustain: Some(Duration::from_secs(10)),
        budget: Duration::from_secs(120),
        weather: Weather {
            process_noise: 0.007,
            drift: 0.1,
            hiccups: (2.0, Duration::from_millis(10)),
            ..Weather::default()
        },
        ..Scene::gate(Script::default())
    }
}

fn run(base: Script, other: Script) -> Scene {
    Scene {
        goal: Goal::Compare { narrow: false },
        ..gate(base, other)
    }
}

fn pausing(every_ms: u64, length_ms: u64) -> Script {
    let [every, length] = [every_ms, length_ms].map(Duration::from_millis);
    Script {
        pause: Some(Pause::Timed { every, length }),
        ..Script::default()
    }
}

fn collecting(every: u64, length_ms: u64) -> Script {
    let length = Duration::from_millis(length_ms);
    Script {
        pause: Some(Pause::Counted { every, length }),
        ..Script::default()
    }
}

fn ageing(factor: impl Fn(f64, f64) -> f64 + 'static) -> Script {
    Script {
        ageing: Rc::new(factor),
        ..Script::default()
    }
}

fn late(onset_s: f64, factor: f64) -> Script {
    ageing(move |age_s, _| if age_s > onset_s { factor } else { 1.0 })
}

fn leaking(per_million: f64) -> Script {
    ageing(move |_, operations| 1.0 + per_million * operations / 1e6)
}

fn flaky(one_in: f64, factor: f64) -> Script {
    Script {
        bad_start: (1.0 / one_in, factor),
        ..Script::default()
    }
}

/// The fault fails a gate in the head alone, with these words, and passes on both sides or in the base.
#[track_caller]
fn assert_caught(faulty: Script, words: &str) {
    let sound = Script::default;
    assert_says(&gate(sound(), faulty.clone()).report(), words);
    assert_eq!(
        gate(sound(), faulty.clone()).count(SEEDS, Regression),
        SEEDS as usize
    );
    assert_eq!(
        gate(faulty.clone(), faulty.clone()).count(SEEDS, Pass),
        SEEDS as usize
    );
    assert_eq!(gate(faulty, sound()).verdict(), Pass);
}

#[test]
fn pauses_are_caught() {
    assert_caught(pausing(2000, 300), "frozen for about 300 ms every 2 s");
    assert_caught(pausing(500, 20), "frozen for about 20 ms every 500 ms");
    assert_caught(pausing(7000, 500), "frozen for about 500 ms every 7 s");
    assert_caught(collecting(20_000, 30), "frozen for about 30 ms");
}

#[test]
fn a_late_slowdown_is_caught() {
    assert_caught(late(2.0, 7.0), "slows as it ages");
    assert_caught(late(12.0, 1.2), "halfway there at 12 s");
}

#[test]
fn a_slow_leak_is_caught() {
    assert_caught(leaking(0.1), "slows as it ages");
}

#[test]
fn bad_starts_are_caught() {
    assert_caught(flaky(4.0, 3.4), "times slower: of");
    assert_caught(flaky(2.0, 1.5), "Regression");
}

#[test]
fn bad_starts_do_not_hide_behind_a_head_that_is_usually_faster() {
    let head = Script {
        work_ns: Script::default().work_ns * 0.7,
        ..flaky(4.0, 3.4)
    };
    assert_eq!(gate(Script::default(), head).verdict(), Regression);
}

#[test]
fn memory_is_caught_at_the_start_and_as_it_leaks() {
    let large = Script {
        memory: 500 << 20,
        ..Script::default()
    };
    assert_caught(large, "peak memory rose");
    let leaking = Script {
        leaked_per_operation: 16,
        ..Script::default()
    };
    assert_caught(leaking, "of memory under load");
}

#[test]
fn latency_that_costs_no_time_is_caught() {
    let holding = Script {
        held_ns: 2_000.0,
        ..Script::default()
    };
    assert_caught(holding, "p50 latency rose");
}

#[test]
fn a_head_that_is_only_slower_to_start_or_to_warm_up_passes() {
    let starting = Script {
        set_up: Duration::from_secs(1),
        ..Script::default()
    };
    let warming = ageing(|age_s, _| if age_s < 1.5 { 3.0 } else { 1.0 });
    for head in [starting, warming] {
        assert_eq!(gate(Script::default(), head).verdict(), Pass);
    }
}

#[test]
fn a_pass_says_what_it_covered() {
    let scene = gate(Script::default(), Script::default());
    let result = scene.result();
    assert!(result.elapsed_s < 60.0);
    let report = analysis::report(&result);
    assert_says(
        &report,
        "26 starts of each side (Echo server, 64 connections)",
    );
    assert_says(&report, "10.0 s of load");
    assert!(
        report
            .measurements()
            .all(|(_, side)| side.timeline.len() > 400)
    );

    let brief = Scene {
        sustain: Some(Duration::ZERO),
        ..scene
    };
    assert_says(&brief.report(), "did not look for pauses");
}

#[test]
fn a_budget_too_short_for_the_sustained_round_passes_nothing_until_it_is_resumed() {
    let whole = gate(Script::default(), Script::default());
    let short = Scene {
        budget: Duration::from_secs(15),
        ..whole.clone()
    };
    let mut result = short.result();
    assert_eq!(verdict(&analysis::report(&result)), Inconclusive);
    whole.add_rounds(&mut result);
    assert_eq!(verdict(&analysis::report(&result)), Pass);
}

/// Quiet, with rare long stalls, and beside a hog; for equal programs with and without pauses.
#[test]
fn false_alarms_stay_within_one_in_a_hundred() {
    let weathers = [(2.0, 10, 0.007), (0.3, 300, 0.02), (60.0, 12, 0.02)];
    let alarms = weathers.into_iter().flat_map(|(rate, longest_ms, noise)| {
        [Script::default(), collecting(50_000, 40)].map(|script| {
            let mut scene = gate(script.clone(), script).noise(noise);
            scene.weather.hiccups = (rate, Duration::from_millis(longest_ms));
            scene.count(17, Regression)
        })
    });
    let alarms = Vec::from_iter(alarms);
    assert!(alarms.iter().sum::<usize>() <= 1, "{alarms:?}");
}

#[test]
fn run_sees_pauses_that_its_quick_rounds_miss() {
    let report = run(Script::default(), pausing(1000, 400)).report();
    assert_says(&report, "`uring` is frozen for about 400 ms every 1 s");
    let time = cell(&report, 1, Metric::TimePerOp);
    assert_eq!(time.verdict, Verdict::Slower);
    assert!((time.ratio.unwrap() - 1.0 / 0.6).abs() < 0.15, "{time:?}");
}

#[test]
fn run_warms_a_program_until_it_stops_getting_faster() {
    let compiling = ageing(|_, operations| 1.0 + (1.0 - operations / 1e5).max(0.0));
    let report = run(Script::default(), compiling).report();
    let ratio = cell(&report, 1, Metric::TimePerOp).ratio.unwrap();
    assert!(ratio < 1.12, "{ratio}");
}

//! Faults that users have reported in other tools. Each test names its report. Those that need
//! real processes are in `tests/`.

use ringmark_reports::{Format, Verdict};

use super::*;
use crate::result::{self, Ending};
use GateVerdict::{Pass, Regression};

fn render(format: Format, report: &Report) -> String {
    format.render(std::slice::from_ref(report)).unwrap()
}

/// criterion.rs 276
#[test]
fn a_rerun_of_identical_subjects_fails_within_alpha() {
    let scene = Scene::gate(costing(1.0)).noise(0.02);
    assert!(scene.count(200, Regression) <= 2);
    assert!(scene.count(50, Pass) >= 49);
}

/// mui-public 1712
#[test]
fn more_operations_do_not_narrow_the_interval() {
    let width = |cost| {
        let scene = Scene::run([costing(cost), costing(cost)]).noise(0.2);
        let report = Scene {
            budget: Duration::from_secs(5),
            ..scene
        }
        .report();
        let time = cell(&report, 1, Metric::TimePerOp);
        (time.high.unwrap() / time.low.unwrap()).ln()
    };
    let (few, many) = (width(1.0), width(0.01));
    assert!(many > 0.8 * few, "{few} became {many}");
}

/// hyperfine 483
#[test]
fn drift_and_going_second_favour_nobody() {
    let weather = Weather {
        drift: 0.2,
        second_place: 0.05,
        process_noise: 0.003,
        ..Weather::default()
    };
    assert_eq!(
        Scene {
            weather: weather.clone(),
            ..Scene::gate(costing(1.0))
        }
        .count(30, Pass),
        30
    );
    let ratio = |scripts: [Script; 2]| {
        let report = Scene {
            weather: weather.clone(),
            ..Scene::run(scripts)
        }
        .report();
        cell(&report, 1, Metric::TimePerOp).ratio.unwrap()
    };
    let (forth, back) = (
        ratio([costing(1.0), costing(1.1)]),
        ratio([costing(1.1), costing(1.0)]),
    );
    assert!(
        (forth - 1.1).abs() < 0.01 && (forth * back - 1.0).abs() < 0.015,
        "{forth} {back}"
    );
}

/// github-action-benchmark 365
#[test]
fn only_worse_fails_in_every_export() {
    let usual = costing(1.0);
    for (metric, worse) in [
        (Some(Metric::TimePerOp), costing(1.2)),
        (
            Some(Metric::P99),
            Script {
                tail: 4.0,
                ..usual.clone()
            },
        ),
        (
            None,
            Script {
                stall_chance: 1.0,
                ..usual.clone()
            },
        ),
    ] {
        for (scripts, is_worse) in [([&usual, &worse], true), ([&worse, &usual], false)] {
            let report = Scene {
                scripts: scripts.map(Script::clone).into(),
                ..Scene::gate(usual.clone())
            }
            .report();
            assert_eq!(verdict(&report), if is_worse { Regression } else { Pass });
            assert_eq!(
                render(Format::Junit, &report).contains("<failure"),
                is_worse
            );
            assert_eq!(
                render(Format::Json, &report).contains("\"regression\""),
                is_worse
            );
            let markdown = render(Format::Markdown, &report).to_lowercase();
            assert_eq!(
                markdown.lines().next().unwrap().contains("regression"),
                is_worse
            );
            // The other exports carry costs, so a larger figure is the worse one.
            if let Some(metric) = metric {
                assert_eq!(
                    cell(&report, 1, metric).value > cell(&report, 0, metric).value,
                    is_worse
                );
            }
        }
    }
}

/// vodozemac 224
#[test]
fn a_sleep_a_spin_and_a_system_call_are_each_caught() {
    for (head, explanation) in [
        (
            Script {
                sleep_ns: 600.0,
                ..costing(1.0)
            },
            "the head waits more",
        ),
        (costing(1.06), "the head does more work"),
        (
            Script {
                calls: 5,
                ..costing(1.06)
            },
            "system calls per operation rose from 4.0 to 5.0",
        ),
    ] {
        let report = Scene::gate(head).report();
        assert_eq!(verdict(&report), Regression);
        assert_says(&report, explanation);
    }
}

/// codspeed 305
#[test]
fn one_extra_call_shows_as_one_per_operation() {
    let report = Scene::run([
        costing(1.0),
        Script {
            calls: 5,
            ..costing(1.0)
        },
    ])
    .report();
    let [base, head] = [0, 1].map(|subject| cell(&report, subject, Metric::SyscallsPerOp));
    assert_eq!(
        (head.value - base.value, head.verdict),
        (1.0, Verdict::Slower)
    );
}

/// criterion.rs 720
#[test]
fn no_one_and_all_equal_rounds_render_without_nan() {
    for scene in [
        Scene::gate(costing(1.0)),
        Scene::run([costing(1.0), costing(1.0)]),
    ] {
        let mut result = scene.noise(0.0).result();
        for rounds in [7, 1, 0] {
            result.groups[0].rounds.truncate(rounds);
            let report = analysis::report(&result);
            let exports = Format::ALL
                .iter()
                .filter_map(|it| it.render(std::slice::from_ref(&report)).ok());
            for text in exports.chain([
                crate::terminal::text(&report),
                ringmark_reports::html(&report),
            ]) {
                let mut words = text.split(|it: char| !it.is_alphanumeric());
                assert!(!words.any(|word| word == "NaN" || word == "inf"), "{text}");
            }
        }
    }
}

/// criterion.rs 250
#[test]
fn builds_whose_workloads_differ_are_refused() {
    let result = Scene::gate(Script {
        definition: "second",
        ..costing(2.0)
    })
    .result();
    assert!(
        matches!(&result.ending, Ending::Failed { reason } if reason.contains("not comparable"))
    );
    assert!(result.groups[0].rounds.is_empty());
}

/// wrk2 138
#[test]
fn a_long_set_up_changes_nothing() {
    let head = Script {
        set_up: Duration::from_secs(2),
        ..costing(1.0)
    };
    let report = Scene::gate(head).noise(0.0).report();
    assert_eq!(verdict(&report), Pass);
    assert_eq!(cell(&report, 1, Metric::TimePerOp).ratio, Some(1.0));
}

/// fio 691
#[test]
fn every_format_gives_the_same_figures() {
    let report = Scene::run([costing(1.0), costing(1.25)])
        .noise(0.0)
        .report();
    for format in [
        Format::Json,
        Format::Csv,
        Format::Benchfmt,
        Format::Bencher,
        Format::BencherV1,
        Format::GithubAction,
    ] {
        let text = render(format, &report);
        let numbers = text
            .split(|it: char| !(it.is_ascii_digit() || it == '.'))
            .filter_map(|it| it.parse::<f64>().ok());
        assert!(
            numbers
                .into_iter()
                .any(|number| (number - 12_500.0).abs() < 0.01),
            "{text}"
        );
    }
    for text in [
        render(Format::Html, &report),
        render(Format::Markdown, &report),
        crate::terminal::details(&report),
    ] {
        assert!(text.contains("12.5") && text.contains("25% more"), "{text}");
    }
}

/// rustc-perf 1339
#[test]
fn a_verdict_replays_identically_from_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let measured = Scene::gate(Script {
        stall_chance: 0.3,
        ..costing(1.04)
    })
    .noise(0.02)
    .result();
    result::save(&measured, &folder.path().join("result.json")).unwrap();
    let replayed = result::load(folder.path()).unwrap();
    for &format in Format::ALL {
        assert_eq!(
            render(format, &analysis::report(&measured)),
            render(format, &analysis::report(&replayed))
        );
    }
}

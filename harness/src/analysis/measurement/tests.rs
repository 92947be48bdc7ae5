//! From invented rounds to what a reader gets.

use hdrhistogram::Histogram;
use ringmark_reports::{Cell, Format, Metric, Report, Verdict};
use serde_json::{Value, json};

use crate::analysis::{self, Comparison, Rule};
use crate::result::{Distribution, Figures, Goal, Group, Round, RunResult, Setup, SubjectRecord};
use crate::stats::{GateRule, Tolerance};

const LATENCIES: [Metric; 4] = [Metric::Mean, Metric::P50, Metric::P99, Metric::P999];
const MIB: u64 = 1 << 20;

/// 64 operations in flight, each of which takes 1 µs times `cost`.
fn figures(cost: f64, samples: u64) -> Figures {
    let mut latency = Histogram::new(3).unwrap();
    for step in 0..100 {
        let nanos = 64e3 * cost * (0.505 + f64::from(step) / 100.0);
        latency.record_n(nanos as u64, samples / 100).unwrap();
    }
    let total = (samples as f64 * 1e3 * cost) as u64;
    let figures = json!({
        "operations": samples, "elapsed_ns": total, "cpu_ns": total, "steady": true, "in_flight": 64,
        "latency": Distribution::of(&latency),
    });
    serde_json::from_value(figures).unwrap()
}

fn usual() -> Figures {
    figures(1.0, 20_000)
}

fn in_flight(in_flight: f64) -> Figures {
    Figures {
        in_flight: Some(in_flight),
        ..usual()
    }
}

fn group(workload: &str, round: impl Fn(usize) -> [Figures; 2]) -> Group {
    let entry = |subject: &str| SubjectRecord {
        subject: crate::result::Stored::spelled(subject),
        ..SubjectRecord::default()
    };
    let rounds = (0..15).map(|index| Round {
        figures: round(index).map(Some).into(),
        ..Round::default()
    });
    Group {
        workload: workload.into(),
        subjects: ["poll", "uring"].map(entry).into(),
        rounds: rounds.collect(),
        ..Group::default()
    }
}

fn report_of(groups: Vec<Group>) -> Report {
    analysis::report(&RunResult::new(
        Goal::Compare { narrow: false },
        Setup::default(),
        groups,
    ))
}

fn report(round: impl Fn(usize) -> [Figures; 2]) -> Report {
    report_of(vec![group("pipe", round)])
}

fn cell(report: &Report, subject: usize, metric: Metric) -> Option<&Cell> {
    report.workloads[0].measurements[subject].cell(metric)
}

fn render(format: Format, report: &Report) -> String {
    format.render(std::slice::from_ref(report)).unwrap()
}

fn gate_rule() -> Rule {
    Rule::Gate(GateRule {
        tolerance: Tolerance::DEFAULT,
        alarm_alpha: 0.01,
    })
}

#[test]
fn a_cell_that_breaks_littles_law_has_no_latency_figure() {
    for claimed in [60.0, 68.0, 448.0, 0.0] {
        let report = report(|_| [usual(), in_flight(claimed)]);
        assert_eq!(LATENCIES.map(|metric| cell(&report, 1, metric)), [None; 4]);
        assert_eq!(
            cell(&report, 1, Metric::TimePerOp).unwrap().verdict,
            Verdict::Same
        );
        assert_eq!(ringmark_reports::hgrm_files(&report).len(), 1);
        let lines = render(Format::Benchfmt, &report);
        assert!(
            !lines
                .lines()
                .any(|line| line.contains("uring") && line.contains("-ns "))
        );
        assert!(crate::terminal::text(&report).contains("uring: latency is left out"));
    }
}

#[test]
fn small_errors_and_a_few_disturbed_rounds_keep_the_law() {
    for claimed in [61.5, 67.0] {
        let report = report(|round| {
            [
                usual(),
                in_flight(if round % 3 == 0 { 20.0 } else { claimed }),
            ]
        });
        assert_eq!(
            cell(&report, 1, Metric::P99).unwrap().verdict,
            Verdict::Same
        );
    }
}

#[test]
fn nothing_is_compared_with_a_baseline_that_breaks_the_law() {
    let group = group("pipe", |_| [in_flight(100.0), usual()]);
    let comparison = Comparison::new(&group, 1, gate_rule());
    assert!(comparison.latency_doubt().is_some());
    for metric in LATENCIES {
        let cell = comparison.cell(metric).unwrap();
        assert_eq!((cell.ratio, cell.verdict), (None, Verdict::Undecided));
        assert_eq!(comparison.paired(metric).rounds(), 0);
    }
}

#[test]
fn old_latencies_are_marked_and_get_no_verdict() {
    let old = |cost| Figures {
        steady: false,
        in_flight: None,
        ..figures(cost, 20_000)
    };
    let at = |rate: &str, cost| group(&format!("serve:rate={rate}"), |_| [old(1.0), old(cost)]);
    let report = report_of(vec![at("1000", 4.0), at("2000", 1.0), at("3000", 0.2)]);
    for metric in LATENCIES {
        let cell = cell(&report, 1, metric).unwrap();
        assert!(cell.old_way && cell.ratio > Some(3.9));
        assert_eq!(
            (cell.verdict, cell.low, cell.p),
            (Verdict::Undecided, None, None)
        );
    }
    assert_eq!(
        cell(&report, 1, Metric::TimePerOp).unwrap().verdict,
        Verdict::Slower
    );
    assert!(report.sweeps[0].crossovers.is_empty());
    assert!(report.sweeps[0].findings[0].contains("the old way"));
    assert!(crate::terminal::text(&report).contains("the old way"));
}

#[test]
fn memory_differs_beyond_a_tenth_and_a_mebibyte() {
    for (base, head, word) in [
        (2 * MIB, 3 * MIB - 1, "same"),
        (2 * MIB, 3 * MIB, "more"),
        (100 * MIB, 109 * MIB, "same"),
        (100 * MIB, 111 * MIB, "more"),
        (100 * MIB, 80 * MIB, "less"),
    ] {
        let report = report(|_| {
            [base, head].map(|bytes| Figures {
                peak_memory: Some(bytes),
                ..usual()
            })
        });
        let cell = cell(&report, 1, Metric::PeakMemory).unwrap();
        assert_eq!(
            (cell.verdict_word(), cell.value.round() as u64),
            (word, head)
        );
    }
}

#[test]
fn a_gate_allows_the_mean_and_the_median_a_tenth() {
    let percents = |rule: Rule| LATENCIES.map(|metric| rule.tolerance(metric).percent());
    assert_eq!(percents(gate_rule()), [10.0, 10.0, 25.0, 25.0]);
    assert_eq!(
        percents(Rule::Compare { alpha: 0.05 }),
        [3.0, 3.0, 25.0, 25.0]
    );
}

/// Pooled, the few slow rounds would set the p99.
#[test]
fn the_curve_is_that_of_the_typical_round_and_keeps_the_longest_sample() {
    let group = group("pipe", |round| {
        [usual(), figures(if round < 2 { 9.0 } else { 0.5 }, 4000)]
    });
    let curve = super::curve::of(Comparison::new(&group, 1, gate_rule()), Metric::P99).unwrap();
    for (quantile, nanos) in [
        (0.9, 32e3 * 1.395),
        (0.99, 32e3 * 1.49),
        (1.0, 576e3 * 1.495),
    ] {
        assert!(
            (curve.at(quantile) as f64 / nanos - 1.0).abs() < 0.015,
            "{quantile}"
        );
    }
    assert_eq!(curve.samples(), 60_000);
}

#[test]
fn each_percentile_has_one_value_and_its_ratio_agrees() {
    let mut random = fastrand::Rng::with_seed(1);
    for samples in [[20_000, 20_000], [20_000, 4000], [4000, 300], [300, 20_000]] {
        let costs: Vec<f64> = (0..30).map(|_| 0.5 + 4.0 * random.f64().powi(3)).collect();
        let report =
            report(|round| [0, 1].map(|side| figures(costs[2 * round + side], samples[side])));
        let files = ringmark_reports::hgrm_files(&report);
        for metric in [Metric::P50, Metric::P99, Metric::P999] {
            let cells = [0, 1].map(|subject| cell(&report, subject, metric).unwrap());
            assert!((cells[1].ratio.unwrap() * cells[0].value / cells[1].value - 1.0).abs() < 1e-6);
            for (cell, (_, text)) in cells.iter().zip(&files) {
                let rows = text.lines().filter_map(|line| {
                    let mut numbers = line.split_whitespace().map(str::parse::<f64>);
                    numbers.next()?.ok().zip(numbers.next()?.ok())
                });
                let mut rows = rows.filter(|(_, quantile)| Some(*quantile) >= metric.quantile());
                assert!(
                    (rows.next().unwrap().0 * 1e3 - cell.value).abs() < 1.0,
                    "{metric:?} {samples:?}"
                );
            }
        }
    }
}

#[test]
fn where_cpu_stands_in_each_ratio_is_its_own_metrics() {
    let paced = |cpu_ns| Figures {
        paced: true,
        cpu_ns,
        ..usual()
    };
    let report = report(|_| [paced(1_000_000), paced(2_000_000)]);
    let exported: Value = serde_json::from_str(&render(Format::Bencher, &report)).unwrap();
    let ratio = |name: &str| exported["pipe/uring"][name]["value"].as_f64();
    assert_eq!(
        [ratio("latency-ratio"), ratio("cpu-per-op-ratio")],
        [Some(1.0), Some(2.0)]
    );
    let time = cell(&report, 1, Metric::TimePerOp).unwrap();
    assert_eq!(
        (time.verdict, time.judged_by),
        (Verdict::Slower, Some(Metric::CpuPerOp))
    );
    assert_eq!(report.workloads[0].measurements[1].throughput(), Some(1e6));
}

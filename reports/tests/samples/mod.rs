//! Invented reports that between them use every part of the model.

use std::time::{Duration, UNIX_EPOCH};

use hdrhistogram::Histogram;
use ringmark_reports::*;

/// Text that is markup in one format or another.
pub const AWKWARD: &str = "exec:sh -c '</svg><script>alert(1)</script> \"a\\|b\" `x` *y* [z](u) &amp; \u{1b}[31m\u{9b}\r\u{202e}\n環' /tmp/server-2";

fn cell(metric: Metric, base: f64, ratio: Option<f64>, rounds: usize) -> Cell {
    let Some(ratio) = ratio else {
        return Cell::baseline(metric, base, rounds);
    };
    let spread = if metric >= Metric::P99 { 1.09 } else { 1.014 };
    let (low, high) = (ratio / spread, ratio * spread);
    let verdict = match (low, high) {
        (0.97.., ..1.03) => Verdict::Same,
        (_, ..0.99) => Verdict::Faster,
        (1.01.., _) => Verdict::Slower,
        _ => Verdict::Undecided,
    };
    Cell {
        ratio: Some(ratio),
        low: Some(low),
        high: Some(high),
        p: Some(0.004),
        margin: Some(Margin {
            same: 0.03,
            least: 0.01,
            bytes: None,
        }),
        verdict,
        ..Cell::undecided(metric, base * ratio, rounds)
    }
}

fn histogram(median: f64, random: &mut fastrand::Rng) -> Percentiles {
    let mut histogram = Histogram::new(3).unwrap();
    for _ in 0..12_000 {
        histogram
            .record((median * 0.9 * (1.0 - random.f64()).powf(-0.16)) as u64)
            .unwrap();
    }
    Percentiles::from(&histogram)
}

/// Ten seconds of turns. A faulty subject pauses every two seconds, slows down and leaks.
fn timeline(nanos: f64, faulty: bool) -> Vec<Moment> {
    let mut random = fastrand::Rng::with_seed(faulty.into());
    let turn = |turn: u64| {
        let age = if faulty { turn } else { 0 };
        let mean = nanos * (1.0 + age as f64 / 2000.0 + random.f64() / 50.0);
        let slowest = if age % 50 == 49 {
            3e8
        } else {
            mean * (2.0 + random.f64())
        };
        Moment {
            at: Duration::from_millis(40 * turn),
            mean_latency: Duration::from_nanos(mean as u64),
            slowest: Duration::from_nanos(slowest as u64),
            memory: Some(9_000_000 + age * 100_000),
        }
    };
    (0..500).map(turn).collect()
}

/// The first subject is the baseline; each other has its time as a ratio to `nanos`.
pub fn workload(name: &str, nanos: f64, subjects: &[(&str, f64)], rounds: usize) -> Workload {
    let mut random = fastrand::Rng::with_seed(nanos as u64);
    let drift: Vec<f64> = (0..rounds).map(|_| 0.9 + random.f64() / 5.0).collect();
    let bases = [
        (Metric::TimePerOp, nanos),
        (Metric::CpuPerOp, nanos * 0.99),
        (Metric::SyscallsPerOp, 4.0),
        (Metric::Mean, nanos * 43.0),
        (Metric::P50, nanos * 40.0),
        (Metric::P99, nanos * 75.0),
        (Metric::PeakMemory, 8.0 * 1048576.0),
    ];
    let measurements = subjects
        .iter()
        .enumerate()
        .map(|(index, &(subject, ratio))| Measurement {
            subject: subject.into(),
            backend: if subject.starts_with("uring") {
                "io_uring"
            } else {
                "epoll"
            }
            .into(),
            cells: bases
                .map(|(metric, base)| cell(metric, base, (index > 0).then_some(ratio), rounds))
                .into(),
            rounds: (0..)
                .zip(&drift)
                .map(|(round, drift)| Round {
                    at: Duration::from_millis(700 + 6100 * round),
                    operations: 4000,
                    values: bases
                        .map(|(metric, base)| (metric, base * ratio * drift))
                        .into(),
                })
                .collect(),
            latency: Some(histogram(nanos * 40.0 * ratio, &mut random)),
            ..Measurement::default()
        });
    Workload {
        name: name.into(),
        description: "A round trip; both ends are tasks in the subject".into(),
        throughput_unit: "round trips/s",
        measurements: measurements.collect(),
        ..Workload::default()
    }
}

/// The rest go by their spellings.
fn names() -> Names {
    let subjects = [
        ("poll", "epoll"),
        ("uring", "io_uring"),
        (
            "uring:multishot-accept=off",
            "io_uring without multishot accept",
        ),
        ("threads", "thread pool"),
    ];
    let subjects = subjects.map(|(spelling, title)| {
        let (title, meaning) = (title.to_owned(), format!("Fibers on {title}."));
        (spelling.to_owned(), SubjectName { title, meaning })
    });
    let pipes = ("pipe:pairs=64,size=64".into(), "Pipes, 64 pairs".into());
    Names::new(subjects.into(), vec![pipes])
}

fn answer(topic: &str, text: &str, evidence: Place) -> Answer {
    Answer {
        topic: topic.into(),
        text: text.into(),
        tag: "faster",
        verdict: Verdict::Faster,
        evidence,
    }
}

pub fn report(workloads: Vec<Workload>) -> Report {
    let facts = [
        ("virtualization", "KVM"),
        ("governor", "performance"),
        ("file system", "ext4"),
        ("seed", "7"),
    ];
    Report {
        command: "ringmark run --seed 7".into(),
        started: Some(UNIX_EPOCH + Duration::from_secs(1_790_000_000)),
        elapsed: Duration::from_secs(94),
        complete: true,
        machine: Machine {
            os: "linux".into(),
            arch: "x86_64".into(),
            kernel: "6.8.0-45-generic".into(),
            cpu: "Sample CPU at 3 GHz".into(),
            facts: facts.map(|(name, value)| Fact::new(name, value)).into(),
        },
        names: names(),
        workloads,
        ..Report::default()
    }
}

pub fn run() -> Report {
    let sockets = |uring| {
        [
            ("poll", 1.0),
            ("uring", uring),
            ("uring:direct-data=on", 1.12),
            ("threads", 2.4),
            ("tokio", 1.02),
        ]
    };
    let files = [
        ("poll", 1.0),
        ("uring:files=on", 0.31),
        ("uring:files=on,nowait=off", 0.34),
        ("threads:files=on", 0.4),
        ("tokio", 0.45),
    ];
    let mut fsync = workload("fsync:files=16,size=4KiB,append=off", 130e3, &files, 9);
    for (measurement, stall) in fsync.measurements.iter_mut().zip([2e6, 9e4, 1e5, 2e5, 9e5]) {
        measurement.stalls = Some(histogram(stall, &mut fastrand::Rng::with_seed(1)));
        let pooled = Cell {
            ratio: Some(stall / 2e6),
            pooled: true,
            ..Cell::undecided(Metric::StallP99, 2.0 * stall, 9)
        };
        measurement.cells.push(if stall == 2e6 {
            Cell::baseline(Metric::StallP99, 4e6, 9)
        } else {
            pooled
        });
    }
    fsync.warnings.push(
        "The files are on tmpfs, where a sync does nothing. Name real storage with `--dir`.".into(),
    );
    let mut burst = workload(
        "accept-burst:conns=1000,busy=on",
        14e3,
        &[
            ("poll", 1.0),
            ("uring", 0.9),
            ("uring:multishot-accept=off", 71.0),
        ],
        14,
    );
    burst.measurements[1]
        .warnings
        .push("The client was busy 97% of the time.".into());
    let mut report = report(vec![
        workload(
            "socket:conns=64,size=64,family=tcp,pipeline=1",
            9400.0,
            &sockets(1.004),
            14,
        ),
        workload("pipe:pairs=64,size=64", 1670.0, &sockets(0.94), 14),
        fsync,
        burst,
    ]);
    let text = "io_uring completes 6.4% more round trips a second than epoll (4.9 to 7.9%, with 95% confidence).";
    report.answers = vec![answer("Pipes, 64 pairs", text, Place::Workload(1))];
    report.summary = vec!["A comparison with `tokio` is one of whole runtimes.".into()];
    report.missing.push(Missing {
        subject: "compio".into(),
        workload: None,
        cause: Cause::Unavailable,
        reason: "this build has no peers".into(),
    });
    report
}

/// A gate whose head has the given ratio in every metric.
pub fn gate(ratio: f64, verdict: GateVerdict) -> Report {
    let (base, name) = (
        "poll:binary=/tmp/build-81/ringmark",
        "pipe:pairs=64,size=64",
    );
    let explanation = vec![
        format!("Time per operation is {ratio}× the base's."),
        "System calls per operation went from 4.0 to 5.0.".into(),
    ];
    let checks = vec![Check {
        limit: Some("3%".into()),
        workload: name.into(),
        name: "time_per_op".into(),
        verdict,
        explanation,
    }];
    let mut workload = workload(name, 1670.0, &[(base, 1.0), ("poll", ratio)], 9);
    for (measurement, faulty) in workload.measurements.iter_mut().zip([false, true]) {
        measurement.timeline = timeline(72e3, faulty);
    }
    Report {
        summary: vec![format!("The gate's verdict is {}.", verdict.name())],
        gate: Some(Gate {
            verdict,
            base: base.into(),
            head: "poll".into(),
            tolerance: 0.03,
            checks,
        }),
        ..report(vec![workload])
    }
}

pub fn advice() -> Report {
    let mut report = run();
    let evidence = vec![Evidence {
        workload: "pipe:pairs=64,size=64".into(),
        subject: "uring".into(),
        baseline: "poll".into(),
        metric: Metric::TimePerOp,
        ratio: 0.94,
        low: Some(0.93),
        high: Some(0.95),
        verdict: Verdict::Faster,
        old_way: false,
    }];
    let reason = || "`uring` takes 0.94× (0.93 to 0.95) the time of `poll`.".to_owned();
    let queues = [
        ("socket-bound", Some("poll")),
        ("file-bound", Some("uring:files=on")),
        ("mixed", None),
    ];
    let settings = [
        ("files", Setting::On),
        ("direct-data", Setting::Off),
        ("edge", Setting::Auto),
        ("direct-accept", Setting::Undecided),
    ];
    let statuses = [
        ClaimStatus::Reproduced,
        ClaimStatus::Contradicted,
        ClaimStatus::Undecided,
    ];
    report.advice = Some(Advice {
        op_cost: Some(reason()),
        queues: queues
            .map(|(work, subject)| Recommendation {
                work: work.into(),
                title: format!("{work} work"),
                rank: 0,
                subject: subject.map(Into::into),
                name: subject.map(Into::into),
                reason: reason(),
                notes: vec![reason()],
                loads: vec![Situation {
                    workload: "serve:rate=50%".into(),
                    title: "Echo server".into(),
                    load: Some("half load".into()),
                    per_second: Some(5e4),
                    unit: "requests".into(),
                    subject: subject.map(Into::into),
                    name: subject.map(Into::into),
                    finding: reason(),
                }],
                rust: subject.map(|it| format!("let queue = \"{it}\";")),
                own_loop: vec!["Use `IORING_OP_FSYNC`.".into()],
                evidence: evidence.clone(),
            })
            .into(),
        capabilities: settings
            .map(|(name, setting)| CapabilityAdvice {
                capability: name.into(),
                title: name.replace('-', " "),
                meaning: "What it does.".into(),
                default: Setting::On,
                setting,
                reason: reason(),
                evidence: evidence.clone(),
            })
            .into(),
        claims: statuses
            .map(|status| Claim {
                claim: format!("A claim that is {}", status.name()),
                status,
                finding: reason(),
                evidence: evidence.clone(),
            })
            .into(),
    });
    for (index, subject) in ["poll", "uring", "threads"]
        .into_iter()
        .cycle()
        .take(36)
        .enumerate()
    {
        let group = ["cancel", "deadlines", "streams"][index / 12];
        let (status, detail) = match index {
            2 => (CaseStatus::Fail, "expected 5 bytes\nsaw none"),
            12 | 15 => (CaseStatus::Skip, "needs a Ring"),
            _ => (CaseStatus::Pass, ""),
        };
        report.conformance.push(CaseOutcome {
            id: format!("{group}/{}", index / 3),
            group: group.into(),
            subject: subject.into(),
            ..CaseOutcome::new(status, detail)
        });
    }
    report
}

pub fn sweeps() -> Report {
    let mut report = report(Vec::new());
    for (kind, parameter, unit, values) in [
        ("socket", "conns", "connections", [1.0, 10.0, 100.0, 1000.0]),
        ("serve", "rate", "requests per second", [1e4, 5e4, 9e4, 1e5]),
    ] {
        let points = values.map(|value| SweepPoint {
            value,
            label: value.to_string(),
            workload: format!("{kind}:{parameter}={value}"),
        });
        for (point, ratio) in points.iter().zip([1.2, 1.06, 0.93, 0.85]) {
            report.workloads.push(workload(
                &point.workload,
                9e3 + point.value,
                &[("poll", 1.0), ("uring", ratio), ("tokio", 1.1)],
                8,
            ));
        }
        report.sweeps.push(Sweep {
            name: format!(
                "{kind}:{parameter}={}",
                values.map(|value| value.to_string()).join("/")
            ),
            title: format!("A workload, by {unit}"),
            parameter: parameter.into(),
            unit: unit.into(),
            points: points.into(),
            crossovers: vec![Crossover {
                subject: "uring".into(),
                from: values[1],
                to: values[2],
                overtakes: true,
            }],
            findings: vec![format!(
                "`uring` overtakes `poll` between {} and {} {unit}.",
                values[1], values[2]
            )],
        });
    }
    report
}

/// Markup in every text, a subject against itself, and figures that are missing, equal or not finite.
pub fn awkward() -> Report {
    let mut report = report(
        [0, 1, 3]
            .map(|rounds| {
                workload(
                    &format!("serve:conns={rounds}"),
                    500.0,
                    &[("poll", 1.0), ("poll", 1.0), (AWKWARD, 3e4)],
                    rounds,
                )
            })
            .into(),
    );
    report.workloads.push(Workload {
        name: "pipe".into(),
        ..Workload::default()
    });
    let unmeasured = &mut report.workloads[0].measurements[1];
    unmeasured.latency = Some(Percentiles::default());
    unmeasured.cells = vec![
        Cell::undecided(Metric::TimePerOp, f64::NAN, 0),
        Cell {
            ratio: Some(f64::INFINITY),
            low: Some(0.0),
            high: Some(f64::NAN),
            ..Cell::undecided(Metric::CpuPerOp, 0.0, 0)
        },
    ];
    report.workloads[1].measurements[2].cells[0].high = None;
    report.workloads[1].measurements[2].cells[0]
        .warnings
        .push(AWKWARD.into());
    for round in report.workloads[2]
        .measurements
        .iter_mut()
        .flat_map(|one| &mut one.rounds)
    {
        round.values.values_mut().for_each(|value| *value = 500.0);
    }
    report.complete = false;
    report.label = Some(format!("=cmd() {AWKWARD}"));
    report.command = format!("```\n{AWKWARD}");
    report.machine.cpu = AWKWARD.into();
    report.answers = vec![answer(AWKWARD, AWKWARD, Place::Overview)];
    report.summary = vec![
        AWKWARD.into(),
        format!("1. `{AWKWARD}`"),
        "- ".repeat(4) + &"W".repeat(200),
    ];
    report.missing.push(Missing {
        subject: AWKWARD.into(),
        workload: Some("pipe".into()),
        cause: Cause::Failed,
        reason: AWKWARD.into(),
    });
    report
}

pub fn fleet() -> Vec<Report> {
    let mut reports = vec![advice(), advice(), run()];
    for (report, kernel) in
        reports
            .iter_mut()
            .zip(["5.19.17", "6.1.0-28-amd64", "6.8.0-45-generic"])
    {
        report.machine.kernel = kernel.into();
    }
    reports[0].workloads[1] = workload(
        "pipe:pairs=64,size=64",
        2100.0,
        &[("poll", 1.0), ("uring", 1.08)],
        9,
    );
    reports
}

/// Every sample, by name.
pub fn all() -> Vec<(&'static str, Vec<Report>)> {
    let names: Vec<String> = (0..14)
        .map(|depth| format!("uring:depth={}", 1 << depth))
        .collect();
    let crowd: Vec<(&str, f64)> = (0..)
        .zip(&names)
        .map(|(step, name)| (name.as_str(), 1.0 - f64::from(step) / 50.0))
        .collect();
    vec![
        ("run", vec![run()]),
        ("gate", vec![gate(1.09, GateVerdict::Regression)]),
        ("advice", vec![advice()]),
        ("sweeps", vec![sweeps()]),
        ("awkward", vec![awkward()]),
        (
            "crowd",
            vec![report(vec![workload("pipe:pairs=1", 2100.0, &crowd, 200)])],
        ),
        ("empty", vec![Report::default()]),
        ("fleet", fleet()),
        (
            "awkward-fleet",
            vec![awkward(), awkward(), gate(1.0, GateVerdict::Pass)],
        ),
    ]
}

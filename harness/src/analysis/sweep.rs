//! Workloads that differ in one number, and where along it the verdicts cross over.

use ringmark_reports::{Crossover, Metric, Report, Sweep, SweepPoint, Verdict, Workload};
use ringmark_workloads::{Axis, Workload as Spec};

use super::summary::list;
use crate::result::Group;

/// Workloads that nobody asked to sweep get a curve once there are this many.
const UNASKED_POINTS: usize = 3;
/// The parameter that makes an open loop, in which latency and not time tells subjects apart.
const RATE: &str = "rate";

type Point<'a> = (SweepPoint, &'a Workload);

/// Adds the report's sweeps, and a sentence to its summary for each that was asked for or crosses over.
pub fn add_to(report: &mut Report, asked: &[String], groups: &[Group]) {
    let mut sweeps = Vec::new();
    for (pattern, key, mut points) in families(&report.workloads) {
        let was_asked = asked.iter().any(|asked| asked == key);
        if points.len() >= if was_asked { 2 } else { UNASKED_POINTS } {
            points.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
            sweeps.push((sweep(&pattern, key, &points, groups), was_asked));
        }
    }
    let headlines = sweeps
        .iter()
        .filter_map(|(sweep, was_asked)| headline(sweep, *was_asked));
    // They are the answer only if a sweep was the question.
    let place = if asked.is_empty() {
        report.summary.len()
    } else {
        0
    };
    report.summary.splice(place..place, headlines);
    report.sweeps = sweeps.into_iter().map(|(sweep, _)| sweep).collect();
}

/// For each numeric parameter, the workloads that agree in all else, under their name with `*` for it.
fn families(workloads: &[Workload]) -> Vec<(String, &'static str, Vec<Point<'_>>)> {
    let mut families: Vec<(String, &str, Vec<Point>)> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for workload in workloads {
        let Ok(spec) = workload.name.parse::<Spec>() else {
            continue;
        };
        for Axis {
            key,
            magnitude: value,
            label,
            family: pattern,
            ..
        } in spec.axes()
        {
            let baseline = workload.baseline().map(|baseline| &baseline.subject);
            let place = *places
                .entry((pattern.clone(), baseline))
                .or_insert(families.len());
            if place == families.len() {
                families.push((pattern, key, Vec::new()));
            }
            families[place].2.push((
                SweepPoint {
                    value,
                    label,
                    workload: workload.name.clone(),
                },
                workload,
            ));
        }
    }
    families
}

fn unit<'a>(key: &'a str, label: &str) -> &'a str {
    match key {
        "conns" => "connections",
        "fds" => "sockets",
        "pipeline" => "requests in a pipeline",
        RATE if label.ends_with('%') => "per cent of the baseline's most",
        RATE => "requests per second",
        "size" => "size in bytes",
        "file" => "file size in bytes",
        other => other,
    }
}

fn sweep(pattern: &str, key: &str, points: &[Point], groups: &[Group]) -> Sweep {
    let labels: Vec<&str> = points
        .iter()
        .map(|(point, _)| point.label.as_str())
        .collect();
    let mut sweep = Sweep {
        name: pattern.replace(&format!("{key}=*"), &format!("{key}={}", labels.join("/"))),
        parameter: key.into(),
        unit: unit(key, labels[0]).into(),
        points: points.iter().map(|(point, _)| point.clone()).collect(),
        crossovers: Vec::new(),
        findings: Vec::new(),
    };
    for (index, measurement) in points[0].1.measurements.iter().enumerate() {
        let subject = &measurement.subject;
        let along = points.iter().filter_map(|(point, workload)| {
            Some((
                point,
                workload
                    .measurements
                    .get(index)
                    .filter(|it| it.subject == *subject)?,
            ))
        });
        if key == RATE {
            sweep.findings.extend(overload(subject, points, groups));
        }
        let cells = along.filter_map(|(point, it)| {
            Some((
                point,
                if key == RATE {
                    it.cell(Metric::P99)
                } else {
                    it.headline()
                }?,
            ))
        });
        let (old, judged): (Vec<_>, Vec<_>) = cells.partition(|(_, cell)| cell.old_way);
        if index > 0 && !old.is_empty() {
            sweep.findings.push(format!(
                "The p99 of `{subject}` was measured the old way, so it has no verdict."
            ));
        }
        let verdicts: Vec<_> = judged
            .into_iter()
            .map(|(point, cell)| (point, cell.verdict))
            .collect();
        if index > 0 && !verdicts.is_empty() {
            sweep.crossovers.extend(crossovers(subject, &verdicts));
            sweep.findings.push(finding(
                subject,
                &points[0].1.measurements[0].subject,
                key,
                &verdicts,
            ));
        }
    }
    sweep
}

/// Only proved verdicts bound a crossover, so its range may hold points that are the same or undecided.
fn crossovers(subject: &str, verdicts: &[(&SweepPoint, Verdict)]) -> Vec<Crossover> {
    let proved: Vec<_> = verdicts
        .iter()
        .filter(|(_, verdict)| matches!(verdict, Verdict::Faster | Verdict::Slower))
        .collect();
    let changes = proved.windows(2).filter(|pair| pair[0].1 != pair[1].1);
    changes
        .map(|pair| Crossover {
            subject: subject.into(),
            from: pair[0].0.value,
            to: pair[1].0.value,
            overtakes: pair[1].1 == Verdict::Faster,
        })
        .collect()
}

fn finding(
    subject: &str,
    baseline: &str,
    key: &str,
    verdicts: &[(&SweepPoint, Verdict)],
) -> String {
    let metric = if key == RATE {
        Metric::P99
    } else {
        Metric::TimePerOp
    };
    let stretches = verdicts.chunk_by(|a, b| a.1 == b.1).map(|stretch| {
        let word = if stretch[0].1 == Verdict::Same {
            "the same"
        } else {
            stretch[0].1.word(metric)
        };
        match stretch {
            [first, .., last] => format!("{word} from {} to {}", first.0.label, last.0.label),
            _ => format!("{word} at {}", stretch[0].0.label),
        }
    });
    let what = if key == RATE { "The p99 of " } else { "" };
    format!(
        "{what}`{subject}` against `{baseline}`, as `{key}` rises: {}.",
        list(&stretches.collect::<Vec<_>>())
    )
}

/// Past its capacity a subject's latency measures the length of the slice, not the subject.
fn overload(subject: &str, points: &[Point], groups: &[Group]) -> Option<String> {
    // One stall of the machine can overload a single round.
    let in_most_rounds = |group: &Group| {
        group
            .subjects
            .iter()
            .position(|entry| entry.subject.as_str() == subject)
            .is_some_and(|index| {
                let overloaded = group
                    .figures(index)
                    .filter(|figures| figures.notes.iter().any(|note| note.kind == "overloaded"));
                2 * overloaded.count() > group.figures(index).count()
            })
    };
    let (point, _) = points.iter().find(|(point, _)| {
        groups
            .iter()
            .any(|group| group.workload == point.workload && in_most_rounds(group))
    })?;
    Some(format!(
        "`{subject}` is first overloaded at {} requests per second.",
        point.label
    ))
}

fn headline(sweep: &Sweep, was_asked: bool) -> Option<String> {
    let label = |value: f64| {
        sweep
            .points
            .iter()
            .find(|point| point.value == value)
            .map_or("", |point| &point.label)
    };
    let crossings = sweep.crossovers.iter().map(
        |Crossover {
             subject,
             from,
             to,
             overtakes,
         }| {
            let verb = if *overtakes {
                "overtakes"
            } else {
                "falls behind"
            };
            format!(
                "`{subject}` {verb} the baseline between `{}={}` and {}",
                sweep.parameter,
                label(*from),
                label(*to)
            )
        },
    );
    match crossings.collect::<Vec<_>>() {
        none if none.is_empty() => {
            was_asked.then(|| format!("No crossover was proved on `{}`.", sweep.name))
        }
        crossings => Some(format!(
            "Crossover on `{}`: {}.",
            sweep.name,
            crossings.join("; ")
        )),
    }
}

#[cfg(test)]
mod tests {
    use ringmark_reports::{Cell, Measurement};

    use serde_json::json;

    use super::*;
    use crate::result::{Round, SubjectRecord};
    use Verdict::{Faster, Same, Slower, Undecided};

    fn report(workloads: &[(&str, Verdict)], asked: &[&str]) -> Report {
        let measurement = |subject: &str, verdict| Measurement {
            subject: subject.into(),
            cells: [Metric::TimePerOp, Metric::P99]
                .map(|metric| Cell {
                    verdict,
                    ..Cell::undecided(metric, 1.0, 9)
                })
                .into(),
            ..Measurement::default()
        };
        let workloads = workloads.iter().map(|(spec, verdict)| Workload {
            name: spec.parse::<Spec>().unwrap().to_string(),
            measurements: vec![
                measurement("poll", Verdict::Baseline),
                measurement("uring", *verdict),
            ],

            ..Workload::default()
        });
        let mut report = Report {
            workloads: workloads.collect(),
            ..Report::default()
        };
        add_to(
            &mut report,
            &asked.iter().map(|key| key.to_string()).collect::<Vec<_>>(),
            &[],
        );
        report
    }

    #[test]
    fn a_crossover_lies_between_proved_points() {
        let points = [
            ("pipe:pairs=100", Faster),
            ("pipe:pairs=1", Slower),
            ("pipe:pairs=10", Same),
            ("pipe:pairs=1000", Faster),
        ];
        let report = report(&points, &[]);
        assert_eq!(
            report.summary,
            [
                "Crossover on `pipe:pairs=1/10/100/1000,size=64`: `uring` overtakes the baseline between `pairs=1` and 100."
            ]
        );
        assert_eq!(
            report.sweeps[0].findings,
            [
                "`uring` against `poll`, as `pairs` rises: slower at 1, the same at 10 and faster from 100 to 1000."
            ]
        );
    }

    #[test]
    fn an_undecided_point_proves_no_crossover() {
        let report = report(
            &[("pipe:size=1", Undecided), ("pipe:size=16k", Faster)],
            &["size"],
        );
        assert_eq!(
            report.summary,
            ["No crossover was proved on `pipe:pairs=64,size=1/16KiB`."]
        );
    }

    #[test]
    fn only_workloads_that_agree_in_all_else_share_a_curve() {
        let points = [
            ("pipe:pairs=1", Slower),
            ("pipe:pairs=2", Faster),
            ("pipe:pairs=3,size=8", Faster),
            ("socket", Same),
        ];
        assert!(report(&points, &[]).sweeps.is_empty());
        assert_eq!(
            report(&points, &["pairs"])
                .sweeps
                .iter()
                .map(|sweep| sweep.points.len())
                .collect::<Vec<_>>(),
            [2]
        );
    }

    #[test]
    fn a_sweep_of_rate_goes_by_p99() {
        let findings = &report(
            &[
                ("serve:rate=1000", Faster),
                ("serve:rate=900000", Undecided),
            ],
            &["rate"],
        )
        .sweeps[0]
            .findings;

        assert_eq!(
            findings[0],
            "The p99 of `uring` against `poll`, as `rate` rises: lower at 1000 and undecided at 900000."
        );
    }

    #[test]
    fn an_overload_counts_only_in_most_rounds() {
        let group = |workload: &str, overloaded: usize| {
            let round = |index: usize| {
                let notes =
                    &[json!({"kind": "overloaded", "text": ""})][..usize::from(index < overloaded)];
                let figures =
                    json!({"operations": 1, "elapsed_ns": 1, "cpu_ns": 1, "notes": notes});
                Round {
                    figures: vec![serde_json::from_value(figures).unwrap()],
                    ..Round::default()
                }
            };
            let subjects = vec![SubjectRecord {
                subject: crate::result::Stored::spelled("poll"),
                ..SubjectRecord::default()
            }];
            Group {
                workload: workload.into(),
                subjects,
                rounds: (0..3).map(round).collect(),
                ..Group::default()
            }
        };
        let mut report = report(&[("serve:rate=1000", Same), ("serve:rate=9000", Same)], &[]);
        let groups = [
            group(&report.workloads[0].name, 1),
            group(&report.workloads[1].name, 2),
        ];
        add_to(&mut report, &["rate".into()], &groups);
        assert_eq!(
            report.sweeps[0].findings[0],
            "`poll` is first overloaded at 9000 requests per second."
        );
    }
}

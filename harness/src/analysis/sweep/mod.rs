//! Workloads that differ in one number, and where along it the verdicts cross over.

#[cfg(test)]
mod tests;
mod words;

use ringmark_reports::{
    Answer, Change, Crossover, Metric, Names, Place, Quantity, Report, Sweep, SweepPoint, Verdict,
    Workload, literal,
};
use ringmark_workloads::{Axis, Workload as Spec};

use crate::result::Group;

/// Workloads that nobody asked to sweep get a curve once there are this many.
const UNASKED_POINTS: usize = 3;
/// The parameter that makes an open loop, in which latency and not time tells subjects apart.
const RATE: &str = "rate";

/// The lines that sweeps may add to the answer.
const MOST_LINES: usize = 4;

/// One value of the parameter.
struct Point<'a> {
    at: SweepPoint,
    /// Such as `64 connections`.
    words: String,
    workload: &'a Workload,
}

/// One subject along a sweep, wherever it has a verdict or could get one.
struct Course<'a> {
    subject: String,
    baseline: String,
    steps: Vec<(&'a Point<'a>, Change<'a>)>,
    crossovers: Vec<Crossover>,
}

/// Adds the report's sweeps, and a line to its answer for each subject that was swept or crosses over.
pub fn add_to(report: &mut Report, asked: &[String], groups: &[Group]) {
    let (mut sweeps, mut answers) = (Vec::new(), Vec::new());
    for (pattern, key, mut points) in families(&report.workloads) {
        let was_asked = asked.iter().any(|asked| asked == key);
        if points.len() < if was_asked { 2 } else { UNASKED_POINTS } {
            continue;
        }
        points.sort_by(|a, b| a.at.value.total_cmp(&b.at.value));
        let mut sweep = empty(&pattern, key, &points);
        for course in fill(&mut sweep, &points, groups, &report.names) {
            let crosses = !course.crossovers.is_empty();
            let answer = Answer {
                topic: sweep.title.clone(),
                text: words::headline(&course),
                tag: if crosses { "crossover" } else { "sweep" },
                verdict: Verdict::Baseline,
                evidence: Place::Sweep(sweeps.len()),
            };
            answers.extend((crosses || was_asked).then_some((!crosses, answer)));
        }
        sweeps.push(sweep);
    }
    answers.sort_by_key(|(is_plain, _)| *is_plain);
    // They are the answer only if a sweep was the question.
    let (place, most) = match asked {
        [] => (report.answers.len(), 1),
        _ => (0, MOST_LINES),
    };
    let answers = answers.into_iter().take(most).map(|(_, answer)| answer);
    report.answers.splice(place..place, answers);
    report.sweeps = sweeps;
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
            words,
            family: pattern,
        } in spec.axes()
        {
            let baseline = workload.baseline().map(|baseline| &baseline.subject);
            let place = *places
                .entry((pattern.clone(), baseline))
                .or_insert(families.len());
            if place == families.len() {
                families.push((pattern, key, Vec::new()));
            }
            families[place].2.push(Point {
                at: SweepPoint {
                    value,
                    label,
                    workload: workload.name.clone(),
                },
                words,
                workload,
            });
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

fn empty(pattern: &str, key: &str, points: &[Point]) -> Sweep {
    let labels = Vec::from_iter(points.iter().map(|point| point.at.label.as_str()));
    let spec = points[0].workload.name.parse::<Spec>();
    let shared = spec.map(|it| it.title_without(key)).unwrap_or_default();
    let unit = unit(key, labels[0]);
    let by = if key == RATE {
        "load"
    } else {
        unit.trim_end_matches(" in bytes")
    };
    Sweep {
        name: pattern.replace(&format!("{key}=*"), &format!("{key}={}", labels.join("/"))),
        title: format!("{}, by {by}", literal(&shared)),
        parameter: key.into(),
        unit: unit.into(),
        points: points.iter().map(|point| point.at.clone()).collect(),
        crossovers: Vec::new(),
        findings: Vec::new(),
    }
}

/// Gives a sweep its crossovers and findings.
fn fill<'a>(
    sweep: &mut Sweep,
    points: &'a [Point],
    groups: &[Group],
    names: &Names,
) -> Vec<Course<'a>> {
    let (is_rate, first) = (sweep.parameter == RATE, points[0].workload);
    let subjects = names.subjects_of(first);
    let mut courses = Vec::new();
    for (index, (measurement, name)) in first.measurements.iter().zip(&subjects).enumerate() {
        let subject = &measurement.subject;
        let overload = is_rate
            .then(|| first_overload(subject, points, groups))
            .flatten();
        sweep.findings.extend(
            overload.map(|it| format!("{name} is first overloaded at {}.", words::place(it))),
        );
        if index == 0 {
            continue;
        }
        let steps = points.iter().filter_map(|point| {
            let one = point.workload.measurements.get(index);
            let one = one.filter(|it| it.subject == *subject)?;
            let change = match is_rate {
                true => one.change(Quantity::Cost(Metric::P99)),
                false => point.workload.headline(one),
            };
            Some((point, change?))
        });
        let (old, steps): (Vec<_>, Vec<_>) = steps.partition(|(_, change)| change.cell.old_way);
        if !old.is_empty() {
            let why = format!("The p99 of {name} was measured the old way, so it has no verdict.");
            sweep.findings.push(why);
        }
        if !steps.is_empty() {
            let course = Course {
                subject: name.clone(),
                baseline: subjects[0].clone(),
                crossovers: crossovers(subject, &steps),
                steps,
            };
            sweep.crossovers.extend(course.crossovers.clone());
            sweep.findings.push(words::course(&course));
            courses.push(course);
        }
    }
    courses
}

/// Only proved verdicts bound a crossover, so its range may hold points that are the same or undecided.
fn crossovers(subject: &str, steps: &[(&Point, Change)]) -> Vec<Crossover> {
    let proved = Vec::from_iter(steps.iter().filter(|(_, change)| change.is_a_difference()));
    let changes = (proved.windows(2)).filter(|pair| pair[0].1.verdict() != pair[1].1.verdict());
    changes
        .map(|pair| Crossover {
            subject: subject.into(),
            from: pair[0].0.at.value,
            to: pair[1].0.at.value,
            overtakes: pair[1].1.verdict() == Verdict::Faster,
        })
        .collect()
}

/// Past its capacity a subject's latency measures the length of the slice, not the subject.
fn first_overload<'a>(
    subject: &str,
    points: &'a [Point],
    groups: &[Group],
) -> Option<&'a Point<'a>> {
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
    points.iter().find(|point| {
        groups
            .iter()
            .any(|group| group.workload == point.at.workload && in_most_rounds(group))
    })
}

//! A subject's course along a sweep, in sentences.

use ringmark_reports::{Metric, Quantity, list};

use super::{Course, Point};

/// A value, to follow "at" or "from".
pub fn place<'a>(point: &'a Point) -> &'a str {
    point.words.trim_start_matches("at ")
}

/// Two values, with the unit that they share said once.
fn span(from: &Point, joint: &str, to: &Point) -> String {
    let (from, to) = (place(from), place(to));
    let number = match (from.split_once(' '), to.split_once(' ')) {
        (Some((number, unit)), Some((_, same))) if unit == same => number,
        _ => from,
    };
    format!("{number} {joint} {to}")
}

/// `Against epoll, io_uring is slower at 1 connection and faster from 10 to 100 connections.`
pub fn course(course: &Course) -> String {
    let stretches = course
        .steps
        .chunk_by(|a, b| a.1.standing() == b.1.standing());
    let stretches = stretches.map(|stretch| match stretch {
        [first, .., last] => format!(
            "{} from {}",
            first.1.standing(),
            span(first.0, "to", last.0)
        ),
        _ => format!("{} at {}", stretch[0].1.standing(), place(stretch[0].0)),
    });
    let what = match course.steps[0].1.quantity {
        Quantity::Cost(Metric::P99) => "the p99 latency of ",
        _ => "",
    };
    let Course {
        subject, baseline, ..
    } = course;
    format!(
        "Against {baseline}, {what}{subject} is {}.",
        list(&Vec::from_iter(stretches))
    )
}

pub fn headline(course: &Course) -> String {
    let step = |value: f64| course.steps.iter().find(|(it, _)| it.at.value == value);
    let crossings = course.crossovers.iter().filter_map(|crossover| {
        let (from, to) = (step(crossover.from)?, step(crossover.to)?);
        let verb = if crossover.overtakes {
            "overtakes"
        } else {
            "falls behind"
        };
        let is = |metric| [from, to].map(|it| it.1.quantity == Quantity::Cost(metric));
        let basis = match (is(Metric::P99), is(Metric::CpuPerOp)) {
            ([true, _], _) => ", in p99 latency",
            (_, [true, true]) => ", in CPU per operation",
            (_, [false, false]) => "",
            _ => ", going by CPU per operation where the load client set the pace",
        };
        Some(format!(
            "{verb} {} between {}{basis}",
            course.baseline,
            span(from.0, "and", to.0)
        ))
    });
    match Vec::from_iter(crossings).as_slice() {
        [] => format!("no crossover was proved. {}", self::course(course)),
        crossings => format!(
            "{} {}. {}",
            course.subject,
            crossings.join(", and "),
            self::course(course)
        ),
    }
}

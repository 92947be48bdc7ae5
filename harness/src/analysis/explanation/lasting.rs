//! Bad starts and the faults of a sustained round, in a user's terms.

use ringmark_reports::figures::{count, duration, value};
use ringmark_reports::{GateVerdict, Metric};

use crate::analysis::change;
use crate::analysis::gate::starts::{ONE_IN, StartCheck};
use crate::analysis::gate::sustained::{Suspicion, SustainedCheck};
use crate::analysis::timeline::{Ageing, Cost, Fault, Limits, Pauses};
use crate::stats::Tolerance;

pub struct Found {
    pub name: &'static str,
    pub limit: String,
    pub verdict: GateVerdict,
    pub sentence: String,
}

/// The limit, and the sentence.
pub fn starts(check: &StartCheck) -> (String, String) {
    let StartCheck {
        starts,
        bad: [base, head],
        ..
    } = *check;
    let limit = change(check.limit);
    let (start, worse) = match check.metric {
        Metric::TimePerOp => ("run", "slower"),
        Metric::PeakMemory => ("run", "larger in memory"),
        _ => ("start", "slower"),
    };
    let counts = format!(
        "of {}, {head} of the head's and {base} of the base's were over {limit} {worse} than the other side",
        count(starts, start)
    );
    let sentence = match (check.verdict, check.factor) {
        (GateVerdict::Regression, Some(factor)) => format!(
            "About 1 {start} in {:.0} is {} {worse}: {counts}.",
            (starts as f64 / head as f64).max(2.0),
            change(factor),
        ),
        (GateVerdict::Pass, _) => format!("One bad {start} in {ONE_IN} is ruled out: {counts}."),
        _ => format!("It takes more {start}s to rule out a bad one in {ONE_IN}: {counts}."),
    };
    (
        format!("1 {start} in {ONE_IN} that is {limit} {worse}"),
        sentence,
    )
}

/// The faults that decide the check, or else one line for all that it looked for.
pub fn sustained(check: &SustainedCheck, tolerance: Tolerance) -> Vec<Found> {
    let limits = Limits::new(tolerance);
    let deciding = check
        .suspicions
        .iter()
        .filter(|it| it.verdict == check.verdict);
    let mut found: Vec<Found> = (deciding.filter(|_| check.verdict != GateVerdict::Pass))
        .map(|suspicion| suspected(suspicion, check.rounds, limits))
        .collect();
    // A slower whole and a longer tail follow from pauses or from ageing, so they add nothing.
    if found
        .first()
        .is_some_and(|it| ["pauses", "drift"].contains(&it.name))
    {
        found.retain(|it| !["sustained_time", "sustained_p99"].contains(&it.name));
    }
    if !found.is_empty() {
        return found;
    }
    let load = duration(check.load.as_nanos() as f64);
    let sentence = match (check.verdict, check.suspicions.is_empty()) {
        (GateVerdict::Pass, true) => format!(
            "Under {load} of load, the head kept within its limits for pauses, drift, time, p99 and memory."
        ),
        (GateVerdict::Pass, false) => format!(
            "Under {load} of load, the head kept within its limits for pauses, drift, time, p99 and memory. \
             It took {} fresh pairs of processes, since one showed a fault that did not come back.",
            check.whole
        ),
        _ => format!("No sustained round has had its {load} of load a side."),
    };
    vec![Found {
        name: "sustained",
        limit: format!(
            "pauses {}, drift {}, time {}, p99 and memory {}",
            change(1.0 + limits.paused),
            change(limits.aged),
            change(limits.whole),
            change(limits.loose),
        ),
        verdict: check.verdict,
        sentence,
    }]
}

fn suspected(suspicion: &Suspicion, rounds: usize, limits: Limits) -> Found {
    let (name, limit) = match suspicion.sign.fault {
        Fault::Pauses(_) => (
            "pauses",
            format!("{} of the time", change(1.0 + limits.paused)),
        ),
        Fault::Ageing(Ageing {
            cost: Cost::Latency,
            ..
        }) => ("drift", change(limits.loose)),
        Fault::Ageing(_) => ("drift", change(limits.aged)),
        Fault::Memory(_) => ("sustained_memory", change(limits.loose)),
        Fault::Slower(_) => ("sustained_time", change(limits.whole)),
        Fault::Tail(_) => ("sustained_p99", change(limits.loose)),
    };
    let seen = format!(
        "It was seen in {} of {}",
        suspicion.rounds,
        count(rounds, "sustained round")
    );
    let standing = match suspicion.verdict {
        GateVerdict::Regression => ", each with fresh processes",
        _ => ", and it takes another to tell the head from the machine",
    };
    Found {
        name,
        limit,
        verdict: suspicion.verdict,
        sentence: format!(
            "{} {seen}{standing}.",
            fault(&suspicion.sign.fault, "The head", "the base")
        ),
    }
}

/// A whole sentence about `subject`, which begins it.
pub fn fault(fault: &Fault, subject: &str, baseline: &str) -> String {
    match *fault {
        Fault::Pauses(Pauses {
            length_ns,
            period_s,
            count: own,
            baseline_count,
            watched_s,
        }) => {
            let against = baseline_count.map(|it| format!(", against {it} for {baseline}"));
            let against = against.unwrap_or_default();
            let often = period_s.map_or("once".into(), |it| format!("every {}", roughly(it * 1e9)));
            format!(
                "{subject} is frozen for about {} {often}: {} in {}{against}.",
                roughly(length_ns),
                count(own, "pause"),
                roughly(watched_s * 1e9),
            )
        }
        Fault::Ageing(Ageing {
            cost,
            ratio,
            halfway_s,
            age_s,
            ..
        }) => {
            let cost = match cost {
                Cost::Time => Metric::TimePerOp.words(),
                Cost::Cpu => Metric::CpuPerOp.words(),
                Cost::Latency => "latency",
            };
            format!(
                "{subject} slows as it ages: after {}, its {cost} was {} that of {baseline}, and \
                 it was halfway there at {}.",
                roughly(age_s * 1e9),
                times(ratio),
                roughly(halfway_s * 1e9),
            )
        }
        Fault::Memory([theirs, own]) => format!(
            "{subject} grows to {} of memory under load, against {} for {baseline}.",
            value(Metric::PeakMemory, own as f64),
            value(Metric::PeakMemory, theirs as f64),
        ),
        Fault::Slower(ratio) => format!(
            "{subject} is slower under sustained load: its time per operation was {} that of {baseline}.",
            times(ratio)
        ),
        Fault::Tail([theirs, own]) => format!(
            "{subject} has a p99 of {} under sustained load, against {} for {baseline}.",
            duration(own as f64),
            duration(theirs as f64),
        ),
    }
}

fn times(ratio: f64) -> String {
    match ratio {
        2.0.. => change(ratio),
        _ => format!("{} above", change(ratio)),
    }
}

/// A time to two digits, which is all that a few pauses can tell.
fn roughly(nanoseconds: f64) -> String {
    let two_digits: f64 = format!("{nanoseconds:.1e}").parse().unwrap_or(nanoseconds);
    match two_digits {
        1e9.. => format!("{} s", two_digits / 1e9),
        _ => format!("{} ms", two_digits / 1e6),
    }
}

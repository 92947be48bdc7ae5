//! The quick rounds' checks in words.

use ringmark_reports::Metric;
use ringmark_reports::figures::{duration, value};

use crate::analysis::gate::BASE;
use crate::analysis::gate::quick::{MetricCheck, SAMPLES_FOR_A_P99, StallCheck};
use crate::analysis::{Comparison, change};
use crate::stats::Finding;

/// The base's value and the head's.
pub fn values(comparison: Comparison, metric: Metric) -> Option<(f64, f64)> {
    let base = Comparison {
        subject: BASE,
        ..comparison
    }
    .own_cell(metric)?;
    Some((base.value, comparison.own_cell(metric)?.value))
}

pub fn finding(comparison: Comparison, check: &MetricCheck) -> String {
    let MetricCheck {
        metric,
        rule,
        paired,
        interval,
        ..
    } = check;
    let (Some(ratio), Some((base, head))) = (paired.ratio(), values(comparison, *metric)) else {
        return lack(comparison, *metric);
    };
    let words = metric.words();
    let from_to = format!("from {} to {}", value(*metric, base), value(*metric, head));
    let moved = match metric {
        Metric::PeakMemory if ratio == 1.0 => {
            format!("The {words} went {from_to}, which is too little to count")
        }
        _ if ratio < 1.0 => format!("The {words} fell {}, {from_to}", change(ratio)),
        _ => format!("The {words} rose {}, {from_to}", change(ratio)),
    };
    let ruled_out = match interval.high {
        f64::INFINITY => "no rise is ruled out yet".into(),
        ..=1.0 => "any rise is ruled out".into(),
        high => format!("a rise of more than {} is ruled out", change(high)),
    };
    let proved = format!("a rise of at least {} is proved", change(interval.low));
    match check.finding {
        Finding::Pass => format!("{moved}; {ruled_out}."),
        Finding::SmallSlowdown => {
            format!(
                "{moved}; {proved}, a small slowdown within the tolerance of {}.",
                rule.tolerance
            )
        }
        Finding::Regression => format!("{moved}; {proved}."),
        Finding::Open => {
            let round_s = comparison.group.spent_s() / paired.rounds() as f64;
            let forecast = match rule.more_rounds(paired) {
                Some(more) => format!(
                    "About {more} more rounds ({:.0} s) should decide it",
                    (more as f64 * round_s).ceil()
                ),
                None => "The rounds so far are too noisy to forecast a verdict".into(),
            };
            format!(
                "{moved}; {ruled_out}, and the tolerance is {}. {forecast}.",
                rule.tolerance
            )
        }
    }
}

pub fn stalls(stalls: &StallCheck) -> String {
    let StallCheck { more, fewer, .. } = stalls;
    let stalls_over = format!(
        "Stalls (operations over {})",
        duration(stalls.threshold_ns as f64)
    );
    let counts = format!("the head had more in {more} rounds and fewer in {fewer}");
    match (stalls.proved, stalls.leaning) {
        (true, _) => format!("{stalls_over} rose: {counts}."),
        (false, true) => format!("{stalls_over} lean against the head, without proof: {counts}."),
        (false, false) if more + fewer == 0 => {
            format!("{stalls_over} did not differ in any round.")
        }
        (false, false) => format!("{stalls_over} show no rise: {counts}."),
    }
}

fn lack(comparison: Comparison, metric: Metric) -> String {
    let words = metric.words();
    if let Some(doubt) = comparison.latency_doubt().filter(|_| metric.is_latency()) {
        return format!("The {words} is not judged: {doubt}.");
    }
    match metric {
        Metric::P99 => format!(
            "The {words} is not judged yet: no round has had the {SAMPLES_FOR_A_P99} samples that it needs."
        ),
        _ => format!("The {words} could not be measured."),
    }
}

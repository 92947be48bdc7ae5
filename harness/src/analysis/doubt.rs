//! When latencies are not those of a running program.

use std::fmt;

use ringmark_reports::Metric;
use ringmark_reports::figures::significant;

use super::Comparison;
use crate::result::Figures;
use crate::stats::median;

/// How far mean latency times throughput may lie from the operations in flight.
const LAW_MARGIN: f64 = 0.05;

/// Why a subject's latencies can have no verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// Format 1 measured load that was only starting. Its figures are shown, marked.
    OldWay,
    /// The samples miss part of the wait, or count some twice. No figure is shown.
    BreaksLaw { found: f64, in_flight: f64 },
}

impl Doubt {
    /// Of one subject's rounds. The median round decides, as it does every figure, so a few
    /// disturbed rounds cost nothing.
    pub fn of(rounds: &[&Figures]) -> Option<Self> {
        if rounds
            .iter()
            .any(|round| round.latency.is_some() && !round.steady)
        {
            return Some(Self::OldWay);
        }
        let in_flight = median(rounds.iter().filter_map(|round| round.in_flight))?;
        let share = median(rounds.iter().filter_map(|round| {
            let found = round.value(Metric::Mean)? / round.value(Metric::TimePerOp)?;
            Some(found / round.in_flight?)
        }))?;
        let holds = (share - 1.0).abs() <= LAW_MARGIN;
        (!holds).then_some(Self::BreaksLaw {
            found: share * in_flight,
            in_flight,
        })
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::OldWay => f.write_str(
                "latency was measured the old way, on load that was only starting, so it has no \
                 verdict; measure again",
            ),
            Self::BreaksLaw { found, in_flight } => write!(
                f,
                "latency is left out, since it breaks Little's law: the mean times the throughput \
                 is {} operations in flight, and there were {}",
                significant(found),
                significant(in_flight)
            ),
        }
    }
}

impl Comparison<'_> {
    /// Why the two sides' latencies cannot be compared, if they cannot.
    pub fn latency_doubt(self) -> Option<Doubt> {
        self.own_doubt().or_else(|| self.baseline().own_doubt())
    }

    pub(super) fn own_doubt(self) -> Option<Doubt> {
        Doubt::of(&Vec::from_iter(self.figures()))
    }

    /// Whether Little's law leaves the subject without a figure for this metric.
    pub(super) fn withholds(self, metric: Metric) -> bool {
        metric.is_latency() && matches!(self.own_doubt(), Some(Doubt::BreaksLaw { .. }))
    }
}

//! What an interval proves.

use std::fmt;
use std::str::FromStr;

use ringmark_reports::Verdict;
use serde::{Deserialize, Serialize};

use super::{Interval, Paired};

/// The largest difference that still counts as none, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Tolerance(f64);

impl Tolerance {
    pub const DEFAULT: Self = Self(3.0);
    /// Code layout alone sets two builds apart by more than the default's floor.
    pub const ACROSS_BUILDS: Self = Self(6.0);
    /// Tail percentiles vary far more between rounds than totals do.
    pub const TAIL: Self = Self(25.0);
    /// For memory, and in a gate for the mean and median latency, which vary more than time does.
    pub const LOOSE: Self = Self(10.0);

    /// The ratio that a pass must be proved below.
    pub fn limit(self) -> f64 {
        1.0 + self.0 / 100.0
    }

    /// The ratio that a difference must be proved above. It lies inside the limit, since no number
    /// of rounds can prove that a true 3% is more than 3%.
    pub fn floor(self) -> f64 {
        1.0 + self.0 / 300.0
    }

    /// A ratio so far beyond the limit that a few rounds prove it.
    pub fn gross(self) -> f64 {
        1.0 + self.0 * 0.16
    }

    pub fn percent(self) -> f64 {
        self.0
    }

    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl TryFrom<f64> for Tolerance {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        if percent > 0.0 && percent <= 1000.0 {
            Ok(Self(percent))
        } else {
            Err("a tolerance is above 0% and at most 1000%".into())
        }
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A bare 0.03 could mean 3% or 0.03%.
        text.trim()
            .strip_suffix('%')
            .and_then(|number| number.trim().parse::<f64>().ok())
            .ok_or("write a percentage with its sign, such as 3% or 0.5%")?
            .try_into()
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

/// The verdict of `run`. A difference that is merely not significant is undecided, never the same.
pub fn compare(Interval { low, high }: Interval, tolerance: Tolerance) -> Verdict {
    if low > 1.0 / tolerance.limit() && high < tolerance.limit() {
        Verdict::Same
    } else if low > tolerance.floor() {
        Verdict::Slower
    } else if high < 1.0 / tolerance.floor() {
        Verdict::Faster
    } else {
        Verdict::Undecided
    }
}

/// What a gate has proved about one metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Pass,
    /// Proved both worse than the floor and better than the limit, which passes.
    SmallSlowdown,
    Regression,
    Open,
}

/// The one-sided rule of `gate`.
#[derive(Clone, Copy, Debug)]
pub struct GateRule {
    pub tolerance: Tolerance,
    /// This check's share of the job's false alarms.
    pub alarm_alpha: f64,
}

impl GateRule {
    /// False alarms allowed for a whole job.
    pub const JOB_ALPHA: f64 = 0.01;
    /// A job passes only when every check does, so this needs no splitting.
    const PASS_ALPHA: f64 = 0.05;

    /// Both bounds have the error rate of a pass, but a lower bound that would fail the gate must
    /// meet the stricter one of an alarm.
    pub fn interval(self, paired: &Paired) -> Interval {
        let mut interval = paired.interval(Self::PASS_ALPHA);
        if interval.low > self.tolerance.floor() {
            interval.low = paired.interval(self.alarm_alpha).low;
        }
        if self.proves_gross(paired) {
            interval.low = interval.low.max(self.tolerance.gross());
        }
        interval
    }

    /// Equal programs are grossly apart, in one direction, in at most a quarter of their rounds: that
    /// is when every other start is a bad one. So each such round counts twice as much as a sign, and
    /// a gross regression is proved in fewer rounds than a pass.
    fn proves_gross(self, paired: &Paired) -> bool {
        const BY_CHANCE: f64 = 0.25;
        const IF_TRUE: f64 = 0.95;
        let gross = paired.above(self.tolerance.gross());
        let odds = (IF_TRUE / BY_CHANCE).ln() * gross as f64
            + ((1.0 - IF_TRUE) / (1.0 - BY_CHANCE)).ln() * (paired.rounds() - gross) as f64;
        odds >= -self.alarm_alpha.ln()
    }

    pub fn finding(self, Interval { low, high }: Interval) -> Finding {
        match (high < self.tolerance.limit(), low > self.tolerance.floor()) {
            (true, false) => Finding::Pass,
            (true, true) => Finding::SmallSlowdown,
            (false, true) => Finding::Regression,
            (false, false) => Finding::Open,
        }
    }

    /// The further rounds that an open finding is expected to need.
    pub fn more_rounds(self, paired: &Paired) -> Option<usize> {
        let to_pass = (paired.below(self.tolerance.limit()), Self::PASS_ALPHA);
        let to_fail = (paired.above(self.tolerance.floor()), self.alarm_alpha);
        [to_pass, to_fail]
            .into_iter()
            .filter_map(|(beyond, alpha)| paired.more_rounds_to_prove(beyond, alpha))
            .min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_follow_the_interval() {
        for (low, high, verdict) in [
            (0.98, 1.02, Verdict::Same),
            (1.015, 1.025, Verdict::Same),
            (1.015, 1.04, Verdict::Slower),
            (0.9, 0.985, Verdict::Faster),
            (0.9, 1.1, Verdict::Undecided),
            (1.005, 1.04, Verdict::Undecided),
            (0.0, f64::INFINITY, Verdict::Undecided),
        ] {
            assert_eq!(compare(Interval { low, high }, Tolerance::DEFAULT), verdict);
        }
    }

    #[test]
    fn a_tolerance_needs_its_sign_and_a_sane_size() {
        assert_eq!(" 3 % ".parse(), Ok(Tolerance::DEFAULT));
        for wrong in ["3", "0.03", "0%", "-1%", "NaN%", "inf%", "%"] {
            assert!(wrong.parse::<Tolerance>().is_err(), "{wrong}");
        }
    }
}

//! The rounds that a subject shared with its baseline, as log ratios.

use super::evidence::{evidence, rounds_to_prove};

/// Beyond this many rounds a forecast is no use to anyone.
const LONGEST_FORECAST: usize = 100_000;

/// Bounds on a ratio of costs. Too few rounds give 0 and infinity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// ln(subject's cost / baseline's cost) for each shared round, in ascending order.
#[derive(Clone, Debug)]
pub struct Paired(Vec<f64>);

impl Paired {
    /// Takes one `(baseline, subject)` pair of costs for each round.
    pub fn new(costs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let log_ratio = |(baseline, subject): (f64, f64)| {
            // Two zeros are equal costs, not 0/0.
            if subject == baseline {
                0.0
            } else {
                (subject / baseline).ln()
            }
        };
        let mut log_ratios: Vec<f64> = costs.into_iter().map(log_ratio).collect();
        log_ratios.sort_by(f64::total_cmp);
        Self(log_ratios)
    }

    pub fn rounds(&self) -> usize {
        self.0.len()
    }

    /// The median ratio, if there is a finite one.
    pub fn ratio(&self) -> Option<f64> {
        median(self.0.iter().copied())
            .map(f64::exp)
            .filter(|ratio| ratio.is_finite())
    }

    /// Each bound is wrong with probability at most `alpha`, whenever the rounds were stopped.
    pub fn interval(&self, alpha: f64) -> Interval {
        match rounds_to_prove(self.rounds(), alpha) {
            Some(needed) => Interval {
                low: self.0[self.rounds() - needed].exp(),
                high: self.0[needed - 1].exp(),
            },
            None => Interval {
                low: 0.0,
                high: f64::INFINITY,
            },
        }
    }

    /// Rounds with a ratio above `ratio`. Ties count against the claim.
    pub fn above(&self, ratio: f64) -> usize {
        self.rounds() - self.0.partition_point(|d| d.exp() <= ratio)
    }

    /// Rounds with a ratio below `ratio`.
    pub fn below(&self, ratio: f64) -> usize {
        self.0.partition_point(|d| d.exp() < ratio)
    }

    /// The two-sided p-value against a true ratio between 1/`floor` and `floor`.
    pub fn p_value(&self, floor: f64) -> f64 {
        let beyond = self.above(floor).max(self.below(1.0 / floor));
        (2.0 / evidence(self.rounds(), beyond)).clamp(f64::MIN_POSITIVE, 1.0)
    }

    /// How many more rounds would prove a claim that `beyond` rounds back so far, if the share of
    /// such rounds stays as it is.
    pub fn more_rounds_to_prove(&self, beyond: usize, alpha: f64) -> Option<usize> {
        let share = beyond as f64 / self.rounds().max(1) as f64;
        std::iter::successors(Some(self.rounds() + 1), |total| {
            Some(total + 1 + total / 20)
        })
        .take_while(|&total| total <= LONGEST_FORECAST)
        .find(|&total| evidence(total, (total as f64 * share) as usize) >= 1.0 / alpha)
        .map(|total| total - self.rounds())
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[values.len() / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratios(ratios: impl IntoIterator<Item = f64>) -> Paired {
        Paired::new(ratios.into_iter().map(|ratio| (1.0, ratio)))
    }

    #[test]
    fn bounds_are_order_statistics() {
        let paired = ratios((1..=20).map(f64::from));
        let Interval { low, high } = paired.interval(1.0 / 87.0);
        assert!((low - 4.0).abs() < 1e-9 && (high - 17.0).abs() < 1e-9);
        assert!((paired.ratio().unwrap() - 110f64.sqrt()).abs() < 1e-9);
    }

    #[test]
    fn ties_count_against_both_claims() {
        let paired = ratios([1.0; 30]);
        assert_eq!((paired.above(1.0), paired.below(1.0)), (0, 0));
        assert_eq!(paired.p_value(1.0), 1.0);
    }

    #[test]
    fn no_rounds_and_zero_costs_give_no_nan() {
        assert_eq!(ratios([]).ratio(), None);
        assert_eq!(ratios([]).p_value(1.01), 1.0);
        assert_eq!(Paired::new([(0.0, 0.0)]).ratio(), Some(1.0));
        assert_eq!(Paired::new([(0.0, 1.0), (1.0, 0.0)]).ratio(), None);
    }

    #[test]
    fn forecasts_the_rounds_still_needed() {
        let paired = ratios([1.0; 4]);
        assert_eq!(paired.more_rounds_to_prove(4, 0.05), Some(3));
        assert_eq!(paired.more_rounds_to_prove(2, 0.05), None);
    }
}

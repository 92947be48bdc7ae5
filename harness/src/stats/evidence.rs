//! Evidence that a coin is biased, which stays valid however often it is looked at.

use std::f64::consts::LN_2;

use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::function::factorial::ln_binomial;

/// The likelihood ratio of `beyond` heads in `rounds` throws against a fair coin, averaged over
/// biases from 1/2 to 1. For a fair coin it ever reaches 1/α with probability at most α.
pub fn evidence(rounds: usize, beyond: usize) -> f64 {
    let (n, s) = (rounds as u64, beyond as u64);
    let fair = Binomial::new(0.5, n + 1).expect("1/2 is a probability");
    let throws = (n + 1) as f64;
    (throws * LN_2 + fair.cdf(s).ln() - throws.ln() - ln_binomial(n, s)).exp()
}

/// The fewest rounds out of `rounds` that must lie beyond a threshold to prove a claim at error
/// rate `alpha`, or `None` when even all of them would not do.
pub fn rounds_to_prove(rounds: usize, alpha: f64) -> Option<usize> {
    let counts: Vec<usize> = (0..=rounds).collect();
    let fewest = counts.partition_point(|&beyond| evidence(rounds, beyond) < 1.0 / alpha);
    (fewest <= rounds).then_some(fewest)
}

/// The rounds that prove a claim if every one of them backs it.
pub fn fewest_rounds(alpha: f64) -> usize {
    let too_few = |&rounds: &usize| evidence(rounds, rounds) < 1.0 / alpha;
    (0..).take_while(too_few).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values() {
        for (rounds, beyond, known) in [
            (0, 0, 1.0),
            (1, 1, 1.5),
            (10, 10, 186.0909),
            (20, 17, 87.5351),
            (50, 25, 0.1746),
            (100, 70, 854.5897),
        ] {
            let found = evidence(rounds, beyond);
            assert!(
                (found - known).abs() < 5e-5,
                "E({rounds}, {beyond}) = {found}"
            );
        }
    }

    /// Ville's inequality needs a martingale: a fair throw leaves the evidence unchanged on average.
    #[test]
    fn a_fair_throw_adds_nothing_on_average() {
        for (rounds, beyond) in [(0, 0), (5, 1), (40, 30), (3000, 1550)] {
            let next = (evidence(rounds + 1, beyond) + evidence(rounds + 1, beyond + 1)) / 2.0;
            assert!((next / evidence(rounds, beyond) - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn proof_needs_enough_rounds() {
        assert_eq!(fewest_rounds(0.05), 7);
        assert_eq!(rounds_to_prove(0, 0.05), None);
        assert_eq!(rounds_to_prove(6, 0.05), None);
        assert_eq!(rounds_to_prove(7, 0.05), Some(7));
        assert_eq!(rounds_to_prove(20, 1.0 / 87.0), Some(17));
        assert!((10_100..10_300).contains(&rounds_to_prove(20_000, 0.05).unwrap()));
    }
}

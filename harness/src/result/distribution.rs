//! A round's samples, small enough to keep for every round.

use hdrhistogram::Histogram;
use ringmark_reports::Percentiles;
use serde::{Deserialize, Serialize};

use super::buckets::{Buckets, empty};

/// Durations in nanoseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Distribution {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    pub p50: u64,
    pub p99: u64,
    pub p999: u64,
    histogram: Buckets,
}

impl Distribution {
    /// `None` if there are no samples.
    pub fn of(samples: &Histogram<u64>) -> Option<Self> {
        if samples.is_empty() {
            return None;
        }
        Some(Self {
            mean: Some(samples.mean()),
            p50: samples.value_at_quantile(0.5),
            p99: samples.value_at_quantile(0.99),
            p999: samples.value_at_quantile(0.999),
            histogram: Buckets::of(samples),
        })
    }

    pub fn samples(&self) -> u64 {
        self.histogram.samples()
    }

    pub fn samples_above(&self, nanoseconds: u64) -> u64 {
        let above = self
            .histogram
            .iter()
            .filter(|(value, _)| *value > nanoseconds);
        above.map(|(_, count)| count).sum()
    }

    /// The duration at each of some rising quantiles, to two digits.
    pub fn at(&self, quantiles: &[f64]) -> impl Iterator<Item = u64> {
        let mut buckets = self.histogram.iter();
        let (mut value, mut seen) = (0, 0);
        quantiles.iter().map(move |&quantile| {
            let rank = Percentiles::rank(quantile, self.samples());
            while seen < rank
                && let Some((next, count)) = buckets.next()
            {
                (value, seen) = (next, seen + count);
            }
            value
        })
    }

    /// All the samples of several rounds, if there are any.
    pub fn pool<'a>(rounds: impl Iterator<Item = &'a Self>) -> Option<Histogram<u64>> {
        let mut pooled = empty();
        for (value, count) in rounds.flat_map(|round| round.histogram.iter()) {
            pooled.saturating_record_n(value, count);
        }
        (!pooled.is_empty()).then_some(pooled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_survive_the_file() {
        let mut samples = Histogram::new(3).unwrap();
        samples.record_n(10_007, 998).unwrap();
        samples.record_n(3_000_000_000_000, 2).unwrap();
        let text = serde_json::to_string(&Distribution::of(&samples)).unwrap();
        let read: Distribution = serde_json::from_str(&text).unwrap();
        assert_eq!(
            (read.samples(), read.samples_above(20_000), read.p99),
            (1000, 2, 10_007)
        );
        let pooled = Distribution::pool([&read, &read].into_iter()).unwrap();
        assert_eq!(pooled.len(), 2000);
        assert!(pooled.equivalent(pooled.max(), 3_000_000_000_000));
    }
}

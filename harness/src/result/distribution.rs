//! A round's samples, small enough to keep for every round.

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

const LONGEST_NS: u64 = 1 << 42;
/// Enough to plot and to pool. The percentiles that are judged keep the full precision.
const STORED_DIGITS: u8 = 2;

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

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Buckets {
    /// Kept, since the file is written again and again as a run goes.
    encoded: String,
    /// Each recorded value and its count, ascending.
    counts: Vec<(u64, u64)>,
    samples: u64,
}

impl Distribution {
    /// `None` if there are no samples.
    pub fn of(samples: &Histogram<u64>) -> Option<Self> {
        if samples.is_empty() {
            return None;
        }
        let mut coarse = empty();
        for bucket in samples.iter_recorded() {
            coarse.saturating_record_n(bucket.value_iterated_to(), bucket.count_at_value());
        }
        let mut bytes = Vec::new();
        V2Serializer::new()
            .serialize(&coarse, &mut bytes)
            .expect("the counts fit in 63 bits");
        Some(Self {
            mean: Some(samples.mean()),
            p50: samples.value_at_quantile(0.5),
            p99: samples.value_at_quantile(0.99),
            p999: samples.value_at_quantile(0.999),
            histogram: Buckets::new(BASE64_STANDARD.encode(bytes), &coarse),
        })
    }

    pub fn samples(&self) -> u64 {
        self.histogram.samples
    }

    pub fn samples_above(&self, nanoseconds: u64) -> u64 {
        let longest_first = self.histogram.counts.iter().rev();
        let above = longest_first.take_while(|(value, _)| *value > nanoseconds);
        above.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    /// All the samples of several rounds, if there are any.
    pub fn pool<'a>(rounds: impl Iterator<Item = &'a Self>) -> Option<Histogram<u64>> {
        let mut pooled = empty();
        for &(value, count) in rounds.flat_map(|round| &round.histogram.counts) {
            pooled.saturating_record_n(value, count);
        }
        (!pooled.is_empty()).then_some(pooled)
    }
}

/// Its range holds every sample that a workload records, so nothing saturates.
fn empty() -> Histogram<u64> {
    Histogram::new_with_bounds(1, LONGEST_NS, STORED_DIGITS).expect("the bounds are valid")
}

impl Buckets {
    fn new(encoded: String, histogram: &Histogram<u64>) -> Self {
        let recorded = histogram.iter_recorded();
        let counts = recorded
            .map(|at| (at.value_iterated_to(), at.count_at_value()))
            .collect();
        Self {
            encoded,
            counts,
            samples: histogram.len(),
        }
    }
}

impl TryFrom<String> for Buckets {
    type Error = String;

    fn try_from(encoded: String) -> Result<Self, String> {
        let bytes = BASE64_STANDARD
            .decode(&encoded)
            .map_err(|error| format!("histogram: {error}"))?;
        let histogram = Deserializer::new()
            .deserialize(&mut bytes.as_slice())
            .map_err(|error| format!("histogram: {error}"))?;
        Ok(Self::new(encoded, &histogram))
    }
}

impl Serialize for Buckets {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.encoded)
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

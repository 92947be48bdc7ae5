//! Every percentile of a subject, by the rule that gives the table its p99.

use ringmark_reports::{Metric, Percentiles};

use super::Comparison;
use super::comparison::{anchored, samples, supports};
use crate::stats::{Paired, median};

/// The typical round's percentiles as far as a round has the samples, and the pooled ones beyond.
/// `metric` is any percentile of the samples that are meant.
pub fn of(comparison: Comparison, metric: Metric) -> Option<Percentiles> {
    if comparison.withholds(metric) {
        return None;
    }
    let pooled = Percentiles::from(&comparison.pool(metric)?);
    let total = pooled.samples();
    let ticks: Vec<f64> = Percentiles::ticks()
        .take_while(|tick| Percentiles::rank(*tick, total) < total)
        .chain([1.0])
        .collect();
    let in_a_round = comparison.typical_samples(metric);
    let supported = ticks.partition_point(|tick| supports(in_a_round, *tick));
    let typical = typical(comparison, metric, &ticks[..supported]);
    let values = ticks.iter().enumerate().map(|(index, &tick)| {
        let typical = typical.get(index).copied().flatten();
        (
            tick,
            typical.map_or_else(|| pooled.at(tick), |nanos| nanos.round() as u64),
        )
    });
    Some(Percentiles::new(total, values))
}

fn typical(comparison: Comparison, metric: Metric, quantiles: &[f64]) -> Vec<Option<f64>> {
    // Single floats, since this is held for every round at once.
    let rounds = |subject: usize| -> Vec<Option<Box<[f32]>>> {
        let rounds = comparison.group.rounds.iter();
        rounds
            .map(|round| {
                let values = samples(round.of(subject)?, metric)?.at(quantiles);
                Some(values.map(|nanos| nanos as f32).collect())
            })
            .collect()
    };
    let own = rounds(comparison.subject);
    let is_compared = comparison.subject != 0 && !comparison.baseline().withholds(metric);
    let baseline = if is_compared { rounds(0) } else { Vec::new() };
    let value = |index: usize| {
        let at = |round: &Option<Box<[f32]>>| Some(f64::from(*round.as_ref()?.get(index)?));
        let pairs = baseline.iter().zip(&own);
        let paired = Paired::new(pairs.filter_map(|(baseline, own)| at(baseline).zip(at(own))));
        anchored(&paired, median(baseline.iter().filter_map(at)))
            .or_else(|| median(own.iter().filter_map(at)))
    };
    (0..quantiles.len()).map(value).collect()
}

//! A distribution of durations, in about a hundred steps.

use hdrhistogram::Histogram;

const TICKS_PER_HALF_DISTANCE: f64 = 5.0;
/// Rarer than this, a float no longer tells one tick from the next.
const RAREST: f64 = 1e13;

/// Nanoseconds by rank.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Percentiles(Vec<Step>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Step {
    pub nanos: u64,
    /// The samples that took this long or less.
    pub count: u64,
}

impl Percentiles {
    /// From the duration at each of some rising quantiles, the last being 1. A value under an earlier one is raised to it.
    pub fn new(samples: u64, values: impl IntoIterator<Item = (f64, u64)>) -> Self {
        Self::of_steps(values.into_iter().map(|(quantile, nanos)| Step {
            nanos,
            count: Self::rank(quantile, samples),
        }))
    }

    fn of_steps(steps: impl Iterator<Item = Step>) -> Self {
        let mut rising: Vec<Step> = Vec::new();
        for step in steps {
            match rising.last_mut() {
                Some(last) if step.count <= last.count => {}
                Some(last) if step.nanos <= last.nanos => last.count = step.count,
                _ => rising.push(step),
            }
        }
        rising.shrink_to_fit();
        Self(rising)
    }

    /// The quantiles that HdrHistogram prints, ever closer to 1.
    pub fn ticks() -> impl Iterator<Item = f64> {
        let percents = std::iter::successors(Some(0.0), |percent: &f64| {
            let rarity = 100.0 / (100.0 - percent);
            let step = 100.0 / (TICKS_PER_HALF_DISTANCE * (rarity.log2().floor() + 1.0).exp2());
            (rarity < RAREST).then_some(percent + step)
        });
        percents.map(|percent| percent / 100.0)
    }

    /// The place, from 1, of the sample at a quantile.
    pub fn rank(quantile: f64, samples: u64) -> u64 {
        // 0.55 of 100 is a little over 55 in binary.
        let exact = quantile * samples as f64 * (1.0 - 4.0 * f64::EPSILON);
        (exact.ceil() as u64).max(1).min(samples)
    }

    pub fn samples(&self) -> u64 {
        self.0.last().map_or(0, |step| step.count)
    }

    /// Zero if there are no samples.
    pub fn at(&self, quantile: f64) -> u64 {
        self.step(quantile).map_or(0, |step| step.nanos)
    }

    pub(crate) fn step(&self, quantile: f64) -> Option<Step> {
        let rank = Self::rank(quantile, self.samples());
        let below = self.0.partition_point(|step| step.count < rank);
        self.0.get(below).copied()
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.0
    }

    /// The nearest curve that has this value at this quantile.
    pub(crate) fn through(self, quantile: f64, nanos: u64) -> Self {
        let count = Self::rank(quantile, self.samples());
        let below = self.0.iter().filter(|step| step.count < count);
        let below = below.map(|step| Step {
            nanos: step.nanos.min(nanos),
            ..*step
        });
        let above = self.0.iter().filter(|step| step.count > count).copied();
        Self::of_steps(below.chain([Step { nanos, count }]).chain(above))
    }
}

impl From<&Histogram<u64>> for Percentiles {
    fn from(histogram: &Histogram<u64>) -> Self {
        Self::of_steps(
            histogram
                .iter_recorded()
                .scan(0, |count: &mut u64, bucket| {
                    *count = count.saturating_add(bucket.count_at_value());
                    Some(Step {
                        nanos: bucket.value_iterated_to(),
                        count: *count,
                    })
                }),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_bends_only_as_far_as_it_must() {
        let curve = Percentiles::new(100, [(0.25, 10), (0.5, 20), (0.75, 30), (1.0, 40)]);
        let read = |curve: Percentiles| [0.25, 0.5, 0.6, 0.75, 1.0].map(|at| curve.at(at));
        assert_eq!(read(curve.clone().through(0.6, 15)), [10, 15, 15, 30, 40]);
        assert_eq!(read(curve.through(0.6, 35)), [10, 20, 35, 35, 40]);
    }

    #[test]
    fn the_ticks_end() {
        assert!(Percentiles::ticks().count() < 250);
    }
}

//! A subject that falls behind its baseline as both processes grow older.

use super::{Fault, Limits, STRONGEST, Sign, elapsed, excess, pauses, ratio_of_totals, turns};
use crate::result::{Moment, Timeline};
use crate::stats::median;

/// The turns that show where a subject began, and the steps in which an onset is sought.
const OPENING: usize = 10;

#[derive(Clone, Copy, Debug)]
pub enum Cost {
    Time,
    Cpu,
    Latency,
}

#[derive(Clone, Debug)]
pub struct Ageing {
    pub cost: Cost,
    /// The ratio to the baseline in the last quarter of the round.
    pub ratio: f64,
    /// That ratio over the one with which it began.
    pub growth: f64,
    /// The process's age when it had fallen halfway behind, and at the end.
    pub halfway_s: f64,
    pub age_s: f64,
}

impl Cost {
    fn compare(self, turns: &[[&Moment; 2]]) -> Option<(f64, f64)> {
        match self {
            Self::Time => ratio_of_totals(turns, elapsed),
            Self::Cpu => ratio_of_totals(turns, |turn| turn.cpu_ns as f64),
            // One late wake-up outweighs a whole turn of an open loop's latencies.
            Self::Latency => {
                let ratio = |[base, own]: &[&Moment; 2]| {
                    own.mean_latency_ns as f64 / base.mean_latency_ns as f64
                };
                let longer = turns.iter().filter(|pair| ratio(pair) > 1.0).count();
                let typical = median(turns.iter().map(ratio)).filter(|it| it.is_normal())?;
                Some((typical, excess([turns.len() - longer, longer])))
            }
        }
    }
}

pub(super) fn sign(pair: [&Timeline; 2], limits: Limits, by_cpu: bool) -> Option<Sign> {
    // Pauses are judged apart. Here a few more in one side's last quarter would look like age.
    let threshold = pauses::threshold_ns(pair);
    let unpaused = |pair: &[&Moment; 2]| pair.iter().all(|it| (it.silence_ns as f64) < threshold);
    let all = Vec::from_iter(turns(pair));
    let usable = |turns: &[_]| match Vec::from_iter(turns.iter().copied().filter(unpaused)) {
        few if few.len() < turns.len().div_ceil(4) => turns.to_vec(),
        enough => enough,
    };
    let last_quarter = usable(&all[all.len() * 3 / 4..]);
    let costs = [
        Some((Cost::Time, limits.aged)),
        by_cpu.then_some((Cost::Cpu, limits.aged)),
        Some((Cost::Latency, limits.loose)),
    ];
    let signs = costs.into_iter().flatten().filter_map(|(cost, limit)| {
        let (ratio, strength) = cost.compare(&last_quarter)?;
        let block_ratio = |block| Some(cost.compare(&usable(block))?.0);
        // A pair that was always a little apart has had its luck, which the whole is judged for.
        let opening = block_ratio(all.chunks(OPENING).next()?)?;
        if ratio <= limit || ratio / opening <= limit.sqrt() {
            return None;
        }
        let halfway = opening.midpoint(ratio);
        let early = all
            .chunks(OPENING)
            .filter(|it| block_ratio(it) < Some(halfway));
        let age_s = |turn: usize| all[turn.min(all.len() - 1)][1].age_s;
        Some(Sign {
            fault: Fault::Ageing(Ageing {
                cost,
                ratio,
                growth: ratio / opening,
                halfway_s: age_s(early.count() * OPENING),
                age_s: age_s(all.len()),
            }),
            strength,
            gross: ratio > limit.powi(2) && strength >= STRONGEST,
        })
    });
    // Of equal signs the first is kept: time, if it shows the fault.
    signs.min_by_key(|sign| (!sign.gross, sign.strength < STRONGEST))
}

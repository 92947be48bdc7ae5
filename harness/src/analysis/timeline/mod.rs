//! What one sustained round shows of a subject beside its baseline: pauses, ageing, a slower whole,
//! a longer tail or more memory. It goes by totals, since a median hides just what is looked for.

mod ageing;
mod pauses;

pub use ageing::{Ageing, Cost};
pub use pauses::Pauses;

use crate::result::{Moment, Timeline};
use crate::stats::Tolerance;

/// No one round is trusted further than this many standard errors.
const STRONGEST: f64 = 4.0;
/// The strength of a sign that is clear: six events on one side, and none on the other.
const CLEAR: f64 = 2.4;
/// Memory may differ by this much in any case.
const MEMORY_SLACK: f64 = (4 << 20) as f64;

/// Something in which the subject is worse than its limit allows.
#[derive(Clone, Debug)]
pub struct Sign {
    pub fault: Fault,
    /// How far it stands out from the round's own noise, in standard errors.
    pub strength: f64,
    /// It is too large to need the rest of the round.
    pub gross: bool,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Pauses(Pauses),
    Ageing(Ageing),
    /// Peak bytes of the baseline and the subject.
    Memory([u64; 2]),
    /// The ratio of time per operation over the whole round.
    Slower(f64),
    /// The p99 of the baseline and the subject, in nanoseconds.
    Tail([u64; 2]),
}

impl Fault {
    /// Causes come before their effects.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Pauses(_) => 0,
            Self::Ageing(_) => 1,
            Self::Memory(_) => 2,
            Self::Slower(_) => 3,
            Self::Tail(_) => 4,
        }
    }
}

/// The limits of a sustained round. One pair of processes has its own luck, so they are wider than
/// the tolerance of the quick rounds, and grow with it.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The share of the time that pauses may take beyond the baseline's.
    pub paused: f64,
    /// Ratios: of time or CPU in the last quarter, and of time over the whole.
    pub aged: f64,
    pub whole: f64,
    /// The ratio of latency, and of memory.
    pub loose: f64,
}

impl Limits {
    pub fn new(tolerance: Tolerance) -> Self {
        let share = tolerance.limit() - 1.0;
        Self {
            paused: share / 6.0,
            aged: 1.0 + 2.0 * share,
            whole: 1.0 + share * 10.0 / 3.0,
            loose: tolerance.max(Tolerance::TAIL).limit(),
        }
    }
}

/// `pair` is the baseline, then the subject. With `by_cpu`, a client set the pace.
pub fn signs(pair: [&Timeline; 2], tolerance: Tolerance, by_cpu: bool) -> Vec<Sign> {
    let limits = Limits::new(tolerance);
    let found = [
        pauses::sign(pair, limits),
        ageing::sign(pair, limits, by_cpu),
        memory(pair, limits),
        slower(pair, limits),
        tail(pair, limits),
    ];
    let capped = |sign: Sign| Sign {
        strength: sign.strength.min(STRONGEST),
        ..sign
    };
    found.into_iter().flatten().map(capped).collect()
}

fn turns([base, own]: [&Timeline; 2]) -> impl Iterator<Item = [&Moment; 2]> {
    base.turns.iter().zip(&own.turns).map(Into::into)
}

/// The ratio of two sides' total cost per operation, and its logarithm over its standard error.
/// Turns are paired, so what the machine does to both cancels.
fn ratio_of_totals(turns: &[[&Moment; 2]], cost: fn(&Moment) -> f64) -> Option<(f64, f64)> {
    let operations = |turn: &Moment| turn.operations.get() as f64;
    let total = |of: &dyn Fn(&Moment) -> f64| {
        [0, 1].map(|side| turns.iter().map(|pair| of(pair[side])).sum::<f64>())
    };
    let (costs, counts) = (total(&cost), total(&operations));
    let ratio = (costs[1] / counts[1]) / (costs[0] / counts[0]);
    let influence = |pair: &[&Moment; 2], side: usize| {
        cost(pair[side]) / costs[side] - operations(pair[side]) / counts[side]
    };
    let squares = turns
        .iter()
        .map(|it| (influence(it, 1) - influence(it, 0)).powi(2));
    let error = squares.sum::<f64>().sqrt().max(f64::EPSILON);
    ratio.is_normal().then(|| (ratio, ratio.ln() / error))
}

fn elapsed(turn: &Moment) -> f64 {
    turn.elapsed_ns.get() as f64
}

/// How far a count on the subject's side stands out from the same count on the baseline's.
fn excess([base, own]: [usize; 2]) -> f64 {
    (own as f64 - base as f64) / ((own + base).max(1) as f64).sqrt()
}

fn slower(pair: [&Timeline; 2], limits: Limits) -> Option<Sign> {
    let (ratio, strength) = ratio_of_totals(&Vec::from_iter(turns(pair)), elapsed)?;
    (ratio > limits.whole).then(|| Sign {
        fault: Fault::Slower(ratio),
        strength,
        gross: ratio > limits.whole.powi(3) && strength >= STRONGEST,
    })
}

fn memory(pair: [&Timeline; 2], limits: Limits) -> Option<Sign> {
    let peaks = [pair[0].peak_memory()?, pair[1].peak_memory()?];
    let allowed = peaks[0] as f64 * limits.loose + MEMORY_SLACK;
    (peaks[1] as f64 > allowed).then_some(Sign {
        fault: Fault::Memory(peaks),
        strength: CLEAR,
        gross: peaks[1] as f64 > 2.0 * allowed,
    })
}

/// Where about one operation in a hundred is held up, a p99 jumps by chance. So the subject's must
/// be beyond even the baseline's p99.5.
fn tail(pair: [&Timeline; 2], limits: Limits) -> Option<Sign> {
    let [base, own] = pair.map(|side| side.figures.as_ref()?.latency.as_ref());
    let (base, own) = (base?, own?);
    let within = (own.p99 as f64 / limits.loose) as u64;
    let turns_beyond = |side: &Timeline| {
        let turns = side.turns.iter();
        turns
            .filter(|turn| turn.slowest_ns as f64 > own.p99 as f64 * 0.99)
            .count()
    };
    (base.samples_above(within).saturating_mul(200) < base.samples()).then(|| Sign {
        fault: Fault::Tail([base.p99, own.p99]),
        strength: excess(pair.map(turns_beyond)),
        gross: false,
    })
}

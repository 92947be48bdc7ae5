//! Time in which a subject answers nothing. The machine's stalls fall on both sides, and are mostly
//! of a few sizes, so each size of pause is compared apart: small ones cannot hide large ones.

use super::{CLEAR, Fault, Limits, Sign, elapsed, turns};
use crate::result::{Moment, Timeline};
use crate::stats::median;

/// A pause is a silence of at least this, and of several times a usual turn's longest.
const SHORTEST_NS: f64 = 1e6;
const TIMES_THE_USUAL: f64 = 4.0;
/// The baseline's pauses excuse ones of the subject that are this much longer, or more frequent.
const ALIKE: f64 = 1.3;
/// A busy neighbour seldom holds a CPU for this long.
const LONG_NS: f64 = 10e6;
const NOTABLE_SHARE: f64 = 0.015;

#[derive(Clone, Debug)]
pub struct Pauses {
    pub length_ns: f64,
    /// The time from one to the next, if there were several.
    pub period_s: Option<f64>,
    /// Pauses of about that length, and the baseline's if there was one.
    pub count: usize,
    pub baseline_count: Option<usize>,
    /// How long the subject was watched.
    pub watched_s: f64,
}

impl Pauses {
    /// Those of a subject that was loaded alone, if they are too long, too many and too costly to
    /// be the machine's.
    pub fn of(timeline: &Timeline) -> Option<Self> {
        let long = from(timeline, threshold_ns([timeline; 2]).max(LONG_NS));
        let share = long.iter().copied().map(silence).sum::<f64>() / timeline.load_ns();
        (long.len() > 1 && share > NOTABLE_SHARE).then(|| Self {
            baseline_count: None,
            ..describe(&[Vec::new(), long], timeline)
        })
    }
}

fn from(side: &Timeline, size: f64) -> Vec<&Moment> {
    (side.turns.iter().filter(|turn| silence(turn) >= size)).collect()
}

/// The shortest silence that counts as a pause. It rests on every turn of the quieter side.
pub(super) fn threshold_ns(pair: [&Timeline; 2]) -> f64 {
    let usual = |side: &Timeline| median(side.turns.iter().map(silence)).unwrap_or(0.0);
    SHORTEST_NS.max(TIMES_THE_USUAL * usual(pair[0]).min(usual(pair[1])))
}

fn silence(turn: &Moment) -> f64 {
    turn.silence_ns as f64
}

pub(super) fn sign(pair: [&Timeline; 2], limits: Limits) -> Option<Sign> {
    let longest = turns(pair).map(|[_, own]| silence(own)).reduce(f64::max)?;
    let sizes = std::iter::successors(Some(threshold_ns(pair)), |size| Some(size * 2.0));
    let signs = sizes.take_while(|&size| size <= longest);
    let signs = signs.filter_map(|size| of_size(pair, size, limits));
    signs.max_by(|a, b| a.strength.total_cmp(&b.strength))
}

fn of_size([base, own]: [&Timeline; 2], size: f64, limits: Limits) -> Option<Sign> {
    let paused = [from(base, size / ALIKE), from(own, size)];
    let [base_lost, lost] =
        [0, 1].map(|side| paused[side].iter().copied().map(silence).sum::<f64>());
    let share = (lost - ALIKE * base_lost) / own.load_ns();
    if share <= limits.paused {
        return None;
    }
    let squares = paused.iter().flatten().map(|turn| silence(turn).powi(2));
    let strength = (lost - base_lost) / squares.sum::<f64>().sqrt();
    Some(Sign {
        fault: Fault::Pauses(describe(&paused, own)),
        strength,
        gross: strength >= CLEAR && share > 3.0 * limits.paused,
    })
}

/// Tells of the pauses that take most of the time, since smaller ones may be the machine's.
fn describe(paused: &[Vec<&Moment>; 2], timeline: &Timeline) -> Pauses {
    let mut lengths: Vec<f64> = paused[1].iter().copied().map(silence).collect();
    lengths.sort_by(f64::total_cmp);
    let mut half = lengths.iter().sum::<f64>() / 2.0;
    let typical = lengths.into_iter().find(|length| {
        half -= length;
        half <= 0.0
    });
    let length_ns = typical.unwrap_or_default();
    // A pause that begins during another's turn is seen only in part, and much shorter ones are another matter.
    let ends = paused.each_ref().map(|turns| {
        let alike = turns.iter().filter(|turn| silence(turn) >= length_ns * 0.6);
        Vec::from_iter(alike.map(|turn| turn.age_s + silence(turn) / 1e9))
    });
    let end_s = |turn: &Moment| turn.age_s + elapsed(turn) / 1e9;
    let span = timeline.turns.first().zip(timeline.turns.last());
    Pauses {
        length_ns,
        period_s: median(ends[1].windows(2).map(|ends| ends[1] - ends[0])),
        count: ends[1].len(),
        baseline_count: Some(ends[0].len()),
        watched_s: span.map_or(0.0, |(first, last)| end_s(last) - first.age_s),
    }
}

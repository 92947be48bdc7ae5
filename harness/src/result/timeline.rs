//! One subject's part in a sustained round, turn by turn.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::Figures;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// Since the start of the run.
    pub at_s: f64,
    /// It had all of its load. A proved failure, the budget or an interrupt cuts a round short.
    pub whole: bool,
    /// The totals, once the round has ended.
    pub figures: Option<Figures>,
    pub turns: Vec<Moment>,
}

/// One turn of a sustained round.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// How long the process had lived when the turn began.
    pub age_s: f64,
    pub operations: NonZeroU64,
    pub elapsed_ns: NonZeroU64,
    pub cpu_ns: u64,
    pub mean_latency_ns: u64,
    pub slowest_ns: u64,
    /// The longest time in which work was outstanding and no operation ended.
    pub silence_ns: u64,
    /// Resident bytes after the turn.
    pub memory: Option<u64>,
}

impl Timeline {
    /// The time under load, in nanoseconds.
    pub fn load_ns(&self) -> f64 {
        let turns = self.turns.iter();
        turns.map(|turn| turn.elapsed_ns.get() as f64).sum()
    }

    pub fn peak_memory(&self) -> Option<u64> {
        let at_the_end = self.figures.as_ref().and_then(|it| it.peak_memory);
        let seen = self.turns.iter().filter_map(|turn| turn.memory);
        seen.chain(at_the_end).max()
    }
}

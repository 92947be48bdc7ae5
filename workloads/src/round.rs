//! One round inside a subject: warm up, then run a slice for every turn and keep the score.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::figures::{self, Histogram};
use crate::{Driver, Ready, Setting, Slice, Summary, Turn, slow};

/// The first pass allocates and starts threads; the second runs as the measured ones will.
const WARM_UP: [Duration; 2] = [Duration::ZERO, Duration::from_millis(2)];

/// The score of a round in progress.
pub struct Tally {
    deadline: Instant,
    counted: bool,
    operations: u64,
    latency: Histogram,
    stalls: Option<Histogram>,
    served: Vec<u64>,
}

impl Tally {
    pub fn new(tasks: usize) -> Self {
        Self {
            deadline: Instant::now(),
            counted: false,
            operations: 0,
            latency: touched_histogram(),
            stalls: None,
            served: vec![0; tasks],
        }
    }

    /// Starts a slice, and returns when.
    pub fn begin(&mut self, turn: Turn) -> Instant {
        let began = Instant::now();
        self.deadline = began + turn.length;
        self.counted = !turn.lead_in;
        self.operations = 0;
        began
    }

    /// Scores operations that ran from `since` to `now`, and says whether the task should go on.
    #[inline]
    pub fn record(&mut self, task: usize, operations: u64, since: Instant, now: Instant) -> bool {
        self.operations += operations;
        if self.counted {
            self.served[task] += operations;
            figures::record(
                &mut self.latency,
                now.saturating_duration_since(since),
                operations,
            );
        }
        now < self.deadline
    }

    pub fn record_stall(&mut self, lateness: Duration) {
        if let Some(stalls) = self.stalls.as_mut().filter(|_| self.counted) {
            figures::record(stalls, lateness, 1);
        }
    }

    pub fn expect_stalls(&mut self) {
        self.stalls = Some(touched_histogram());
    }

    /// Lets no further operation start in this slice.
    pub fn end_early(&mut self) {
        self.deadline = Instant::now();
    }

    pub fn slice(&self, elapsed: Duration) -> Slice {
        Slice {
            operations: self.operations,
            elapsed,
            ..Slice::default()
        }
    }

    pub fn summary(&self, total: Slice) -> Summary {
        Summary {
            stalls: self.stalls.clone(),
            ..Summary::new(total, self.latency.clone(), &self.served)
        }
    }
}

/// Takes the page faults now, not in a slice.
fn touched_histogram() -> Histogram {
    let mut histogram = figures::histogram();
    std::hint::black_box(&mut histogram).reset();
    histogram
}

/// A workload that is set up on a subject.
pub trait Work {
    /// Untimed, before every slice.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends with nothing in flight.
    async fn slice(&mut self, turn: Turn) -> Result<Slice>;

    /// A running count, where the subject keeps one.
    fn system_calls(&self) -> Option<u64>;
}

/// What a workload needs to know of the round that it runs in.
pub struct Round<'a> {
    pub setting: &'a Setting,
    pub driver: &'a mut dyn Driver,
    pub ready: Ready,
    pub slow: Option<f64>,
}

impl Round<'_> {
    /// Returns the sum of the measured slices.
    pub async fn take_turns(self, work: &mut impl Work) -> Result<Slice> {
        for length in WARM_UP {
            work.prepare()?;
            work.slice(Turn::lead_in(length)).await?;
        }
        self.driver.ready(self.ready);

        let mut total = Slice::default();
        while let Some(turn) = self.driver.next_turn() {
            work.prepare()?;
            self.driver.slice_begins();
            let calls_before = work.system_calls();
            let mut slice = work.slice(turn).await?;
            slice.system_calls = work
                .system_calls()
                .zip(calls_before)
                .map(|(after, before)| after - before);
            if let Some(share) = self.slow {
                slice.elapsed += slow::spin(slice.elapsed.mul_f64(share));
            }
            self.driver.slice_ends(slice);
            if !turn.lead_in {
                total.add(slice);
            }
        }
        Ok(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::in_one_poll;

    const LENGTH: Duration = Duration::from_millis(1);

    struct Exact;

    impl Work for Exact {
        async fn slice(&mut self, turn: Turn) -> Result<Slice> {
            Ok(Slice {
                operations: 1,
                elapsed: turn.length,
                ..Slice::default()
            })
        }

        fn system_calls(&self) -> Option<u64> {
            None
        }
    }

    impl Driver for Vec<Duration> {
        fn ready(&mut self, _: Ready) {}

        fn next_turn(&mut self) -> Option<Turn> {
            (self.len() < 200).then_some(Turn::measured(LENGTH))
        }

        fn slice_begins(&mut self) {}

        fn slice_ends(&mut self, slice: Slice) {
            self.push(slice.elapsed);
        }
    }

    /// Load can only lengthen a spin, so the shortest of many shows its accuracy.
    #[test]
    fn a_slowdown_is_right_to_a_tenth_of_a_point() {
        let mut slices = Vec::new();
        let round = Round {
            setting: &Setting {
                dir: ".".into(),
                data_file: None,
                seed: 0,
            },
            driver: &mut slices,
            ready: Ready {
                backend: String::new(),
                fallback: None,
                port: None,
            },
            slow: Some(0.03),
        };
        in_one_poll(round.take_turns(&mut Exact)).unwrap();
        let ratio = slices.iter().min().unwrap().div_duration_f64(LENGTH);
        assert!((1.03..1.031).contains(&ratio), "{ratio}");
    }
}

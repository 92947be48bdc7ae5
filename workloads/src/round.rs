//! One round inside a subject: warm up, then run a slice for every turn and keep the score.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::heartbeat::Heartbeat;
use crate::{Driver, Plant, Ready, Setting, Slice, Turn, slow};

/// The first lap allocates and starts threads; the rest runs as the measured turns will.
const WARM_UP: [Duration; 2] = [Duration::ZERO, Duration::from_millis(2)];
/// After a first lap this long, the costs of starting are lost in it.
const AMPLE_WARM_UP: Duration = Duration::from_millis(100);

/// A workload that is set up on a subject.
pub trait Work {
    /// Untimed, before every slice.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns once the load is paused or drained.
    async fn slice(&mut self, turn: Turn) -> Result<Slice>;

    /// Lets a load that is paused run out, after the last slice.
    async fn finish(&mut self) -> Result<()>;

    /// A running count, where the subject keeps one.
    fn system_calls(&self) -> Option<u64>;
}

/// What a workload needs to know of the round that it runs in.
pub struct Round<'a> {
    pub setting: &'a Setting,
    pub driver: &'a mut dyn Driver,
    pub ready: Ready,
    pub slow: Option<f64>,
    pub plant: Option<Plant>,
}

impl Round<'_> {
    pub fn heartbeat(&self) -> Heartbeat {
        Heartbeat::new(self.driver.heartbeat())
    }

    /// Returns the sum of the measured slices.
    pub async fn take_turns(self, work: &mut impl Work) -> Result<Slice> {
        for length in WARM_UP {
            work.prepare()?;
            let began = Instant::now();
            work.slice(Turn::lead_in(length)).await?;
            if began.elapsed() > AMPLE_WARM_UP {
                break;
            }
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
                // The uncounted operations pay too, as the turn's CPU time is shared out over all.
                let counted = slice.counted_share();
                let spun = slow::spin(slice.elapsed.mul_f64(share / counted));
                slice.elapsed += spun.mul_f64(counted);
            }
            self.driver.slice_ends(slice);
            if !turn.lead_in {
                total.add(slice);
            }
        }
        work.finish().await?;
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

        async fn finish(&mut self) -> Result<()> {
            Ok(())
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
                named_in: None,
                log: None,
                seed: 0,
            },
            driver: &mut slices,
            ready: Ready {
                backend: String::new(),
                fallback: None,
                port: None,
            },
            slow: Some(0.03),
            plant: None,
        };
        in_one_poll(round.take_turns(&mut Exact)).unwrap();
        let ratio = slices.iter().min().unwrap().div_duration_f64(LENGTH);
        assert!((1.03..1.031).contains(&ratio), "{ratio}");
    }
}

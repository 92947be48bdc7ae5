//! Real faults of a running program, planted so that `calibrate` can count how often a gate finds them.

use std::time::{Duration, Instant};
use std::{hint, thread};

use serde::{Deserialize, Serialize};

use crate::slow::Drag;

const PAUSE: Duration = Duration::from_millis(50);
const PAUSE_EVERY: Duration = Duration::from_secs(1);
const ONSET: Duration = Duration::from_secs(2);
/// The share of its work that a leak adds in each second of life.
const LEAK_A_SECOND: f64 = 0.015;
const BAD_START_IN: u8 = 4;
const HOARDED_AN_OPERATION: usize = 16;
const MOST_HOARDED: usize = 1 << 30;
const WAIT: Duration = Duration::from_micros(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plant {
    Latency,
    Memory,
    BadStarts,
    Late,
    Pauses,
    Leak,
}

impl Plant {
    pub const ALL: [Self; 6] = [
        Self::Latency,
        Self::Memory,
        Self::BadStarts,
        Self::Late,
        Self::Pauses,
        Self::Leak,
    ];
    pub(crate) const NAMES: [&str; 6] =
        ["latency", "memory", "bad-starts", "late", "pauses", "leak"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|plant| plant.name() == name)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Latency => "a wait of 20 µs or more in each operation",
            Self::Memory => "a leak of 16 bytes an operation",
            Self::BadStarts => "twice the work in one start of four",
            Self::Late => "twice the work after 2 s",
            Self::Pauses => "a pause of 50 ms every second",
            Self::Leak => "work that grows by 1.5% a second",
        }
    }
}

/// A plant in one process.
pub struct Planted {
    plant: Plant,
    born: Instant,
    started_badly: bool,
    pauses: u32,
    drag: Drag,
    hoard: Vec<u8>,
}

impl Planted {
    pub fn new(plant: Plant) -> Self {
        Self {
            plant,
            born: Instant::now(),
            started_badly: fastrand::u8(..BAD_START_IN) == 0,
            pauses: 0,
            drag: Drag::new(0.0),
            hoard: Vec::new(),
        }
    }

    /// Called once in each operation.
    #[cold]
    pub fn operation(&mut self) {
        match self.plant {
            Plant::Latency => thread::sleep(WAIT),
            Plant::Memory if self.hoard.len() < MOST_HOARDED => {
                hint::black_box(&mut self.hoard).extend([1; HOARDED_AN_OPERATION]);
            }
            Plant::Memory => {}
            Plant::Pauses => {
                let due = self.born.elapsed().div_duration_f64(PAUSE_EVERY) as u32;
                if due > std::mem::replace(&mut self.pauses, due) {
                    thread::sleep(PAUSE);
                }
            }
            Plant::BadStarts | Plant::Late | Plant::Leak => {
                // The clock is read only when the drag asks, or reading it would be a fault of its own.
                let (plant, born, started_badly) = (self.plant, self.born, self.started_badly);
                (self.drag).request_at(|| extra_work(plant, born.elapsed(), started_badly));
            }
        }
    }
}

/// As a share of the subject's own work.
fn extra_work(plant: Plant, age: Duration, started_badly: bool) -> f64 {
    match plant {
        Plant::BadStarts if started_badly => 1.0,
        Plant::Late if age > ONSET => 1.0,
        Plant::Leak => LEAK_A_SECOND * age.as_secs_f64(),
        _ => 0.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_plant_has_its_name() {
        for plant in Plant::ALL {
            assert_eq!(serde_json::to_value(plant).unwrap(), plant.name());
            assert_eq!(Plant::named(plant.name()), Some(plant));
        }
    }

    #[test]
    fn work_is_added_only_when_the_words_say() {
        let at = |plant, seconds, bad| extra_work(plant, Duration::from_secs(seconds), bad);
        assert_eq!(
            (at(Plant::Late, 1, true), at(Plant::Late, 3, false)),
            (0.0, 1.0)
        );
        assert_eq!(
            (
                at(Plant::BadStarts, 9, false),
                at(Plant::BadStarts, 0, true)
            ),
            (0.0, 1.0)
        );
        assert_eq!(
            (at(Plant::Leak, 0, true), at(Plant::Leak, 10, false)),
            (0.0, 0.15)
        );
    }
}

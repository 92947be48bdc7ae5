//! A long run of random timeouts and kills, which must lose no byte and must not grow.

mod churn;

use std::fmt;
use std::process::{Child, Command};

pub(crate) use churn::Churn;

use crate::support::*;

/// Tables, stacks and worker threads reach their full size in this share of the time.
const WARM_UP_SHARE: f64 = 0.2;
/// Each part has at least this many, however slow the machine is.
const MIN_ROUNDS: usize = 20;
const ALLOWED_HEAP_GROWTH_BYTES: usize = 128 * 1024;
const ALLOWED_RESIDENT_GROWTH_BYTES: usize = 2 * 1024 * 1024;

/// The settings of a soak.
#[derive(Clone, Copy, Debug)]
pub struct Soak {
    /// How long it runs.
    pub time: Duration,
    /// The share of one CPU that it may use.
    pub cpu_share: f64,
    /// Chooses the sizes, the timeouts and the moments of the kills.
    pub seed: u64,
}

/// What a soak did. `Display` gives one line.
#[derive(Clone, Copy, Debug, Default)]
pub struct SoakFigures {
    rounds: u64,
    pub(crate) bytes: u64,
    pub(crate) kills: u64,
    timeouts: u64,
    /// After the warm-up, and at the end.
    footprints: [Footprint; 2],
}

/// Taken between rounds. What this platform cannot tell is 0.
#[derive(Clone, Copy, Debug, Default)]
struct Footprint {
    descriptors: usize,
    heap_bytes: usize,
    resident_bytes: usize,
}

impl Footprint {
    fn now() -> Self {
        Self {
            descriptors: sys::open_descriptors().unwrap_or(0),
            heap_bytes: sys::heap_bytes().unwrap_or(0),
            resident_bytes: sys::resident_bytes().unwrap_or(0),
        }
    }
}

impl Soak {
    /// Starts a process for a soak, with the allocator's caches off: as they fill, they look like growth.
    pub fn start_process(command: &mut Command) -> io::Result<Child> {
        sys::spawn_case_process(command)
    }

    /// Runs it on one scheduler. It measures the whole process, so give it [one of its own](Self::start_process).
    ///
    /// On a lost byte, a hang or growth, it prints what was expected and seen, and exits with code 1.
    pub fn run(&self, subject: &Subject) -> SoakFigures {
        sys::prepare_case_process();
        let (started, mut churn) = (Instant::now(), Churn::new(subject, self.seed));
        let footprints = [WARM_UP_SHARE, 1.0].map(|share| {
            for round in 1.. {
                churn.round();
                let earned = sys::cpu_time().div_f64(self.cpu_share);
                thread::sleep(earned.min(self.time).saturating_sub(started.elapsed()));
                if round >= MIN_ROUNDS && started.elapsed() >= self.time.mul_f64(share) {
                    break;
                }
            }
            Footprint::now()
        });
        let figures = SoakFigures {
            footprints,
            ..churn.figures()
        };
        let [warm, last] = footprints;
        let is_flat = last.descriptors <= warm.descriptors
            && last.heap_bytes <= warm.heap_bytes + ALLOWED_HEAP_GROWTH_BYTES
            && last.resident_bytes <= warm.resident_bytes + ALLOWED_RESIDENT_GROWTH_BYTES;
        check(
            is_flat,
            "no growth after the warm-up",
            format_args!("{figures}"),
        );
        figures
    }
}

impl fmt::Display for SoakFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            rounds,
            bytes,
            kills,
            timeouts,
            footprints: [warm, last],
        } = self;
        write!(
            f,
            "{rounds} rounds, {} MiB verified, {kills} kills, {timeouts} timeouts; \
             descriptors {} to {}, heap {} to {} KiB, resident {} to {} KiB",
            bytes >> 20,
            warm.descriptors,
            last.descriptors,
            warm.heap_bytes >> 10,
            last.heap_bytes >> 10,
            warm.resident_bytes >> 10,
            last.resident_bytes >> 10,
        )
    }
}

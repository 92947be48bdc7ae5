//! What a slice and a round measure.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Durations in nanoseconds, from 1 ns to an hour, to three significant digits.
pub type Histogram = hdrhistogram::Histogram<u64>;

const LONGEST_NS: u64 = 3_600_000_000_000;

pub(crate) fn histogram() -> Histogram {
    Histogram::new_with_bounds(1, LONGEST_NS, 3).expect("the bounds are valid")
}

#[inline]
pub(crate) const fn nanoseconds(duration: Duration) -> u64 {
    if duration.as_secs() < u64::MAX / 1_000_000_000 {
        duration.as_nanos() as u64
    } else {
        u64::MAX
    }
}

/// Adds `count` samples. One that is beyond the histogram's range counts as an hour.
#[inline]
pub(crate) fn record(histogram: &mut Histogram, nanoseconds: u64, count: u64) {
    histogram.saturating_record_n(nanoseconds.min(LONGEST_NS), count);
}

/// One turn's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    /// The verified operations that count: never zero.
    pub operations: u64,
    /// Those that only brought the load up, or held it up, around the ones that count.
    #[serde(default)]
    pub uncounted: u64,
    /// The time that the counted operations took, plus what `slow=` adds.
    pub elapsed: Duration,
    /// The subject's system calls in the whole turn, where it counts them. A
    /// [`Client`](crate::Client) cannot see them.
    pub system_calls: Option<u64>,
    #[serde(default)]
    pub mean_latency: Duration,
    /// The longest latency.
    #[serde(default)]
    pub slowest: Duration,
    /// The longest time in which work was outstanding and no operation ended.
    #[serde(default)]
    pub longest_silence: Duration,
}

/// One round's figures, over its measured slices.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The sum of the slices.
    pub total: Slice,
    /// One sample for each operation.
    pub latency: Histogram,
    /// The operations that the loop keeps in flight, if it is closed and its latencies fill its time.
    pub in_flight: Option<u64>,
    /// How late the ticker woke, where there is one.
    pub stalls: Option<Histogram>,
    /// The operations of the least-served connection or task, over the mean: 1 is fair.
    pub least_served: f64,
    /// The load client's account of itself, where there is one.
    pub client: Option<ClientFigures>,
    /// The type of the file system under a storage workload, such as `ext4`.
    pub file_system: Option<String>,
    pub warnings: Vec<Warning>,
}

/// Whether the load client kept up.
#[derive(Clone, Debug)]
pub struct ClientFigures {
    /// The share of the time that it spent working, not waiting for the server: 0 to 1.
    pub busy: f64,
    /// The CPU time that its threads spent on the measured slices, apart from spinning while they waited.
    pub cpu: Duration,
    /// The mean size of a reply's body, where the server chooses it.
    pub body_bytes: Option<f64>,
    /// In an open loop, how long after its scheduled time each request was first offered.
    pub lateness: Option<Histogram>,
}

/// Something that changes how a round's figures should be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    /// The client was the limit, so CPU per request must stand in for time.
    ClientBound { busy: f64 },
    /// An open loop fell behind. Both rates are requests a second.
    Overloaded { offered: f64, achieved: f64 },
    /// The open loop's own sends ran late, which inflates latency.
    ClientLate { p99: Duration },
    /// The server closed connections unannounced while a request was out, once in this many replies.
    Resent { replies_between: u64 },
    /// One connection or task got less than a tenth of its share.
    Starved { least_served: f64 },
    /// The file system does not do the work that the workload is meant to measure.
    HollowSync { file_system: String },
    /// Part of the cached file left the page cache during the round.
    Evicted { resident: f64 },
    /// This system cannot say which pages are cached.
    ResidencyUnknown,
    /// This system cannot say which pages of the log are synced.
    SyncsUnseen,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClientBound { busy } => write!(
                f,
                "the client was the limit ({:.0}% busy): go by CPU per request, not by time",
                busy * 100.0
            ),
            Self::Overloaded { offered, achieved } => write!(
                f,
                "overloaded: {offered:.0} requests a second were offered and {achieved:.0} served"
            ),
            Self::ClientLate { p99 } => {
                write!(
                    f,
                    "the client sent late (p99 {p99:.1?}), and latency includes that"
                )
            }
            Self::Resent { replies_between } => write!(
                f,
                "once in {replies_between} replies the server closed a connection with a request \
                 unanswered, and the client sent that again"
            ),
            Self::Starved { least_served } => write!(
                f,
                "the least-served connection or task got {:.1}% of a fair share",
                least_served * 100.0
            ),
            Self::HollowSync { file_system } => write!(
                f,
                "on {file_system} these syncs do not reach stable storage in full: \
                 point --dir at another file system"
            ),
            Self::Evicted { resident } => write!(
                f,
                "only {:.1}% of the file stayed in the page cache, so some reads were cold",
                resident * 100.0
            ),
            Self::SyncsUnseen => f.write_str(
                "the log's records were checked, but not that they were synced before their \
                 replies: that needs Linux 6.5, and a file system that shows it",
            ),
            Self::ResidencyUnknown => {
                f.write_str("this system cannot confirm that the file is in the page cache")
            }
        }
    }
}

impl Slice {
    /// The share of the turn's operations that count, and so of its CPU time and system calls.
    pub fn counted_share(&self) -> f64 {
        self.operations as f64 / (self.operations + self.uncounted).max(1) as f64
    }

    pub(crate) fn add(&mut self, slice: Slice) {
        let waited = |slice: &Slice| slice.mean_latency.as_nanos() * u128::from(slice.operations);
        let waited = waited(self) + waited(&slice);
        self.operations += slice.operations;
        self.uncounted += slice.uncounted;
        self.mean_latency = Duration::from_nanos((waited / self.operations.max(1) as u128) as u64);
        self.slowest = self.slowest.max(slice.slowest);
        self.longest_silence = self.longest_silence.max(slice.longest_silence);
        self.elapsed += slice.elapsed;
        self.system_calls = slice
            .system_calls
            .map(|calls| calls + self.system_calls.unwrap_or(0));
    }
}

impl Summary {
    /// Of operations that have no latency apart from their time.
    pub fn of_totals(total: Slice) -> Self {
        Self::new(total, histogram(), &[total.operations])
    }

    /// `served` holds each connection's or task's operations.
    pub(crate) fn new(total: Slice, latency: Histogram, served: &[u64]) -> Self {
        let mean = served.iter().sum::<u64>() as f64 / served.len() as f64;
        let least_served = match served.iter().min() {
            Some(&least) if mean > 0.0 => least as f64 / mean,
            _ => 1.0,
        };
        let starved = (least_served < 0.1).then_some(Warning::Starved { least_served });
        Self {
            total,
            latency,
            in_flight: None,
            stalls: None,
            least_served,
            client: None,
            file_system: None,
            warnings: starved.into_iter().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_starved_connection_is_reported() {
        let fair = Summary::new(Slice::default(), histogram(), &[50, 50]);
        assert_eq!((fair.least_served, fair.warnings), (1.0, vec![]));
        let starved = Summary::new(Slice::default(), histogram(), &[199, 1]);
        assert_eq!(starved.warnings, [Warning::Starved { least_served: 0.01 }]);
    }

    #[test]
    fn long_samples_keep_their_size() {
        let mut samples = histogram();
        record(&mut samples, nanoseconds(Duration::from_secs(2)), 1);
        assert!(samples.equivalent(samples.max(), 2_000_000_000));
        record(&mut samples, nanoseconds(Duration::MAX), 1);
        assert!(samples.equivalent(samples.max(), LONGEST_NS));
    }
}

//! A histogram that stays in HdrHistogram's V2 encoding, and is read where it lies.
//!
//! The library's reader allocates whatever the header asks for, and at least 37 kB, which is a
//! hundred times the encoding. A result holds one of these for every subject of every round.

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::{Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

const LONGEST_NS: u64 = 1 << 42;
/// Enough to plot and to pool. The percentiles that are judged keep the full precision.
const DIGITS: u8 = 2;
/// With two digits, each doubling of the value has this many buckets.
const PER_DOUBLING: u64 = 128;
const BUCKETS: u64 = (LONGEST_NS.ilog2() as u64 - 5) * PER_DOUBLING;
/// Half a day at ten million operations a second. The sum over the largest result still fits in 64 bits.
const MOST_SAMPLES: u64 = 1 << 39;
const COOKIE: u32 = 0x1c84_9313;
const HEADER_BYTES: usize = 40;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Buckets {
    encoded: Box<[u8]>,
    samples: u64,
}

/// Its range holds every sample that a workload records, so nothing saturates.
pub fn empty() -> Histogram<u64> {
    Histogram::new_with_bounds(1, LONGEST_NS, DIGITS).expect("the bounds are valid")
}

impl Buckets {
    pub fn of(samples: &Histogram<u64>) -> Self {
        let mut coarse = empty();
        for bucket in samples.iter_recorded() {
            coarse.saturating_record_n(bucket.value_iterated_to(), bucket.count_at_value());
        }
        let mut encoded = Vec::new();
        V2Serializer::new()
            .serialize(&coarse, &mut encoded)
            .expect("the counts fit in 63 bits");
        Self {
            encoded: encoded.into(),
            samples: coarse.len(),
        }
    }

    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The highest value of each bucket that has samples, and their count, ascending.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        counts(&self.encoded[HEADER_BYTES..]).map(|(index, count)| {
            let doublings = (index / PER_DOUBLING).saturating_sub(1);
            (
                ((index - doublings * PER_DOUBLING + 1) << doublings) - 1,
                count,
            )
        })
    }
}

fn header(payload_bytes: u32) -> Vec<u8> {
    let short = [COOKIE, payload_bytes, 0, DIGITS.into()].map(u32::to_be_bytes);
    let long = [1, LONGEST_NS, 1f64.to_bits()].map(u64::to_be_bytes);
    [short.as_flattened(), long.as_flattened()].concat()
}

/// The index and count of each bucket that has samples. An odd number stands for a run of empty ones.
fn counts(mut payload: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    let mut next: u64 = 0;
    std::iter::from_fn(move || {
        loop {
            let (index, number) = (next, varint(&mut payload)?);
            let (count, buckets) = if number % 2 == 0 {
                (number / 2, 1)
            } else {
                (0, number / 2 + 1)
            };
            next = next.saturating_add(buckets);
            if count > 0 {
                return Some((index, count));
            }
        }
    })
}

/// Seven bits a byte, lowest first. One that is cut off or too long reads as the largest count.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    bytes.first()?;
    let mut number = 0;
    for shift in (0..56).step_by(7) {
        let Some(byte) = bytes.split_off_first() else {
            break;
        };
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(number);
        }
    }
    Some(u64::MAX - 1)
}

impl TryFrom<String> for Buckets {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let encoded = BASE64_STANDARD
            .decode(text)
            .map_err(|error| format!("histogram: {error}"))?;
        let (head, payload) = encoded.split_at(HEADER_BYTES.min(encoded.len()));
        if !u32::try_from(payload.len()).is_ok_and(|length| head == header(length)) {
            return Err("histogram: its header does not describe it".into());
        }
        let samples = counts(payload).try_fold(0, |sum: u64, (index, count)| {
            Some(sum + count).filter(|sum| index < BUCKETS && *sum <= MOST_SAMPLES)
        });
        let samples = samples.ok_or("histogram: it holds more than a round can record")?;
        Ok(Self {
            encoded: encoded.into(),
            samples,
        })
    }
}

impl Serialize for Buckets {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.encoded))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(header: &[u8], payload: &[u8]) -> Result<Buckets, String> {
        BASE64_STANDARD
            .encode([header, payload].concat())
            .try_into()
    }

    #[test]
    fn it_reads_what_the_library_wrote() {
        let mut random = fastrand::Rng::with_seed(1);
        for values in [0, 1, 10, 100, 10_000] {
            let mut histogram = empty();
            histogram.saturating_record(u64::MAX);
            for _ in 0..values {
                let (value, count) = (
                    random.u64(..) >> random.u32(22..64),
                    random.u64(1..1000).pow(2),
                );
                histogram.record_n(value, count).unwrap();
            }
            let buckets = read(&Buckets::of(&histogram).encoded, &[]).unwrap();
            let recorded = histogram.iter_recorded();
            assert!(
                buckets
                    .iter()
                    .eq(recorded.map(|at| (at.value_iterated_to(), at.count_at_value())))
            );
            assert_eq!(buckets.samples(), histogram.len());
        }
    }

    #[test]
    fn a_false_header_is_refused() {
        assert_eq!(read(&header(1), &[6]).unwrap().samples(), 3);
        for byte in 0..HEADER_BYTES {
            let mut header = header(1);
            header[byte] ^= 0xff;
            assert!(read(&header, &[6]).is_err(), "byte {byte}");
        }
        assert!(read(&[], &[]).is_err());
    }

    #[test]
    fn impossible_counts_are_refused() {
        let huge: &[u8] = &[0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01];
        let (cut_off, past_the_end): (&[u8], &[u8]) = (&[2, 0x80], &[0xff, 0xff, 0x01, 2]);
        for payload in [huge, &[0x80; 90], cut_off, past_the_end] {
            assert!(
                read(&header(payload.len() as u32), payload).is_err(),
                "{payload:?}"
            );
        }
    }
}

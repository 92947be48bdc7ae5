//! Axes whose ticks are round numbers with room for their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::figures::time_unit;

/// An axis never spans less than this factor, so that equal figures still have a range.
const LEAST_SPAN: f64 = 1.1;
/// The share of an axis that lies below its knee.
const BELOW_KNEE: f64 = 0.76;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    range: Range<f64>,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
    /// Values above this are squeezed into the top of the axis.
    knee: Option<f64>,
}

/// Whether a logarithmic axis has a place for the number.
pub fn placeable(number: f64) -> bool {
    number.is_finite() && number > 0.0
}

impl Axis {
    pub fn linear(title: &str, range: Range<f64>, ticks: Vec<(f64, String)>) -> Self {
        Self {
            title: title.into(),
            range,
            logarithmic: false,
            ticks,
            knee: None,
        }
    }

    /// From zero to a little past `end`.
    pub fn from_zero(title: &str, end: f64, most_ticks: usize) -> Self {
        let end = if placeable(end) { end * 1.04 } else { 1.0 };
        let mut grids = even_grids(0.0..end);
        let ticks = grids
            .find(|ticks| ticks.len() <= most_ticks)
            .unwrap_or_default();
        Self::linear(
            title,
            0.0..end,
            ticks.into_iter().map(|at| (at, plain(at))).collect(),
        )
    }

    /// Covers the values with a margin, with no ticks yet. `None` when none has a place.
    pub fn logarithmic(title: &str, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values = values.into_iter().filter(|value| placeable(*value));
        let (low, high) = values
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let margin = (high / low)
            .powf(0.06)
            .max((LEAST_SPAN * low / high).sqrt());
        let range = low / margin..high * margin;
        Some(Self {
            title: title.into(),
            range,
            logarithmic: true,
            ticks: Vec::new(),
            knee: None,
        })
    }

    /// Covers the values, with no ticks yet: logarithmic, unless zero is among them.
    pub fn covering(title: &str, values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        if values.clone().all(placeable) {
            return Self::logarithmic(&format!("{title} (log scale)"), values);
        }
        let end = values.filter(|value| placeable(*value)).reduce(f64::max)?;
        Some(Self::linear(title, -0.04 * end..1.04 * end, Vec::new()))
    }

    /// Takes the densest round ticks that lie at least `gap` of the axis apart.
    pub fn with_round_ticks(mut self, gap: f64, label: fn(f64) -> String) -> Self {
        let roomy = |ticks: &Vec<f64>| {
            ticks
                .windows(2)
                .all(|pair| self.share(pair[1]) - self.share(pair[0]) >= gap)
        };
        // Even steps would leave the low end of a wide logarithmic axis bare.
        let narrow = self.range.end / self.range.start < 4.0;
        let even = even_grids(self.range.clone()).filter(|_| narrow);
        let best = even
            .chain(decade_grids(self.range.clone()))
            .filter(roomy)
            .max_by_key(Vec::len);
        self.ticks = best
            .unwrap_or_default()
            .into_iter()
            .map(|at| (at, label(at)))
            .collect();
        self
    }

    /// Gives the values up to `knee` most of the axis, if they lack that, and each part its own ticks.
    pub fn squeezed_above(self, knee: f64, gap: f64, label: fn(f64) -> String) -> Self {
        if knee <= self.range.start || self.share(knee) >= BELOW_KNEE {
            return self;
        }
        let part = |range: Range<f64>, share: f64| {
            let part = Self {
                range,
                ..self.clone()
            };
            part.with_round_ticks(gap / share, label).ticks
        };
        let below = part(self.range.start..knee, BELOW_KNEE);
        let above = part(knee..self.range.end, 1.0 - BELOW_KNEE);
        let bent = Self {
            knee: Some(knee),
            ticks: Vec::new(),
            ..self
        };
        bent.with_ticks(gap * 0.6, below.into_iter().chain(above))
    }

    pub fn knee(&self) -> Option<f64> {
        self.knee
    }

    /// Takes those of the given ticks that lie at least `gap` of the axis apart.
    pub fn with_ticks(mut self, gap: f64, ticks: impl Iterator<Item = (f64, String)>) -> Self {
        for (at, label) in ticks {
            if self
                .ticks
                .last()
                .is_none_or(|(last, _)| self.share(at) - self.share(*last) >= gap)
            {
                self.ticks.push((at, label));
            }
        }
        self
    }

    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        self.ticks.iter().map(|(at, _)| *at)
    }

    /// How far along the axis a value lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        let between = |start: f64, end: f64| {
            ((scale(value) - scale(start)) / (scale(end) - scale(start))).clamp(0.0, 1.0)
        };
        let Range { start, end } = self.range;
        match self.knee {
            None => between(start, end),
            Some(knee) => {
                BELOW_KNEE * between(start, knee) + (1.0 - BELOW_KNEE) * between(knee, end)
            }
        }
    }
}

/// Evenly spaced ticks, densest first.
fn even_grids(range: Range<f64>) -> impl Iterator<Item = Vec<f64>> {
    let unit = 10f64.powf((range.end - range.start).log10().floor() - 1.0);
    [1.0, 2.0, 5.0, 10.0, 20.0, 50.0]
        .into_iter()
        .map(move |multiple| {
            let step = unit * multiple;
            let steps = (range.start / step).ceil() as i64..=(range.end / step).floor() as i64;
            steps.take(100).map(|count| count as f64 * step).collect()
        })
}

/// Ticks that repeat in each decade, or in every few.
fn decade_grids(range: Range<f64>) -> impl Iterator<Item = Vec<f64>> {
    const GRIDS: [(i32, &[f64]); 8] = [
        (5, &[1.0]),
        (3, &[1.0]),
        (2, &[1.0]),
        (1, &[1.0]),
        (1, &[1.0, 3.0]),
        (1, &[1.0, 2.0, 5.0]),
        (1, &[1.0, 2.0, 3.0, 5.0]),
        (1, &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0]),
    ];
    let decade = |value: f64| value.log10().floor().clamp(-30.0, 30.0) as i32;
    GRIDS.into_iter().map(move |(every, multiples)| {
        let decades = (decade(range.start)..=decade(range.end)).filter(|power| power % every == 0);
        decades
            .flat_map(|power| {
                multiples
                    .iter()
                    .map(move |multiple| multiple * 10f64.powi(power))
            })
            .filter(|at| range.contains(at))
            .collect()
    })
}

/// A round number without the noise of binary fractions.
fn plain(number: f64) -> String {
    ((number * 1e6).round() / 1e6).to_string()
}

pub fn time_label(nanos: f64) -> String {
    let (scale, unit) = time_unit(nanos);
    format!("{} {unit}", plain(nanos / scale))
}

pub fn ratio_label(ratio: f64) -> String {
    format!("{}×", plain(ratio))
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (f64::from(end - start) * self.share(*value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            Vec::new()
        } else {
            self.ticks().collect()
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(at, _)| at == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: [f64; 2], label: fn(f64) -> String) -> Vec<String> {
        let axis = Axis::logarithmic("", values)
            .unwrap()
            .with_round_ticks(0.14, label);
        axis.ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_and_carry_their_unit() {
        assert_eq!(
            labels([900.0, 1.2e6], time_label),
            ["1 µs", "10 µs", "100 µs", "1 ms"]
        );
        assert_eq!(
            labels([0.9, 1.1], ratio_label),
            ["0.9×", "0.95×", "1×", "1.05×", "1.1×"]
        );
    }

    #[test]
    fn every_span_has_at_least_two_ticks() {
        for low in [0.013, 0.7, 1.0, 3.3, 1234.0] {
            for span in (0..200).map(|step| 1.1f64.powi(step)) {
                assert!(
                    labels([low, low * span], ratio_label).len() >= 2,
                    "{low} × {span}"
                );
            }
        }
    }

    #[test]
    fn values_without_a_logarithm_make_no_axis() {
        assert!(Axis::logarithmic("", [0.0, -1.0, f64::NAN, f64::INFINITY]).is_none());
    }
}

//! A subject's difference from its baseline, in words that claim no more than the verdict proved.

use crate::figures::{self, bytes, finite, percent};
use crate::{Cell, Measurement, Metric, Verdict, Workload};

/// What a figure measures. Throughput is the inverse of time: 20% less time is 25% more a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Throughput,
    Cost(Metric),
}

impl Quantity {
    fn metric(self) -> Metric {
        match self {
            Self::Throughput => Metric::TimePerOp,
            Self::Cost(metric) => metric,
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Throughput => "Throughput",
            Self::Cost(metric) => metric.heading(),
        }
    }

    /// Its words for less of it, for more, and after a multiple.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Throughput | Self::Cost(Metric::SyscallsPerOp) => ["fewer", "more", "as many"],
            Self::Cost(Metric::TimePerOp | Metric::CpuPerOp | Metric::PeakMemory) => {
                ["less", "more", "as much"]
            }
            Self::Cost(_) => ["lower", "higher", "as high"],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub cell: &'a Cell,
    pub quantity: Quantity,
}

/// The way to write a multiple of the baseline's figure.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Fraction,
    Percent,
    Times,
}

impl Measurement {
    pub fn change(&self, quantity: Quantity) -> Option<Change<'_>> {
        let cell = self.cell(quantity.metric())?;
        Some(Change { cell, quantity })
    }
}

impl Workload {
    /// A subject's change in a metric, or with `None` its headline.
    pub(crate) fn change<'a>(
        &self,
        one: &'a Measurement,
        metric: Option<Metric>,
    ) -> Option<Change<'a>> {
        match metric {
            Some(metric) => one.change(Quantity::Cost(metric)),
            None => self.headline(one),
        }
    }

    /// The change that says whether a subject is better here.
    pub fn headline<'a>(&self, measurement: &'a Measurement) -> Option<Change<'a>> {
        measurement.change(match (measurement.judged_by_cpu, self.whole_runs) {
            (true, _) => Quantity::Cost(Metric::CpuPerOp),
            (false, true) => Quantity::Cost(Metric::TimePerOp),
            (false, false) => Quantity::Throughput,
        })
    }
}

impl Change<'_> {
    /// Undecided also where the cell's verdict is not that of its own ratio.
    pub fn verdict(self) -> Verdict {
        match self.cell.verdict {
            verdict if self.cell.is_judged() || verdict == Verdict::Baseline => verdict,
            _ => Verdict::Undecided,
        }
    }

    pub fn is_a_difference(self) -> bool {
        matches!(self.verdict(), Verdict::Faster | Verdict::Slower)
    }

    /// The subject's own figure, without the unit of a throughput.
    pub fn value(self) -> String {
        match self.quantity {
            Quantity::Throughput => figures::rate(1e9 / self.cell.value),
            Quantity::Cost(metric) => figures::value(metric, self.cell.value),
        }
    }

    /// `25% more`, `2.4× as many`, `same`, `undecided` or `no verdict`.
    pub fn words(self) -> String {
        let [less, more, multiple] = self.quantity.words();
        if !self.is_a_difference() {
            let has_verdict = self.cell.is_judged() || self.verdict() == Verdict::Baseline;
            return if has_verdict {
                self.verdict().name()
            } else {
                "no verdict"
            }
            .into();
        }
        let direction = if self.rose() { more } else { less };
        match self.scale() {
            Some((scale @ Scale::Percent, factor)) => {
                format!("{} {direction}", scale.write(factor, factor, f64::round))
            }
            Some((scale, factor)) => {
                format!("{} {multiple}", scale.write(factor, factor, f64::round))
            }
            None => direction.into(),
        }
    }

    /// The word between a difference and the baseline's name.
    pub fn conjunction(self) -> &'static str {
        match self.scale() {
            Some((Scale::Fraction | Scale::Times, _)) => "as",
            _ => "than",
        }
    }

    /// What stands behind the words: an interval, a margin, or the reason that there is neither.
    pub fn grounds(self) -> Option<String> {
        let cell = self.cell;
        let reason = match self.verdict() {
            Verdict::Baseline => return None,
            _ if cell.old_way => "old method",
            _ if cell.pooled => "few samples",
            _ if cell.judged_by.is_some() => "paced",
            Verdict::Same => return self.margin().map(|margin| format!("within {margin}")),
            Verdict::Undecided => "few rounds",
            Verdict::Faster | Verdict::Slower => "one round",
        };
        Some(self.interval().unwrap_or_else(|| reason.into()))
    }

    /// The words and their grounds: `25% more (23 to 27%)`, `same within 3%`.
    pub fn phrase(self) -> String {
        match (self.verdict(), self.grounds()) {
            (_, None) => self.words(),
            (Verdict::Same, Some(grounds)) => format!("{} {grounds}", self.words()),
            (_, Some(grounds)) => format!("{} ({grounds})", self.words()),
        }
    }

    /// The difference under which two figures are the same.
    pub fn margin(self) -> Option<String> {
        let margin = self.cell.margin?;
        let or_bytes = margin.bytes.map(|it| format!(" or {}", bytes(it)));
        Some(percent(margin.same) + &or_bytes.unwrap_or_default().replace(".00", ""))
    }

    /// The verdict of a headline in a word or two. Less CPU is not called faster.
    pub fn tag(self) -> &'static str {
        match (self.quantity, self.verdict()) {
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Faster) => "less CPU",
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Slower) => "more CPU",
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Same) => "same CPU",
            (quantity, verdict) => verdict.word(quantity.metric()),
        }
    }

    /// The same, to follow "is": `faster`, `lighter on CPU`, `the same within 3%`.
    pub fn standing(self) -> String {
        let within = self.margin().map(|margin| format!(" within {margin}"));
        let within = within.unwrap_or_default();
        match (self.quantity, self.verdict()) {
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Faster) => "lighter on CPU".into(),
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Slower) => "heavier on CPU".into(),
            (Quantity::Cost(Metric::CpuPerOp), Verdict::Same) => format!("the same in CPU{within}"),
            (_, Verdict::Same) => format!("the same{within}"),
            _ => self.tag().into(),
        }
    }

    /// What a headline's words count, to follow them: `a second`, `time` or `CPU`.
    pub fn noun(self) -> &'static str {
        match self.quantity {
            Quantity::Throughput => "a second",
            Quantity::Cost(Metric::TimePerOp) => "time",
            Quantity::Cost(Metric::CpuPerOp) => "CPU",
            Quantity::Cost(_) => "",
        }
    }

    /// Rounded outwards, so that it holds the true interval. Only that of a difference has no signs.
    pub fn interval(self) -> Option<String> {
        let [_, low, high] = self.factors();
        let (low, high) = (low.filter(|_| self.cell.is_judged())?, high?);
        let one_sided = if self.rose() { low > 1.0 } else { high < 1.0 };
        let Some((scale, factor)) = self.scale().filter(|_| one_sided && low > 0.0) else {
            let decimals = usize::from((low - 1.0).abs().max((high - 1.0).abs()) < 0.1);
            let end = |factor: f64, round| {
                let end = rounded((factor - 1.0) * 100.0, decimals, round);
                format!("{:+.decimals$}", end + 0.0).replace('-', "−")
            };
            return Some(format!(
                "{} to {}%",
                end(low, f64::floor),
                end(high, f64::ceil)
            ));
        };
        let (near, far) = if self.rose() {
            (low, high)
        } else {
            (high, low)
        };
        let near = scale.write(near, factor, f64::floor);
        let far = scale.write(far, factor, f64::ceil);
        Some(format!("{} to {far}", near.trim_end_matches(['%', '×'])))
    }

    /// The estimate and its bounds, as multiples of the baseline's figure.
    fn factors(self) -> [Option<f64>; 3] {
        let Cell {
            ratio, low, high, ..
        } = *self.cell;
        match self.quantity {
            Quantity::Throughput => [ratio, high, low].map(|it| finite(finite(it).map(f64::recip))),
            Quantity::Cost(_) => [ratio, low, high].map(finite),
        }
    }

    /// Whether a proved difference is a rise of the quantity.
    fn rose(self) -> bool {
        (self.cell.verdict == Verdict::Slower) != (self.quantity == Quantity::Throughput)
    }

    /// `None` unless there is a difference, and an estimate that agrees with it.
    fn scale(self) -> Option<(Scale, f64)> {
        let factor = self.factors()[0].filter(|factor| (*factor > 1.0) == self.rose())?;
        let scale = match factor {
            2.0.. => Scale::Times,
            1e-6..0.1 => Scale::Fraction,
            _ => Scale::Percent,
        };
        self.is_a_difference().then_some((scale, factor))
    }
}

impl Scale {
    fn amount(self, factor: f64) -> f64 {
        match self {
            Self::Fraction => factor.recip(),
            Self::Percent => (factor - 1.0).abs() * 100.0,
            Self::Times => factor,
        }
    }

    /// With the precision of the estimate.
    fn write(self, factor: f64, estimate: f64, round: fn(f64) -> f64) -> String {
        let decimals = usize::from(self.amount(estimate) < 9.95);
        let amount = rounded(self.amount(factor), decimals, round);
        match self {
            Self::Fraction => format!("1/{amount:.decimals$}"),
            Self::Percent => format!("{amount:.decimals$}%"),
            Self::Times => format!("{amount:.decimals$}×"),
        }
    }
}

fn rounded(number: f64, decimals: usize, round: fn(f64) -> f64) -> f64 {
    let steps = 10f64.powi(decimals as i32);
    // Binary noise must not carry a round number over a step.
    round((number * steps * 1e6).round() / 1e6) / steps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Margin;
    use Verdict::{Faster, Same, Slower, Undecided};

    fn cell(verdict: Verdict, [ratio, low, high]: [f64; 3]) -> Cell {
        Cell {
            verdict,
            ratio: Some(ratio),
            low: Some(low),
            high: Some(high),
            margin: Some(Margin {
                same: 0.03,
                least: 0.01,
                bytes: None,
            }),
            ..Cell::undecided(Metric::TimePerOp, 1.0, 9)
        }
    }

    fn phrases(cell: &Cell) -> [String; 2] {
        [Quantity::Cost(Metric::TimePerOp), Quantity::Throughput]
            .map(|quantity| Change { cell, quantity }.phrase())
    }

    #[test]
    fn less_time_is_more_a_second_and_intervals_round_outwards() {
        #[rustfmt::skip]
        let cases = [
            (Faster, [0.8, 0.785, 0.815], ["20% less (18 to 22%)", "25% more (22 to 28%)"]),
            (Slower, [1.02, 1.0149, 1.04], ["2.0% more (1.4 to 4.0%)", "2.0% fewer (1.4 to 3.9%)"]),
            (Faster, [0.4, 0.39, 0.6], ["60% less (40 to 61%)", "2.5× as many (1.6 to 2.6×)"]),
            (Slower, [70.0, 65.5, 75.5], ["70× as much (65 to 76×)", "1/70 as many (1/65 to 1/76)"]),
            (Same, [1.01, 0.99, 1.02], ["same within 3%", "same within 3%"]),
            (Undecided, [1.1, 1.0, 1.25], ["undecided (+0 to +25%)", "undecided (−20 to +0%)"]),
            (Undecided, [1.1, 0.0, f64::INFINITY], ["undecided (few rounds)"; 2]),
            (Slower, [0.99, 0.99, 1.25], ["more (−1 to +25%)", "fewer (−20 to +2%)"]),
        ];
        for (verdict, figures, expected) in cases {
            assert_eq!(phrases(&cell(verdict, figures)), expected);
        }
    }

    #[test]
    fn a_verdict_that_is_not_the_cells_own_is_never_worded() {
        let proved = cell(Faster, [0.8, 0.78, 0.82]);
        let judged_by = Some(Metric::CpuPerOp);
        for (cell, reason) in [
            (
                Cell {
                    judged_by,
                    ..proved.clone()
                },
                "paced",
            ),
            (
                Cell {
                    old_way: true,
                    ..proved.clone()
                },
                "old method",
            ),
            (
                Cell {
                    pooled: true,
                    ..proved.clone()
                },
                "few samples",
            ),
        ] {
            assert_eq!(phrases(&cell)[1], format!("no verdict ({reason})"));
        }
    }
}

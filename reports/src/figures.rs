//! Numbers as people read them. The terminal and every page use these, so that all agree.

use crate::Metric;

/// Stands for a figure that does not exist.
pub const ABSENT: &str = "–";

/// Three significant digits, and never an exponent: `0.0312`, `1.57`, `1280`.
pub fn significant(number: f64) -> String {
    if !number.is_finite() {
        return ABSENT.into();
    }
    // The bounds sit where rounding carries into the next digit.
    let decimals = match number.abs() {
        99.95.. => 0,
        9.995.. => 1,
        0.09995.. | 0.0 => 2,
        _ => 3,
    };
    format!("{number:.decimals$}")
}

/// Nanoseconds in the unit that suits them: `1.57 µs`.
pub fn duration(nanos: f64) -> String {
    in_unit(nanos, time_unit(nanos))
}

/// The unit that suits a time, and the nanoseconds in it.
pub(crate) fn time_unit(nanos: f64) -> (f64, &'static str) {
    match nanos.abs() {
        999.5e6.. => (1e9, "s"),
        999.5e3.. => (1e6, "ms"),
        999.5.. => (1e3, "µs"),
        _ => (1.0, "ns"),
    }
}

/// Bytes in the unit that suits them: `2.41 MiB`.
pub fn bytes(bytes: f64) -> String {
    in_unit(bytes, memory_unit(bytes))
}

fn in_unit(number: f64, (scale, unit): (f64, &str)) -> String {
    if !number.is_finite() {
        return ABSENT.into();
    }
    format!("{} {unit}", significant(number / scale))
}

/// The unit that suits an amount of memory, and the bytes in it.
pub(crate) fn memory_unit(bytes: f64) -> (f64, &'static str) {
    const KIB: f64 = 1024.0;
    let units = [(KIB * KIB * KIB, "GiB"), (KIB * KIB, "MiB"), (KIB, "KiB")];
    let fitting = units.into_iter().find(|(scale, _)| bytes >= *scale);
    fitting.unwrap_or((1.0, "B"))
}

/// Operations a second, without their unit: `106k`, `1.25M`.
pub fn rate(per_second: f64) -> String {
    match per_second {
        999.5e3.. => format!("{}M", significant(per_second / 1e6)),
        999.5.. => format!("{}k", significant(per_second / 1e3)),
        _ => significant(per_second),
    }
}

/// A metric's value: a time or an amount of memory with its unit, or a count.
pub fn value(metric: Metric, value: f64) -> String {
    match metric {
        Metric::SyscallsPerOp => significant(value),
        Metric::PeakMemory => bytes(value),
        _ => duration(value),
    }
}

/// A ratio of costs: `0.94×`.
pub fn ratio(ratio: f64) -> String {
    if ratio.is_finite() {
        format!("{}×", significant(ratio))
    } else {
        ABSENT.into()
    }
}

/// A ratio's interval, `0.93 to 0.95`, or `None` while both ends are open.
pub fn interval(low: Option<f64>, high: Option<f64>) -> Option<String> {
    match (finite(low).map(significant), finite(high).map(significant)) {
        (Some(low), Some(high)) => Some(format!("{low} to {high}")),
        (Some(low), None) => Some(format!("at least {low}")),
        (None, Some(high)) => Some(format!("at most {high}")),
        (None, None) => None,
    }
}

/// A ratio with its interval, if it has one: `0.94× (0.93 to 0.95)`.
pub fn estimate(estimate: f64, low: Option<f64>, high: Option<f64>) -> String {
    match interval(low, high) {
        Some(interval) => format!("{} ({interval})", ratio(estimate)),
        None => ratio(estimate),
    }
}

/// A fraction in per cent, to two decimals at most: `3%`, `8.33%`.
pub fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e4).round() / 100.0)
}

/// A count with its noun: `1 round`, `14 rounds`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn finite(number: Option<f64>) -> Option<f64> {
    number.filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_take_the_unit_that_suits_them() {
        let shown = [0.0, 33.0, 999.4, 999.6, 1570.2, 38.6e6, 1.289e9].map(duration);
        let expected = [
            "0.00 ns", "33.0 ns", "999 ns", "1.00 µs", "1.57 µs", "38.6 ms", "1.29 s",
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn memory_and_rates_take_the_unit_that_suits_them() {
        let memory = [512.0, 4096.0, 2.5 * 1048576.0, 5e9].map(bytes);
        assert_eq!(memory, ["512 B", "4.00 KiB", "2.50 MiB", "4.66 GiB"]);
        let rates = [0.5, 999.4, 999.6, 106_400.0, 1.25e6].map(rate);
        assert_eq!(rates, ["0.50", "999", "1.00k", "106k", "1.25M"]);
    }

    #[test]
    fn open_and_non_finite_bounds_are_left_out() {
        assert_eq!(
            estimate(0.94, Some(0.93), Some(0.951)),
            "0.94× (0.93 to 0.95)"
        );
        assert_eq!(
            estimate(2.0, Some(1.5), Some(f64::INFINITY)),
            "2.00× (at least 1.50)"
        );
        assert_eq!(estimate(f64::NAN, None, None), ABSENT);
    }
}

//! One `key=value` of the grammar: what it accepts, and how it is spelled.

use std::fmt;
use std::time::Duration;

use parse_size::{ByteSuffix, Config};

use super::suggest;

const MOST_PERCENT_OF_A_RATE: f64 = 200.0;

/// A row of the catalogue. It drives parsing, defaults and help.
#[derive(Debug, PartialEq)]
pub struct Parameter {
    pub key: &'static str,
    pub accepts: Accepts,
    /// Spelled as a user would. Without one, the help says what absence means.
    pub default: Option<&'static str>,
    pub help: &'static str,
    /// Whether the full spelling names it even at its default.
    pub(crate) always_spelled: bool,
    pub(crate) words: Option<&'static str>,
    pub(crate) choices: &'static [(&'static str, &'static str)],
}

/// The values that a parameter takes. Its `Display` states the limits.
#[derive(Debug, PartialEq)]
pub enum Accepts {
    /// From 1 to the limit.
    Count(u64),
    /// From the first to the second number of bytes.
    Size(u64, u64),
    /// From zero to the limit.
    Time(Duration),
    /// From 0% to the limit.
    Percent(f64),
    Switch,
    /// A switch, or `auto`.
    SwitchOrAuto,
    Word(&'static [&'static str]),
    Path,
    /// Any text, kept as it is typed.
    Text,
    /// The same, and it may be given many times.
    Texts,
    /// A count up to the limit, or a percentage of what can be reached.
    Rate(u64),
}

impl Accepts {
    fn parse(&self, text: &str) -> Option<Value> {
        let lower = text.to_lowercase();
        match *self {
            Self::Count(most) => Config::new()
                .with_byte_suffix(ByteSuffix::Deny)
                .parse_size(&lower)
                .ok()
                .filter(|count| (1..=most).contains(count) && !is_fraction(&lower))
                .map(Value::Count),
            Self::Size(least, most) => Config::new()
                .with_binary()
                .parse_size(&lower)
                .ok()
                .filter(|size| (least..=most).contains(size) && !is_fraction(&lower))
                .map(Value::Size),
            Self::Time(most) => humantime::parse_duration(&lower)
                .ok()
                .filter(|time| *time <= most)
                .map(Value::Time),
            Self::Percent(most) => lower
                .strip_suffix('%')
                .and_then(|number| number.trim().parse().ok())
                .filter(|percent| (0.0..=most).contains(percent))
                .map(Value::Percent),
            Self::Switch => match lower.as_str() {
                "on" | "true" | "yes" | "1" => Some(Value::Switch(true)),
                "off" | "false" | "no" | "0" => Some(Value::Switch(false)),
                _ => None,
            },
            Self::SwitchOrAuto => (Self::Switch.parse(text)).or(Self::Word(&["auto"]).parse(text)),
            Self::Word(words) => words
                .iter()
                .copied()
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(Value::Word),
            Self::Path | Self::Text | Self::Texts => {
                (!text.is_empty()).then(|| Value::Text(text.to_owned()))
            }
            Self::Rate(most) => (Self::Count(most).parse(text))
                .or_else(|| Self::Percent(MOST_PERCENT_OF_A_RATE).parse(text))
                .filter(|rate| *rate != Value::Percent(0.0)),
        }
    }

    /// Whether a slash in a value is part of it, and so makes no sweep.
    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Path | Self::Text | Self::Texts)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Count(u64),
    Size(u64),
    Time(Duration),
    Percent(f64),
    Switch(bool),
    Word(&'static str),
    Text(String),
}

impl Parameter {
    pub(crate) const fn new(key: &'static str, accepts: Accepts, help: &'static str) -> Self {
        Self {
            key,
            accepts,
            default: None,
            help,
            always_spelled: false,
            words: None,
            choices: &[],
        }
    }

    /// How a plain name says it: `{}` stands for the value, and `{s}` for a plural's s. Without
    /// these, a name says `key value`, or for a switch `key` or `no key`.
    pub(crate) const fn words(self, words: &'static str) -> Self {
        Self {
            words: Some(words),
            ..self
        }
    }

    /// The words of single values, each after its spelling.
    pub(crate) const fn choices(self, choices: &'static [(&'static str, &'static str)]) -> Self {
        Self { choices, ..self }
    }

    /// Gives it a default that the full spelling always shows.
    pub(crate) const fn spelled(self, default: &'static str) -> Self {
        Self {
            default: Some(default),
            always_spelled: true,
            ..self
        }
    }

    /// Gives it a default that the full spelling leaves out.
    pub(crate) const fn implied(self, default: &'static str) -> Self {
        Self {
            default: Some(default),
            ..self
        }
    }

    pub(crate) fn default_value(&self) -> Option<Value> {
        self.default.map(|text| {
            self.parse(text)
                .expect("a default is within its own limits")
        })
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Value, String> {
        self.accepts.parse(text).ok_or_else(|| {
            let hint = match self.accepts {
                Accepts::Word(words) => suggest(&text.to_lowercase(), words.iter().copied()),
                _ => String::new(),
            };
            format!("`{}` takes {}, not `{text}`{hint}", self.key, self.accepts)
        })
    }
}

/// `1.5k` is whole, but a bare `1.5` would be rounded silently.
fn is_fraction(text: &str) -> bool {
    text.trim_end_matches('b')
        .trim()
        .parse::<f64>()
        .is_ok_and(|number| number.fract() != 0.0)
}

impl fmt::Display for Accepts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(most) => write!(f, "a whole number from 1 to {most}"),
            Self::Size(least, most) => {
                write!(
                    f,
                    "a size from {} to {}",
                    Value::Size(least),
                    Value::Size(most)
                )
            }
            Self::Time(most) => write!(f, "a time with its unit, up to {}", Value::Time(most)),
            Self::Percent(most) => write!(f, "a percentage from 0% to {most}%"),
            Self::Switch => f.write_str("on or off"),
            Self::SwitchOrAuto => f.write_str("auto, on or off"),
            Self::Word(words) => f.write_str(&words.join(" or ")),
            Self::Path => f.write_str("a path"),
            Self::Text => f.write_str("some text"),
            Self::Texts => f.write_str("some text, and may be repeated"),
            Self::Rate(most) => write!(
                f,
                "{}, or a percentage above 0% and up to {MOST_PERCENT_OF_A_RATE}%",
                Self::Count(most)
            ),
        }
    }
}

/// Exact, so that a spelling parses back to the same value.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Size(bytes) => {
                let units = [
                    (1 << 30, "GiB"),
                    (1 << 20, "MiB"),
                    (1 << 10, "KiB"),
                    (1, ""),
                ];
                in_largest_unit(f, u128::from(*bytes), units)
            }
            Self::Time(time) => {
                let units = [
                    (1_000_000_000, "s"),
                    (1_000_000, "ms"),
                    (1_000, "us"),
                    (1, "ns"),
                ];
                in_largest_unit(f, time.as_nanos(), units)
            }
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Switch(on) => f.write_str(if *on { "on" } else { "off" }),
            Self::Word(word) => f.write_str(word),
            Self::Text(text) if text.contains([',', '"']) || text.trim() != text => {
                write!(f, "\"{}\"", text.replace('"', "\"\""))
            }
            Self::Text(text) => f.write_str(text),
        }
    }
}

fn in_largest_unit(
    f: &mut fmt::Formatter<'_>,
    amount: u128,
    units: [(u128, &str); 4],
) -> fmt::Result {
    let whole = units
        .into_iter()
        .find(|(unit, _)| amount.is_multiple_of(*unit));
    let (unit, name) = whole.expect("the last unit is 1");
    write!(f, "{}{name}", amount / unit)
}

//! The grammar that subjects and workloads share: `name:key=value,key=value`.

mod names;
mod needs;
mod parameter;
mod program;
mod queue;
pub(crate) mod subject;
mod sweep;
mod values;
mod workload;

pub use needs::{Load, Needs, SliceShape, WorkloadKind};
pub(crate) use parameter::Value;
pub use parameter::{Accepts, Parameter};
pub use program::Program;
pub use subject::{Subject, SubjectKind};
pub use sweep::Swept;
pub(crate) use values::{FromValue, Values};
pub use workload::{Axis, Workload};

/// A subject or a workload as `ringmark list` shows it.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: &'static str,
    /// What the subject is, or what one operation of the workload is.
    pub summary: &'static str,
    pub parameters: &'static [&'static Parameter],
}

/// A spec that cannot be understood, or that asks for the impossible.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(String);

/// Splits a spec into its name, in normal form, and the rest as typed.
fn name_and_rest(text: &str) -> (String, &str) {
    let spelling = ringmark_schema::spelling::Spelling::parse(text);
    (normal_name(spelling.kind), spelling.rest)
}

fn normal_name(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || matches!(c, '_' | '\u{feff}'));
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
}

fn unknown_name(what: &str, name: &str, known: impl Iterator<Item = &'static Entry>) -> SpecError {
    let names: Vec<_> = known.map(|entry| entry.name).collect();
    let hint = match name.split_once([',', '=', '-']) {
        Some((first, _)) if name.contains('=') && names.contains(&first) => {
            format!(" (options follow a colon, as in `{first}:key=value`)")
        }
        _ => suggest(name, names.iter().copied()),
    };
    SpecError(format!(
        "there is no {what} `{name}`{hint}; the {what}s are {}",
        names.join(", ")
    ))
}

/// " (did you mean `x`?)", or nothing if no candidate is near.
fn suggest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let likeness = |candidate: &str| {
        let spelling = strsim::jaro_winkler(typed, candidate);
        if typed.contains(candidate) {
            0.9 + spelling / 10.0
        } else {
            spelling
        }
    };
    candidates
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, nearest)| format!(" (did you mean `{nearest}`?)"))
        .unwrap_or_default()
}

/// Specs travel as their full spelling.
macro_rules! serde_as_spelling {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}

serde_as_spelling!(Subject);
serde_as_spelling!(Workload);

//! A subject or a workload in a result.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use ringmark_workloads::SpecError;
use serde::{Deserialize, Serialize};

/// A spec under the spelling that the result has for it, which is also what makes two equal.
///
/// Another build may have written a spelling that this one cannot parse. Such a result still opens.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Stored<T> {
    spelling: String,
    /// Parsed when first needed, so that a file past the limits is refused before it costs more.
    #[serde(skip)]
    spec: OnceLock<Result<Arc<T>, SpecError>>,
}

impl<T: FromStr<Err = SpecError>> Stored<T> {
    pub fn spec(&self) -> Result<&T, &SpecError> {
        let spec = self
            .spec
            .get_or_init(|| self.spelling.parse().map(Arc::new));
        spec.as_deref()
    }

    /// For a report, which shows it and no more.
    pub fn as_str(&self) -> &str {
        &self.spelling
    }
}

impl<T: fmt::Display + Clone> From<&T> for Stored<T> {
    fn from(spec: &T) -> Self {
        Self {
            spelling: spec.to_string(),
            spec: Ok(Arc::new(spec.clone())).into(),
        }
    }
}

impl<T> Default for Stored<T> {
    fn default() -> Self {
        let (spelling, spec) = Default::default();
        Self { spelling, spec }
    }
}

impl<T> PartialEq for Stored<T> {
    fn eq(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }
}

impl<T> fmt::Display for Stored<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelling.fmt(f)
    }
}

#[cfg(test)]
impl<T> Stored<T> {
    pub fn spelled(spelling: &str) -> Self {
        serde_json::from_value(spelling.into()).unwrap()
    }
}

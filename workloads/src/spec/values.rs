//! The `key=value,key=value` half of a spec, checked against a table of parameters.

use std::fmt;
use std::time::Duration;

use ringmark_schema::spelling::items;

use super::parameter::{Accepts, Parameter, Value};
use super::{normal_name, suggest};

/// The parameters that were given, in the table's order. One that is repeated has several rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Values(Vec<(&'static Parameter, Option<Value>)>);

impl Values {
    pub fn none(table: &[&'static Parameter]) -> Self {
        Self(table.iter().map(|&parameter| (parameter, None)).collect())
    }

    pub fn parse(owner: &str, table: &[&'static Parameter], text: &str) -> Result<Self, String> {
        let mut values = Self::none(table);
        for item in items(text) {
            let (key, value) = match item.split_once('=') {
                Some((key, value)) => (key, Some(unquoted(value.trim()))),
                None => (item, None),
            };
            let key = normal_name(key);
            let Some(row) = values.0.iter().rposition(|(known, _)| known.key == key) else {
                return Err(unknown_key(owner, &key, table));
            };
            let (parameter, slot) = (values.0[row].0, &mut values.0[row].1);
            let value = match (value, &parameter.accepts) {
                (Some(value), _) => parameter.parse(&value)?,
                (None, Accepts::Switch | Accepts::SwitchOrAuto) => Value::Switch(true),
                (None, accepts) => return Err(format!("`{key}` needs a value: {accepts}")),
            };
            if parameter.accepts == Accepts::Texts && slot.is_some() {
                values.0.insert(row + 1, (parameter, Some(value)));
                continue;
            }
            if let Some(earlier) = slot.as_ref().filter(|earlier| **earlier != value) {
                return Err(format!(
                    "`{key}` is given as both {earlier} and {value}; keep one"
                ));
            }
            *slot = Some(value);
        }
        Ok(values)
    }

    /// Treats what was given at its default as not given, so that equal specs compare equal.
    pub fn without_defaults(mut self) -> Self {
        for (parameter, value) in &mut self.0 {
            value.take_if(|value| Some(&*value) == parameter.default_value().as_ref());
        }
        self
    }

    pub fn without(self, parameter: &Parameter) -> Self {
        self.replacing(parameter, None)
    }

    pub fn replacing(mut self, parameter: &Parameter, value: impl Into<Option<Value>>) -> Self {
        if let Some(row) = self.0.iter_mut().find(|row| row.0.key == parameter.key) {
            row.1 = value.into();
        }
        self
    }

    pub fn only(mut self, table: &[&Parameter]) -> Self {
        self.0.retain(|(known, _)| table.contains(known));
        self
    }

    /// Each parameter, with its value if it was given.
    pub fn rows(&self) -> impl Iterator<Item = (&'static Parameter, Option<&Value>)> {
        self.0
            .iter()
            .map(|(parameter, value)| (*parameter, value.as_ref()))
    }

    pub fn given(&self, parameter: &Parameter) -> bool {
        self.0
            .iter()
            .any(|(known, value)| known.key == parameter.key && value.is_some())
    }

    /// The given value, else the default, else nothing.
    pub fn value(&self, key: &str) -> Option<Value> {
        let (parameter, value) = self.0.iter().find(|(known, _)| known.key == key)?;
        value.clone().or_else(|| parameter.default_value())
    }

    pub fn optional<T: FromValue>(&self, parameter: &Parameter) -> Option<T> {
        let value = self.value(parameter.key)?;
        Some(T::from_value(value).expect("a parameter is read as the type that it accepts"))
    }

    /// Every value of a parameter that may be repeated.
    pub fn all<T: FromValue>(&self, parameter: &Parameter) -> Vec<T> {
        let rows = self.0.iter().filter(|row| row.0.key == parameter.key);
        rows.filter_map(|row| T::from_value(row.1.clone()?))
            .collect()
    }

    pub fn get<T: FromValue>(&self, parameter: &Parameter) -> T {
        self.optional(parameter)
            .expect("the parameter has a default")
    }
}

/// Inside quotes, a quote is doubled. Text that breaks that rule, such as `"a":"b"`, is not quoted.
fn unquoted(text: &str) -> String {
    let inner = text
        .strip_prefix('"')
        .and_then(|text| text.strip_suffix('"'));
    match inner.filter(|inner| !inner.replace("\"\"", "").contains('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => text.to_owned(),
    }
}

fn unknown_key(owner: &str, key: &str, table: &[&Parameter]) -> String {
    if key.len() == 3 && key.bytes().all(|byte| byte.is_ascii_digit()) {
        return "commas separate options, so write 1000 or 1k for 1,000".to_owned();
    }
    let keys: Vec<_> = table.iter().map(|parameter| parameter.key).collect();
    let hint = suggest(key, keys.iter().copied());
    let quotes = match table.iter().any(|it| it.accepts == Accepts::Text) {
        true => ". A value that holds a comma goes in double quotes",
        false => "",
    };
    format!(
        "{owner} has no option `{key}`{hint}; it has {}{quotes}",
        keys.join(", ")
    )
}

/// Writes `:key=value,key=value`, or nothing. `{:#}` continues a list that has begun.
impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = if f.alternate() { ',' } else { ':' };
        for (parameter, value) in &self.0 {
            let default = || {
                parameter
                    .default_value()
                    .filter(|_| parameter.always_spelled)
            };
            if let Some(value) = value.clone().or_else(default) {
                write!(f, "{separator}{}={value}", parameter.key)?;
                separator = ',';
            }
        }
        Ok(())
    }
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! from_value {
    ($type:ty, $pattern:pat => $result:expr) => {
        impl FromValue for $type {
            fn from_value(value: Value) -> Option<Self> {
                match value {
                    $pattern => Some($result),
                    _ => None,
                }
            }
        }
    };
}

from_value!(u64, Value::Count(number) | Value::Size(number) => number);
from_value!(usize, Value::Count(number) | Value::Size(number) => number.try_into().ok()?);
from_value!(Duration, Value::Time(time) => time);
from_value!(f64, Value::Percent(percent) => percent / 100.0);
from_value!(bool, Value::Switch(on) => on);
from_value!(&'static str, Value::Word(word) => word);
from_value!(std::path::PathBuf, Value::Text(path) => path.into());
from_value!(String, Value::Text(text) => text);

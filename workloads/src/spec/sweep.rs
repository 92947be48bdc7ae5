//! Specs in which a parameter takes several values: `socket:conns=1/10/100`.

use std::str::FromStr;

use ringmark_schema::spelling::items;

use super::{SpecError, Subject, SubjectKind, Workload, normal_name};

/// More could not each get a verdict within any usual budget.
const MOST_SPECS: usize = 256;

/// What one `-w` or `-s` stands for: a spec for every combination of its values.
#[derive(Clone, Debug)]
pub struct Swept<T> {
    pub specs: Vec<T>,
    /// The keys that have several values.
    pub keys: Vec<String>,
}

impl<T: FromStr<Err = SpecError>> FromStr for Swept<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // In a command or a path a slash means something else, and such a spec parses as it is.
        let is_command = SubjectKind::named_in(text).is_some_and(SubjectKind::is_outside);
        let (name, rest) = match (text.parse(), text.split_once(':')) {
            (Ok(spec), _) => {
                return Ok(Self {
                    specs: vec![spec],
                    keys: Vec::new(),
                });
            }
            (Err(_), Some(parts)) if text.contains('/') && !is_command => parts,
            (Err(error), _) => return Err(error.to_string()),
        };
        let mut spellings = vec![format!("{name}:")];
        let mut keys = Vec::new();
        for (index, item) in items(rest).enumerate() {
            let key = item
                .split_once('=')
                .map(|(key, values)| (normal_name(key), values));
            let choices: Vec<String> = match key {
                Some((key, values)) if !takes_text(&key) && values.contains('/') => {
                    keys.push(key.clone());
                    values
                        .split('/')
                        .map(|value| format!("{key}={value}"))
                        .collect()
                }
                _ => vec![item.to_owned()],
            };
            if spellings.len() * choices.len() > MOST_SPECS {
                return Err(format!(
                    "this sweep has more than {MOST_SPECS} combinations; list fewer values"
                ));
            }
            let comma = if index == 0 { "" } else { "," };
            let longer = spellings.iter().flat_map(|start| {
                choices
                    .iter()
                    .map(move |choice| format!("{start}{comma}{choice}"))
            });
            spellings = longer.collect();
        }
        let specs = spellings
            .iter()
            .map(|spelling| spelling.parse())
            .collect::<Result<_, _>>();
        Ok(Self {
            specs: specs.map_err(|error: SpecError| error.to_string())?,
            keys,
        })
    }
}

fn takes_text(key: &str) -> bool {
    let entries = Workload::catalogue().chain(Subject::catalogue());
    let mut parameters = entries.flat_map(|entry| entry.parameters);
    parameters.any(|it| it.key == key && it.accepts.is_text())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled<T: FromStr<Err = SpecError> + ToString>(text: &str) -> Result<Vec<String>, String> {
        Ok(text
            .parse::<Swept<T>>()?
            .specs
            .iter()
            .map(T::to_string)
            .collect())
    }

    #[test]
    fn every_combination_is_a_workload() {
        let expected = [
            "pairs=1,size=64",
            "pairs=1,size=16KiB",
            "pairs=10,size=64",
            "pairs=10,size=16KiB",
        ];
        let expected = expected.map(|parameters| format!("pipe:{parameters}"));
        assert_eq!(
            spelled::<Workload>("Pipe: PAIRS = 1 / 10, size=64/16k").unwrap(),
            expected
        );
        assert_eq!(
            "pipe:Pairs=1/2,size=8"
                .parse::<Swept<Workload>>()
                .unwrap()
                .keys,
            ["pairs"]
        );
    }

    #[test]
    fn commands_and_paths_keep_their_slashes() {
        assert_eq!(
            spelled::<Subject>("exec:/bin/server --root=a/b").unwrap(),
            ["exec:/bin/server --root=a/b"]
        );
        let expected = [
            "uring:depth=8,binary=/old/ringmark",
            "uring:depth=64,binary=/old/ringmark",
        ];
        assert_eq!(
            spelled::<Subject>("uring:depth=8/64,binary=/old/ringmark").unwrap(),
            expected
        );
    }

    #[test]
    fn a_bad_value_or_too_many_are_refused() {
        assert!(
            spelled::<Workload>("pipe:pairs=1/many")
                .unwrap_err()
                .contains("not `many`")
        );
        assert!(
            spelled::<Workload>("pipe:pairs=1//2")
                .unwrap_err()
                .contains("`pairs` takes")
        );
        let values = (1..=17)
            .map(|value| value.to_string())
            .collect::<Vec<_>>()
            .join("/");
        let refusal =
            spelled::<Workload>(&format!("pipe:pairs={values},size={values}")).unwrap_err();
        assert!(refusal.contains("more than 256"));
    }
}

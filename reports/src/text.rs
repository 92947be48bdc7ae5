//! Text that every format treats alike: code spans, control characters and repeated names.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::{Measurement, Workload};

pub enum Span<'a> {
    Plain(&'a str),
    Code(&'a str),
}

/// Splits a sentence at its backticks. One without a partner stays text.
pub fn spans(mut sentence: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    while let Some((plain, rest)) = sentence.split_once('`')
        && let Some((code, rest)) = rest.split_once('`')
    {
        spans.extend([Span::Plain(plain), Span::Code(code)]);
        sentence = rest;
    }
    spans.push(Span::Plain(sentence));
    spans
}

/// One line that is legal in XML.
pub fn one_line(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// Splits a workload's spelling at its colon.
pub fn kind_and_parameters(spelling: &str) -> (&str, &str) {
    spelling.split_once(':').unwrap_or((spelling, ""))
}

/// Each item once, in the order of first appearance.
pub fn unique<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

/// Numbers each name that has been used before: `poll`, `poll #2`.
#[derive(Default)]
pub struct Namer(HashMap<String, usize>);

impl Namer {
    pub fn distinct(&mut self, name: &str) -> String {
        let uses = self.0.entry(name.to_owned()).or_default();
        *uses += 1;
        if *uses == 1 {
            name.to_owned()
        } else {
            format!("{name} #{uses}")
        }
    }
}

/// A workload's measurements under distinct names, since a subject may be compared with itself.
pub fn named(workload: &Workload) -> Vec<(String, &Measurement)> {
    let mut namer = Namer::default();
    workload
        .measurements
        .iter()
        .map(|one| (namer.distinct(&one.subject), one))
        .collect()
}

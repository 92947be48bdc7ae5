//! Text that every format treats alike: code spans, control characters and repeated names.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

use crate::{Measurement, Workload};

pub enum Span<'a> {
    Plain(&'a str),
    Code(&'a str),
}

/// Splits a sentence at its backticks. As in Markdown, code ends at a run of them as long as the
/// one that began it, and a run without a partner stays text.
pub fn spans(sentence: &str) -> Vec<Span<'_>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in sentence.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let (mut spans, mut done) = (Vec::new(), 0);
    for (index, open) in runs.iter().enumerate() {
        if open.start >= done
            && let Some(close) = runs[index + 1..].iter().find(|it| it.len() == open.len())
        {
            let code = &sentence[open.end..close.start];
            let padded = code.strip_prefix(' ').and_then(|it| it.strip_suffix(' '));
            let code = padded.filter(|_| open.len() > 1).unwrap_or(code);
            spans.extend([Span::Plain(&sentence[done..open.start]), Span::Code(code)]);
            done = close.end;
        }
    }
    spans.push(Span::Plain(&sentence[done..]));
    spans
}

/// Any text as code in a sentence.
pub fn code(text: &str) -> String {
    match longest_backticks(text) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

pub fn longest_backticks(text: &str) -> usize {
    let runs = text.split(|letter| letter != '`');
    runs.map(str::len).max().unwrap_or(0)
}

/// Any text in a sentence: as it is, unless its own backticks would be taken for marks.
pub fn literal(text: &str) -> String {
    if text.contains('`') {
        code(text)
    } else {
        text.into()
    }
}

/// A sentence without the marks around its code.
pub fn unmarked(sentence: &str) -> String {
    let spans = spans(sentence).into_iter();
    spans
        .map(|(Span::Plain(text) | Span::Code(text))| text)
        .collect()
}

/// `a, b and c`.
pub fn list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// Whether a character would steer a terminal, reorder the text around it, or be illegal in XML.
pub fn steers(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text that keeps its lines, with every other control character spelled out: `\u{1b}`.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\n' => shown.push(letter),
            '\t' => shown.push(' '),
            '\r' if letters.peek() == Some(&'\n') => {}
            _ if steers(letter) => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

/// The same, on one line.
pub fn one_line(text: &str) -> String {
    visible(text).replace('\n', " ")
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

/// A workload's measurements under distinct spellings, since a subject may be compared with itself.
pub fn named(workload: &Workload) -> Vec<(String, &Measurement)> {
    let mut namer = Namer::default();
    workload
        .measurements
        .iter()
        .map(|one| (namer.distinct(&one.subject), one))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_keeps_its_own_backticks() {
        for text in ["a", " a ", "`", "a `b` c", "``x`", " ` "] {
            let sentence = format!("<{0}|{0}> `", super::code(text));
            assert_eq!(super::unmarked(&sentence), format!("<{text}|{text}> `"));
        }
    }
}

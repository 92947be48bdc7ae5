//! GitHub-flavoured Markdown in which all text stays text.

use crate::text::{Span, longest_backticks, one_line, spans, visible};
use crate::{Answer, Place};

/// GitHub drops a step summary over 1 MiB. This leaves room for the last note.
const MOST_BYTES: usize = 1_000_000;

/// Escaped inline Markdown.
#[derive(Clone, Default)]
pub struct Inline(String);

impl Inline {
    pub fn text(text: &str) -> Self {
        let mut escaped = String::new();
        for letter in one_line(text).chars() {
            if "\\`*_[]<>|&~#$@".contains(letter) {
                escaped.push('\\');
            }
            escaped.push(letter);
        }
        Self(escaped)
    }

    pub fn code(code: &str) -> Self {
        // Outside a table, and next to a backslash, no escape for these holds within backticks.
        if code.contains(['`', '|']) || code.trim().is_empty() {
            return Self(format!("<code>{}</code>", Self::text(code).0));
        }
        Self(format!("`{}`", one_line(code)))
    }

    /// A sentence, with its backticked parts as code.
    pub fn sentence(sentence: &str) -> Self {
        let parts = spans(sentence).into_iter().map(|span| match span {
            Span::Plain(plain) => Self::text(plain).0,
            Span::Code(code) => Self::code(code).0,
        });
        Self(parts.collect())
    }

    pub fn bold(self) -> Self {
        Self(format!("**{}**", self.0))
    }

    pub fn linked_to(self, place: Place) -> Self {
        Self(format!("[{}](#{})", self.0, place.anchor()))
    }

    /// With the anchor that such a link leads to, since a pull request's headings have none.
    pub fn at(self, place: Place) -> Self {
        Self(format!("<a name=\"{}\"></a>{}", place.anchor(), self.0))
    }

    pub fn and(self, next: Self) -> Self {
        Self(format!("{} {}", self.0, next.0))
    }

    /// As the first thing in a block, where some characters would start a list.
    fn leading(&self) -> String {
        let text = self.0.trim_start();
        let (digits, rest) = text.split_at(
            text.find(|letter: char| !letter.is_ascii_digit())
                .unwrap_or(0),
        );
        let marker = if digits.is_empty() {
            rest.starts_with(['-', '+'])
        } else {
            rest.starts_with(['.', ')'])
        };
        format!("{digits}{}{rest}", if marker { "\\" } else { "" })
    }
}

#[derive(Default)]
pub struct Document {
    text: String,
    cut_short: bool,
}

impl Document {
    fn block(&mut self, block: &str) {
        self.cut_short |= self.text.len() + block.len() > MOST_BYTES;
        if !self.cut_short && !block.is_empty() {
            self.text.extend([block, "\n"]);
        }
    }

    pub fn heading(&mut self, level: usize, title: Inline) {
        self.block(&format!("{} {}\n", "#".repeat(level), title.0));
    }

    pub fn paragraph(&mut self, text: Inline) {
        if !text.0.is_empty() {
            self.block(&format!("{}\n", text.leading()));
        }
    }

    pub fn anchor(&mut self, place: Place) {
        self.paragraph(Inline::default().at(place));
    }

    pub fn answers(&mut self, answers: &[Answer]) {
        let items = answers.iter().map(|answer| {
            let topic = Inline::sentence(&answer.topic).linked_to(answer.evidence);
            format!("1. {}: {}\n", topic.0, Inline::sentence(&answer.text).0)
        });
        self.block(&items.collect::<String>());
    }

    pub fn sentences(&mut self, sentences: &[String]) {
        let items = sentences
            .iter()
            .map(|sentence| format!("- {}\n", Inline::sentence(sentence).leading()));
        self.block(&items.collect::<String>());
    }

    pub fn warnings(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.block(&format!("> ⚠ {}\n", Inline::sentence(&warning).0));
        }
    }

    pub fn command(&mut self, command: &str) {
        self.code("sh", command);
    }

    pub fn code(&mut self, language: &str, code: &str) {
        let code = visible(code);
        let fence = "`".repeat(longest_backticks(&code).max(2) + 1);
        self.block(&format!("{fence}{language}\n{code}\n{fence}\n"));
    }

    /// Writes nothing when there are no rows.
    pub fn table<'a>(
        &mut self,
        headings: impl IntoIterator<Item = &'a str>,
        rows: impl IntoIterator<Item = Vec<Inline>>,
    ) {
        let line = |cells: Vec<Inline>| {
            cells
                .iter()
                .map(|cell| format!("| {} ", cell.0))
                .collect::<String>()
                + "|\n"
        };
        let headings: Vec<Inline> = headings.into_iter().map(Inline::text).collect();
        let rule = "|---".repeat(headings.len()) + "|\n";
        let rows: String = rows.into_iter().map(line).collect();
        if !rows.is_empty() {
            self.block(&(line(headings) + &rule + &rows));
        }
    }

    pub fn finish(mut self) -> String {
        if self.cut_short {
            self.text.push_str("The rest is left out, to fit GitHub's limit of 1 MiB. The HTML report has it all.\n");
        }
        self.text
    }
}

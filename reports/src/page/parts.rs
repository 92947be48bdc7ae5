//! Small pieces of markup that every section uses.

use maud::{Markup, PreEscaped, html};

use crate::Verdict;
use crate::plot::Figure;
use crate::plot::palette::Look;
use crate::text::{Span, spans};

/// A sentence, with its backticked parts as code.
pub fn sentence(text: &str) -> Markup {
    html! {
        @for span in spans(text) {
            @match span {
                Span::Plain(plain) => (plain),
                Span::Code(code) => (name(code)),
            }
        }
    }
}

pub fn sentences(texts: &[String]) -> Markup {
    html! { @if !texts.is_empty() { ul.sentences { @for text in texts { li { (sentence(text)) } } } } }
}

/// A subject's or workload's spelling, which may break after each option.
pub fn name(spelling: &str) -> Markup {
    html! {
        code { @for (index, part) in spelling.split_inclusive([':', ',']).enumerate() { @if index > 0 { wbr; } (part) } }
    }
}

/// A subject's name after its marker.
pub fn subject(name: &str, look: Look) -> Markup {
    html! { span.subject { i class=(look.classes()) {} span { (sentence(name)) } } }
}

/// What the words of the verdicts above it mean.
pub fn glossary(sentences: &[String]) -> Markup {
    html! { @if !sentences.is_empty() { p.glossary { (sentences.join(" ")) } } }
}

pub fn warning(body: &Markup) -> Markup {
    html! { p.warning { span.flag aria-label="Warning" { "!" } span { (body) } } }
}

pub fn warnings(texts: &[String]) -> Markup {
    html! { @for text in texts { (warning(&sentence(text))) } }
}

/// A mark beside a figure, which shows its warnings on hover.
pub fn flag<'a>(warnings: impl IntoIterator<Item = &'a String>) -> Markup {
    let texts: Vec<&str> = warnings.into_iter().map(String::as_str).collect();
    html! { @if !texts.is_empty() { " " span.flag title=(texts.join("\n")) { "!" } } }
}

/// How a verdict is coloured.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    Even,
    Open,
}

impl Tone {
    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self::Good,
            Verdict::Slower => Self::Bad,
            Verdict::Same | Verdict::Baseline => Self::Even,
            Verdict::Undecided => Self::Open,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Even => "even",
            Self::Open => "open",
        }
    }

    pub fn pill(self, word: &str) -> Markup {
        html! { span class={ "pill " (self.class()) } { (word) } }
    }
}

/// A plot under the given caption.
pub fn figure(figure: &Figure, caption: &Markup) -> Markup {
    html! {
        figure {
            figcaption { (caption) }
            svg viewBox=(figure.picture.view_box()) role="img" aria-label=(figure.title) {
                (PreEscaped(figure.picture.elements()))
            }
            @if !figure.legend.is_empty() {
                p.legend { @for (name, look) in &figure.legend { (subject(name, *look)) } }
            }
        }
    }
}

pub fn figures(figures: &[Figure]) -> Markup {
    html! { div.plots { @for one in figures { (figure(one, &html! { (one.title) })) } } }
}

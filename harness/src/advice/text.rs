//! The advice for a terminal. The page has the measurements.

use ringmark_reports::Report;

use crate::terminal::paragraphs;

const WIDTH: usize = 110;
const INDENT: &str = "      ";

pub fn text(report: &Report) -> String {
    let Some(advice) = &report.advice else {
        return String::new();
    };
    let queues = advice.queues.iter().map(|pick| {
        let subject = pick.subject.as_deref().unwrap_or("no recommendation");
        (format!("{} work: {subject}", pick.work), &pick.reason)
    });
    let capabilities = advice.capabilities.iter().map(|it| {
        (
            format!("{}: {}", it.capability, it.setting.words()),
            &it.reason,
        )
    });
    let claims = advice
        .claims
        .iter()
        .map(|it| (format!("{}: {}", it.claim, it.status.name()), &it.finding));
    let blocks = [
        block("The RFC's claims, checked here", claims),
        block("Capabilities of the Ring", capabilities),
        block("Queues", queues),
    ];
    ringmark_reports::visible(&blocks.concat()) + &paragraphs(&report.summary)
}

fn block<'a>(title: &str, items: impl Iterator<Item = (String, &'a String)>) -> String {
    let layout = textwrap::Options::new(WIDTH)
        .initial_indent(INDENT)
        .subsequent_indent(INDENT)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let items: String = items
        .map(|(answer, why)| format!("  {answer}\n{}\n", textwrap::fill(why, &layout)))
        .collect();
    if items.is_empty() {
        items
    } else {
        format!("{title}\n{items}\n")
    }
}

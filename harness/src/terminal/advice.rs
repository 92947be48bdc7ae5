//! The advice: its answers, their evidence, and last what to write.

use ringmark_reports::{Advice, Recommendation, one_line};

use super::{SENTENCE_WIDTH, joined, layout, paragraphs};

pub fn render(advice: &Advice, notes: &[String], in_full: bool) -> String {
    let picks = advice.in_order();
    let answers = picks.iter().map(|it| it.sentences());
    let mut blocks = vec![paragraphs(answers.chain([Advice::INTERVALS.into()]))];
    blocks.extend(picks.iter().map(|it| loads(it)));
    blocks.extend([
        capabilities(advice, in_full),
        claims(advice, in_full),
        paragraphs(notes),
    ]);
    blocks.extend(advice.steps().iter().map(|step| {
        let rust = String::from_iter(step.rust.lines().map(|line| format!("    {line}\n")));
        let own = String::from_iter(step.own_loop.iter().map(|it| hanging("    - ", it)));
        let title = paragraphs([&step.title]);
        format!("{title}  On ringmark's engine:\n{rust}  In a loop of your own:\n{own}")
    }));
    joined(blocks)
}

fn loads(pick: &Recommendation) -> String {
    let rows = pick.loads.iter().map(|it| {
        let label = [pick.label(it), it.speed()].join(", ");
        [label, format!("{}. {}", it.choice(), it.finding)]
    });
    let notes = String::from_iter(pick.notes.iter().map(|it| hanging("  - ", it)));
    block(&pick.heading(), rows.collect()) + &notes
}

fn capabilities(advice: &Advice, in_full: bool) -> String {
    let names = advice.capabilities.iter().map(|it| it.capability.len());
    let width = names.max().unwrap_or(0).min(SENTENCE_WIDTH);
    let rows = advice.capabilities.iter().map(|it| {
        let why = if in_full || it.is_forced() {
            &it.reason
        } else {
            ""
        };
        [
            format!("{:width$}  {}", it.capability, it.verdict()),
            format!("{} {why}", it.meaning),
        ]
    });
    block(&advice.capabilities_in_short(), rows.collect())
}

fn claims(advice: &Advice, in_full: bool) -> String {
    let rows = advice.claims.iter().map(|it| {
        let finding = if in_full { &it.finding } else { "" };
        [it.status.name().into(), format!("{}. {finding}", it.claim)]
    });
    let title = "The PHP Ring API RFC's claims, checked in its own configuration:";
    block(title, rows.collect()) + &paragraphs(advice.op_cost.iter().filter(|_| in_full))
}

/// A title, and rows of a label and a text. Long labels get a line of their own.
fn block(title: &str, rows: Vec<[String; 2]>) -> String {
    let Some(width) = rows.iter().map(|[label, _]| label.chars().count()).max() else {
        return String::new();
    };
    let row = |[label, text]: &[String; 2]| match width < SENTENCE_WIDTH / 2 {
        true => hanging(&format!("  {label:width$}  "), text),
        false => hanging("  ", label) + &hanging("      ", text),
    };
    paragraphs([title]) + &String::from_iter(rows.iter().map(row))
}

/// The text after a lead, with its further lines under its first.
fn hanging(lead: &str, text: &str) -> String {
    let lead = one_line(lead);
    let indent = " ".repeat(lead.chars().count());
    textwrap::fill(one_line(text).trim_end(), layout(&lead, &indent)) + "\n"
}

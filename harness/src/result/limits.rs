//! Bounds on whatever in a result costs a report more than its share of the file.
//!
//! Rounds need none: their cost is in proportion to their size.

use std::collections::HashMap;

use super::{Figures, Goal, RunResult};

const MOST_WORKLOADS: usize = 4096;
const MOST_SUBJECTS: usize = 1024;
/// The largest sweep of subjects, on the largest sweep of workloads.
const MOST_MEASUREMENTS: usize = 256 * 256;
/// Of questions, of conformance cases, and of trials.
const MOST_ROWS: usize = 16_384;
/// What a small file may grow to in a report, beyond twice its size.
const SPARE_BYTES: usize = 256 << 20;
/// A row of a report repeats its names for each metric, and for each metric's ratio.
const NAMES_IN_A_ROW: usize = 20;

/// Before it is parsed: a subject that was left out of a round takes the room of its figures.
pub fn check_text(text: &str) -> Result<(), String> {
    let gaps = text.matches("null").count();
    if !fits(gaps, size_of::<Option<Figures>>(), text.len()) {
        return Err(format!("{gaps} figures are left out of its rounds"));
    }
    Ok(())
}

pub fn check(result: &RunResult, file_bytes: usize) -> Result<(), String> {
    let inquiry = result.inquiry.as_ref();
    let counts = [
        ("workloads", result.groups.len(), MOST_WORKLOADS),
        ("trials", result.trials.len(), MOST_ROWS),
        ("swept parameters", result.setup.swept.len(), MOST_WORKLOADS),
        ("subjects", subjects(result), MOST_SUBJECTS),
        (
            "measurements",
            result.groups.iter().map(|group| group.subjects.len()).sum(),
            MOST_MEASUREMENTS,
        ),
        (
            "questions",
            inquiry.map_or(0, |it| it.questions.len()),
            MOST_ROWS,
        ),
        (
            "conformance cases",
            inquiry.map_or(0, |it| it.conformance.len()),
            MOST_ROWS,
        ),
    ];
    if let Some((what, count, most)) = counts.into_iter().find(|(_, count, most)| count > most) {
        return Err(format!("it has {count} {what}, and the most is {most}"));
    }
    let label = result.setup.label.as_ref().map_or(0, String::len);
    let everywhere = label + result.machine.kernel.len() + result.machine.cpu.len();
    let command: usize = result.setup.command.iter().map(String::len).sum();
    let repeated = result.groups.iter().flat_map(|group| {
        let shared = everywhere + group.workload.len() + group.subjects[0].subject.as_str().len();
        let rows = group
            .subjects
            .iter()
            .enumerate()
            .map(move |(subject, entry)| {
                let own = entry.subject.as_str().len() + entry.backend.len();
                let in_rounds = group.figures(subject).count() * (group.workload.len() + own);
                NAMES_IN_A_ROW * (shared + own) + in_rounds
            });
        // Each check of a gate says how to repeat it.
        rows.chain(matches!(result.goal, Goal::Gate { .. }).then_some(NAMES_IN_A_ROW * command))
    });
    if !fits(repeated.fold(0, usize::saturating_add), 1, file_bytes) {
        return Err("its names are too long to repeat in every row".into());
    }
    Ok(())
}

/// A subject that runs against itself counts twice.
fn subjects(result: &RunResult) -> usize {
    let mut most = HashMap::<&str, usize>::new();
    for group in &result.groups {
        let mut uses = HashMap::<&str, usize>::new();
        for entry in &group.subjects {
            let count = uses.entry(entry.subject.as_str()).or_default();
            *count += 1;
            let most = most.entry(entry.subject.as_str()).or_default();
            *most = (*most).max(*count);
        }
    }
    most.into_values().sum()
}

fn fits(count: usize, bytes_each: usize, file_bytes: usize) -> bool {
    count.saturating_mul(bytes_each) / 2 <= SPARE_BYTES / 2 + file_bytes
}

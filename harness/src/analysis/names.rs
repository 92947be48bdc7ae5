//! The plain names of a result's subjects and workloads.

use std::collections::{BTreeMap, HashSet};

use ringmark_reports::{Names, SubjectName, code, literal};
use ringmark_workloads::Workload;

use crate::result::{RunResult, SubjectRecord};

/// A longer command loses the words that all the others have too.
const LONGEST_COMMAND: usize = 40;

/// What this build cannot parse is left out, and so goes by its spelling.
pub fn of(result: &RunResult) -> Names {
    let mut entries = BTreeMap::<&str, &SubjectRecord>::new();
    for entry in result.groups.iter().flat_map(|group| &group.subjects) {
        let known = entries.entry(entry.subject.as_str()).or_insert(entry);
        // One that never started has no backend.
        if known.backend.is_empty() {
            *known = entry;
        }
    }
    let titles = Vec::from_iter(entries.into_iter().filter_map(|(spelling, entry)| {
        let subject = entry.subject.spec().ok()?;
        Some((spelling, subject, subject.title(&entry.backend)))
    }));
    let outside = titles.iter().filter(|it| it.1.kind().is_outside());
    let commands = Vec::from_iter(outside.map(|(.., title)| title.as_str()));
    let subjects = titles.iter().map(|(spelling, subject, title)| {
        let title = match subject.kind().is_outside() {
            true => code(&telling_part(title, &commands)),
            false => literal(title),
        };
        let meaning = subject.meaning();
        (spelling.to_string(), SubjectName { title, meaning })
    });
    let workloads = result.groups.iter().filter_map(|group| {
        let title = group.workload.parse::<Workload>().ok()?.title();
        Some((group.workload.clone(), literal(&title)))
    });
    Names::new(subjects.collect(), ringmark_reports::unique(workloads))
}

fn telling_part(command: &str, all: &[&str]) -> String {
    if all.len() < 2 || all.iter().all(|it| it.chars().count() <= LONGEST_COMMAND) {
        return command.into();
    }
    let words = Vec::from_iter(command.split_whitespace());
    let mut shared = HashSet::<&str>::from_iter(words.iter().copied());
    for other in all {
        let theirs = HashSet::<&str>::from_iter(other.split_whitespace());
        shared.retain(|word| theirs.contains(word));
    }
    let tells = |index: usize| words.get(index).is_some_and(|word| !shared.contains(word));
    // A value means little without its option.
    let stays =
        |index| index == 0 || tells(index) || words[index].starts_with('-') && tells(index + 1);
    let mut words =
        Vec::from_iter((0..words.len()).map(|it| if stays(it) { words[it] } else { "…" }));
    words.dedup_by(|a, b| *a == "…" && *b == "…");
    words.join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_command_keeps_its_program_and_what_sets_it_apart() {
        let long = ["1", "4"].map(|threads| {
            format!("redis-server --port $PORT --save '' --io-threads {threads} --appendonly no")
        });
        let part = |all: &[&str]| super::telling_part(all[1], all);
        assert_eq!(
            part(&[&long[0], &long[1]]),
            "redis-server … --io-threads 4 …"
        );
        assert_eq!(part(&["node -x a.js", "node -x b.js"]), "node -x b.js");
    }
}

//! Plain names for the spellings in a report.

use std::collections::HashMap;

use super::{Report, Workload};
use crate::text::{self, Namer, code, unique};

/// A subject in a reader's words. Both parts are sentence text, in which backticks mark code.
#[derive(Debug, Clone, Default)]
pub struct SubjectName {
    pub title: String,
    /// What it is, in whole sentences.
    pub meaning: String,
}

/// No two spellings have the same name. One that is not known here goes by its spelling, as code.
#[derive(Debug, Clone, Default)]
pub struct Names {
    subjects: HashMap<String, String>,
    meanings: HashMap<String, String>,
    workloads: HashMap<String, String>,
}

impl Names {
    /// Each name comes after its spelling, and each spelling once.
    pub fn new(subjects: Vec<(String, SubjectName)>, workloads: Vec<(String, String)>) -> Self {
        let (titles, meanings) = subjects
            .into_iter()
            .map(|(spelling, name)| ((spelling.clone(), name.title), (spelling, name.meaning)))
            .unzip();
        Self {
            subjects: distinct(titles),
            meanings,
            workloads: distinct(workloads),
        }
    }

    /// A subject that ran on different things goes by all of them: `epoll or Poll queue`.
    pub(crate) fn of_all(reports: &[Report]) -> Self {
        let merged = |names: fn(&Self) -> &HashMap<String, String>, joint: &str| {
            let mut all = HashMap::<&String, Vec<&str>>::new();
            for (spelling, name) in reports.iter().flat_map(|report| names(&report.names)) {
                all.entry(spelling).or_default().push(name);
            }
            all.into_iter()
                .map(|(spelling, names)| (spelling.clone(), unique(names).join(joint)))
                .collect::<Vec<_>>()
        };
        Self {
            subjects: distinct(merged(|names| &names.subjects, " or ")),
            meanings: merged(|names| &names.meanings, " ").into_iter().collect(),
            workloads: distinct(merged(|names| &names.workloads, " or ")),
        }
    }

    pub fn subject(&self, spelling: &str) -> String {
        (self.subjects.get(spelling).cloned()).unwrap_or_else(|| code(spelling))
    }

    pub fn workload(&self, spelling: &str) -> String {
        (self.workloads.get(spelling).cloned()).unwrap_or_else(|| code(spelling))
    }

    /// Every subject of these results once: its name, its spelling, and what it is.
    pub(crate) fn cast(&self, reports: &[Report]) -> Vec<[String; 3]> {
        let measurements = reports.iter().flat_map(Report::measurements);
        let spellings = unique(measurements.map(|(_, one)| &one.subject)).into_iter();
        let meaning = |spelling| self.meanings.get(spelling).cloned().unwrap_or_default();
        Vec::from_iter(spellings.map(|it| [self.subject(it), it.clone(), meaning(it)]))
    }

    /// A workload's subjects, in order. One that runs against itself is `epoll` and `epoll #2`.
    pub fn subjects_of(&self, workload: &Workload) -> Vec<String> {
        let mut namer = Namer::default();
        let measurements = workload.measurements.iter();
        measurements
            .map(|one| namer.distinct(&self.subject(&one.subject)))
            .collect()
    }
}

impl Report {
    /// The names of a workload's subjects, in order. A gate's are `base` and `head`.
    pub fn subjects_of(&self, workload: &Workload) -> Vec<String> {
        match self.gate {
            Some(_) => ["base", "head"].map(String::from).into(),
            None => self.names.subjects_of(workload),
        }
    }
}

/// Where spellings share a name, the shortest keeps it and the others add themselves to it.
fn distinct(mut names: Vec<(String, String)>) -> HashMap<String, String> {
    names.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    let mut taken = std::collections::HashSet::new();
    for (spelling, name) in &mut names {
        while !taken.insert(text::one_line(&text::unmarked(name))) {
            *name += &format!(" ({})", code(spelling));
        }
    }
    names.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_spellings_share_a_name() {
        let named = |(spelling, title): (&str, &str)| {
            let (title, meaning) = (title.into(), String::new());
            (spelling.to_owned(), SubjectName { title, meaning })
        };
        let subjects = [
            ("uring:files=on", "io_uring"),
            ("uring", "io_uring"),
            ("exec:io_uring", "`io_uring`"),
        ];
        let names = Names::new(subjects.map(named).into(), Vec::new());
        assert_eq!(
            subjects.map(|(spelling, _)| names.subject(spelling)),
            [
                "io_uring (`uring:files=on`)",
                "io_uring",
                "`io_uring` (`exec:io_uring`)"
            ]
        );
        assert_eq!(names.workload("unknown:a=1"), "`unknown:a=1`");
    }
}

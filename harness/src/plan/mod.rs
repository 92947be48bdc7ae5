//! What to measure: workloads, the subjects of each, and the goal.

pub mod budget;
pub mod comparison;
mod cpus;
pub mod defaults;
mod limits;
mod paths;
pub mod preflight;
#[cfg(test)]
mod tests;

use ringmark_reports::{Cause, Metric};
use ringmark_workloads::{Load, Subject, Workload};

pub use cpus::{CpuList, CpuOptions};
pub use limits::Limits;
pub use ringmark_workloads::Swept;

use crate::result::{Absence, Goal, Group, SubjectRecord};
use crate::stats::Tolerance;

#[derive(Clone, Debug)]
pub struct Plan {
    pub goal: Goal,
    /// A workload may appear more than once, with other subjects or another baseline.
    pub contests: Vec<Contest>,
    /// The user named the subjects, so one that this machine lacks is an error, not a gap.
    pub subjects_named: bool,
}

/// One workload and the subjects that take turns on it. Its rounds make one group of the result.
#[derive(Clone, Debug)]
pub struct Contest {
    pub workload: Workload,
    /// The first is the baseline.
    pub subjects: Vec<Subject>,
    /// The metrics whose verdicts a comparison waits for.
    pub awaited: Vec<Metric>,
    /// The user did not ask for it, so it is left out if it meets a limit.
    pub optional: bool,
}

impl Plan {
    pub fn gate(
        base: &Subject,
        head: &Subject,
        workloads: Vec<Workload>,
        tolerance: Tolerance,
    ) -> Self {
        let contest = |workload| Contest::new(workload, vec![base.clone(), head.clone()]);
        Self {
            goal: Goal::Gate { tolerance },
            contests: workloads.into_iter().map(contest).collect(),
            subjects_named: true,
        }
    }

    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.contests.iter().flat_map(|contest| &contest.subjects)
    }

    pub fn runs_commands(&self) -> bool {
        (self.contests.iter()).any(|it| it.workload.needs().load == Load::Command)
    }

    /// The groups of a result that has no rounds yet.
    pub fn groups(&self) -> Vec<Group> {
        self.contests.iter().map(Contest::group).collect()
    }
}

impl Contest {
    /// Waits for the verdicts on time.
    pub fn new(workload: Workload, subjects: Vec<Subject>) -> Self {
        Self {
            workload,
            subjects,
            awaited: vec![Metric::TimePerOp],
            optional: false,
        }
    }

    /// The subjects that can express the workload.
    fn runners(&self) -> impl Iterator<Item = &Subject> {
        let can_run = |subject: &&Subject| self.workload.check_subject(subject).is_ok();
        self.subjects.iter().filter(can_run)
    }

    fn sameness(&self, subject: &Subject) -> Option<String> {
        paths::sameness(&self.workload, &self.subjects[0], subject)
    }

    /// A sentence for each subject that takes its baseline's path.
    fn same_paths(&self) -> impl Iterator<Item = String> {
        self.subjects.iter().filter_map(|it| self.sameness(it))
    }

    fn group(&self) -> Group {
        let needs = self.workload.needs();
        let entry = |subject: &Subject| SubjectRecord {
            subject: subject.into(),
            peer: !subject.kind().is_ours(),
            blocks_loop: needs.disk > 0 && subject.blocks_on_files(),
            same_path: self.sameness(subject).is_some(),
            absence: (self.workload.check_subject(subject).err()).map(|error| Absence {
                cause: Cause::Unsupported,
                reason: error.to_string(),
            }),
            ..SubjectRecord::default()
        };
        Group {
            workload: self.workload.to_string(),
            description: self.workload.entry().summary.into(),
            may_be_paced: needs.paced || needs.load == Load::Client,
            whole_runs: needs.load == Load::Command,
            awaited: self.awaited.clone(),
            subjects: self.subjects.iter().map(entry).collect(),
            ..Group::default()
        }
    }
}

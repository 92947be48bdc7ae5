//! Comparing a run's subjects with another one of them.

use ringmark_workloads::Subject;

use super::{Goal, Group, RunResult, Stored};

impl RunResult {
    /// Makes `subject` the baseline of every workload that measured it. The error names the remedy.
    pub fn rebase(&mut self, subject: &Subject) -> Result<(), String> {
        if matches!(self.goal, Goal::Gate { .. })
            || self.inquiry.is_some()
            || !self.trials.is_empty()
        {
            return Err("--baseline applies only to a result of `run`; leave it out".into());
        }
        let name = Stored::from(subject);
        let rebased = self
            .groups
            .iter_mut()
            .filter_map(|group| group.rebase(&name));
        if rebased.count() == 0 {
            let measured = self.groups.iter().flat_map(|group| {
                group
                    .present()
                    .map(|at| group.subjects[at].subject.as_str())
            });
            let measured = Vec::from_iter(measured.collect::<std::collections::BTreeSet<_>>());
            return Err(format!(
                "this result did not measure {name}; give --baseline one of: {}",
                measured.join(" ")
            ));
        }
        Ok(())
    }
}

impl Group {
    fn rebase(&mut self, name: &Stored<Subject>) -> Option<()> {
        let chosen = self
            .present()
            .find(|&at| self.subjects[at].subject == *name)?;
        if chosen > 0 {
            // Only the former baseline is still known to share the new one's path.
            let shared = self.subjects[chosen].same_path;
            for (at, entry) in self.subjects.iter_mut().enumerate() {
                entry.same_path = shared && at == 0;
            }
        }
        self.subjects.swap(0, chosen);
        for round in self.pilot.iter_mut().chain(&mut self.rounds) {
            round.figures.resize(self.subjects.len(), None);
            round.figures.swap(0, chosen);
            for subject in round
                .order
                .iter_mut()
                .filter(|subject| [0, chosen].contains(subject))
            {
                *subject = chosen - *subject;
            }
        }
        // A subject leaves the rounds once its verdict is in, and a round without the baseline compares nothing.
        self.rounds.retain(|round| round.of(0).is_some());
        Some(())
    }
}

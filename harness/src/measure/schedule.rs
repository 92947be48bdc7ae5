//! Which workload gets the next round, and which of its subjects take part.

use std::time::Duration;

use ringmark_reports::{Cell, GateVerdict, Metric, Verdict};

use crate::analysis::gate::{BASE, HEAD, Judgement};
use crate::analysis::{Comparison, Rule};
use crate::result::{Goal, Group, RunResult};

/// Rounds for a subject that has nothing to be compared with.
const LONE_ROUNDS: usize = 11;
/// An interval is narrow when it spans less than this, or than a fifth of the difference found.
const NARROW: f64 = 0.02;
/// Rounds too few for an interval prove nothing, so such a workload gets this many shares of the time.
const SHARES_UNTIL_AN_INTERVAL: f64 = 3.0;
/// After a regression the other workloads get as long again, but at least this.
const GRACE: Duration = Duration::from_secs(10);

/// What a group still wants.
#[derive(Default)]
struct Want {
    /// The subjects of its next round: none when it is done.
    subjects: Vec<usize>,
    /// `None` while a verdict is open; then how many times too wide its widest interval is.
    width: Option<f64>,
    lacks_interval: bool,
    regressed: bool,
}

impl Want {
    fn shares(&self) -> f64 {
        match self.width {
            Some(width) => width,
            None if self.lacks_interval => SHARES_UNTIL_AN_INTERVAL,
            None => 1.0,
        }
    }
}

pub struct Schedule {
    wants: Vec<Want>,
    budget: Duration,
    /// A round that cannot end before this is not begun.
    end: Duration,
}

impl Schedule {
    pub fn new(result: &RunResult, budget: Duration) -> Self {
        let wants = result
            .groups
            .iter()
            .map(|group| want(result, group))
            .collect();
        Self {
            wants,
            budget,
            end: budget,
        }
    }

    /// Takes a group's new round into account.
    pub fn review(&mut self, result: &RunResult, index: usize) {
        self.wants[index] = want(result, &result.groups[index]);
    }

    pub fn out_of_time(&mut self) {
        self.end = Duration::ZERO;
    }

    /// Open verdicts come first and share the time, so that one hopeless workload starves
    /// no other. What is left goes to the widest intervals.
    pub fn next(&mut self, result: &RunResult, elapsed: Duration) -> Option<(usize, Vec<usize>)> {
        if self.wants.iter().any(|want| want.regressed) {
            self.end = self.end.min(self.budget).min(elapsed + elapsed.max(GRACE));
        }
        let left_s = self.end.saturating_sub(elapsed).as_secs_f64();
        let candidates = result.groups.iter().zip(&self.wants).enumerate();
        let candidates = candidates
            .filter(|(_, (group, want))| !want.subjects.is_empty() && fits(group, want, left_s))
            .map(|(index, (group, want))| {
                (
                    index,
                    (want.width.is_some(), group.spent_s() / want.shares()),
                )
            });
        let (index, _) =
            candidates.min_by(|(_, a), (_, b)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some((index, self.wants[index].subjects.clone()))
    }
}

/// A first round always runs. Later ones are expected to take each subject as long as the last.
fn fits(group: &Group, want: &Want, left_s: f64) -> bool {
    group
        .rounds
        .last()
        .or(group.pilot.as_ref())
        .is_none_or(|last| {
            let share = want.subjects.len() as f64 / last.order.len().max(1) as f64;
            last.took_s * share < left_s
        })
}

/// How many groups have their verdicts, and how many there are.
pub fn progress(result: &RunResult) -> (usize, usize) {
    let wants = result.groups.iter().map(|group| want(result, group));
    let decided = wants.filter(|want| want.subjects.is_empty() || want.width.is_some());
    (decided.count(), result.groups.len())
}

fn want(result: &RunResult, group: &Group) -> Want {
    let rule = Rule::of(result, group);
    if let Rule::Gate(rule) = rule {
        let judgement = Judgement::new(group, rule);
        return Want {
            subjects: if judgement.wants_rounds() {
                vec![BASE, HEAD]
            } else {
                Vec::new()
            },
            regressed: judgement.verdict() == GateVerdict::Regression,
            ..Want::default()
        };
    }
    let rivals = || {
        group
            .present()
            .skip(1)
            .map(|subject| (subject, Comparison::new(group, subject, rule)))
    };
    if rivals().next().is_none() {
        let subjects = if group.rounds.len() < LONE_ROUNDS {
            vec![0]
        } else {
            Vec::new()
        };
        return Want {
            subjects,
            ..Want::default()
        };
    }
    let is_open = |subject: usize, comparison: Comparison| {
        if let (Some(inquiry), false) = (&result.inquiry, group.rounds.is_empty()) {
            return crate::advice::wants_rounds(result, inquiry, group, subject);
        }
        let awaited = group
            .awaited
            .iter()
            .filter_map(|&metric| comparison.cell(metric));
        group.rounds.is_empty() || awaited.into_iter().any(|cell| can_be_decided(&cell))
    };
    let mut subjects: Vec<usize> = rivals()
        .filter(|&(subject, it)| is_open(subject, it))
        .map(|(subject, _)| subject)
        .collect();
    let lacks_interval = subjects.iter().any(|&subject| {
        let time = Comparison::new(group, subject, rule).cell(Metric::TimePerOp);
        time.is_none_or(|cell| cell.high.is_none())
    });
    let mut width = None;
    if subjects.is_empty() && result.goal == (Goal::Compare { narrow: true }) {
        let wide = rivals()
            .map(|(subject, it)| (subject, excess_width(it)))
            .filter(|(_, width)| *width > 1.0);
        let (wide, widths): (Vec<usize>, Vec<f64>) = wide.unzip();
        (subjects, width) = (wide, widths.into_iter().reduce(f64::max));
    }
    if !subjects.is_empty() {
        subjects.insert(0, 0);
    }
    Want {
        subjects,
        width,
        lacks_interval,
        regressed: false,
    }
}

fn can_be_decided(cell: &Cell) -> bool {
    cell.verdict == Verdict::Undecided && cell.p.is_some()
}

/// Above 1 while the interval on time is not narrow, or the p99 has no verdict.
fn excess_width(comparison: Comparison) -> f64 {
    let time = comparison.cell(Metric::TimePerOp).and_then(|cell| {
        let narrow = NARROW.max(cell.ratio?.ln().abs() / 5.0);
        Some((cell.high? / cell.low?).ln() / narrow)
    });
    let open_tail = comparison
        .cell(Metric::P99)
        .is_some_and(|cell| can_be_decided(&cell));
    time.unwrap_or(0.0).max(if open_tail { 2.0 } else { 0.0 })
}

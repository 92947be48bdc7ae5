//! Which workload of a comparison gets the next round, and which of its subjects take part.

use std::time::Duration;

use ringmark_reports::{Cell, Metric, Verdict};

use super::{Agenda, Booking, Purpose};
use crate::analysis::{Comparison, Rule};
use crate::result::{Goal, Group, RunResult};

/// Rounds for a subject that has nothing to be compared with.
const LONE_ROUNDS: usize = 11;
/// An interval is narrow when it spans less than this, or than a fifth of the difference found.
const NARROW: f64 = 0.02;
/// Rounds too few for an interval prove nothing, so such a workload gets this many shares of the time.
const SHARES_UNTIL_AN_INTERVAL: f64 = 3.0;

/// What a group still wants.
#[derive(Default)]
struct Want {
    /// The subjects of its next round: none when it is done.
    subjects: Vec<usize>,
    /// `None` while a verdict is open; then how many times too wide its widest interval is.
    width: Option<f64>,
    lacks_interval: bool,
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
        Self { wants, end: budget }
    }
}

impl Agenda for Schedule {
    fn review(&mut self, result: &RunResult, index: usize) {
        self.wants[index] = want(result, &result.groups[index]);
    }

    fn out_of_time(&mut self) {
        self.end = Duration::ZERO;
    }

    /// Open verdicts come first and share the time, so that one hopeless workload starves
    /// no other. What is left goes to the widest intervals.
    fn next(&mut self, result: &RunResult, elapsed: Duration) -> Option<Booking> {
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
        Some(Booking {
            group: index,
            subjects: self.wants[index].subjects.clone(),
            purpose: Purpose::Quick { operations: 0 },
        })
    }
}

/// A first round always runs. Later ones are expected to take each subject as long as the last.
fn fits(group: &Group, want: &Want, left_s: f64) -> bool {
    group.rounds.last().is_none_or(|last| {
        let share = want.subjects.len() as f64 / last.order.len().max(1) as f64;
        last.took_s * share < left_s
    })
}

/// Whether a group has its verdicts.
pub fn is_decided(result: &RunResult, group: &Group) -> bool {
    let want = want(result, group);
    want.subjects.is_empty() || want.width.is_some()
}

fn want(result: &RunResult, group: &Group) -> Want {
    let rule = Rule::of(result, group);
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

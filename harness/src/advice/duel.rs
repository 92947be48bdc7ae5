//! Two subjects on one workload: whether one is far enough ahead to be worth a change.
//!
//! Any margin has true differences beside it, which can fall either way. Three things keep the
//! advice steady. The margins lie well outside the few per cent by which equals differ. The side
//! is that of the estimate, since a bound also moves with the number of rounds. And the rounds go on
//! until the interval is clear of the margin, or else the advice calls it close. A close
//! call never displaces a Ring, and makes no exception for one load.

use std::borrow::Cow;

use ringmark_reports::{Cell, Evidence, Metric, Verdict};
use ringmark_workloads::{Load, WorkloadKind};

use super::queues::POLL;
use crate::analysis::{Comparison, Rule};
use crate::result::{Group, Question, Round, RunResult};
use crate::stats::{Interval, Paired, compare, median};

/// For throughput, or for CPU where the client sets the pace.
pub const MARGIN: f64 = 1.1;
/// For latency and CPU at a fixed rate, and between two Rings on storage: these drift from run to run.
pub const WIDE_MARGIN: f64 = 1.25;
/// For a p99.
pub const TAIL_MARGIN: f64 = 2.0;
/// The share of a margin by which an interval must clear it. A few lucky rounds then end nothing.
const CLEARANCE: f64 = 0.15;
/// Stalls shorter than this many nanoseconds are those of the machine, and are not weighed.
const NOTABLE_STALL_NS: f64 = 1e6;

/// Where a subject stands against the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lead {
    /// Proved better, and by the margin as far as can be told.
    Ahead,
    Behind,
    /// Within the margin.
    Level,
    /// Too little is known.
    Open,
}

/// The difference in one metric.
pub struct Gap {
    pub cell: Cell,
    pub evidence: Evidence,

    pub margin: f64,
    /// It overrules the rest when it is proved, and is too noisy to wait for otherwise.
    pub is_guard: bool,
    ratio: f64,
    interval: Interval,
    verdict: Verdict,
    /// More rounds narrow its interval.
    can_narrow: bool,
}

impl Gap {
    /// The other's figure, and the subject's.
    pub fn values(&self) -> [f64; 2] {
        [self.cell.value / self.evidence.ratio, self.cell.value]
    }

    pub fn lead(&self) -> Lead {
        let (Interval { low, high }, margin) = (self.interval, self.margin);
        if self.ratio <= 1.0 / margin && self.verdict == Verdict::Faster {
            Lead::Ahead
        } else if self.ratio >= margin && self.verdict == Verdict::Slower {
            Lead::Behind
        } else if self.is_guard || (low > margin.powi(-2) && high < margin.powi(2)) {
            Lead::Level
        } else {
            Lead::Open
        }
    }

    /// Whether the true ratio may lie close to this one.
    fn is_near(&self, ratio: f64) -> bool {
        let is_remote = self.is_guard && (self.ratio / ratio).ln().abs() > self.margin.ln() / 2.0;
        let room = self.margin.powf(CLEARANCE);
        self.interval.low < ratio * room && ratio / room < self.interval.high && !is_remote
    }

    fn is_sure(&self) -> bool {
        !self.can_narrow || !(self.is_near(self.margin) || self.is_near(1.0 / self.margin))
    }

    fn may_lead(&self) -> bool {
        self.lead() == Lead::Ahead || self.is_near(1.0 / self.margin)
    }
}

pub struct Duel<'a> {
    /// It gives the workload. The two subjects may be others than its own.
    pub question: &'a Question,
    pub group: &'a Group,
    /// The other and the subject, by their places in the group.
    pub sides: [usize; 2],
    /// The weightiest first.
    pub gaps: Vec<Gap>,
    /// The subject's operations a second.
    pub throughput: Option<f64>,
}

impl<'a> Duel<'a> {
    /// `None` if the two have shared no round.
    pub fn new(
        result: &RunResult,
        question: &'a Question,
        group: &'a Group,
        sides: [usize; 2],
    ) -> Option<Self> {
        group.pairs(sides[0], sides[1]).next()?;
        let rule = Rule::of(result, group);
        let (pair, subject) = with_baseline(group, sides);
        let comparison = Comparison::new(&pair, subject, rule);
        let mut duel = Self {
            question,
            group,
            sides,
            gaps: Vec::new(),
            throughput: None,
        };
        let times = group
            .figures(sides[1])
            .map(|it| it.value(Metric::TimePerOp));
        duel.throughput = median(times.flatten()).map(|time| 1e9 / time);
        let gaps = duel.measures().into_iter().filter_map(|(metric, margin)| {
            let is_guard = margin == TAIL_MARGIN && metric != question.metric;
            Some(Gap {
                is_guard,
                ..duel.gap(&comparison.cell(metric)?, margin, rule)?
            })
        });
        let is_notable = |gap: &Gap| {
            gap.evidence.metric != Metric::StallP99
                || gap.values().iter().any(|&stall| stall >= NOTABLE_STALL_NS)
        };
        duel.gaps = gaps.filter(is_notable).collect();
        duel.gaps.iter().any(|it| !it.is_guard).then_some(duel)
    }

    /// Each metric that is weighed, with its margin.
    fn measures(&self) -> Vec<(Metric, f64)> {
        let is_ring = |side: usize| {
            let subject = self.group.subjects[side].subject.spec();
            subject.is_ok_and(|it| it.queue() != Some(POLL))
        };
        let on_storage = (self.question.workload.spec())
            .is_ok_and(|it| it.needs().disk > 0 && it.kind() != WorkloadKind::CachedReads);
        let drifts = on_storage && self.sides.into_iter().all(is_ring);
        match self.question.metric {
            Metric::TimePerOp => vec![
                (Metric::StallP99, TAIL_MARGIN),
                (Metric::TimePerOp, if drifts { WIDE_MARGIN } else { MARGIN }),
            ],
            Metric::P50 => vec![
                (Metric::P99, TAIL_MARGIN),
                (Metric::P50, WIDE_MARGIN),
                (Metric::CpuPerOp, WIDE_MARGIN),
            ],
            other => vec![(other, TAIL_MARGIN)],
        }
    }

    fn gap(&self, cell: &Cell, margin: f64, rule: Rule) -> Option<Gap> {
        let ratio = cell.ratio.filter(|it| it.is_finite() && *it > 0.0)?;
        let [baseline, subject] = self
            .sides
            .map(|it| self.group.subjects[it].subject.to_string());
        let mut gap = Gap {
            cell: cell.clone(),
            verdict: cell.verdict,
            evidence: Evidence {
                workload: self.group.workload.clone(),
                subject,
                baseline,
                metric: cell.metric,
                ratio,
                low: cell.low,
                high: cell.high,
                verdict: cell.verdict,
                old_way: cell.old_way,
            },

            margin,
            is_guard: false,
            ratio,
            interval: Interval {
                low: cell.low.unwrap_or(0.0),
                high: cell.high.unwrap_or(f64::INFINITY),
            },
            can_narrow: cell.p.is_some(),
        };
        // A round has too few ticks for a p99, but its longest stalls still show which side has them.
        if let (Metric::StallP99, true, Rule::Compare { alpha }) = (cell.metric, cell.pooled, rule)
        {
            let stalls = (self.group.pairs(self.sides[0], self.sides[1]))
                .filter_map(|(other, own)| other.value(cell.metric).zip(own.value(cell.metric)));
            let rounds = Paired::new(stalls);
            (gap.ratio, gap.interval) = (rounds.ratio()?, rounds.interval(alpha));
            (gap.verdict, gap.can_narrow) =
                (compare(gap.interval, rule.tolerance(cell.metric)), true);
        }
        Some(gap)
    }

    /// The weightiest gap that is not level, or else the question's own.
    pub fn deciding(&self) -> &Gap {
        let telling = self.gaps.iter().find(|it| it.lead() != Lead::Level);
        telling.unwrap_or_else(|| self.main())
    }

    /// The gap in the question's own metric.
    pub fn main(&self) -> &Gap {
        let main = self.gaps.iter().find(|it| !it.is_guard);
        main.expect("a duel is not made of guards alone")
    }

    pub fn lead(&self) -> Lead {
        self.deciding().lead()
    }

    /// Whether it is ahead, with the whole interval clear of the margin.
    pub fn leads_clearly(&self) -> bool {
        self.lead() == Lead::Ahead && self.doubt().is_none()
    }

    /// Whether the subject is ahead, or more rounds could put it there.
    pub fn may_lead(&self) -> bool {
        let is_lost = |gap: &&Gap| gap.lead() == Lead::Behind && gap.is_sure();
        let mut undefeated = self.gaps.iter().take_while(|gap| !is_lost(gap));
        undefeated.any(Gap::may_lead)
    }

    /// Whether it is open, and the subject could yet turn out to be behind.
    pub fn may_trail_unproved(&self) -> bool {
        let gap = self.deciding();
        gap.lead() == Lead::Open && gap.interval.high > gap.margin
    }

    /// The gap that could still change the lead.
    pub fn doubt(&self) -> Option<&Gap> {
        let is_spent = |gap: &&Gap| gap.is_sure() && gap.lead() == Lead::Level;
        let first = self.gaps.iter().find(|gap| !is_spent(gap));
        first.filter(|gap| !gap.is_sure())
    }

    /// Whether the load client worked flat out for either side, which it then did not saturate.
    pub fn is_client_bound(&self) -> bool {
        let is_paced = |side: usize| {
            let paced = self.group.figures(side).filter(|it| it.paced).count();
            2 * paced >= self.group.figures(side).count()
        };
        let has_client =
            (self.question.workload.spec()).is_ok_and(|it| it.needs().load == Load::Client);
        has_client
            && self.question.metric == Metric::TimePerOp
            && self.sides.into_iter().any(is_paced)
    }
}

/// A group whose baseline is the first side, and the second side's place in it.
fn with_baseline(group: &Group, sides: [usize; 2]) -> (Cow<'_, Group>, usize) {
    if sides[0] == 0 {
        return (Cow::Borrowed(group), sides[1]);
    }
    let rounds = group.rounds.iter().map(|round| Round {
        figures: sides.map(|side| round.of(side).cloned()).into(),
        ..Round::default()
    });
    let pair = Group {
        subjects: sides.map(|side| group.subjects[side].clone()).into(),
        rounds: rounds.collect(),
        ..Group::default()
    };
    (Cow::Owned(pair), 1)
}

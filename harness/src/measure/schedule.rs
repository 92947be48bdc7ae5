//! Which workload of a comparison gets the next round, and which of its subjects take part.

use std::time::Duration;

use super::wants::{self, Need, Want};
use super::{Agenda, Booking, Purpose};
use crate::analysis::Rule;
use crate::result::{Group, RunResult};
use crate::stats::median;

/// A subject whose turns take this many times as long as the baseline's, and this long in a round,
/// has rounds of its own. It would cut the others' turns short, and use up their time.
const SLOW_FACTOR: f64 = 5.0;
const SLOW_ROUND_S: f64 = 0.3;

/// Subjects of one workload that share their next round.
struct Heat {
    group: usize,
    wants: Vec<Want>,
}

pub struct Schedule {
    /// By group.
    wants: Vec<Vec<Want>>,
    /// A round that cannot end before this is not begun.
    end: Duration,
}

impl Schedule {
    pub fn new(result: &RunResult, budget: Duration) -> Self {
        let wants = result.groups.iter().map(|group| wants::of(result, group));
        Self {
            wants: wants.collect(),
            end: budget,
        }
    }

    /// Each group's chosen wants, with the slow subjects apart.
    fn heats(&self, result: &RunResult, chosen: impl Fn(usize, &Want) -> bool) -> Vec<Heat> {
        let mut heats = Vec::new();
        for (group, wants) in self.wants.iter().enumerate() {
            let is_slow = |want: &Want| {
                want.round_s > SLOW_ROUND_S && has_long_turns(&result.groups[group], want.subject)
            };
            let wants = wants.iter().copied().filter(|want| chosen(group, want));
            let (slow, usual): (Vec<Want>, Vec<Want>) = wants.partition(is_slow);
            let all = slow.into_iter().map(|want| vec![want]).chain([usual]);
            let all = all.filter(|wants| !wants.is_empty());
            heats.extend(all.map(|wants| Heat { group, wants }));
        }
        heats
    }

    /// The cheapest open verdicts that the time left is expected to pay for, by group and subject.
    fn affordable(&self, result: &RunResult, mut left_s: f64) -> Vec<(usize, usize)> {
        let mut prices = Vec::new();
        for heat in self.heats(result, |_, want| is_open(want)) {
            let shared_s = heat.baseline_s(result) / heat.wants.len() as f64;
            for want in &heat.wants {
                if let Need::Verdict { rounds } = want.need {
                    prices.push((rounds * (want.round_s + shared_s), heat.group, want.subject));
                }
            }
        }
        prices.sort_by(|a, b| a.0.total_cmp(&b.0));
        let paid = prices.into_iter().map_while(|(price_s, group, subject)| {
            left_s -= price_s;
            (left_s >= 0.0).then_some((group, subject))
        });
        paid.collect()
    }
}

impl Agenda for Schedule {
    fn review(&mut self, result: &RunResult, index: usize) {
        self.wants[index] = wants::of(result, &result.groups[index]);
    }

    fn out_of_time(&mut self) {
        self.end = Duration::ZERO;
    }

    /// First every workload gets a round. Then the verdicts that can be afforded share the time, those
    /// without an interval first; then the other open ones, those that cannot even reach an interval
    /// last; and then the widest intervals.
    fn next(&mut self, result: &RunResult, elapsed: Duration) -> Option<Booking> {
        let left_s = self.end.saturating_sub(elapsed).as_secs_f64();
        let neediest = |chosen: &dyn Fn(usize, &Want) -> bool| {
            let heats = self.heats(result, chosen).into_iter();
            let fitting = heats.filter(|heat| heat.round_s(result) < left_s);
            fitting.min_by(|a, b| a.served_s(result).total_cmp(&b.served_s(result)))
        };
        let affordable = self.affordable(result, left_s);
        let is_paid = |group, want: &Want| affordable.contains(&(group, want.subject));
        // The price of a first interval is firm, and that of a near-tie is a guess.
        let is_new = |group: usize, want: &Want| {
            let group = &result.groups[group];
            group.figures(want.subject).count() < Rule::fewest_rounds(group.present().count())
        };
        let unmeasured = self.heats(result, |group, _| result.groups[group].rounds.is_empty());
        let heat = (unmeasured.into_iter().next())
            .or_else(|| neediest(&|group, want| is_paid(group, want) && is_new(group, want)))
            .or_else(|| neediest(&is_paid))
            .or_else(|| neediest(&|group, want| is_open(want) && !is_new(group, want)))
            .or_else(|| neediest(&|_, want| is_open(want)))
            .or_else(|| neediest(&|_, want| !is_open(want)))?;
        let rivals = heat.wants.iter().map(|want| want.subject);
        Some(Booking {
            group: heat.group,
            subjects: [0].into_iter().chain(rivals.filter(|&it| it > 0)).collect(),
            purpose: Purpose::Quick { operations: 0 },
        })
    }
}

impl Heat {
    /// What the baseline adds to the round, unless it is the one that wants it.
    fn baseline_s(&self, result: &RunResult) -> f64 {
        match self.wants[0].subject {
            0 => 0.0,
            _ => wants::round_s(&result.groups[self.group], 0),
        }
    }

    fn round_s(&self, result: &RunResult) -> f64 {
        self.baseline_s(result) + self.wants.iter().map(|want| want.round_s).sum::<f64>()
    }

    /// The time that its neediest subject's rounds have had. A wide interval makes it count for less.
    fn served_s(&self, result: &RunResult) -> f64 {
        let served_s = |want: &Want| {
            let rounds = result.groups[self.group].rounds.iter();
            let own = rounds.filter(|round| round.of(want.subject).is_some());
            let spent_s: f64 = own.map(|round| round.took_s).sum();
            match want.need {
                Need::Verdict { .. } => spent_s,
                Need::Precision { excess } => spent_s / excess,
            }
        };
        let each = self.wants.iter().map(served_s);
        each.fold(f64::INFINITY, f64::min)
    }
}

/// Only turns of one round are compared, as rounds differ in length.
fn has_long_turns(group: &Group, subject: usize) -> bool {
    let pairs = group.pairs(0, subject);
    let ratios =
        pairs.map(|(base, own)| own.elapsed_ns.get() as f64 / base.elapsed_ns.get() as f64);
    median(ratios).is_some_and(|ratio| ratio > SLOW_FACTOR)
}

fn is_open(want: &Want) -> bool {
    matches!(want.need, Need::Verdict { .. })
}

/// Whether a group has its verdicts.
pub fn is_decided(result: &RunResult, group: &Group) -> bool {
    !wants::of(result, group).iter().any(is_open)
}

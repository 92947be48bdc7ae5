//! Which evidence a gate gathers next: quick rounds, a sustained round, or more starts.

use std::time::Duration;

use ringmark_reports::Metric;

use super::sustained::Review;
use super::{Agenda, Booking, Purpose};
use crate::analysis::gate::{BASE, HEAD, Judgement, Terms, starts, sustained};
use crate::result::{Group, RunResult, Timeline};

/// After a regression the other workloads' quick rounds get as long again, but at least this.
const GRACE: Duration = Duration::from_secs(10);
/// Quick rounds that stay open give way to the sustained round after this share of the budget,
/// since what keeps them open may be a fault that only it can prove.
const QUICK_SHARE: f64 = 0.15;
/// Where a quick round takes longer than this, starts are counted with briefer ones.
const LONG_ROUND_S: f64 = 1.0;
/// Each side is measured for this share of a round, up to a limit.
const MEASURED_SHARE: f64 = 0.1;
const LONGEST_MEASURED_S: f64 = 0.1;
/// A round aims a little above the samples that a p99 needs.
const SAMPLES: f64 = 1200.0;
/// A pair that begins far apart is replaced, up to this many times running.
const MOST_DISCARDS: usize = 5;

pub struct Schedule {
    terms: Terms,
    /// What each group wants next, and whether it has regressed.
    wants: Vec<(Option<Purpose>, bool)>,
    quick_share_s: f64,
    end: Duration,
}

impl Schedule {
    pub fn new(result: &RunResult, terms: Terms, budget: Duration) -> Self {
        let mut schedule = Self {
            terms,
            wants: vec![(None, false); result.groups.len()],
            quick_share_s: budget.as_secs_f64() * QUICK_SHARE / result.groups.len() as f64,
            end: budget,
        };
        (0..result.groups.len()).for_each(|index| schedule.review(result, index));
        schedule
    }

    fn want(&self, group: &Group, judgement: &Judgement) -> Option<Purpose> {
        let quick = Purpose::Quick {
            // Short rounds prove a slowdown sooner, and a failure needs no p99.
            operations: match judgement.leans_to_failure() {
                true => operations_worth_a_start(group),
                false => operations_worth_a_start(group).max(operations_for_a_p99(group)),
            },
        };
        let long = group
            .rounds
            .last()
            .is_some_and(|it| it.took_s > LONG_ROUND_S && !group.whole_runs);
        let start = if long { Purpose::Start } else { quick };
        let sustained = (judgement.sustained.as_ref())
            .filter(|it| it.is_open())
            .map(|it| Purpose::Sustained(it.load));
        let starts = judgement.starts.as_ref().filter(|it| it.is_open());
        let had_its_share = group.spent_s() > self.quick_share_s;
        match (judgement.wants_quick_rounds(), starts, sustained) {
            (true, _, Some(sustained)) if had_its_share => Some(sustained),
            (true, ..) => Some(quick),
            (_, Some(starts), _) if starts.leans() => Some(start),
            (_, _, Some(sustained)) => Some(sustained),
            (_, Some(_), _) => Some(start),
            (false, None, None) => None,
        }
    }
}

impl Agenda for Schedule {
    fn next(&mut self, result: &RunResult, elapsed: Duration) -> Option<Booking> {
        let failed = self.wants.iter().any(|&(_, regressed)| regressed);
        if failed {
            self.end = self.end.min(elapsed + elapsed.max(GRACE));
        }
        let left_s = self.end.saturating_sub(elapsed).as_secs_f64();
        let wants = self.wants.iter().zip(&result.groups).enumerate();
        let possible = wants.filter_map(|(index, (&(purpose, _), group))| {
            let purpose = purpose?;
            let last = group.rounds.last();
            let fits = group.pilot.is_none() || last.map_or(0.0, |it| it.took_s) < left_s;
            let quick = matches!(purpose, Purpose::Quick { .. });
            let rank = (!quick, group.spent_s());
            (fits && (quick || !failed)).then_some((rank, index, purpose))
        });
        let (_, group, purpose) =
            possible.min_by(|(a, ..), (b, ..)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        Some(Booking {
            group,
            subjects: vec![BASE, HEAD],
            purpose,
        })
    }

    fn review(&mut self, result: &RunResult, index: usize) {
        let group = &result.groups[index];
        let judgement = Judgement::new(group, self.terms);
        self.wants[index] = match judgement.has_failed() {
            true => (None, true),
            false => (self.want(group, &judgement), false),
        };
    }

    fn out_of_time(&mut self) {
        self.end = Duration::ZERO;
    }
}

/// Where starting and warming take most of a round, measuring for longer makes it more precise at
/// little cost.
fn operations_worth_a_start(group: &Group) -> u64 {
    let operations = group.rounds.last().and_then(|round| {
        let times = round
            .figures
            .iter()
            .flatten()
            .filter_map(|it| it.value(Metric::TimePerOp));
        let worth_s = (round.took_s * MEASURED_SHARE).min(LONGEST_MEASURED_S);
        Some(worth_s * 1e9 / times.reduce(f64::max)?)
    });
    operations.unwrap_or(0.0) as u64
}

/// Not every operation gives a sample, so this goes by the last round.
fn operations_for_a_p99(group: &Group) -> u64 {
    let last = group.rounds.last().or(group.pilot.as_ref());
    let sides = last
        .into_iter()
        .flat_map(|round| round.figures.iter().flatten());
    let needs = sides.filter_map(|figures| {
        let samples = figures.latency.as_ref()?.samples().max(1);
        Some((SAMPLES * figures.operations.get() as f64 / samples as f64) as u64)
    });
    needs.max().unwrap_or(0)
}

/// Looks at a sustained round in progress. `discards` pairs came just before it.
pub fn review(group: &Group, timelines: &[Timeline], terms: Terms, discards: usize) -> Review {
    let pair = [&timelines[BASE], &timelines[HEAD]];
    let turns = pair[BASE].turns.len();
    // Bad starts are counted elsewhere. Here one would be taken for a fault, or hide one.
    if turns == starts::OPENING_TURNS
        && discards < MOST_DISCARDS
        && starts::began_badly(group, pair, terms)
    {
        return Review::Discard;
    }
    // A look reads the whole timeline, so they grow rarer.
    let interval = 10.max(turns.next_power_of_two() / 32);
    if turns.is_multiple_of(interval) && sustained::has_shown_enough(group, pair, terms) {
        return Review::End;
    }
    Review::GoOn
}

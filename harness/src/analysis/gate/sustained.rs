//! What sustained rounds prove. One pair of processes is a poor sample, so a fault must come back
//! in a fresh pair to fail the gate, and once seen it must stay away from two for a pass.

use std::mem::discriminant;
use std::time::Duration;

use ringmark_reports::GateVerdict;

use super::{BASE, HEAD, Terms};
use crate::analysis::timeline::{Sign, signs};
use crate::analysis::{Comparison, Rule};
use crate::result::{Group, Timeline};
use crate::stats::GateRule;

/// The strength, in standard errors, that two rounds must reach together, and that more must.
const STRENGTH_OF_TWO: f64 = 3.3;
const STRENGTH_OF_MORE: f64 = 2.8;
/// No round is cut short before it has this many turns.
const FEWEST_TURNS: usize = 40;

pub struct SustainedCheck {
    /// What each side gets in a round.
    pub load: Duration,
    pub rounds: usize,
    /// Those that had all of their load.
    pub whole: usize,
    /// Each kind of fault that was seen, in the order in which they explain one another.
    pub suspicions: Vec<Suspicion>,
    pub verdict: GateVerdict,
}

pub struct Suspicion {
    /// From the round that showed it most clearly.
    pub sign: Sign,
    /// The rounds that showed it.
    pub rounds: usize,
    pub verdict: GateVerdict,
}

/// What one round showed.
struct Reading {
    whole: bool,
    signs: Vec<Sign>,
}

impl Reading {
    fn new(pair: [&Timeline; 2], group: &Group, rule: GateRule) -> Self {
        let by_cpu = Comparison::new(group, HEAD, Rule::Gate(rule)).judged_by_cpu();
        let whole = pair.iter().all(|side| side.whole);
        let mut signs = signs(pair, rule.tolerance, by_cpu);
        // A round in progress is looked at again and again, so a faint sign would come by chance.
        signs.retain(|sign| whole || (sign.gross && pair[BASE].turns.len() >= FEWEST_TURNS));
        Self { whole, signs }
    }
}

fn readings(group: &Group, rule: GateRule) -> Vec<Reading> {
    let [base, head] = [BASE, HEAD].map(|side| &group.subjects[side].sustained);
    let pairs = base.iter().zip(head);
    (pairs.map(|(base, head)| Reading::new([base, head], group, rule))).collect()
}

impl SustainedCheck {
    pub(super) fn new(group: &Group, rule: GateRule, load: Duration) -> Self {
        let readings = readings(group, rule);
        let whole = readings.iter().filter(|reading| reading.whole).count();
        let suspicions = suspicions(&readings);
        let covered = match whole {
            0 => GateVerdict::Inconclusive,
            _ => GateVerdict::Pass,
        };
        Self {
            load,
            rounds: readings.len(),
            whole,
            verdict: super::worst(suspicions.iter().map(|it| it.verdict).chain([covered])),
            suspicions,
        }
    }

    pub fn is_open(&self) -> bool {
        self.verdict == GateVerdict::Inconclusive
    }

    pub(super) fn looks_gross(&self) -> bool {
        let mut open = self.suspicions.iter();
        open.any(|it| it.sign.gross && it.verdict == GateVerdict::Inconclusive)
    }
}

fn suspicions(readings: &[Reading]) -> Vec<Suspicion> {
    let mut all: Vec<&Sign> = readings.iter().flat_map(|it| &it.signs).collect();
    all.sort_by(|a, b| {
        (a.fault.rank().cmp(&b.fault.rank())).then(b.strength.total_cmp(&a.strength))
    });
    let alike = |a: &Sign, b: &Sign| discriminant(&a.fault) == discriminant(&b.fault);
    let judge = |signs: &[&Sign]| {
        let lacks_it = |it: &&Reading| it.whole && !it.signs.iter().any(|it| alike(it, signs[0]));
        let (with, without) = (signs.len(), readings.iter().filter(lacks_it).count());
        let strength =
            signs.iter().map(|it| it.strength).sum::<f64>() / ((with + without) as f64).sqrt();
        let verdict = match with {
            _ if without > with => GateVerdict::Pass,
            _ if without == with => GateVerdict::Inconclusive,
            2 if strength >= STRENGTH_OF_TWO => GateVerdict::Regression,
            3.. if strength >= STRENGTH_OF_MORE => GateVerdict::Regression,
            _ => GateVerdict::Inconclusive,
        };
        Suspicion {
            sign: signs[0].clone(),
            rounds: with,
            verdict,
        }
    };
    all.chunk_by(|a, b| alike(a, b)).map(judge).collect()
}

/// Whether a round in progress proves a fault, or is the first to show a gross one.
pub fn has_shown_enough(group: &Group, pair: [&Timeline; 2], terms: Terms) -> bool {
    let current = Reading::new(pair, group, terms.rule);
    if current.signs.is_empty() {
        return false;
    }
    let mut readings = readings(group, terms.rule);
    let first = readings.iter().all(|reading| reading.signs.is_empty());
    readings.push(current);
    first || (suspicions(&readings).iter()).any(|it| it.verdict == GateVerdict::Regression)
}

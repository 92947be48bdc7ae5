//! Where several results agree, where they do not, and what could not be compared.

use super::{Fleet, Pairing};
use crate::figures::count;
use crate::text::{list, literal, unique};
use crate::{Answer, Change, Place, Verdict};

const MOST_LINES: usize = 6;

/// In the order of their importance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Accord {
    /// The verdicts that were reached are not all alike.
    Differs,
    /// An undecided estimate lies on the other side of the baseline from a proved difference.
    Leans,
    Agrees,
    /// Fewer than two results have a verdict.
    Undecided,
    /// Only one result has the comparison.
    Alone,
}

impl Pairing<'_> {
    fn accord(&self) -> Accord {
        let changes = Vec::from_iter(self.changes(None).map(|(.., change)| change));
        let (open, decided): (Vec<Change>, Vec<Change>) =
            (changes.iter()).partition(|it| it.verdict() == Verdict::Undecided);
        let opposes = |open: &Change| {
            decided
                .iter()
                .any(|it| match (it.verdict(), open.cell.ratio) {
                    (Verdict::Faster, Some(ratio)) => ratio > 1.0,
                    (Verdict::Slower, Some(ratio)) => ratio < 1.0,
                    _ => false,
                })
        };
        match unique(decided.iter().map(|it| it.tag())).len() {
            _ if changes.len() < 2 => Accord::Alone,
            2.. => Accord::Differs,
            _ if open.iter().any(opposes) => Accord::Leans,
            _ if decided.len() < 2 => Accord::Undecided,
            _ => Accord::Agrees,
        }
    }
}

impl Fleet<'_> {
    /// A count of every comparison, and then those that matter most.
    pub fn answers(&self) -> Vec<Answer> {
        let accords = self.pairings.iter().map(Pairing::accord);
        let mut accords = Vec::from_iter(accords.zip(0..));
        accords.sort();
        let shown = accords.iter().take(MOST_LINES);
        let lines = shown.filter_map(|&(accord, index)| self.line(accord, index));
        let mut answers = Vec::from_iter(lines);
        answers.insert(
            0,
            self.tally(&Vec::from_iter(accords.iter().map(|it| it.0))),
        );
        answers
    }

    fn tally(&self, accords: &[Accord]) -> Answer {
        let parts = |kinds: &[(Accord, &str)]| {
            let parts = kinds.iter().filter_map(|(kind, words)| {
                let number = accords.iter().filter(|it| *it == kind).count();
                (number > 0).then(|| words.replace('#', &number.to_string()))
            });
            list(&Vec::from_iter(parts))
        };
        let compared = parts(&[
            (Accord::Agrees, "agree in #"),
            (Accord::Differs, "differ in #"),
        ]);
        let left_out = parts(&[
            (
                Accord::Leans,
                "# in which an undecided result leans the other way",
            ),
            (Accord::Undecided, "# decided in fewer than two results"),
            (Accord::Alone, "# measured in one result only"),
        ]);
        let mut text = match compared.as_str() {
            "" => "the verdicts can be compared in none.".into(),
            _ => format!("the verdicts {compared}."),
        };
        if !left_out.is_empty() {
            text += &format!(" That leaves out {left_out}.");
        }
        if accords.iter().all(|it| *it == Accord::Alone) {
            text += " Give each run the same workloads and subjects.";
        }
        Answer {
            topic: count(accords.len(), "comparison"),
            text,
            tag: "in all",
            verdict: Verdict::Baseline,
            evidence: Place::Overview,
        }
    }

    fn line(&self, accord: Accord, index: usize) -> Option<Answer> {
        let (tag, verdict) = match accord {
            Accord::Differs => ("differ", Verdict::Baseline),
            Accord::Leans => ("in doubt", Verdict::Undecided),
            Accord::Agrees => ("agree", Verdict::Baseline),
            Accord::Undecided | Accord::Alone => return None,
        };
        let pairing = &self.pairings[index];
        let sides = pairing.changes(None).map(|(result, _, change)| {
            let amount = match (change.is_a_difference(), change.grounds()) {
                (true, Some(grounds)) => {
                    format!(" ({} {}, {grounds})", change.words(), change.noun())
                }
                (false, Some(grounds)) if change.verdict() != Verdict::Same => {
                    format!(" ({grounds})")
                }
                _ => String::new(),
            };
            let result = literal(&self.results[result]);
            format!("{} in {result}{amount}", change.standing())
        });
        Some(Answer {
            topic: pairing.workload.clone(),
            text: format!(
                "against {}, {} is {}.",
                pairing.baseline,
                pairing.subject,
                Vec::from_iter(sides).join("; ")
            ),
            tag,
            verdict,
            evidence: Place::Comparison(index),
        })
    }
}

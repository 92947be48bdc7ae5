//! What a run found.

mod export;
mod text;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Case;

/// The verdict of every case on every subject that it applies to. `Display` gives the report for people.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The subjects, in the order given.
    pub columns: Vec<Column>,
    /// Case by case.
    pub cells: Vec<Cell>,
    /// How long the run took.
    pub time: Duration,
}

/// A subject of a [`Matrix`].
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name.
    pub subject: String,
    /// Only the groups whose paths depend on capabilities ran on it.
    pub is_variant: bool,
    /// Why it cannot run on this machine. All its cells are then skips.
    pub unavailable: Option<String>,
}

/// One case on one subject.
#[derive(Clone, Debug)]
pub struct Cell {
    /// The case.
    pub case: Case,
    /// The subject's name.
    pub subject: String,
    /// How it went.
    pub verdict: Verdict,
    /// How long its process lived.
    pub time: Duration,
    /// The command that runs it again.
    pub repeat: String,
}

/// How a case went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// The rule held, and nothing leaked.
    Pass,
    /// It did not.
    Fail(Failure),
    /// It could not be checked here, for this reason.
    Skip(String),
}

/// A breach of the contract.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// What the contract asks for.
    pub expected: String,
    /// What happened.
    pub seen: String,
    /// The source line of the check.
    pub place: Option<String>,
}

/// How many cells had each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[allow(missing_docs, reason = "one count for each verdict")]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    /// Counts these cells.
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Self {
        let mut tally = Self::default();
        for cell in cells {
            *match cell.verdict {
                Verdict::Pass => &mut tally.passed,
                Verdict::Fail(_) => &mut tally.failed,
                Verdict::Skip(_) => &mut tally.skipped,
            } += 1;
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            passed,
            failed,
            skipped,
        } = self;
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}

impl Matrix {
    /// Counts all cells.
    pub fn tally(&self) -> Tally {
        Tally::of(&self.cells)
    }

    /// The cells of the subject with this name.
    pub fn cells_of<'a>(&'a self, subject: &'a str) -> impl Iterator<Item = &'a Cell> {
        self.cells
            .iter()
            .filter(move |cell| cell.subject == subject)
    }

    /// How many different cases passed on some subject and failed on none.
    pub fn distinct_passes(&self) -> usize {
        let ids = |is_wanted: fn(&Verdict) -> bool| -> BTreeSet<String> {
            let cells = self.cells.iter().filter(|cell| is_wanted(&cell.verdict));
            cells.map(|cell| cell.case.id()).collect()
        };
        let failed = ids(|verdict| matches!(verdict, Verdict::Fail(_)));
        ids(|verdict| *verdict == Verdict::Pass)
            .difference(&failed)
            .count()
    }
}

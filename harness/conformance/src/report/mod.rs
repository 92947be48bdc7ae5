//! What a run found.

mod text;

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
pub(crate) use text::explain;

use crate::{CaseOutcome, CaseStatus, Tally};

/// The outcome of every case on every subject that it applies to. `Display` gives the report for people.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The subjects, in the order given.
    pub columns: Vec<Column>,
    /// Case by case.
    pub cells: Vec<CaseOutcome>,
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

impl Matrix {
    /// Counts all cells.
    pub fn tally(&self) -> Tally {
        Tally::of(&self.cells)
    }

    /// The cells of the subject with this name.
    pub fn cells_of<'a>(&'a self, subject: &'a str) -> impl Iterator<Item = &'a CaseOutcome> {
        self.cells
            .iter()
            .filter(move |cell| cell.subject == subject)
    }

    /// How many different cases passed on some subject and failed on none.
    pub fn distinct_passes(&self) -> usize {
        let ids = |status| -> BTreeSet<&str> {
            let cells = self.cells.iter().filter(|cell| cell.status == status);
            cells.map(|cell| cell.id.as_str()).collect()
        };
        (&ids(CaseStatus::Pass) - &ids(CaseStatus::Fail)).len()
    }

    /// `{"cases": [{"id", "subject", "status", …}], "subjects": […], "summary": {…}}`
    pub fn to_json(&self) -> Value {
        let case = |cell: &CaseOutcome| {
            let mut case = json!(cell);
            if cell.status == CaseStatus::Skip {
                case["reason"] = cell.detail.as_str().into();
            }
            case
        };
        let subject = |column: &Column| json!({"name": column.subject, "variant": column.is_variant, "unavailable": column.unavailable});
        let mut summary = json!(self.tally());
        summary["distinct"] = self.distinct_passes().into();
        summary["seconds"] = self.time.as_secs_f64().into();
        json!({
            "complete": true,
            "cases": self.cells.iter().map(case).collect::<Value>(),
            "subjects": self.columns.iter().map(subject).collect::<Value>(),
            "summary": summary,
        })
    }
}

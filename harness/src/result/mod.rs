//! The result file: everything that was measured, and nothing that was concluded.
//!
//! Version 1 must open in every later release, so fields may only be added, with defaults.
//! Subjects and workloads are stored as text, which stays readable when their grammar changes.
//! docs/result-format.md describes every field.

mod baseline;
mod buckets;
mod distribution;
mod figures;
mod file;
mod inquiry;
mod limits;
mod placement;
mod stored;
mod timeline;

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

pub use ringmark_schema::Machine;
use ringmark_schema::{Cause, GateVerdict, Metric};
use ringmark_workloads::{Plant, Subject};
use serde::{Deserialize, Serialize};

pub use distribution::Distribution;
pub use figures::{Figures, Note};
pub use file::{load, save};
pub use inquiry::{ClaimName, Inquiry, Question, Topic};
pub use placement::Placement;
pub use stored::Stored;
pub use timeline::{Moment, Timeline};

use crate::stats::Tolerance;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: Ending,
    pub goal: Goal,
    pub setup: Setup,
    pub machine: Machine,
    /// Summed over a gate and its resumptions.
    pub elapsed_s: f64,
    pub warnings: Vec<String>,
    pub groups: Vec<Group>,
    /// The gates that `calibrate` ran. Their rounds are pooled in `groups`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trial>,
    /// What `advise` asked of the groups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inquiry: Option<Inquiry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    /// Saved on the way, by a run that was still going or was killed.
    Running,
    Finished,
    Interrupted,
    Failed {
        reason: String,
    },
}

/// What the rounds are for, which decides when they stop and how they are judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Goal {
    /// Compare each subject with its baseline. With `narrow`, spare budget narrows the intervals.
    Compare { narrow: bool },
    /// Each group holds a base and a head.
    Gate { tolerance: Tolerance },
}

/// The choices that shape the rounds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// The words of the command that repeats the run.
    pub command: Vec<String>,
    pub label: Option<String>,
    /// Seconds since 1970.
    pub started: u64,
    pub seed: u64,
    #[serde(flatten)]
    pub placement: Placement,
    #[serde(with = "ringmark_workloads::any_path")]
    pub dir: PathBuf,
    /// How many times longer than usual the slices are.
    pub stretch: u32,
    pub warm_up_s: Option<f64>,
    /// Each subject's load in a sustained round. A gate that has none, not even zero, is one of
    /// quick rounds alone: one in format 1, or a trial of `calibrate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sustain_s: Option<f64>,
    /// The size and time of each file that a subject runs from, so that `--resume` sees a change.
    pub programs: BTreeMap<String, String>,
    /// The workloads' parameters that were given several values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub swept: Vec<String>,
}

/// One workload with the subjects that take turns on it. The first subject is the baseline.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    pub workload: String,
    pub description: String,
    /// The fingerprint of the workload's code, on which all workers must agree.
    pub definition: Option<String>,
    /// Whether a load client or a clock may set the pace.
    pub may_be_paced: bool,
    /// The requests a second that a `rate` in per cent came to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<u64>,
    /// Its subjects are commands, and a round is one whole run of each.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_runs: bool,
    /// The metrics whose verdicts a comparison waits for.
    pub awaited: Vec<Metric>,
    pub subjects: Vec<SubjectRecord>,
    /// A gate's first, uncounted round, which finds the warm-up and the length that the others need.
    pub pilot: Option<Round>,
    pub rounds: Vec<Round>,
    /// A gate's brief rounds, which count only as starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starts: Vec<Round>,
    /// Rounds that were run again because a subject used CPU off its turn.
    pub repeated: usize,
}

/// A subject in a group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SubjectRecord {
    pub subject: Stored<Subject>,
    /// The interface that really ran.
    pub backend: String,
    /// Why it passed over its first choice of backend.
    pub fallback: Option<String>,
    /// A whole other runtime, not our fibers on one of our queues.
    pub peer: bool,
    /// Its file calls hold up its loop in this workload.
    pub blocks_loop: bool,
    /// It is known to do this workload in the same way as the baseline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_path: bool,
    /// It would not keep still, so it is stopped between its turns.
    pub suspended: bool,
    /// The load that an outside program was found to need before it stops getting faster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warm_up_s: Option<f64>,
    /// It needed more than the budget allowed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub still_warming: bool,
    /// Its sustained rounds. In a gate, those of the base and the head are pairs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sustained: Vec<Timeline>,
    pub absence: Option<Absence>,
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Absence {
    pub cause: Cause,
    pub reason: String,
}

/// The system calls of one untimed slice, counted from outside after a gate has failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trace {
    Counted {
        operations: NonZeroU64,
        calls: BTreeMap<String, u64>,
    },
    Refused {
        reason: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    /// Since the start of the run.
    pub at_s: f64,
    pub took_s: f64,
    /// It gives the payloads and the order of every turn.
    pub seed: u64,
    pub turns: u32,
    /// The subjects, by index, in the order in which they were started.
    pub order: Vec<usize>,
    /// One for each subject of the group; none for those left out.
    pub figures: Vec<Option<Figures>>,
}

/// One gate run by `calibrate`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub workload: String,
    /// The slowdown that was planted in the head, if any.
    pub planted: Option<Tolerance>,
    /// It was a whole gate, and not one of quick rounds alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    /// The fault that was planted in a whole gate's head, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Plant>,
    pub verdict: GateVerdict,
    pub rounds: usize,
    pub took_s: f64,
}

impl RunResult {
    /// A result that has no rounds yet.
    pub fn new(goal: Goal, setup: Setup, groups: Vec<Group>) -> Self {
        let (machine, warnings, trials) = Default::default();
        Self {
            ending: Ending::Running,
            goal,
            setup,
            machine,
            elapsed_s: 0.0,
            warnings,
            groups,
            trials,
            inquiry: None,
        }
    }
}

impl Setup {
    pub fn sustain(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.sustain_s?).ok()
    }
}

impl Round {
    pub fn of(&self, subject: usize) -> Option<&Figures> {
        self.figures.get(subject)?.as_ref()
    }
}

impl Group {
    /// The subjects that are not absent, by index.
    pub fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.subjects.len()).filter(|&subject| self.subjects[subject].absence.is_none())
    }

    /// A subject's figures in each round that it took part in.
    pub fn figures(&self, subject: usize) -> impl Iterator<Item = &Figures> {
        self.rounds
            .iter()
            .filter_map(move |round| round.of(subject))
    }

    /// The figures of two subjects in each round that they shared.
    pub fn pairs(&self, first: usize, second: usize) -> impl Iterator<Item = (&Figures, &Figures)> {
        self.rounds
            .iter()
            .filter_map(move |round| round.of(first).zip(round.of(second)))
    }

    /// The time that its quick rounds and starts have taken.
    pub fn spent_s(&self) -> f64 {
        self.pilot
            .iter()
            .chain(&self.rounds)
            .chain(&self.starts)
            .map(|round| round.took_s)
            .sum()
    }
}

//! What `advise` found before it measured, and what it then asked of the measurements.

use ringmark_engine::spec::{Capability, QueueSpec};
use ringmark_schema::{CaseOutcome, Metric};
use ringmark_workloads::{Subject, Workload};
use serde::{Deserialize, Serialize};

use super::Stored;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inquiry {
    /// Why io_uring cannot be used here, and the remedy.
    pub io_uring_refusal: Option<String>,
    /// The file system under `--dir`, if it keeps its files in memory.
    pub memory_file_system: Option<String>,
    /// A group that takes this long beyond the usual rounds is left undecided, so that it does not hold up the advice.
    pub overtime_s: f64,
    pub conformance: Vec<CaseOutcome>,
    pub questions: Vec<Question>,
}

/// One cell, and what it is evidence for. It names a group by its workload and baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub topic: Topic,
    pub workload: Stored<Workload>,
    pub baseline: Stored<Subject>,
    pub subject: Stored<Subject>,
    pub metric: Metric,
}

impl Question {
    /// The subject's queue, unless this build does not know it.
    pub fn queue(&self) -> Option<QueueSpec> {
        self.subject.spec().ok()?.queue()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// A Ring against the Poll queue on socket-bound work.
    Sockets,
    /// A Ring with Files against the Poll queue on file-bound work.
    Files,
    /// The Poll queue with an embedded Ring against the plain one, on socket-bound work.
    Embedding,
    /// The thread backend against the Poll queue on socket-bound work.
    FallbackSockets,
    /// The thread backend against the native one on file-bound work.
    FallbackFiles,
    /// The Ring against itself with this capability switched.
    Capability {
        name: String,
        subject_has_it: bool,
    },
    /// DirectData against the system call first, when each operation costs this much more.
    OpCost {
        nanos: u64,
    },
    Claim(ClaimName),
}

impl Topic {
    pub fn switching(capability: Capability, on: bool) -> Self {
        Self::Capability {
            name: capability.name().into(),
            subject_has_it: on,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimName {
    ParOnSockets,
    AheadOnPipes,
    AheadOnFsync,
    AheadOnSelects,
    DirectLoses,
    CachedReadsLose,
    ThreadsBehind,
    OneShotRuins,
    MultishotCures,
}

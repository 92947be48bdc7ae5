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
    /// Whether io_uring can defer its task work here, as the Ring then has it do. None without io_uring.
    #[serde(default)]
    pub defers_task_work: Option<bool>,
    /// How long a group may take beyond the usual rounds. It is raised once every question has had those.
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
    /// Its workload is that of the question before, under a lighter load.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lighter: bool,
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
    /// A candidate against the Poll queue on requests that use files.
    Service,
    /// The same on socket-bound work.
    Sockets,
    /// The same on file-bound work. Format 1 set the thread backend against the native one instead.
    #[serde(alias = "fallback_files")]
    Files,
    /// In format 1, the Poll queue with an embedded Ring against the plain one, on socket-bound work.
    Embedding,
    /// The thread backend against the Poll queue on socket-bound work, where it is no candidate.
    FallbackSockets,
    /// The Ring against itself with this capability forced on or off.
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

//! The limits of a machine, and how a default workload is made to fit them.

use ringmark_workloads::{SliceShape, Workload};

use crate::sys::{facts, limits};

/// For our own files, and for the pipes and log of each subject.
const SPARE_DESCRIPTORS: u64 = 64;
const DESCRIPTORS_PER_SUBJECT: u64 = 4;
/// A process's own memory, and what a descriptor takes in the kernel and in its task's stack.
const MEMORY_PER_PROCESS: u64 = 4 << 20;
const MEMORY_PER_DESCRIPTOR: u64 = 12 << 10;

/// `None` is no limit, or none that the system tells.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub cpus: Vec<usize>,
    pub descriptors: Option<u64>,
    pub backlog: Option<u64>,
    /// In bytes.
    pub memory: Option<u64>,
    /// The largest file that may be written, in bytes.
    pub file_size: Option<u64>,
}

/// Which parameter a limit stands against, and the sentence that says so.
struct Obstacle {
    remedy: Remedy,
    reason: String,
}

enum Remedy {
    None,
    /// A lower count may fit.
    Fewer,
    SmallerFile,
}

impl Limits {
    pub fn here(cpus: &[usize]) -> Self {
        Self {
            cpus: cpus.to_vec(),
            descriptors: limits::most_descriptors(),
            backlog: facts::backlog_limit(),
            memory: facts::usable_memory(),
            file_size: limits::largest_file(),
        }
    }

    /// Why the workload cannot run as it is with this many subjects.
    pub fn refusal(&self, workload: &Workload, subjects: usize) -> Option<String> {
        Some(self.obstacle(workload, subjects)?.reason)
    }

    /// The workload, halved as often as the limits demand, if it can fit at all.
    pub fn fit(&self, workload: &Workload, subjects: usize) -> Option<Workload> {
        let mut scaled = workload.clone();
        while let Some(obstacle) = self.obstacle(&scaled, subjects) {
            scaled = match obstacle.remedy {
                Remedy::None => None,
                Remedy::Fewer => scaled.with_half_the_concurrency(),
                Remedy::SmallerFile => scaled.with_half_the_file(),
            }?;
        }
        Some(scaled)
    }

    /// What to tell the user of a workload that was refused for this reason.
    pub fn notice(fitted: Option<&Workload>, refusal: &str) -> String {
        match fitted {
            Some(scaled) => format!("scaled down to {scaled}: {refusal}"),
            None => format!("left out: {refusal}"),
        }
    }

    fn obstacle(&self, workload: &Workload, subjects: usize) -> Option<Obstacle> {
        let needs = workload.needs();
        let obstacle = |remedy, reason| Some(Obstacle { remedy, reason });
        let short_of = |limit: Option<u64>, needed| limit.filter(|&limit| limit < needed);
        if let Err(error) = super::preflight::cpus(workload, &self.cpus) {
            return obstacle(Remedy::None, error.to_string());
        }
        let needed = descriptors(workload, subjects);
        if let Some(limit) = short_of(self.descriptors, needed) {
            return obstacle(Remedy::Fewer, too_few_descriptors(workload, needed, limit));
        }
        let burst = workload.concurrency().unwrap_or_default();
        if let (SliceShape::Burst, Some(limit)) = (needs.slices, short_of(self.backlog, burst)) {
            let reason = format!(
                "{workload} needs a listen backlog of {burst} and the limit is {limit}; raise somaxconn with sysctl"
            );
            return obstacle(Remedy::Fewer, reason);
        }
        let file = workload.file_size().unwrap_or_default();
        if let Some(limit) = short_of(self.file_size, file) {
            let reason = format!(
                "{workload} needs a file of {file} bytes and the limit is {limit}; raise it with `ulimit -f`"
            );
            return obstacle(Remedy::SmallerFile, reason);
        }
        let open = needs.descriptors + needs.client_descriptors;
        let own = MEMORY_PER_PROCESS + needs.memory + MEMORY_PER_DESCRIPTOR * open;
        let processes = own * (subjects as u64) + 4 * MEMORY_PER_PROCESS;
        let limit = short_of(self.memory, processes + file)?;
        let reason = format!(
            "{workload} needs about {} MiB of memory and {} MiB can be had",
            (processes + file) >> 20,
            limit >> 20
        );
        match processes < limit {
            true => obstacle(Remedy::SmallerFile, reason),
            false => obstacle(Remedy::Fewer, reason),
        }
    }
}

/// The most that any one process of a round has open.
pub fn descriptors(workload: &Workload, subjects: usize) -> u64 {
    let needs = workload.needs();
    let per_subject = needs.client_descriptors + DESCRIPTORS_PER_SUBJECT;
    (SPARE_DESCRIPTORS + per_subject * subjects as u64).max(needs.descriptors)
}

pub fn too_few_descriptors(workload: &Workload, needed: u64, hard_limit: u64) -> String {
    format!(
        "{workload} needs {needed} open descriptors and the hard limit is {hard_limit}; raise it with \
         `ulimit -n {needed}` (in Docker, `--ulimit nofile={needed}`), or choose a smaller \
         workload with -w"
    )
}

//! A process and its descendants, seen from outside.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use procfs::FromRead;
use procfs::process::Stat;
use rustix::process::Signal;

use super::{affinity, memory, raw, read};
use crate::unix::signal;
pub use crate::{Census, Memory};

#[derive(Default)]
pub struct Tree {
    root: u32,
    /// False when the root only keeps the others, and its own work is ours.
    with_root: bool,
    members: Vec<u32>,
    /// What members had used by the time that they were found.
    found_late: Duration,
    /// The kernel forgets the peak of a process that has ended.
    peak_memory: Cell<u64>,
    was_suspended: bool,
}

impl Tree {
    pub fn of(root: u32) -> Self {
        Self {
            with_root: true,
            members: vec![root],
            ..Self::below(root)
        }
    }

    pub fn below(root: u32) -> Self {
        Self {
            root,
            ..Self::default()
        }
    }

    /// Why an outside program cannot be measured here, if it cannot.
    pub fn obstacle() -> Option<&'static str> {
        read("/proc/thread-self/children").is_none().then_some(
            "this kernel does not list a process's children in /proc (CONFIG_PROC_CHILDREN), so the \
             CPU of an outside program cannot be counted",
        )
    }

    /// Finds the members anew, and pins any thread that has left `cpus`.
    pub fn census(&mut self, cpus: &[usize]) -> Census {
        self.refresh();
        let parents = self
            .members
            .iter()
            .chain((!self.with_root).then_some(&self.root));
        let ended: Duration = parents
            .filter_map(|&parent| ended_children_cpu(parent))
            .sum();
        let threads = self.threads();
        Census {
            unseen_cpu: ended + self.found_late,
            threads: threads.len(),
            strays: threads
                .iter()
                .filter(|&&thread| !affinity::confine(thread, cpus))
                .count(),
        }
    }

    fn processes(&self) -> Vec<u32> {
        let mut processes = descendants(self.root);
        processes.extend(self.with_root.then_some(self.root));
        processes
    }

    fn refresh(&mut self) {
        let known: HashSet<u32> = self.members.iter().copied().collect();
        self.members = self.processes();
        let new = self.members.iter().filter(|member| !known.contains(member));
        self.found_late += new
            .filter_map(|&member| raw::cpu_time(member))
            .sum::<Duration>();
    }

    fn threads(&self) -> Vec<u32> {
        self.members
            .iter()
            .flat_map(|&member| threads(member))
            .collect()
    }

    /// The CPU time of the members at the last census. That of a thread which is running on
    /// another CPU lags by up to a clock tick.
    pub fn cpu(&self) -> Duration {
        self.members
            .iter()
            .filter_map(|&member| raw::cpu_time(member))
            .sum()
    }

    pub fn memory(&self) -> Option<Memory> {
        // Not the members: a process that was born since the census counts too.
        let now = (self.processes().into_iter())
            .filter_map(memory::of)
            .reduce(|sum, one| Memory {
                resident: sum.resident + one.resident,
                peak: sum.peak + one.peak,
            })?;
        let peak = self.peak_memory.get().max(now.peak);
        self.peak_memory.set(peak);
        Some(Memory { peak, ..now })
    }

    pub fn suspend(&mut self) {
        // A stale id could by now belong to a stranger.
        self.refresh();
        signal(&self.members, Signal::STOP);
        self.was_suspended = true;
    }

    pub fn was_suspended(&self) -> bool {
        self.was_suspended
    }

    /// Stopped, stopped by a tracer, or ended.
    pub(crate) fn is_stopped(&self) -> bool {
        self.states().all(|state| "TtZX".contains(state))
    }

    pub fn is_running(&self) -> bool {
        self.states().any(|state| state == 'R')
    }

    fn states(&self) -> impl Iterator<Item = char> {
        let stat = |thread| Stat::from_file(format!("/proc/{thread}/task/{thread}/stat")).ok();
        self.threads()
            .into_iter()
            .filter_map(stat)
            .map(|it| it.state)
    }

    pub fn resume(&self) {
        signal(&self.members, Signal::CONT);
    }
}

pub(super) fn threads(process: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{process}/task"));
    (entries.into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub(super) fn descendants(process: u32) -> Vec<u32> {
    let mut found = Vec::new();
    for thread in threads(process) {
        let children = read(format!("/proc/{process}/task/{thread}/children")).unwrap_or_default();
        for child in children.split(' ').filter_map(|child| child.parse().ok()) {
            found.push(child);
            found.extend(descendants(child));
        }
    }
    found
}

/// The kernel tells this only in whole clock ticks.
fn ended_children_cpu(process: u32) -> Option<Duration> {
    let stat = Stat::from_file(format!("/proc/{process}/stat")).ok()?;
    Some(
        Duration::from_secs((stat.cutime + stat.cstime) as u64) / procfs::ticks_per_second() as u32,
    )
}

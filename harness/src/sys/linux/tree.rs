//! A process and its descendants, seen from outside.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};

use super::{affinity, memory, pid, raw, read};
pub use crate::sys::{Census, Memory};

const LONGEST_STOP: Duration = Duration::from_secs(10);

pub struct Tree {
    root: u32,
    /// False when the root only keeps the others, and its own work is ours.
    with_root: bool,
    members: Vec<u32>,
    /// What members had used by the time that they were found.
    found_late: Duration,
    /// The kernel forgets the peak of a process that has ended.
    peak_memory: Cell<u64>,
}

pub fn own_cpu() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}

impl Tree {
    pub fn of(root: u32) -> Self {
        Self {
            root,
            with_root: true,
            members: vec![root],
            found_late: Duration::ZERO,
            peak_memory: Cell::default(),
        }
    }

    pub fn below(root: u32) -> Self {
        Self {
            root,
            with_root: false,
            members: Vec::new(),
            found_late: Duration::ZERO,
            peak_memory: Cell::default(),
        }
    }

    /// Why an outside program cannot be measured here, if it cannot.
    pub fn obstacle() -> Option<&'static str> {
        read("/proc/thread-self/children").is_none().then_some(
            "this kernel does not list a process's children in /proc (CONFIG_PROC_CHILDREN), so the \
             CPU of an exec: subject cannot be counted",
        )
    }

    /// Finds the members anew, and pins any thread that has left `cpu`.
    pub fn census(&mut self, cpu: usize) -> Census {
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
                .filter(|&&thread| !affinity::confine(thread, cpu))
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
    }

    /// A signal takes effect only when its thread next runs.
    pub fn wait_until_stopped(&self) -> io::Result<()> {
        let began = Instant::now();
        // Stopped, stopped by a tracer, or ended.
        while self.states().any(|state| !"TtZX".contains(state)) {
            if began.elapsed() > LONGEST_STOP {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "it does not stop"));
            }
            thread::sleep(Duration::from_micros(100));
        }
        Ok(())
    }

    pub fn is_running(&self) -> bool {
        self.states().any(|state| state == 'R')
    }

    fn states(&self) -> impl Iterator<Item = char> {
        let state = |thread| stat(&format!("{thread}/task/{thread}"))?.chars().next();
        self.threads().into_iter().filter_map(state)
    }

    pub fn resume(&self) {
        signal(&self.members, Signal::CONT);
    }
}

pub(super) fn signal(processes: &[u32], signal: Signal) {
    for &process in processes {
        // It fails only for one that has ended.
        let _ = kill_process(pid(process), signal);
    }
}

pub(super) fn threads(process: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    entries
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
    let stat = stat(&process.to_string())?;
    // cutime and cstime.
    let fields = stat.split(' ').skip(13).take(2);
    let ticks: u64 = fields.filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
    Some(Duration::from_secs(ticks) / rustix::param::clock_ticks_per_second() as u32)
}

/// The fields after the name, which may itself hold spaces.
fn stat(folder: &str) -> Option<String> {
    Some(
        read(format!("/proc/{folder}/stat"))?
            .rsplit_once(") ")?
            .1
            .to_owned(),
    )
}

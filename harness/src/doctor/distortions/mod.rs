//! What would distort a benchmark here, or keep it from running.

use std::fmt;
use std::time::Duration;

use ringmark_reports::Fact;
use serde::Serialize;

use super::host::Host;
use crate::stage::obstacles;

/// How long the measured CPU is watched for other work.
const WATCH: Duration = Duration::from_millis(300);
/// A CPU counts as shared from this share of its time on.
const BUSY: f64 = 0.2;
/// What the default workloads need, at 1,000 connections.
const BACKLOG: u64 = 1000;
const DESCRIPTORS: u64 = 8192;

#[derive(Debug, Serialize)]
pub struct Distortion {
    pub name: &'static str,
    pub effect: String,
    /// `None` for what is part of the machine, and so belongs in the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl fmt::Display for Distortion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.name, self.effect)?;
        (self.remedy.iter()).try_for_each(|remedy| write!(out, " Remedy: {remedy}"))
    }
}

/// The place where a run would measure.
pub struct Bench<'a> {
    pub host: &'a Host,
    /// The CPUs of the subjects, and those of the load client if it has any.
    pub subject: &'a [usize],
    pub client: &'a [usize],
    pub facts: &'a [Fact],
    pub busy: Option<f64>,
}

/// The share of a short while that other work, or the hypervisor, took from a CPU.
pub fn watch(host: &Host, cpu: usize) -> Option<f64> {
    let ticks = || {
        let line = host.line("/proc/stat", &format!("cpu{cpu} "))?;
        let ticks: Vec<f64> = line
            .split(' ')
            .take(8)
            .filter_map(|field| field.parse().ok())
            .collect();
        // An idle ring can count as iowait.
        Some((ticks.iter().sum::<f64>(), ticks.get(3)? + ticks.get(4)?))
    };
    let (all_before, idle_before) = ticks()?;
    std::thread::sleep(WATCH);
    let (all, idle) = ticks()?;
    (all > all_before).then(|| 1.0 - (idle - idle_before) / (all - all_before))
}

/// Whether a file system keeps its files in memory.
pub fn is_in_memory(file_system: &str) -> bool {
    ["tmpfs", "ramfs"].contains(&file_system)
}

fn fixable(name: &'static str, effect: impl Into<String>, remedy: impl Into<String>) -> Distortion {
    Distortion {
        name,
        effect: effect.into(),
        remedy: Some(remedy.into()),
    }
}

fn inherent(name: &'static str, effect: impl Into<String>) -> Distortion {
    Distortion {
        name,
        effect: effect.into(),
        remedy: None,
    }
}

/// What the operating system itself lacks.
pub fn of_system() -> impl Iterator<Item = Distortion> {
    let lacks = crate::sys::shortcomings().into_iter();
    lacks.map(|lack| inherent(lack.name, format!("{}.", lack.effect)))
}

/// What would keep subjects from running.
pub fn obstacles() -> impl Iterator<Item = Distortion> {
    let loopback = obstacles::try_loopback().err().map(|error| {
        let effect = format!("No connection can be made over the loopback interface ({error}), so no workload on sockets can run.");
        fixable("loopback", effect, obstacles::LOOPBACK_REMEDY)
    });
    let processes = obstacles::tight_process_limit().map(|limit| {
        let effect = format!(
            "Only {} more fit under {limit}, so a subject may fail to start.",
            limit.left()
        );
        fixable("processes", effect, "Raise it.")
    });
    loopback.into_iter().chain(processes)
}

impl Bench<'_> {
    /// Those that a run would show no sign of, and that the user can remove.
    pub fn silent_distortions(&self) -> impl Iterator<Item = Distortion> {
        self.processor()
            .into_iter()
            .chain(self.overheads())
            .flatten()
    }

    pub fn distortions(&self) -> Vec<Distortion> {
        [
            self.room(),
            self.processor(),
            self.storage_and_limits(),
            self.build(),
            self.overheads(),
            self.kernel(),
        ]
        .into_iter()
        .flatten()
        .flatten()
        .collect()
    }

    fn fact(&self, name: &str) -> Option<&str> {
        self.facts
            .iter()
            .find(|fact| fact.name == name)
            .map(|fact| fact.value.as_str())
    }

    fn room(&self) -> Vec<Option<Distortion>> {
        let cpu = self.subject[0];
        let busy = self.busy.filter(|busy| *busy >= BUSY).map(|busy| {
            let effect = format!("Other work takes {:.0}% of CPU {cpu}. Ratios hold, but need more rounds, and tails suffer.", busy * 100.0);
            fixable("busy CPU", effect, "Stop it, or choose an idle CPU with `--cpus`.")
        });
        let single = (self.client.is_empty() && self.subject.len() == 1).then(|| {
            fixable(
                "one CPU",
                "No server can be measured, as in `serve` or `http`, since the load client needs a CPU of its own.",
                "Give the container or taskset a second.",
            )
        });
        vec![busy, single]
    }

    fn processor(&self) -> Vec<Option<Distortion>> {
        let cpu = self.subject[0];
        let own = || self.client.iter().filter(|cpu| !self.subject.contains(cpu));
        let used = self.subject.len() + own().count();
        let quota = self
            .fact("cgroup CPU limit")
            .and_then(|limit| limit.strip_suffix(" CPUs")?.parse::<f64>().ok());
        let quota = quota.filter(|quota| *quota <= used as f64).map(|quota| {
            let effect = format!("The cgroup allows {quota} CPUs, so the kernel may pause a run for milliseconds, which shows as tail latency.");
            fixable("CPU quota", effect, "Limit by CPU set instead: in Docker, `--cpuset-cpus` in place of `--cpus`.")
        });
        let governor = self.fact("governor").filter(|governor| !["performance", "not exposed"].contains(governor)).map(|governor| {
            let effect = format!("The governor is {governor}, so a subject that waits more runs at a lower clock.");
            fixable("CPU frequency", effect, format!("`cpupower -c {cpu} frequency-set -g performance`"))
        });
        let shared_core = self.subject.iter().find_map(|cpu| {
            let siblings =
                format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
            let core: crate::plan::CpuList = self.host.read(&siblings)?.parse().ok()?;
            Some((cpu, own().find(|client| core.0.contains(client))?))
        });
        let shared_core = shared_core.map(|(cpu, client)| {
            let effect = format!(
                "CPUs {cpu} and {client} are one core, so the load client slows the subject."
            );
            fixable(
                "shared core",
                effect,
                "Name CPUs of two cores with `--cpus`, if the machine has them.",
            )
        });
        vec![quota, governor, shared_core]
    }

    fn storage_and_limits(&self) -> Vec<Option<Distortion>> {
        let storage = self.fact("file system").and_then(|kind| {
            let effect = match kind {
                "overlay" => "The directory is a container's overlay, which may not be the storage that your files live on.".to_owned(),
                _ if is_in_memory(kind) => format!("The directory is on {kind}, where a sync does nothing and no read is cold."),
                _ => return None,
            };
            Some(fixable("file system", effect, "Name the real storage with `--dir`."))
        });
        let descriptors = self.host.limit("Max open files")[1].filter(|hard| *hard < DESCRIPTORS).map(|hard| {
            let effect = format!("The hard limit is {hard} descriptors, which may be too few for 1,000 connections.");
            fixable("descriptors", effect, format!("`ulimit -n {DESCRIPTORS}`; in Docker, `--ulimit nofile={DESCRIPTORS}`."))
        });
        let backlog = self.fact("listen backlog limit").and_then(|limit| limit.parse::<u64>().ok()).filter(|limit| *limit < BACKLOG).map(|limit| {
            let effect = format!("net.core.somaxconn is {limit}, so a burst of {BACKLOG} connections does not fit.");
            fixable("listen backlog", effect, "`sysctl net.core.somaxconn=4096`; in Docker, `--sysctl net.core.somaxconn=4096`.")
        });
        vec![storage, descriptors, backlog]
    }

    fn build(&self) -> Vec<Option<Distortion>> {
        let debug = self.fact("build").filter(|build| build.contains("debug"));
        let debug = debug.map(|_| {
            fixable(
                "debug build",
                "Unoptimized code hides the cost of the kernel's interfaces.",
                "Build with `--release`.",
            )
        });
        vec![debug]
    }

    fn overheads(&self) -> Vec<Option<Distortion>> {
        let traced = self.host.status("TracerPid").filter(|tracer| tracer != "0");
        let traced = traced.map(|_| {
            fixable(
                "tracer",
                "A debugger or strace makes every system call many times dearer.",
                "Run without it.",
            )
        });
        let clock = self
            .host
            .read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        let clock = clock.filter(|clock| ["hpet", "acpi_pm", "xen", "jiffies"].contains(&clock.as_str())).map(|clock| {
            let effect = format!("The clock source is {clock}, so timing an operation is slow, and every ratio is pulled towards 1.");
            fixable("clock source", effect, "Choose tsc, if /sys/devices/system/clocksource/clocksource0/available_clocksource lists it.")
        });
        vec![traced, clock]
    }

    fn kernel(&self) -> Vec<Option<Distortion>> {
        let filter = self.host.has_seccomp_filter().then(|| {
            inherent(
                "seccomp",
                "A filter adds to the cost of each system call, which favours batching.",
            )
        });
        let isolation = self
            .fact("mitigations")
            .filter(|active| active.contains("meltdown"));
        let isolation = isolation.map(|_| inherent("mitigations", "Page table isolation adds to the cost of each system call, which favours batching."));
        let guest = self.fact("virtualization").filter(|kind| *kind != "none");
        let guest = guest.map(|_| inherent("virtual machine", "Its speed drifts, and its disk may acknowledge a sync early. Trust the ratios of one run, not times across runs."));
        vec![filter, isolation, guest]
    }
}

#[cfg(test)]
mod tests;

//! What a reader needs to know about the machine before trusting a figure elsewhere.

use std::fs;

use procfs::process::{Status, all_processes};
use procfs::{Current, LoadAverage, Meminfo};
use rustix::process::{Resource, getrlimit, getuid};

use super::cgroup::Groups;
use super::{parse, read};
use crate::ProcessLimit;

pub fn kernel() -> String {
    let names = rustix::system::uname();
    names.release().to_string_lossy().into_owned()
}

pub fn cpu_model() -> Option<String> {
    field("/proc/cpuinfo", "model name").or_else(|| field("/proc/cpuinfo", "CPU part"))
}

/// Further facts by name, as they apply to the measured `cpu`. The kernel may hide any of them.
pub fn details(cpu: usize) -> Vec<(&'static str, Option<String>)> {
    let governor = format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor");
    let governor = read(governor).unwrap_or("not exposed".into());
    let seccomp = field("/proc/self/status", "Seccomp");
    let seccomp = seccomp.map(|mode| if mode == "0" { "off" } else { "on" }.into());
    let backlog = backlog_limit().map(|limit| limit.to_string());
    let load = LoadAverage::current().map(|load| format!("{:.2}", load.one));
    let groups = Groups::own();
    vec![
        ("virtualization", virtualization()),
        ("memory", field("/proc/meminfo", "MemTotal")),
        ("governor", Some(governor)),
        ("mitigations", mitigations()),
        ("cgroup CPU limit", groups.as_ref().map(cpu_quota)),
        ("cgroup memory limit", groups.as_ref().map(memory_limit)),
        ("seccomp", seccomp),
        ("listen backlog limit", backlog),
        ("load average", load.ok()),
    ]
}

pub(super) fn field(path: &str, name: &str) -> Option<String> {
    read(path)?.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}

fn virtualization() -> Option<String> {
    let guest = field("/proc/cpuinfo", "flags")?
        .split(' ')
        .any(|flag| flag == "hypervisor");
    let vendor = read("/sys/class/dmi/id/sys_vendor");
    Some(match (guest, vendor) {
        (false, _) => "none".into(),
        (true, None) => "virtual machine".into(),
        (true, Some(vendor)) => format!("virtual machine ({vendor})"),
    })
}

fn mitigations() -> Option<String> {
    let mut active: Vec<String> = fs::read_dir("/sys/devices/system/cpu/vulnerabilities")
        .ok()?
        .flatten()
        .filter(|entry| read(entry.path()).is_some_and(|state| state.starts_with("Mitigation")))
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    active.sort();
    active.extend(active.is_empty().then(|| "none".into()));
    Some(active.join(", "))
}

fn cpu_quota(groups: &Groups) -> String {
    (groups.cpu_quota()).map_or("none".into(), |cpus| format!("{cpus:.2} CPUs"))
}

fn memory_limit(groups: &Groups) -> String {
    (groups.memory_limit()).map_or("none".into(), |bytes| format!("{} MiB", bytes >> 20))
}

pub fn process_limit() -> Option<ProcessLimit> {
    let of_group = Groups::own().and_then(|groups| groups.process_limit());
    let limits = of_group.into_iter().chain(users_process_limit());
    limits.min_by_key(ProcessLimit::left)
}

fn users_process_limit() -> Option<ProcessLimit> {
    // The kernel does not hold root to it.
    let most = getrlimit(Resource::Nproc)
        .current
        .filter(|_| !getuid().is_root())?;
    let used = (all_processes().ok()?.flatten())
        .filter_map(|process| parse::<Status>(format!("/proc/{}/status", process.pid)))
        .filter(|status| status.ruid == getuid().as_raw())
        .map(|status| status.threads)
        .sum();
    Some(ProcessLimit {
        most,
        used,
        name: "`ulimit -u`",
    })
}

pub fn backlog_limit() -> Option<u64> {
    read("/proc/sys/net/core/somaxconn")?.parse().ok()
}

/// In bytes: what is available, or less if a cgroup allows less.
pub fn usable_memory() -> Option<u64> {
    let available = parse::<Meminfo>("/proc/meminfo").and_then(|memory| memory.mem_available);
    let allowed = Groups::own().and_then(|groups| groups.memory_limit());
    available.into_iter().chain(allowed).min()
}

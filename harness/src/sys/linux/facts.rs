//! What a reader needs to know about the machine before trusting a figure elsewhere.

use std::fs;
use std::path::Path;

use ringmark_reports::Fact;

use super::read;

pub fn kernel() -> String {
    rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned()
}

pub fn cpu_model() -> Option<String> {
    field("/proc/cpuinfo", "model name").or_else(|| field("/proc/cpuinfo", "CPU part"))
}

/// Further facts, as they apply to the measured `cpu`. Those that the kernel hides are left out.
pub fn details(cpu: usize) -> Vec<Fact> {
    let governor = read(format!(
        "/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor"
    ));
    let seccomp = field("/proc/self/status", "Seccomp");
    [
        ("virtualization", virtualization()),
        ("memory", field("/proc/meminfo", "MemTotal")),
        ("governor", Some(governor.unwrap_or("not exposed".into()))),
        ("mitigations", mitigations()),
        ("cgroup CPU limit", cpu_quota()),
        ("cgroup memory limit", memory_limit()),
        (
            "seccomp",
            seccomp.map(|mode| if mode == "0" { "off" } else { "on" }.into()),
        ),
        ("listen backlog limit", read("/proc/sys/net/core/somaxconn")),
        (
            "load average",
            read("/proc/loadavg").and_then(|load| Some(load.split_once(' ')?.0.into())),
        ),
    ]
    .into_iter()
    .filter_map(|(name, value)| Some(Fact::new(name, value?)))
    .collect()
}

/// The type of the file system that holds `dir`, such as `ext4`.
pub fn file_system(dir: &Path) -> Option<String> {
    let dir = dir.canonicalize().ok()?;
    let mounts = read("/proc/self/mounts")?;
    let holders = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let point = fields.next()?.replace("\\040", " ");
        dir.starts_with(&point)
            .then_some((point.len(), fields.next()?))
    });
    Some(holders.max_by_key(|&(depth, _)| depth)?.1.to_owned())
}

fn field(path: &str, name: &str) -> Option<String> {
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
    Some(if active.is_empty() {
        "none".into()
    } else {
        active.join(", ")
    })
}

/// A file of this process's control group; `controller` is empty for cgroup v2.
fn cgroup_file(controller: &str, name: &str) -> Option<String> {
    let groups = read("/proc/self/cgroup")?;
    let group = groups.lines().find_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        controllers
            .split(',')
            .any(|listed| listed == controller)
            .then_some(group)
    })?;
    // A container often has its own group mounted as the root.
    read(format!("/sys/fs/cgroup/{controller}/{group}/{name}"))
        .or_else(|| read(format!("/sys/fs/cgroup/{controller}/{name}")))
}

fn cpu_quota() -> Option<String> {
    let v1 = |name| cgroup_file("cpu", name);
    let both = cgroup_file("", "cpu.max")
        .or_else(|| Some(v1("cpu.cfs_quota_us")? + " " + &v1("cpu.cfs_period_us")?))?;
    let (quota, period) = both.split_once(' ')?;
    Some(match (quota.parse::<u32>(), period.parse::<u32>()) {
        (Ok(quota), Ok(period)) => format!("{:.2} CPUs", f64::from(quota) / f64::from(period)),
        _ => "none".into(),
    })
}

fn memory_limit() -> Option<String> {
    let limit =
        cgroup_file("", "memory.max").or_else(|| cgroup_file("memory", "memory.limit_in_bytes"))?;
    Some(match limit.parse::<u64>() {
        Ok(bytes) if bytes < 1 << 60 => format!("{} MiB", bytes >> 20),
        _ => "none".into(),
    })
}

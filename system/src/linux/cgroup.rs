//! The limits of this process's control groups. A group is bound by those of all its ancestors.

use std::path::{Path, PathBuf};

use procfs::ProcessCGroups;
use procfs::process::{MountInfo, MountInfos};

use super::{parse, read};
use crate::ProcessLimit;

/// Version 1 writes "no limit" as a number above this.
const NO_MEMORY_LIMIT: u64 = 1 << 60;

/// The folders of our groups and of the ancestors that can be seen, in every hierarchy. Each
/// controller's files are in only one of those, whichever version it is.
pub struct Groups(Vec<PathBuf>);

impl Groups {
    pub fn own() -> Option<Self> {
        let groups = parse("/proc/self/cgroup")?;
        Some(Self::new(&groups, &parse("/proc/self/mountinfo")?)).filter(|own| !own.0.is_empty())
    }

    fn new(groups: &ProcessCGroups, mounts: &MountInfos) -> Self {
        let mut folders = Vec::new();
        for group in &groups.0 {
            let holds_it = |mount: &&MountInfo| match group.controllers.first() {
                None => mount.fs_type == "cgroup2",
                Some(name) => mount.fs_type == "cgroup" && mount.super_options.contains_key(name),
            };
            for mount in mounts.iter().filter(holds_it) {
                // A container often has its own group mounted as the root. The kernel may spell
                // that root otherwise here than in the group's name.
                let below = Path::new(&group.pathname).strip_prefix(&mount.root);
                let lineage = below.unwrap_or(Path::new("")).ancestors();
                folders.extend(lineage.map(|group| mount.mount_point.join(group)));
            }
        }
        Self(folders)
    }

    /// In CPUs.
    pub fn cpu_quota(&self) -> Option<f64> {
        let quota = |group: &PathBuf| {
            let v1 = |name| read(group.join(name));
            let both = read(group.join("cpu.max"))
                .or_else(|| Some(v1("cpu.cfs_quota_us")? + " " + &v1("cpu.cfs_period_us")?))?;
            let (quota, period) = both.split_once(' ')?;
            Some(quota.parse::<u64>().ok()? as f64 / period.parse::<u64>().ok()? as f64)
        };
        self.0.iter().filter_map(quota).reduce(f64::min)
    }

    /// In bytes.
    pub fn memory_limit(&self) -> Option<u64> {
        let limits = (self.0.iter()).flat_map(|group| {
            ["memory.max", "memory.limit_in_bytes"].map(|name| number(group, name))
        });
        limits
            .flatten()
            .filter(|&bytes| bytes < NO_MEMORY_LIMIT)
            .min()
    }

    pub fn process_limit(&self) -> Option<ProcessLimit> {
        let limit = |group: &PathBuf| {
            Some(ProcessLimit {
                most: number(group, "pids.max")?,
                used: number(group, "pids.current")?,
                name: "the cgroup's pids.max; in Docker, `--pids-limit`",
            })
        };
        self.0
            .iter()
            .filter_map(limit)
            .min_by_key(ProcessLimit::left)
    }
}

fn number(group: &Path, name: &str) -> Option<u64> {
    read(group.join(name))?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use procfs::FromBufRead;

    use super::*;

    /// Our group, how its hierarchy is mounted, and the files there.
    fn limits(group: &str, root: &str, kind: &str, files: &[(&str, &str)]) -> String {
        let point = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = point.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let mount = format!("30 20 0:26 {root} {} rw - {kind}", point.path().display());
        let groups = Groups::new(
            &ProcessCGroups::from_buf_read(group.as_bytes()).unwrap(),
            &MountInfos::from_buf_read(mount.as_bytes()).unwrap(),
        );
        let processes = groups.process_limit().map(|limit| limit.left());
        format!(
            "{:?}",
            (groups.cpu_quota(), groups.memory_limit(), processes)
        )
    }

    #[test]
    fn the_tightest_ancestor_sets_each_limit() {
        let files = [
            ("a/cpu.max", "50000 100000"),
            ("a/memory.max", "4096"),
            ("a/pids.max", "100"),
            ("a/pids.current", "97"),
            ("a/b/cpu.max", "400000 100000"),
            ("a/b/pids.max", "10"),
            ("a/b/pids.current", "1"),
            ("a/b/c/cpu.max", "max 100000"),
            ("a/b/c/memory.max", "max"),
            ("other/cpu.max", "1000 100000"),
        ];
        let of = |group| limits(group, "/", "cgroup2 cgroup2 rw", &files);
        assert_eq!(of("0::/a/b/c"), "(Some(0.5), Some(4096), Some(3))");
        assert_eq!(of("0::/"), "(None, None, None)");
    }

    #[test]
    fn so_it_does_in_version_1_and_below_a_containers_root() {
        let files = [
            ("cpu.cfs_quota_us", "-1"),
            ("cpu.cfs_period_us", "100000"),
            ("memory.limit_in_bytes", "9223372036854771712"),
            ("a/cpu.cfs_quota_us", "150000"),
            ("a/cpu.cfs_period_us", "100000"),
        ];
        let (group, kind) = ("1:cpu,cpuacct:/box/a/b", "cgroup cgroup rw,cpu,cpuacct");
        assert_eq!(
            limits(group, "/box", kind, &files),
            "(Some(1.5), None, None)"
        );
    }
}

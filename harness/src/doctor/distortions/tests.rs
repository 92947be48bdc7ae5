use super::*;

fn names(
    cpus: &[usize],
    busy: f64,
    facts: &[(&str, &str)],
    files: &[(&'static str, &'static str)],
) -> Vec<&'static str> {
    let facts: Vec<Fact> = facts
        .iter()
        .map(|(name, value)| Fact::new(*name, *value))
        .collect();
    let bench = Bench {
        host: &Host::Scripted(files.iter().copied().collect()),
        subject: &cpus[..1],
        client: &cpus[1..],
        facts: &facts,
        busy: Some(busy),
    };
    bench
        .distortions()
        .into_iter()
        .map(|distortion| distortion.name)
        .collect()
}

#[test]
fn a_quiet_machine_has_none() {
    let facts = [
        ("governor", "performance"),
        ("cgroup CPU limit", "none"),
        ("file system", "ext4"),
        ("virtualization", "none"),
    ];
    assert_eq!(
        names(
            &[0, 1],
            0.03,
            &facts,
            &[("/proc/self/status", "TracerPid:\t0\nSeccomp:\t0")]
        ),
        [""; 0]
    );
}

#[test]
fn each_one_is_found() {
    let facts = [
        ("cgroup CPU limit", "0.50 CPUs"),
        ("governor", "powersave"),
        ("file system", "tmpfs"),
        ("listen backlog limit", "128"),
        ("build", "ringmark 0.1.0, debug"),
        ("mitigations", "meltdown, spectre_v1"),
        ("virtualization", "virtual machine"),
    ];
    let files = [
        (
            "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list",
            "0-1",
        ),
        (
            "/proc/self/limits",
            "Max open files            1024                 1024                 files",
        ),
        ("/proc/self/status", "TracerPid:\t77\nSeccomp:\t2"),
        (
            "/sys/devices/system/clocksource/clocksource0/current_clocksource",
            "hpet",
        ),
    ];
    let expected = "busy CPU,CPU quota,CPU frequency,shared core,file system,descriptors,listen backlog,debug build,tracer,clock source,seccomp,mitigations,virtual machine";
    assert_eq!(names(&[0, 1], 0.5, &facts, &files).join(","), expected);
    assert_eq!(names(&[0], 0.0, &[], &[]), ["one CPU"]);
}

//! From the way that io_uring failed to what causes it, and the narrowest remedy.

use ringmark_engine::ring::FORBID_IO_URING_VARIABLE;
use serde::Serialize;

use super::host::Host;
use super::probe::{Errno, Symptom};

const CAP_SYS_ADMIN: u64 = 1 << 21;
const CALLS: &str = "io_uring_setup, io_uring_enter and io_uring_register";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Forbidden,
    Seccomp,
    Sysctl,
    MemoryLock,
    OldKernel,
    NotInKernel,
    SecurityModule,
    OtherSystem,
    Unknown,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub kind: Kind,
    pub evidence: String,
    pub remedy: String,
}

fn cause(kind: Kind, evidence: impl Into<String>, remedy: impl Into<String>) -> Cause {
    Cause {
        kind,
        evidence: evidence.into(),
        remedy: remedy.into(),
    }
}

/// Every cause that fits the symptom, likeliest first. A filter and the sysctl give the same error, and both may apply.
pub fn explain(symptom: Symptom, host: &Host) -> Vec<Cause> {
    let filter = |evidence: &str| host.has_seccomp_filter().then(|| seccomp(host, evidence));
    let causes = match symptom {
        Symptom::Forbidden => vec![Some(cause(
            Kind::Forbidden,
            format!("{FORBID_IO_URING_VARIABLE} is set."),
            "Unset it.",
        ))],
        Symptom::OtherSystem => vec![Some(cause(
            Kind::OtherSystem,
            "io_uring is part of Linux.",
            "None is needed: the Ring has other backends.",
        ))],
        Symptom::OldKernel => vec![Some(old_kernel(host))],
        Symptom::Killed => vec![Some(killed(host))],
        Symptom::Setup(Errno::NotPermitted) => match sysctl(host) {
            Some(sysctl) => vec![
                Some(sysctl),
                filter("It may refuse io_uring too, once the sysctl allows it."),
            ],
            None => vec![filter(
                "The sysctl does not forbid io_uring for this process.",
            )],
        },
        Symptom::Setup(Errno::NoSuchCall) => vec![
            missing(host),
            filter("A filter can answer as if the call did not exist."),
            sysctl(host),
        ],
        Symptom::Setup(Errno::NoMemory) => vec![memory_lock(host)],
        Symptom::Setup(Errno::Denied) | Symptom::Enter(Errno::Denied) => vec![
            security_module(host),
            filter("A filter can give this error."),
        ],
        Symptom::Enter(_) => vec![filter(
            "A ring can be made but not used, so it allows only some of the three calls.",
        )],
        Symptom::Setup(Errno::Other) | Symptom::Other => Vec::new(),
    };
    let mut causes: Vec<Cause> = causes.into_iter().flatten().collect();
    if causes.is_empty() {
        let evidence = "Nothing that this process can read of seccomp, the sysctl or the memory lock limit explains that error.";
        causes.push(cause(Kind::Unknown, evidence, "Look for a sandbox such as gVisor, or a security module, and read the kernel's log (`dmesg`)."));
    }
    causes
}

fn seccomp(host: &Host, more: &str) -> Cause {
    let profile = format!("copy the default seccomp profile, add {CALLS} to its allowed calls");
    let remedy = if host
        .read("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
        .is_some()
    {
        format!(
            "In Kubernetes, {profile}, put it on the node, and name it in the pod's `seccompProfile` with `type: Localhost`."
        )
    } else {
        let elsewhere = if ["/.dockerenv", "/run/.containerenv"]
            .iter()
            .any(|mark| host.read(mark).is_some())
        {
            ""
        } else {
            " In a systemd unit, add the three calls to `SystemCallFilter=`."
        };
        format!(
            "In Docker or Podman, {profile}, and run with `--security-opt seccomp=profile.json`. Neither `--privileged` nor `seccomp=unconfined` is needed.{elsewhere}"
        )
    };
    cause(
        Kind::Seccomp,
        format!("A seccomp filter is in force (`Seccomp: 2` in /proc/self/status). {more}"),
        remedy,
    )
}

fn killed(host: &Host) -> Cause {
    let mut cause = seccomp(host, "It kills a process that calls io_uring.");
    cause.remedy +=
        &format!(" Until then, set {FORBID_IO_URING_VARIABLE}=1, so that no Ring makes the call.");
    cause
}

fn sysctl(host: &Host) -> Option<Cause> {
    let group = host
        .read("/proc/sys/kernel/io_uring_group")
        .unwrap_or("-1".into());
    // The fourth is the group by which the kernel checks access.
    let own = host
        .status("Gid")
        .and_then(|ids| Some(ids.split_whitespace().nth(3)?.to_owned()))
        .unwrap_or("GID".into());
    let is_member = group == own
        || host
            .status("Groups")
            .is_some_and(|ids| ids.split_whitespace().any(|id| id == group));
    let rights = host
        .status("CapEff")
        .and_then(|mask| u64::from_str_radix(&mask, 16).ok())
        .unwrap_or(0);
    let admit = match group.as_str() {
        "-1" => format!("`sysctl kernel.io_uring_group={own}`"),
        _ => format!("join group {group} (in Docker, `--group-add {group}`)"),
    };
    match host.read("/proc/sys/kernel/io_uring_disabled")?.as_str() {
        "2" => Some(cause(
            Kind::Sysctl,
            "kernel.io_uring_disabled is 2, which forbids io_uring for every process.",
            format!(
                "As root on the host, allow it for one group only: `sysctl kernel.io_uring_disabled=1`, then {admit}."
            ),
        )),
        "1" if !is_member && rights & CAP_SYS_ADMIN == 0 => Some(cause(
            Kind::Sysctl,
            format!(
                "kernel.io_uring_disabled is 1, and this process is neither in kernel.io_uring_group ({group}) nor has CAP_SYS_ADMIN."
            ),
            format!("As root on the host, {admit}."),
        )),
        _ => None,
    }
}

fn release(host: &Host) -> String {
    host.read("/proc/sys/kernel/osrelease").unwrap_or_default()
}

fn old_kernel(host: &Host) -> Cause {
    let evidence = format!(
        "Linux {} lacks the io_uring of 5.19, which the Ring needs.",
        release(host)
    );
    cause(
        Kind::OldKernel,
        evidence,
        "Run on Linux 5.19 or later. A container uses its host's kernel.",
    )
}

/// Why a kernel would really lack the call. Only one with io_uring has its sysctl.
fn missing(host: &Host) -> Option<Cause> {
    let version: Vec<u32> = release(host)
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    if !version.is_empty() && version < vec![5, 19] {
        return Some(old_kernel(host));
    }
    let lacks_sysctl = host.read("/proc/sys/kernel/io_uring_disabled").is_none();
    let evidence = format!(
        "Linux {} has neither the call nor its sysctl.",
        release(host)
    );
    let remedy = "Use a kernel built with CONFIG_IO_URING=y. A sandbox with its own kernel, such as gVisor, may have none.";
    (lacks_sysctl && (version >= vec![6, 6] || !host.has_seccomp_filter()))
        .then(|| cause(Kind::NotInKernel, evidence, remedy))
}

fn memory_lock(host: &Host) -> Option<Cause> {
    let [soft, _] = host.limit("Max locked memory");
    let (kib, wanted) = (soft? / 1024, (2 * soft?).max(8 << 20));
    Some(cause(
        Kind::MemoryLock,
        format!(
            "The memory lock limit is {kib} KiB. Some kernels count rings against it, over all of a user's processes."
        ),
        format!(
            "Raise it: `ulimit -l {}`; in Docker, `--ulimit memlock={wanted}`; in a systemd unit, `LimitMEMLOCK={wanted}`.",
            wanted / 1024
        ),
    ))
}

fn security_module(host: &Host) -> Option<Cause> {
    let label = host
        .read("/proc/self/attr/current")?
        .trim_end_matches('\0')
        .to_owned();
    let remedy = "Allow io_uring for that label in the SELinux or AppArmor policy; the audit log names the rule.";
    (!label.is_empty() && !label.contains("unconfined")).then(|| {
        cause(
            Kind::SecurityModule,
            format!("This process is confined as {label}."),
            remedy,
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATUS: &str = "/proc/self/status";
    const DISABLED: &str = "/proc/sys/kernel/io_uring_disabled";
    const RELEASE: &str = "/proc/sys/kernel/osrelease";
    const PLAIN: &str =
        "Gid:\t100\t100\t100\t100\nGroups:\t27\nCapEff:\t0000000000000000\nSeccomp:\t0";
    const FILTERED: &str = "Gid:\t100\t100\t100\t100\nCapEff:\t0000000000000000\nSeccomp:\t2";
    const REFUSED: Symptom = Symptom::Setup(Errno::NotPermitted);

    fn causes(symptom: Symptom, files: &[(&'static str, &'static str)]) -> Vec<Cause> {
        explain(symptom, &Host::Scripted(files.iter().copied().collect()))
    }

    fn kinds(symptom: Symptom, files: &[(&'static str, &'static str)]) -> Vec<Kind> {
        causes(symptom, files)
            .iter()
            .map(|cause| cause.kind)
            .collect()
    }

    fn remedy(symptom: Symptom, files: &[(&'static str, &'static str)]) -> String {
        causes(symptom, files).remove(0).remedy
    }

    #[test]
    fn a_refusal_is_blamed_only_on_what_is_in_force() {
        let blamed = |status, sysctl| kinds(REFUSED, &[(STATUS, status), (DISABLED, sysctl)]);
        assert_eq!(blamed(FILTERED, "0"), [Kind::Seccomp]);
        assert_eq!(blamed(PLAIN, "2"), [Kind::Sysctl]);
        assert_eq!(blamed(FILTERED, "1"), [Kind::Sysctl, Kind::Seccomp]);
        assert_eq!(blamed(PLAIN, "0"), [Kind::Unknown]);
    }

    #[test]
    fn the_sysctl_spares_its_group_and_administrators() {
        let sysctl = |status| [(STATUS, status), (DISABLED, "1")];
        let group = "/proc/sys/kernel/io_uring_group";
        let for_group = |id| [(STATUS, PLAIN), (DISABLED, "1"), (group, id)];
        let administrator = "CapEff:\t000001ffffffffff\nSeccomp:\t2";
        assert_eq!(kinds(REFUSED, &for_group("27")), [Kind::Unknown]);
        assert_eq!(kinds(REFUSED, &sysctl(administrator)), [Kind::Seccomp]);
        assert!(remedy(REFUSED, &for_group("50")).contains("--group-add 50"));
        assert!(remedy(REFUSED, &sysctl(PLAIN)).contains("kernel.io_uring_group=100"));
    }

    #[test]
    fn a_missing_call_is_a_filter_an_old_kernel_or_one_built_without_it() {
        let missing = Symptom::Setup(Errno::NoSuchCall);
        let with_sysctl = [(STATUS, FILTERED), (RELEASE, "6.8.0-45"), (DISABLED, "0")];
        assert_eq!(kinds(missing, &with_sysctl), [Kind::Seccomp]);
        let blamed = |status, release| kinds(missing, &[(STATUS, status), (RELEASE, release)]);
        assert_eq!(blamed(FILTERED, "6.1.0"), [Kind::Seccomp]);
        assert_eq!(blamed(PLAIN, "4.18.0-553.el8"), [Kind::OldKernel]);
        assert_eq!(blamed(PLAIN, "6.8.0"), [Kind::NotInKernel]);
    }

    #[test]
    fn the_remedy_fits_the_place() {
        let docker = remedy(REFUSED, &[(STATUS, FILTERED), ("/.dockerenv", "")]);
        assert!(
            docker.contains("--security-opt seccomp=profile.json") && !docker.contains("systemd")
        );
        let limits = (
            "/proc/self/limits",
            "Max locked memory         65536                65536                bytes",
        );
        assert!(remedy(Symptom::Setup(Errno::NoMemory), &[limits]).contains("ulimit -l 8192"));
        let label = (
            "/proc/self/attr/current",
            "system_u:system_r:container_t:s0",
        );
        assert_eq!(
            kinds(Symptom::Setup(Errno::Denied), &[label]),
            [Kind::SecurityModule]
        );
    }
}

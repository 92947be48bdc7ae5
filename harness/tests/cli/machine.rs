//! Odd and limited machines, made in namespaces of our own.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::echo_server::command;
use crate::support::*;

const NO_NAMESPACES: &str = "this user may not make namespaces";

/// Like `run_after`, as the root of new namespaces.
fn unshared(sandbox: &Sandbox, flags: &str, before: &str, arguments: &str) -> Option<Ran> {
    let refused = sandbox
        .run_after(&format!("exec unshare -r {flags} true"), "")
        .code
        != Some(0);
    if skipped(refused, NO_NAMESPACES) || skipped_for_one_cpu() {
        return None;
    }
    fs::write(
        sandbox.path("inside.sh"),
        format!("{before}\nexec {RINGMARK} {arguments}"),
    )
    .unwrap();
    Some(sandbox.run_after(&format!("exec unshare -r {flags} sh -e inside.sh"), ""))
}

#[test]
fn a_parents_quota_and_a_shared_core_are_warned_of() {
    let (subject, client) = (cpus()[0], cpus().get(1).copied().unwrap_or_default());
    let pretend = format!(
        "mkdir -p groups/parent/own; echo 50000 100000 >groups/parent/cpu.max
         echo max 100000 >groups/parent/own/cpu.max; echo 0::/parent/own >cgroup
         echo 1 0 0:1 / $PWD/groups rw - cgroup2 cgroup2 rw >mountinfo; echo {subject},{client} >core
         for name in cgroup mountinfo; do mount --bind $name /proc/$$/$name; done
         mount --bind core /sys/devices/system/cpu/cpu{subject}/topology/thread_siblings_list"
    );
    for (call, has_client) in [
        ("doctor", true),
        ("run -s poll -w serve:conns=2 --budget 1ms", true),
        (
            "gate --base poll --head poll -w serve:conns=2 --budget 1ms",
            true,
        ),
        ("run -s poll -w pipe --budget 1ms", false),
    ] {
        let call = format!("{call} --cpus {subject},{client} --json");
        let Some(ran) = unshared(&Sandbox::new(), "-m", &pretend, &call) else {
            return;
        };
        assert!(
            ran.stdout.contains("The cgroup allows 0.5 CPUs"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
        assert_eq!(ran.stdout.contains("are one core"), has_client, "{call}");
    }
}

#[test]
fn loopback_that_is_down_is_named_and_no_subject_is_blamed() {
    let outside = format!("run -s 'exec:{}' --timeout 2s", command("plain"));
    for call in [
        &outside,
        "run -s poll -w serve",
        "run -s tokio -w socket",
        "doctor",
    ] {
        let Some(ran) = unshared(&Sandbox::new(), "-n", "", call) else {
            return;
        };
        assert!(!ran.stderr.contains("` failed"), "{}", ran.stderr);
        ran.exits(if call == "doctor" { 0 } else { 4 })
            .says("ip link set lo up");
    }
}

#[test]
fn a_limit_on_processes_is_named_whichever_start_meets_it() {
    let sandbox = Sandbox::new();
    // Root is not held to the limit. In a namespace of its own, a user's count starts afresh.
    let user = match rustix::process::getuid().is_root() {
        true => "setpriv --reuid 65534 --regid 65534 --clear-groups unshare -c",
        false => "unshare -c",
    };
    let refused = sandbox.run_after(&format!("exec {user} true"), "").code != Some(0);
    if skipped(refused, NO_NAMESPACES) || skipped_for_one_cpu() {
        return;
    }
    fs::set_permissions(sandbox.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    // That user may not be able to reach the build, so it runs a copy.
    let run = |most: u32, subject: &str| {
        let call = format!("run -s '{subject}' -w serve:conns=2 --budget 1ms");
        sandbox.run_after(&format!("test -e ringmark || cp \"$0\" .; exec {user} prlimit --nproc={most} ./ringmark {call}"), "")
    };
    // The keeper, the program, and the thread of a worker.
    for (most, subject) in [
        (1, "exec:sleep 9"),
        (2, "exec:sleep 9"),
        (1, "poll"),
        (2, "poll"),
    ] {
        let ran = run(most, subject).exits(4);
        assert!(
            !ran.stderr.contains("` failed") && !ran.stderr.contains("is unavailable"),
            "{}",
            ran.stderr
        );
        ran.says(&format!(
            "the limit of {most} processes and threads (`ulimit -u`) is reached"
        ));
    }
    // The keeper leaves the third to the program, whose own child is one too many.
    run(3, r#"exec:sh -c "echo started; sleep 9 | cat""#)
        .exits(4)
        .says("| started")
        .says("The cause may be the limit of 3 processes");
}

#[test]
fn a_directory_may_have_any_name() {
    let sandbox = Sandbox::new();
    let enter = r"odd=$(printf 'caf\351'); mkdir -p $odd; cd $odd";
    let run = |arguments: &str| sandbox.run_after(enter, arguments);
    run("run -s poll -w pipe -w cached-read:file=1MiB --budget 1ms --out run").exits(0);
    run("report run").exits(0);
    run("doctor --json").exits(0);
    let copy = format!("{enter}; cp {DATA}/fake-worker.sh steady");
    let gate =
        "gate -w pipe --base poll:binary=steady --head poll:binary=steady --budget 1ns --out gate";
    sandbox.run_after(&copy, gate).exits(3);
    run("gate --resume gate --dir . --budget 1ns").exits(3);
    sandbox
        .run_after(&copy, "gate --resume gate")
        .exits(2)
        .says("is not what it was");
}

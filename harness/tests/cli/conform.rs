use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Ran, Sandbox, wait_until};

const NO_URING: &str = "export RINGMARK_NO_IO_URING=1";

fn cases(ran: &Ran) -> Vec<Value> {
    ran.json()["cases"].as_array().unwrap().clone()
}

#[test]
fn the_list_names_each_case_once_with_its_rule() {
    let sandbox = Sandbox::new();
    let listed = cases(&sandbox.run("conform --list --json").exits(0));
    let ids: BTreeSet<_> = listed.iter().map(|case| case["id"].as_str()).collect();
    assert!(ids.len() == listed.len() && ids.len() >= 170);
    assert!(
        listed
            .iter()
            .all(|case| case["rule"].as_str().unwrap().ends_with('.'))
    );
    let ran = sandbox.run("conform --list 'Queue/Starts_Empty '").exits(0);
    assert_eq!(
        ran.stdout,
        "queue/starts-empty  A fresh queue has nothing pending.\n"
    );
}

#[test]
fn a_run_gives_a_matrix_json_and_junit() {
    let sandbox = Sandbox::new();
    let run = "conform queue/starts-empty -s poll -s threads:files=on -s POLL";
    sandbox
        .run(run)
        .exits(0)
        .says("queue 1 1")
        .says("2 passed, 0 failed, 0 skipped");
    let ran = sandbox.run_after(
        "seq 9999 > out.xml",
        &format!("{run} --json --junit out.xml"),
    );
    let fields = |case: &Value| format!("{} {} {}", case["id"], case["subject"], case["status"]);
    assert_eq!(
        cases(&ran.exits(0)).iter().map(fields).collect::<Vec<_>>(),
        [
            r#""queue/starts-empty" "poll" "pass""#,
            r#""queue/starts-empty" "threads:files=on" "pass""#
        ]
    );
    let junit = sandbox.read("out.xml");
    assert!(
        junit.starts_with("<?xml") && junit.contains(r#"tests="2""#),
        "{junit}"
    );
}

/// Each case's process makes its subject from the name, so a misspelt default would check another queue.
#[test]
fn every_default_subject_is_spelt_as_the_grammar_spells_it() {
    for subject in ringmark_conformance::Subject::defaults() {
        let spec: ringmark_workloads::Subject = subject.name().parse().unwrap();
        assert_eq!(spec.to_string(), subject.name());
    }
}

#[test]
fn a_failure_says_what_was_expected_and_how_to_repeat_it() {
    let sandbox = Sandbox::new();
    let run = "conform queue/zero-timeout-does-not-wait -s poll --junit out.xml";
    sandbox
        .run_refusing(libc::SYS_epoll_ctl, run)
        .exits(1)
        .says("1 FAIL")
        .says("FAIL queue/zero-timeout-does-not-wait on poll rule A zero timeout")
        .says("expected the operation is pending seen")
        .says("repeat ringmark conform queue/zero-timeout-does-not-wait -s poll");
    assert!(sandbox.read("out.xml").contains("<failure"));
}

#[test]
fn a_missing_default_is_skipped_with_its_cause() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run_after(NO_URING, "conform queue/starts-empty");
    ran.exits(0)
        .says("SKIP: io_uring is forbidden")
        .says("every case on uring")
        .says("5 passed, 0 failed, 3 skipped");
    // Skips alone are no pass.
    let ran = sandbox.run_after(NO_URING, "conform fault/enter-is-busy --json");
    let skip = cases(&ran.exits(4)).remove(0);
    assert!(skip["status"] == "skip" && skip["reason"].as_str().unwrap().contains("forbidden"));
}

#[test]
fn a_named_subject_that_is_missing_is_exit_4() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run_after(NO_URING, "conform -s poll -s uring");
    ran.exits(4)
        .says("uring is unavailable: io_uring is forbidden");
    sandbox
        .run("conform -s iocp")
        .exits(4)
        .says("iocp is unavailable");
}

#[test]
fn wrong_calls_are_exit_2() {
    for (arguments, words) in [
        ("nonesuch", "no case matches `nonesuch`"),
        ("nonesuch --list", "--list"),
        ("notify/ -s poll", "apply to none of these subjects"),
        ("-s tokio", "no operation queue"),
        ("-s poll:slow=3%", "`slow` is for measurements only"),
        (
            "--junit no/folder/out.xml",
            "cannot write no/folder/out.xml",
        ),
        ("--patience 1ms", "use 1s to 1h"),
        ("--jobs 0", "--jobs"),
    ] {
        Sandbox::new()
            .run(&format!("conform {arguments}"))
            .exits(2)
            .says(words);
    }
}

#[test]
fn an_interrupt_ends_the_cases_and_leaves_no_files() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("export TMPDIR=$PWD", "conform --jobs 1");
    let mut suite = command.stdout(Stdio::null()).spawn().unwrap();
    let files = || std::fs::read_dir(sandbox.path("")).unwrap().count();
    wait_until(|| files() > 0);
    let pid = rustix::process::Pid::from_child(&suite);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert_eq!(suite.wait().unwrap().code(), Some(130));
    wait_until(|| sandbox.processes().is_empty());
    assert_eq!(files(), 0);
}

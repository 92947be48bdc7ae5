use std::fs;

use crate::support::*;

#[test]
fn an_unchanged_head_passes() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run(&(sandbox.fake_gate("steady") + " --json"))
        .exits(0);
    assert_eq!(ran.json()["verdict"], "pass");
    let [base, head] = &ran.cells("time_per_op")[..] else {
        panic!("{}", ran.stdout)
    };
    assert_eq!(
        (&base["verdict"], &head["verdict"]),
        (&"baseline".into(), &"same".into())
    );
    assert_eq!((&head["ratio"], &head["rounds"]), (&1.0.into(), &26.into()));
}

/// criterion.rs 824
#[test]
fn a_regression_exits_1_tells_github_and_can_be_repeated() {
    let sandbox = Sandbox::new();
    let github = "echo earlier >summary; export GITHUB_STEP_SUMMARY=summary GITHUB_OUTPUT=output";
    let arguments = sandbox.fake_gate("slower") + " --out out --allow-inconclusive";
    let ran = sandbox
        .run_after(github, &arguments)
        .exits(1)
        .says("time per operation rose 10%");
    let summary = sandbox.read("summary").to_lowercase();
    assert!(summary.starts_with("earlier\n") && summary.contains("regression"));
    assert_eq!(sandbox.read("output"), "verdict=regression\n");

    let repeat = ran
        .stdout
        .split_once("run `ringmark ")
        .unwrap()
        .1
        .split_once('`')
        .unwrap()
        .0;
    sandbox.run(repeat).exits(1);
    sandbox
        .run(&(sandbox.fake_gate("slower") + " --tolerance 15%"))
        .exits(0);
}

#[test]
fn a_shift_that_layout_explains_passes_by_default() {
    let sandbox = Sandbox::new();
    let (base, head) = (sandbox.fake("steady"), sandbox.fake("shifted"));
    let gate = |options| sandbox.run(&format!("gate --base {base} --head {head} {options}"));
    gate("").exits(0).says("within 6%");
    gate("-w pipe --tolerance 3%").exits(1);
    gate("-w socket").exits(1);
    sandbox
        .run(&sandbox.fake_gate("steady"))
        .exits(0)
        .says("within 3%");
}

/// criterion.rs 824
#[test]
fn a_gate_with_nothing_to_measure_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .run("gate --base poll --head poll -w nothing")
        .exits(2);
    sandbox
        .run("gate --base poll --head exec:server -w pipe")
        .exits(2)
        .says("runs only serve");
    sandbox
        .run("gate --base tokio --head poll:binary=missing -w pipe")
        .exits(4)
        .says("cannot start");
    sandbox
        .run(&(sandbox.fake_gate("steady") + " --budget 1ns --allow-inconclusive"))
        .exits(3);
}

#[test]
fn an_inconclusive_gate_exits_3_unless_that_is_allowed() {
    let sandbox = Sandbox::new();
    let erratic = sandbox.fake_gate("erratic") + " --budget 2s";
    sandbox
        .run(&erratic)
        .exits(3)
        .says("ringmark gate --resume");
    sandbox
        .run(&(erratic + " --allow-inconclusive"))
        .exits(0)
        .says("Inconclusive");
}

#[test]
fn a_short_budget_is_announced_and_excuses_no_gross_regression() {
    let sandbox = Sandbox::new();
    let gate = |head| sandbox.fake_gate(head) + " --budget 1ns --allow-inconclusive";
    let ran = sandbox.run(&gate("gross")).exits(3);
    ran.says("too short for a pass")
        .says("the head looks far worse");
    let enough = sandbox.fake_gate("gross") + " --budget 5s --allow-inconclusive";
    sandbox.run(&enough).exits(1);
}

#[test]
fn resuming_adds_rounds_to_the_same_evidence_and_to_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&(sandbox.fake_gate("slower") + " --budget 1ns --out out"))
        .exits(3);
    let pilot =
        || json_file(sandbox.path("out/result.json")).unwrap()["groups"][0]["pilot"].clone();
    let first = pilot();

    sandbox
        .run("gate --resume out --tolerance 20%")
        .exits(2)
        .says("--tolerance is not what it was");
    sandbox
        .run("gate --resume out --head tokio")
        .exits(2)
        .says("--head is not what it was");
    sandbox.run("gate --resume out").exits(1);
    assert_eq!(pilot(), first);
    sandbox
        .run(&(sandbox.fake_gate("slower") + " --out out --resume"))
        .exits(1);

    fs::remove_file(sandbox.path("slower")).unwrap();
    fs::write(sandbox.path("slower"), "another build").unwrap();
    sandbox
        .run("gate --resume out")
        .exits(2)
        .says("slower is not what it was");
}

#[test]
fn a_crashed_gate_cannot_be_resumed_into_a_pass() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&(sandbox.fake_gate("crashing") + " --out out"))
        .exits(4);
    sandbox
        .run("gate --resume out")
        .exits(2)
        .says("failed in it");
}

/// codspeed 305. The portable selector makes more calls, since every wait is armed anew; `slow`
/// makes sure that the gate fails.
#[test]
fn a_failure_names_the_system_call_that_rose() {
    let ran = Sandbox::new()
        .run("gate -w pipe:pairs=1 --base poll --head poll:selector=portable,slow=500%")
        .exits(1);
    if !skipped(ran.stdout.contains("ptrace"), "ptrace is refused here") {
        ran.says("Counted from outside, system calls per operation rose")
            .says("`epoll_ctl` rose from 0.0");
    }
}

#[test]
fn a_refused_trace_is_said_and_the_engines_counter_stands_in() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run_refusing(libc::SYS_ptrace, &sandbox.fake_gate("slower"))
        .exits(1);
    ran.says("system calls per operation rose from 4.0 to 5.0")
        .says("ptrace was refused");
}

#[test]
fn calibrate_counts_its_trials_and_names_a_budget() {
    let sandbox = Sandbox::new();
    // The fake ignores `slow=`, so nothing is caught, and that must be what is reported.
    let arguments = format!(
        "calibrate -w pipe -s {} --trials 2 --out out",
        sandbox.fake("steady")
    );
    let json = sandbox.run(&(arguments + " --json")).exits(0).json();
    let calibration = &json["calibration"][0];
    assert_eq!(
        (
            &calibration["unchanged"]["pass"],
            &calibration["planted"]["regression"]
        ),
        (&2.into(), &0.into())
    );
    assert_eq!(calibration["whole_unchanged"]["pass"], 2);
    assert_eq!(calibration["faults"].as_array().unwrap().len(), 6);
    sandbox
        .run("report out --format markdown")
        .says("a pause of 50 ms every second was caught in 0 of 2 trials")
        .says("was caught in 0 of 2 trials")
        .says("--budget");
    sandbox.run("calibrate -s exec:server").exits(2);
}

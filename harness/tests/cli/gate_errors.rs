//! Whenever a gate exits with 4, its verdict is `error` in every place.

use std::fs;

use crate::support::*;

const GITHUB: &str = "export GITHUB_STEP_SUMMARY=summary GITHUB_OUTPUT=output";

#[track_caller]
fn told_github(sandbox: &Sandbox, cause: &str) {
    assert_eq!(sandbox.read("output"), "verdict=error\n");
    let summary = sandbox.read("summary").to_lowercase().replace('\\', "");
    assert!(
        summary.starts_with("## gate: error\n") && summary.contains(cause),
        "{summary}"
    );
}

#[track_caller]
fn is_an_error(sandbox: &Sandbox, before: &str, gate: &str, cause: &str) {
    let arguments = format!("{gate} --json --allow-inconclusive");
    let ran = sandbox.run_after(&format!("{GITHUB}; {before}"), &arguments);
    let json = ran.exits(4).json();
    assert!(
        json["verdict"] == "error" && json["complete"] == false,
        "{json}"
    );
    told_github(sandbox, cause);
}

#[test]
fn when_a_side_fails() {
    for (head, cause) in [
        ("crashing", "crashed"),
        ("lying", "wrong bytes"),
        ("redefined", "not comparable"),
    ] {
        let sandbox = Sandbox::new();
        is_an_error(&sandbox, "", &sandbox.fake_gate(head), cause);
    }
}

#[test]
fn before_any_round() {
    for (before, more, cause) in [
        ("ulimit -n 200", "-w socket:conns=500", "ulimit -n"),
        ("", "-w pipe --out /proc/out", "cannot create /proc/out"),
    ] {
        let gate = format!("gate --base poll --head poll {more}");
        is_an_error(&Sandbox::new(), before, &gate, cause);
    }
}

#[test]
fn when_a_pass_cannot_be_saved() {
    let sandbox = Sandbox::new();
    sandbox.fake("steady");
    let script = "#!/bin/sh\nmkdir -p out/report.html\nexec ./steady";
    fs::write(sandbox.path("source"), script).unwrap();
    let gate = "gate -w pipe --base poll:binary=steady --head poll:binary=head --out out";
    is_an_error(
        &sandbox,
        "install source head",
        gate,
        "cannot write out/report.html",
    );
}

#[test]
fn when_a_pass_cannot_be_printed() {
    let sandbox = Sandbox::new();
    let gate = sandbox.fake_gate("steady") + " >/dev/full";
    sandbox.run_after(GITHUB, &gate).exits(4);
    told_github(&sandbox, "standard output");
}

#[test]
fn the_users_text_stays_text_in_the_summary() {
    let sandbox = Sandbox::new();
    let gate = "gate --base poll --head poll -w pipe --out '/proc/\n# a\r<b>\u{1b}'";
    sandbox.run_after(GITHUB, gate).exits(4);
    assert!(sandbox.read("summary").contains("/proc/\n    # a <b> "));
}

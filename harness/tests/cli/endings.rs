//! However a run ends, it leaves a readable result and nothing else.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn ended_by(
    signal: Signal,
    arguments: impl Fn(&Sandbox) -> String,
    rounds: usize,
) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("storage")).unwrap();
    let mut command = sandbox.command(
        "",
        &format!("{} --out out --dir storage", arguments(&sandbox)),
    );
    let run = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let saved = || {
        Some(
            json_file(sandbox.path("out/result.json"))?["groups"][0]["rounds"]
                .as_array()?
                .len(),
        )
    };
    wait_until(|| saved().is_some_and(|saved| saved >= rounds) && sandbox.processes().len() > 1);
    kill_process(Pid::from_child(&run), signal).unwrap();
    let ran = run.wait_with_output().unwrap().into();
    wait_until(|| sandbox.processes().is_empty());
    assert_eq!(fs::read_dir(sandbox.path("storage")).unwrap().count(), 0);
    assert_eq!(
        sandbox.run("report out --json").exits(0).json()["complete"],
        false
    );
    (sandbox, ran)
}

#[test]
fn an_interrupt_leaves_an_incomplete_result_and_its_page() {
    for signal in [Signal::INT, Signal::TERM] {
        let (sandbox, ran) = ended_by(signal, |sandbox| sandbox.fake_gate("erratic"), 1);
        ran.exits(130).says("incomplete");
        assert!(sandbox.read("out/report.html").contains("interrupted"));
    }
}

#[test]
fn sigkill_leaves_no_worker_and_no_scratch_file() {
    let arguments =
        |_: &Sandbox| "run -s tokio -s tokio -w fsync:files=2 -w cached-read:file=1MiB".into();
    assert_eq!(ended_by(Signal::KILL, arguments, 1).1.code, None);
}

#[test]
fn a_hung_worker_does_not_delay_an_interrupt() {
    ended_by(
        Signal::INT,
        |sandbox| sandbox.fake_gate("hanging") + " --timeout 1h",
        0,
    )
    .1
    .exits(130);
}

#[test]
fn a_worker_that_crashes_hangs_or_answers_wrongly_gives_no_figure() {
    for (behaviour, more, complaint) in [
        (
            "crashing",
            "",
            "(signal: 9 (SIGKILL)) The end of its output: | my last words",
        ),
        ("hanging", "--timeout 2s", "it hung: no answer in 2s"),
        ("lying", "", "wrong bytes: byte 3 differs"),
        ("stranger", "", "it is no ringmark worker"),
        ("newer", "", "speaks version 3 of the worker protocol"),
        ("redefined", "", "not comparable"),
    ] {
        let sandbox = Sandbox::new();
        let arguments = format!(
            "{} --allow-inconclusive --json {more}",
            sandbox.fake_gate(behaviour)
        );
        let json = sandbox.run(&arguments).exits(4).says(complaint).json();
        assert_eq!(
            (&json["complete"], &json["verdict"]),
            (&false.into(), &"error".into())
        );
        assert_eq!(json["cells"], serde_json::json!([]));
        assert!(sandbox.processes().is_empty());
    }
}

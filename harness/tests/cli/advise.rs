//! `advise` and sweeps from end to end. What they conclude is tested on scripted figures, beside their code.

use seccompiler::SeccompAction;

use crate::doctor::skipped_without_io_uring;
use crate::support::Sandbox;

#[test]
fn advice_survives_a_filter_that_kills_and_replays_from_its_file() {
    if skipped_without_io_uring() {
        return;
    }
    let sandbox = Sandbox::new();
    let call =
        "advise --no-claims -w pipe:pairs=2 -w cached-read:file=1MiB --budget 8s --out out --json";
    let has_client = crate::support::cpus().len() > 1;
    let call = match has_client {
        true => format!("{call} -w accept-burst:conns=4 -w service:conns=4,file=1MiB"),
        false => call.into(),
    };
    let ran = sandbox.run_filtered(libc::SYS_io_uring_setup, SeccompAction::KillProcess, &call);
    let advice = ran.exits(0).says("io_uring cannot be used here").json();
    assert!(
        advice["conformance"]
            .as_array()
            .unwrap()
            .iter()
            .any(|case| case["status"] == "pass")
    );
    assert_eq!(advice["advice"]["queues"].as_array().unwrap().len(), 3);
    let loads = advice["advice"]["queues"][2]["loads"].as_array().unwrap();
    assert_eq!(!loads.is_empty(), has_client);
    let is_own = |load: &serde_json::Value| {
        load["workload"]
            .as_str()
            .unwrap()
            .starts_with("service:conns=4")
    };
    assert!(loads.iter().all(is_own));
    assert!(!advice["advice"].to_string().contains("uring"));
    assert_eq!(
        sandbox.run("report out --format json").exits(0).json(),
        advice
    );
}

#[test]
fn a_wrong_call_is_refused_before_anything_is_run_or_saved() {
    let sandbox = Sandbox::new();
    sandbox
        .run("advise --dir nowhere --out out")
        .exits(2)
        .says("nowhere is not a directory");
    sandbox
        .run("advise -w pipe:pairs=1/none --out out")
        .exits(2)
        .says("not `none`");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_sweep_becomes_a_workload_for_each_value_and_a_curve() {
    let sandbox = Sandbox::new();
    let steady = sandbox.fake("steady");
    let summary = sandbox
        .run(&format!(
            "run -w pipe:pairs=8/1 -s {steady} -s {steady} --out out --json"
        ))
        .exits(0)
        .json();
    assert_eq!(summary["sweeps"][0]["name"], "pipe:pairs=1/8,size=64");
    let first = summary["summary"][0].as_str().unwrap();
    assert!(
        first.starts_with("Pipes, by pairs: no crossover was proved."),
        "{first}"
    );
    assert!(
        sandbox
            .read("out/report.html")
            .contains("pairs (log scale)")
    );
}

//! The load client, as the harness places it.

use seccompiler::SeccompAction;

use crate::support::*;

fn first_group(sandbox: &Sandbox) -> serde_json::Value {
    json_file(sandbox.path("out/result.json")).unwrap()["groups"][0].clone()
}

#[test]
fn a_built_in_server_has_a_thread_for_each_cpu_and_the_clients_cpu_is_kept() {
    if skipped_for_one_cpu() {
        return;
    }
    let (sandbox, both) = (Sandbox::new(), format!("{},{}", cpus()[0], cpus()[1]));
    let lists = format!("--subject-cpus {both} --client-cpus {both}");
    sandbox
        .run(&format!(
            "run -s poll -w serve:conns=4 {lists} --budget 1ms --out out"
        ))
        .exits(0);
    let figures = &first_group(&sandbox)["rounds"][0]["figures"][0];
    // One more answers the harness.
    assert_eq!(figures["threads"], 3);
    assert!(figures["client_cpu_ns"].as_u64().unwrap() > 0);
}

#[test]
fn a_rate_in_per_cent_is_run_as_an_open_loop() {
    if skipped_for_one_cpu() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .run("run -s poll -w serve:conns=2,rate=10% --budget 500ms --out out")
        .exits(0);
    let group = first_group(&sandbox);
    assert!(group["rate"].as_u64().unwrap() > 0);
    assert!(group["rounds"][0]["figures"][0]["client_lateness"].is_object());
}

#[test]
fn the_client_outlives_a_filter_that_kills_for_io_uring() {
    if skipped_for_one_cpu() {
        return;
    }
    let call = "run -s poll -w serve:conns=2 --budget 1ms --out out";
    (Sandbox::new().run_filtered(libc::SYS_io_uring_setup, SeccompAction::KillProcess, call))
        .exits(0);
}

#[test]
fn a_request_that_cannot_be_made_is_a_wrong_call() {
    let sandbox = Sandbox::new();
    for (call, complaint) in [
        (
            "run -s exec:server -w http:body=absent.json --client-cpus",
            "absent.json",
        ),
        ("run -w redis --client-cpus", "'exec:COMMAND'"),
    ] {
        sandbox
            .run(&format!("{call} {}", cpus()[0]))
            .exits(2)
            .says(complaint);
    }
}

//! `service`, whose server and log the harness sets up together.

use crate::support::*;

#[test]
fn a_service_runs_on_two_workers_at_a_share_of_its_rate_and_leaves_no_log() {
    if skipped_for_one_cpu() {
        return;
    }
    let (sandbox, both) = (Sandbox::new(), format!("{},{}", cpus()[0], cpus()[1]));
    std::fs::create_dir(sandbox.path("disk")).unwrap();
    let ran = sandbox.run(&format!(
        "run -s mixed -w service:conns=4,rate=50%,file=1MiB --subject-cpus {both} --client-cpus {both} \
         --dir disk --budget 5s --out out"
    ));
    ran.exits(0);
    let group = &json_file(sandbox.path("out/result.json")).unwrap()["groups"][0];
    assert!(group["rate"].as_u64().unwrap() > 0);
    assert!(group["rounds"][0]["figures"][0]["latency"].is_object());
    assert_eq!(sandbox.path("disk").read_dir().unwrap().count(), 0);
}

#[test]
fn syncs_that_cannot_be_seen_are_not_taken_as_checked() {
    if skipped_for_one_cpu() {
        return;
    }
    const CACHESTAT: i64 = 451;
    let dir = env!("CARGO_TARGET_TMPDIR");
    let arguments = format!("run -s poll -w service:conns=2,file=1MiB --dir '{dir}' --budget 1ms");
    let ran = Sandbox::new().run_refusing(CACHESTAT, &arguments);
    ran.exits(0).says("not that they were synced");
}

#[test]
fn an_outside_program_cannot_be_the_service() {
    let ran = Sandbox::new().run("run -s exec:true -w service");
    ran.exits(2).says("exec cannot run service");
}

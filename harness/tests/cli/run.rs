use crate::support::*;

const SMALL: &str =
    "-w socket:conns=2 -w pipe:pairs=2 -w fsync:files=2 -w cached-read:file=1MiB --budget 1ms";

#[test]
fn a_run_prints_the_fixed_fields_and_saves_what_it_printed() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run(&format!(
            "run -s poll -s tokio {SMALL} --out out --seed 7 --label mine --json"
        ))
        .exits(0);
    assert_eq!(ran.json()["complete"], true);
    let times = ran.cells("time_per_op");
    assert_eq!(times.len(), 8);
    assert_eq!(times[2]["workload"], "pipe:pairs=2,size=64");
    assert_eq!(
        (&times[2]["backend"], &times[2]["unit"]),
        (&"epoll".into(), &"ns".into())
    );
    assert_eq!(
        (&times[2]["ratio"], &times[3]["verdict"]),
        (&1.0.into(), &"undecided".into())
    );
    assert!(
        ran.cells("syscalls_per_op")
            .iter()
            .all(|cell| cell["subject"] == "poll")
    );
    assert_eq!(ran.cells("stall_p99").len(), 2);
    assert_eq!(
        sandbox.run("report out --format json").exits(0).stdout,
        ran.stdout
    );
    assert_eq!(
        sandbox.run("report out").exits(0).stdout,
        sandbox.read("out/report.html")
    );
}

#[test]
fn built_in_servers_count_their_calls_and_cpu() {
    if !skipped_for_one_cpu() {
        let ran = Sandbox::new()
            .run("run -s poll -w serve:conns=2 -w accept-burst:conns=20 --budget 1ms --json")
            .exits(0);
        let cells = [ran.cells("syscalls_per_op"), ran.cells("cpu_per_op")].concat();
        assert!(
            cells.len() == 4
                && cells
                    .iter()
                    .all(|cell| cell["value"].as_f64().unwrap() >= 2.0),
            "{cells:?}"
        );
    }
}

/// fluster 359
#[test]
fn with_io_uring_refused_the_rest_runs_and_naming_it_fails() {
    let run = |arguments: &str| Sandbox::new().run_refusing(libc::SYS_io_uring_setup, arguments);
    let ran = run("run -w pipe:pairs=2 --budget 1ms").exits(0);
    ran.says("uring: unavailable:")
        .says("not permitted")
        .says("threads");
    run("run -w pipe -s uring").exits(4).says("not permitted");
    run("gate -w pipe --base poll --head uring --allow-inconclusive").exits(4);
    run("run -w pipe -s ring --budget 1ms")
        .exits(0)
        .says("it fell back to threads");
}

#[test]
fn results_are_never_overwritten() {
    let sandbox = Sandbox::new();
    let arguments = sandbox.fake_gate("steady");
    sandbox.run(&arguments).exits(0);
    sandbox.run(&arguments).exits(0);
    assert_eq!(
        sandbox.path("ringmark-results").read_dir().unwrap().count(),
        2
    );
    sandbox.run(&format!("{arguments} --out out")).exits(0);
    let saved = sandbox.read("out/result.json");
    sandbox
        .run(&format!("{arguments} --out out"))
        .exits(2)
        .says("never overwritten");
    sandbox
        .run("report out --out out/result.json")
        .exits(2)
        .says("is the result itself");
    assert_eq!(sandbox.read("out/result.json"), saved);
}

#[test]
fn list_shows_workloads_subjects_and_options() {
    let sandbox = Sandbox::new();
    sandbox
        .run("list")
        .exits(0)
        .says("accept-burst")
        .says("conns=64")
        .says("direct-data=off");
    assert_eq!(
        sandbox.run("list --json").exits(0).json()["subjects"][0]["name"],
        "poll"
    );
}

#[test]
fn the_default_plan_gives_way_to_limits_and_a_named_one_to_the_budget() {
    let sandbox = Sandbox::new();
    sandbox
        .run_after("ulimit -n 160", "run -s poll -s tokio --budget 1ms")
        .exits(0)
        .says("scaled down to socket:conns=32,")
        .says("the whole plan needs about --budget");
    sandbox
        .run("run -w resolve:tasks=10000,delay=100ms -s poll")
        .exits(2)
        .says("one round needs at least 50m");
}

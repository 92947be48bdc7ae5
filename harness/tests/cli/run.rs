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
    ran.says("io_uring is unavailable:")
        .says("not permitted")
        .says("thread pool");
    run("run -w pipe -s uring").exits(4).says("not permitted");
    run("gate -w pipe --base poll --head uring --allow-inconclusive").exits(4);
    run("run -w pipe -s ring --budget 1ms")
        .exits(0)
        .says("fell back to threads");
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

#[test]
fn the_answer_comes_first_and_the_rest_on_request() {
    let sandbox = Sandbox::new();
    let [steady, slower] = ["steady", "slower"].map(|it| sandbox.fake(it));
    let run = format!("run -w pipe -s {steady} -s {slower} --budget 3s");
    let short = sandbox.run(&format!("{run} --out out")).exits(0);
    assert!(short.stdout.starts_with("Pipes, 64 pairs: ") && !short.stdout.contains("Syscalls"));
    short
        .says("completes 9.1% fewer round trips a second")
        .says("ringmark report out/result.json --format text");
    for call in [&format!("{run} --details"), "report out --format text"] {
        sandbox
            .run(call)
            .exits(0)
            .says("Syscalls / op")
            .says("25% more");
    }
    sandbox
        .run("report out out --format text")
        .exits(2)
        .says("holds one result");
}

#[test]
fn the_command_on_a_page_repeats_its_run() {
    let sandbox = Sandbox::new();
    let folder = std::path::Path::new(RINGMARK).parent().unwrap().display();
    let setup = |out: &str| {
        let result = json_file(sandbox.path(out).join("result.json")).unwrap();
        let (setup, group) = (&result["setup"], &result["groups"][0]);
        let subject = &group["subjects"][0]["subject"];
        [&setup["label"], &setup["seed"], &group["workload"], subject].map(Clone::clone)
    };
    let labels = [
        "it's  \"$HOME\" `id` $(id) <b>&amp; \\n !! * 環",
        "{a,b}",
        "~",
        "",
        "-a\tb\r\n\u{1b}[0m%s\\c'\u{202e}\n\n",
        "last\n",
    ];
    for (number, label) in labels.into_iter().enumerate() {
        let first = format!("first-{number}");
        let call = format!(
            "run -w 'pipe: pairs=2' -s {} --budget 1ms --label{}\"$LABEL\" --out {first}",
            sandbox.fake("steady"),
            if label.starts_with('-') { '=' } else { ' ' },
        );
        let mut run = sandbox.command("", &call);
        Ran::from(run.env("LABEL", label).output().unwrap()).exits(0);
        let page = sandbox.read(&format!("{first}/report.html"));
        let shown = page.split("<pre class=\"command\">").nth(1).unwrap();
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&amp;", "&"),
        ];
        let shown = shown.split("</pre>").next().unwrap().to_owned();
        let command = entities
            .iter()
            .fold(shown, |text, (from, to)| text.replace(from, to));
        let markdown = sandbox.run(&format!("report {first} --format markdown"));
        assert!(markdown.stdout.contains(&format!("```sh\n{command}\n```")));
        for shell in ["sh", "bash"] {
            let again = format!("{shell}-{number}");
            let script = format!("PATH='{folder}':$PATH; {command} --out {again}");
            let mut repeat = std::process::Command::new(shell);
            repeat.args(["-c", &script]).current_dir(sandbox.path(""));
            Ran::from(repeat.output().unwrap()).exits(0);
            assert_eq!(setup(&again), setup(&first), "{command}");
            assert_eq!(setup(&again)[0], label);
        }
    }
}

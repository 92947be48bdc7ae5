//! `exec:` subjects.

use std::fs;

use crate::echo_server::command;
use crate::support::*;

/// One short round of a subject, unless the machine cannot run a client beside it.
fn serve(sandbox: &Sandbox, subject: &str, more: &str) -> Option<Ran> {
    let workload = if more.contains("-w ") {
        ""
    } else {
        "-w serve:conns=2"
    };
    let budget = if more.contains("--budget") {
        ""
    } else {
        "--budget 1ms"
    };
    let arguments =
        format!("run -s 'exec:{subject}' {workload} {budget} --warm-up 0s --out out --json {more}");
    let ran = (!skipped_for_one_cpu()).then(|| sandbox.run(&arguments));
    assert_eq!(sandbox.processes(), [""; 0].map(std::path::PathBuf::from));
    ran
}

fn first_figures(sandbox: &Sandbox) -> serde_json::Value {
    json_file(sandbox.path("out/result.json")).unwrap()["groups"][0]["rounds"][0]["figures"][0]
        .clone()
}

#[test]
fn a_server_may_be_late_split_its_replies_print_a_lot_or_die_of_an_empty_connection() {
    for habit in ["late", "splitting", "chatty", "fragile"] {
        let Some(ran) = serve(&Sandbox::new(), &command(habit), "") else {
            return;
        };
        let ran = ran.exits(0);
        assert!(ran.cells("time_per_op")[0]["value"].as_f64().unwrap() > 0.0);
        assert!(!ran.stderr.contains("chatter"));
    }
}

#[test]
fn a_server_that_a_wrapper_leaves_behind_is_pinned_counted_and_ended() {
    let sandbox = Sandbox::new();
    let script = format!(
        "grep Cpus_allowed_list /proc/self/status >mask\nPORT=$1 setsid {} &",
        command("plain")
    );
    fs::write(sandbox.path("start.sh"), script).unwrap();
    let Some(ran) = serve(&sandbox, "sh start.sh {port}", "") else {
        return;
    };
    assert!(
        ran.exits(0).cells("cpu_per_op")[0]["value"]
            .as_f64()
            .unwrap()
            > 100.0
    );
    assert!(first_figures(&sandbox)["threads"].as_u64().unwrap() >= 3);
    assert_eq!(
        sandbox.read("mask").trim(),
        format!("Cpus_allowed_list:\t{}", cpus()[0])
    );
}

/// As nginx's do, its worker takes over a socket that already listens. It also leaves its CPU.
#[test]
fn a_masters_worker_is_pinned_paused_counted_and_ended() {
    for workload in ["-w serve:conns=2", "-w accept-burst:conns=20"] {
        let sandbox = Sandbox::new();
        let Some(ran) = serve(&sandbox, &command("master"), workload) else {
            return;
        };
        let cpu = ran.exits(0).cells("cpu_per_op")[0]["value"].as_f64();
        assert!(cpu > Some(1000.0) && sandbox.path("on-1").exists());
    }
}

#[test]
fn a_server_is_found_on_ipv6_with_its_port_in_a_variable() {
    if skipped(
        std::net::TcpListener::bind("[::1]:0").is_err(),
        "loopback has no IPv6",
    ) {
        return;
    }
    let subject = format!(
        r#"AT=$PORT sh -c "test \$AT = $PORT && exec {}""#,
        command("v6")
    );
    if let Some(ran) = serve(&Sandbox::new(), &subject, "") {
        ran.exits(0);
    }
}

/// A pipe would wake its reader for every line, on the server's CPU.
#[test]
fn a_server_prints_into_a_file_that_does_not_grow() {
    let sandbox = Sandbox::new();
    let script = r#"test -f /dev/stdout && test -f /dev/stderr || exit 8
        head -c 20M /dev/zero
        while [ "$(stat -L -c %b /proc/$$/fd/1)" -gt 1000 ]; do sleep 0.05; done
        printf '\ntrimmed\n'; exit 9"#;
    fs::write(sandbox.path("start.sh"), script).unwrap();
    if let Some(ran) = serve(&sandbox, "sh start.sh", "") {
        ran.exits(4).says("| trimmed | sh ended (exit status: 9)");
    }
}

#[test]
fn a_server_takes_a_burst() {
    let Some(ran) = serve(
        &Sandbox::new(),
        &command("plain"),
        "-w accept-burst:conns=20",
    ) else {
        return;
    };
    assert_eq!(ran.exits(0).cells("p99").len(), 1);
}

#[test]
fn a_server_that_dies_of_being_stopped_is_told_so() {
    let more = "-w accept-burst:conns=20 --budget 1m";
    if let Some(ran) = serve(&Sandbox::new(), &command("unstoppable"), more) {
        ran.exits(4)
            .says("It ended after it was stopped and continued")
            .says("kind: Interrupted");
    }
}

#[test]
fn lists_of_cpus_may_overlap_and_are_kept_with_the_result() {
    if skipped_for_one_cpu() {
        return;
    }
    let (sandbox, [first, second]) = (Sandbox::new(), [cpus()[0], cpus()[1]]);
    let script = format!("taskset -cp $$ >mask\nexec {}", command("plain"));
    fs::write(sandbox.path("start.sh"), script).unwrap();
    let lists = format!("--subject-cpus {first},{second} --client-cpus {second}");
    let sides = "--base 'exec:sh start.sh' --head 'exec:sh start.sh'";
    let gate = format!("gate {sides} -w serve:conns=2 {lists} --warm-up 0s --budget 1ns --out out");
    sandbox.run(&gate).exits(3);
    assert!(
        sandbox
            .read("mask")
            .trim()
            .ends_with(&format!(": {first},{second}"))
    );
    let result = json_file(sandbox.path("out/result.json")).unwrap();
    assert_eq!(
        result["setup"]["subject_cpus"],
        serde_json::json!([first, second])
    );
    assert_eq!(result["setup"]["client_cpus"], serde_json::json!([second]));
    assert!(
        sandbox
            .read("out/report.html")
            .contains(&format!("--client-cpus {second}"))
    );

    let resume = |more: &str| sandbox.run(&format!("gate --resume out --budget 1ns {more}"));
    resume("").exits(3);
    resume(&lists).exits(3);
    for other in ["--subject-cpus", "--client-cpus"] {
        resume(&format!("{other} {first}"))
            .exits(2)
            .says("the choice of CPUs");
    }
    let wrong = sandbox.run("run -w pipe --client-cpus 8191");
    wrong.exits(2).says("--client-cpus names CPU 8191");
}

#[test]
fn a_failing_server_gives_no_figure_and_its_last_output() {
    for (subject, more, complaint) in [
        (command("wrong"), "--budget 1m", "wrong bytes"),
        (
            command("crashing"),
            "--budget 1m",
            "out of cheese | env ended (exit status: 7)",
        ),
        ("no-such-program".into(), "", "cannot start no-such-program"),
        (
            r#"sh -c "echo bad flag; exit 3""#.into(),
            "",
            "| bad flag | sh ended (exit status: 3)",
        ),
        (
            "sleep 600".into(),
            "--timeout 200ms",
            "it must use the port in $PORT",
        ),
    ] {
        let Some(ran) = serve(&Sandbox::new(), &subject, more) else {
            return;
        };
        assert!(ran.exits(4).says(complaint).cells("time_per_op").is_empty());
    }
}

#[test]
fn a_server_that_spins_off_its_turn_is_suspended() {
    if skipped_for_one_cpu() {
        return;
    }
    let sandbox = Sandbox::new();
    let subjects = format!(
        "-s 'exec:{}' -s 'exec:{}'",
        command("plain"),
        command("spinning")
    );
    let arguments = format!("run {subjects} -w serve:conns=2 --warm-up 0s --out out 2>/dev/null");
    let mut run = sandbox.command("", &arguments).spawn().unwrap();
    let suspended_and_measured = || {
        let group = json_file(sandbox.path("out/result.json"))?["groups"][0].clone();
        (group["subjects"][1]["suspended"] == true).then(|| group["rounds"].get(0).map(drop))?
    };
    wait_until(|| suspended_and_measured().is_some());
    // Stopped processes must not survive this either.
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| sandbox.processes().is_empty());
}

/// oha 211
#[test]
fn an_unreachable_rate_reads_overloaded_with_both_rates() {
    let more = "-w serve:conns=1,rate=1000 --budget 2s";
    let Some(ran) = serve(&Sandbox::new(), &command("sluggish"), more) else {
        return;
    };
    ran.exits(0)
        .says("overloaded: 1000 requests a second were offered and");
}

/// oha 211. A closed loop would record the stall once; an open loop charges every request that it held up.
#[test]
fn a_stall_shows_in_the_p99_of_an_open_loop() {
    let sandbox = Sandbox::new();
    let Some(ran) = serve(
        &sandbox,
        &command("stalling"),
        "-w serve:conns=1,rate=5000 --budget 3s",
    ) else {
        return;
    };
    ran.exits(0);
    let figures = first_figures(&sandbox);
    // On a loaded machine a slice may abandon its backlog, which leaves only the stalled request.
    let tail = if figures["operations"] == 800 {
        "p99"
    } else {
        "p999"
    };
    assert!(
        figures["latency"][tail].as_u64().unwrap() > 150_000_000,
        "{figures}"
    );
}

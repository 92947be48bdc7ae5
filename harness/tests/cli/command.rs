//! `cmd:` subjects.

use std::fs;

use serde_json::Value;

use crate::support::*;

/// Holds this many MiB for as long as its reader sleeps.
const HOLD: &str =
    "hold() { dd if=/dev/zero bs=$1M count=1 2>/dev/null | { head -c1; sleep $2; }; }";
/// Sets `n` to the number of earlier runs.
const COUNT: &str = "touch runs; n=$(wc -l <runs); echo >>runs";

/// Runs ringmark beside the script `s`, and checks that nothing is left running.
fn with_script(script: &str, arguments: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("s"), format!("{HOLD}\n{script}")).unwrap();
    let ran = sandbox.run(&format!("{arguments} --out out --json"));
    assert_eq!(sandbox.processes(), [""; 0].map(std::path::PathBuf::from));
    (sandbox, ran)
}

fn value(ran: &Ran, metric: &str) -> f64 {
    ran.cells(metric)[0]["value"].as_f64().unwrap()
}

fn failed_checks(ran: &Ran) -> Vec<Value> {
    let checks = ran.json()["gate"]["checks"].as_array().unwrap().clone();
    let failed = checks
        .into_iter()
        .filter(|it| it["verdict"] == "regression");
    failed.map(|it| it["name"].clone()).collect()
}

#[test]
fn a_run_counts_all_of_its_processes_to_their_end() {
    let script = "hold 24 1 & hold 24 1 &\n(timeout 0.2 sh -c 'while :; do :; done' &)";
    let ran = with_script(script, "run -s 'cmd:sh s' --budget 4s")
        .1
        .exits(0);
    assert_eq!(ran.cells("time_per_op")[0]["workload"], "command");
    assert!(value(&ran, "time_per_op") >= 1e9);
    assert!(value(&ran, "cpu_per_op") > 1e7);
    assert!(value(&ran, "peak_memory") > (48 << 20) as f64);
    assert!(ran.cells("p99").is_empty());
}

#[test]
fn prepare_comes_before_each_run_and_is_not_counted() {
    let script = r#"if [ "$1" ]; then hold 64 0; echo "$1 $PORT" >ready; else
        test "$(cat ready)" = "a,b $AT" && rm ready && taskset -cp $$ >mask; fi"#;
    let call = r#"run -s 'cmd:AT=$PORT sh s' -w 'command:prepare=sh s "a,b"'"#;
    let (sandbox, ran) = with_script(script, call);
    let ran = ran.exits(0);
    assert!(ran.cells("time_per_op")[0]["rounds"].as_u64() > Some(2));
    assert!(value(&ran, "peak_memory") < (32 << 20) as f64);
    assert!(
        sandbox
            .read("mask")
            .trim()
            .ends_with(&format!(": {}", cpus()[0]))
    );
}

#[test]
fn a_run_that_fails_or_never_ends_is_exit_4_with_its_last_output() {
    let third_fails = format!("{COUNT}; echo run $n; sleep 600 & test $n != 2 && kill $!");
    for (script, more, words) in [
        (
            &*third_fails,
            "",
            "(exit status: 1) The end of its output: | run 2 |",
        ),
        ("kill -SEGV $$", "", "SIGSEGV"),
        (
            "",
            "-w command:prepare=false",
            "its `prepare` ended with an error",
        ),
        ("", "-w command:prepare=nonesuch", "cannot start nonesuch"),
        (
            "yes again",
            "--timeout 1s",
            "still running after 1s, and was stopped",
        ),
        (
            "setsid sleep 600 &",
            "--timeout 2s",
            "until all that it started has ended",
        ),
        (
            "sleep 600",
            "--budget 1s",
            "when the budget ended, and was stopped",
        ),
    ] {
        let call = format!("gate --base cmd:true --head 'cmd:sh s' {more}");
        let ran = with_script(script, &call).1.exits(4).says(words);
        assert_eq!(ran.json()["verdict"], "error");
    }
}

#[test]
fn a_command_prints_into_a_file_that_does_not_grow() {
    let script = r#"head -c 20M /dev/zero
        while [ "$(stat -L -c %b /proc/$$/fd/1)" -gt 1000 ]; do sleep 0.02; done"#;
    with_script(script, "run -s 'cmd:sh s'").1.exits(0);
}

#[test]
fn a_pass_says_what_it_covered() {
    let call = "gate --base 'cmd:sleep 0.03' --head cmd:true";
    let ran = with_script("", call).1.exits(0);
    assert!(ran.cells("time_per_op")[0]["rounds"].as_u64() >= Some(26));
    let ran = ran
        .says("whole runs of each side")
        .says("rarer than 1 in 7");
    assert!(!ran.stdout.contains("sustained"));
}

/// Its usual run is far faster than the base's, so no load on the machine can blur the cause.
#[test]
fn a_head_that_is_sometimes_slow_or_uses_more_memory_fails() {
    for (fault, check, words) in [
        (
            "if [ $((n % 3)) = 0 ]; then sleep 0.4; fi",
            "starts",
            "slower",
        ),
        (
            "if [ $((n % 3)) = 0 ]; then hold 8 0; fi",
            "starts",
            "larger in memory",
        ),
        ("hold 8 0", "peak_memory", "The peak memory rose"),
    ] {
        let call = "gate --base 'cmd:sleep 0.1' --head 'cmd:sh s' --budget 10m";
        let ran = with_script(&format!("{COUNT}; {fault}"), call).1;
        let ran = ran.exits(1).says(words);
        assert!(
            failed_checks(&ran).contains(&check.into()),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_gate_is_resumed_only_while_its_input_stays() {
    let call = "gate --base cmd:true --head 'cmd:sh s' --budget 1ns";
    let (sandbox, ran) = with_script("test -e input || echo 1 >input; cat input", call);
    ran.exits(3);
    let resume = |change| sandbox.run_after(change, "gate --resume out --budget 1ns");
    resume("").exits(3);
    resume("sleep 0.1; echo 2 >input")
        .exits(2)
        .says("input is not what it was");
}

#[test]
fn wrong_calls_name_their_remedy() {
    for (arguments, words) in [
        (
            "-s 'cmd:A=/x cat /a=b/c | wc'",
            "sh -c 'A=/x cat /a=b/c | wc'",
        ),
        ("-s 'exec:server >log'", "sh -c 'server >log'"),
        (
            "-s cmd:true -w 'command:prepare=echo >/a/b'",
            "sh -c 'echo >/a/b'",
        ),
        ("-s 'exec:PORT=80 server'", "leave out PORT=80"),
        ("-s cmd:A=1", "it needs a command"),
        ("-s cmd:true -w pipe", "runs only the workload `command`"),
        ("-s exec:true -w command", "written `cmd:COMMAND`"),
        ("-w command", "written `cmd:COMMAND`"),
        ("-s cmd:true --sustain 1s", "leave out --sustain"),
    ] {
        let ran = Sandbox::new().run(&format!("run {arguments}"));
        ran.exits(2).says(words);
    }
}

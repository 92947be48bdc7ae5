//! `--resume` adds rounds only to evidence about the same programs, and only one at a time.

use std::fs;
use std::process::Stdio;

use crate::echo_server::command;
use crate::support::*;

/// Runs `start.sh`, and then the echo server. It stops at once, and so is inconclusive.
fn begun(setting_up: &str, start: &str, workload: &str) -> Option<Sandbox> {
    if skipped_for_one_cpu() {
        return None;
    }
    let (sandbox, server) = (Sandbox::new(), command("lazy"));
    fs::write(sandbox.path("start.sh"), format!("{start}\nexec {server}")).unwrap();
    let subjects = format!("--base 'exec:{server}' --head 'exec:sh start.sh server.log'");
    let gate = format!("gate {subjects} -w {workload} --warm-up 0s --budget 1ns --out out");
    sandbox.run_after(setting_up, &gate).exits(3);
    Some(sandbox)
}

fn resume(sandbox: &Sandbox, change: &str) -> Ran {
    sandbox.run_after(change, "gate --resume out --budget 1ns")
}

#[test]
fn a_change_in_anything_that_was_loaded_is_refused() {
    let on_path = "mkdir -p old new; echo : >old/tool; echo true >new/tool; chmod +x */tool";
    let library = r#"mkdir lib; cp "$(ldd /bin/sh | grep -o '/.*/libc.so.6')" lib"#;
    for (setting_up, start, change, file) in [
        ("echo a=1 >part", ". ./part", "echo a=2 >part", "part"),
        (
            "echo 1 >config; touch -d @0 config",
            "cat config",
            "echo 2 >config; touch -d @0 config",
            "config",
        ),
        ("", "cat made || echo 1 >made", "echo 2 >made", "made"),
        ("echo 1 >gone", "cat gone", "rm gone", "gone"),
        ("", "cat optional", "echo 1 >optional", "optional"),
        (
            "echo 1 >compiled",
            "test -s compiled",
            "echo 2 >compiled",
            "compiled",
        ),
        (
            "echo 1 >a; echo 22 >b; ln -s a link",
            "cat link",
            "ln -sf b link",
            "link",
        ),
        (
            "echo 1 >first-request",
            "",
            "echo 2 >first-request",
            "first-request",
        ),
        (
            "touch main.js late.js",
            "cat main.js",
            "echo 2 >late.js",
            "late.js",
        ),
        (
            "echo 1 >state",
            "read n <state; echo 1$n >state",
            "echo 2 >state",
            "state",
        ),
        (
            &format!("{on_path}; PATH=$PWD/old:$PATH"),
            "tool",
            "PATH=$PWD/new:$PATH",
            "new/tool",
        ),
        (
            library,
            "LD_LIBRARY_PATH=lib env",
            "echo >>lib/libc.so.6",
            "lib/libc.so.6",
        ),
        (
            "cp /bin/sh shell; echo '#!./shell' >tool; chmod +x tool",
            "./tool",
            "echo >>shell",
            "shell",
        ),
    ] {
        let Some(sandbox) = begun(setting_up, start, "serve:conns=2") else {
            return;
        };
        let before = sandbox.read("out/result.json");
        resume(&sandbox, change)
            .exits(2)
            .says(&format!("/{file} "))
            .says("start a new gate");
        assert_eq!(sandbox.read("out/result.json"), before);
    }
}

#[test]
fn what_a_server_writes_itself_is_no_change() {
    let start = "test -e $1; date >>$1; echo $$ >pid; cat pid; date >log.$$
        read n <state; echo 1$n >state; cat cache || { date >draft; mv draft cache; }";
    for workload in ["serve:conns=2", "accept-burst:conns=5"] {
        let Some(sandbox) = begun("touch server.log state notes", start, workload) else {
            return;
        };
        resume(&sandbox, "date >notes").exits(3);
        resume(&sandbox, "rm server.log").exits(3);
    }
}

#[test]
fn a_program_whose_files_cannot_be_seen_is_gated_but_not_resumed() {
    if skipped_for_one_cpu() {
        return;
    }
    let (sandbox, server) = (Sandbox::new(), command("plain"));
    let subjects = format!("--base 'exec:{server}' --head 'exec:{server}'");
    let gate = format!("gate {subjects} -w serve:conns=2 --budget 1ns --out out");
    sandbox.run_refusing(libc::SYS_ptrace, &gate).exits(3);
    resume(&sandbox, "").exits(2).says("ptrace was refused");
}

#[test]
fn a_folder_takes_one_gate_at_a_time_and_is_free_after_a_kill() {
    let sandbox = Sandbox::new();
    let gate = sandbox.fake_gate("hanging") + " --timeout 1h --out out";
    for holder in [gate.as_str(), "gate --resume out --timeout 1h"] {
        let mut command = sandbox.command("", holder);
        let mut first = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| sandbox.processes().len() > 1);
        for second in [
            "gate --resume out --timeout 1s",
            "gate --resume out/result.json --timeout 1s",
            "run -w pipe --out out",
        ] {
            sandbox
                .run(second)
                .exits(2)
                .says("another ringmark is measuring into out");
        }
        // A gate that is killed before it has seen its subjects' files cannot be resumed.
        wait_until(|| sandbox.read("out/result.json").contains("libc"));
        first.kill().unwrap();
        first.wait().unwrap();
        wait_until(|| sandbox.processes().is_empty());
    }
}

use crate::support::*;

/// Refused before anything starts, so not even a folder is left.
#[track_caller]
fn refused(before: &str, arguments: &str, code: i32, complaint: &str) {
    let sandbox = Sandbox::new();
    sandbox
        .run_after(before, arguments)
        .exits(code)
        .says(complaint);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_wrong_call_names_its_cause() {
    for (arguments, complaint) in [
        ("run -w sockte", "did you mean `socket`"),
        ("run -s urnig", "did you mean `uring`"),
        ("run -w socket:conns=0", "`conns` takes"),
        ("run -w socket:size=5TiB", "`size` takes"),
        (
            "run -s poll:files=on",
            "does not have the capability `files`",
        ),
        ("run --cpus 8000", "CPU 8000"),
        ("run --cpus first", "`first` is no CPU"),
        ("run --budget 30", "with its unit"),
        ("run --budget 0s", "more than zero"),
        ("run --dir missing", "is not a directory"),
        ("run -s poll -s exec:server -w pipe", "runs only serve"),
        ("gate --base poll", "--head"),
        (
            "gate --base poll --head poll --tolerance 0.03",
            "with its sign",
        ),
        ("gate --resume", "needs the folder"),
        ("report missing.json", "missing.json cannot be read"),
        ("report result.json --format jsno", "json"),
    ] {
        refused("", arguments, 2, complaint);
    }
}

#[test]
fn a_limit_of_the_machine_comes_with_its_remedy() {
    refused("ulimit -n 200", "run -w socket:conns=500", 4, "ulimit -n");
    refused(
        "",
        "run -w fsync --dir /proc",
        4,
        "point --dir at a writable directory",
    );
    refused(
        "",
        &format!("run -w serve --cpus {}", cpus()[0]),
        4,
        "needs 2 CPUs",
    );
    refused("", "run -w pipe --out /proc/out", 4, "--out");
}

#[test]
fn a_low_soft_limit_is_raised() {
    Sandbox::new()
        .run_after(
            "ulimit -Sn 50",
            "run -s tokio -w socket:conns=100 --budget 1ms",
        )
        .exits(0);
}

#[test]
fn with_json_an_error_is_json_too() {
    let json = Sandbox::new().run("run --json --cpus 8000").exits(2).json();
    assert!(json["complete"] == false && json["error"].as_str().unwrap().contains("8000"));
}

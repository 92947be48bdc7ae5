//! `doctor` here, and under filters such as containers have.

use seccompiler::SeccompAction;
use serde_json::Value;

use crate::support::{Sandbox, skipped};

fn status(diagnosis: &Value, backend: &str) -> Value {
    let backends = diagnosis["backends"].as_array().unwrap();
    backends
        .iter()
        .find(|tried| tried["name"] == backend)
        .unwrap()["status"]
        .clone()
}

pub fn skipped_without_io_uring() -> bool {
    let diagnosis = Sandbox::new().run("doctor --json").exits(0).json();
    skipped(
        status(&diagnosis, "io_uring") == "refused",
        "io_uring is refused here",
    )
}

#[test]
fn every_backend_and_feature_that_is_here_works() {
    let diagnosis = Sandbox::new().run("doctor --json").exits(0).json();
    assert_eq!(
        [status(&diagnosis, "poll"), status(&diagnosis, "threads")],
        ["works"; 2]
    );
    if skipped_without_io_uring() {
        return;
    }
    let features = diagnosis["features"].as_array().unwrap();
    assert!(
        features
            .iter()
            .filter(|tried| tried["status"] == "works")
            .count()
            >= 5,
        "{diagnosis}"
    );
    assert!(
        features
            .iter()
            .all(|tried| tried["status"] == "works" || tried["status"] == "absent"),
        "{diagnosis}"
    );
    assert_eq!(diagnosis["causes"], Value::Array(Vec::new()));
}

#[test]
fn a_filter_is_named_however_it_refuses() {
    if skipped_without_io_uring() {
        return;
    }
    let errno = |code: i32| SeccompAction::Errno(code.unsigned_abs());
    for (call, action, words) in [
        (
            libc::SYS_io_uring_setup,
            errno(libc::EPERM),
            "The sysctl does not forbid",
        ),
        (
            libc::SYS_io_uring_setup,
            errno(libc::ENOSYS),
            "as if the call did not exist",
        ),
        (
            libc::SYS_io_uring_enter,
            errno(libc::EPERM),
            "made but not used",
        ),
        (
            libc::SYS_io_uring_setup,
            SeccompAction::KillProcess,
            "set RINGMARK_NO_IO_URING=1",
        ),
    ] {
        let ran = Sandbox::new().run_filtered(call, action, "doctor").exits(0);
        ran.says("io_uring refused")
            .says("threads works")
            .says("Seccomp: 2")
            .says(words);
    }
}

#[test]
fn the_variable_that_forbids_io_uring_is_named() {
    let diagnosis = Sandbox::new()
        .run_after("export RINGMARK_NO_IO_URING=1", "doctor --json")
        .exits(0)
        .json();
    assert_eq!(diagnosis["causes"][0]["kind"], "forbidden");
}

#[test]
fn a_low_limit_is_a_distortion_and_a_missing_directory_a_wrong_call() {
    Sandbox::new()
        .run_after("ulimit -n 256", "doctor")
        .exits(0)
        .says("The hard limit is 256 descriptors");
    Sandbox::new()
        .run("doctor --dir nowhere")
        .exits(2)
        .says("--dir nowhere is not a directory");
}

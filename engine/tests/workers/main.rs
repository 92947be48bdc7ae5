//! The workers, the offload pool and the watchdog, beyond the conformance cases.

#[path = "../common/mod.rs"]
mod common;
mod fibers;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod guards;
mod jobs;
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod limits;
mod offload;
mod serve;
mod thread_end;

use std::process::{self, Command, Output};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use ringmark_engine::sleep;

/// Never reached, unless the test fails.
const PATIENCE: Duration = Duration::from_secs(30);

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never came true");
        sleep(Duration::from_millis(1));
    }
}

/// Runs the calling test again in a new process, where it calls `test`.
fn in_own_process(test: impl FnOnce()) -> Output {
    const CHILD: &str = "RINGMARK_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        test();
        process::exit(0);
    }
    // For a core dump, if there is one.
    let dir = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ])
        .env(CHILD, "1")
        .current_dir(&dir)
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    output
}

#[derive(Clone, Default)]
struct Gate(Arc<AtomicBool>);

impl Gate {
    fn open(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_open(&self) -> bool {
        self.0.load(SeqCst)
    }

    fn pass(&self) {
        eventually(|| self.is_open());
    }
}

struct OnDrop(Box<dyn Fn()>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

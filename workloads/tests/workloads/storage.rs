//! The guards of the file workloads.

use std::fs::File;
use std::time::Duration;

use ringmark_workloads::{Error, Fixtures, Setting, Turn};

use crate::support::{round, run_in, storage, subject, subjects, workload};

fn data_file(setting: &Setting) -> File {
    let path = serde_json::to_value(setting).unwrap()["data_file"].take();
    File::options()
        .write(true)
        .open(path.as_str().unwrap())
        .unwrap()
}

#[test]
fn the_data_file_is_made_once() {
    let mut fixtures = Fixtures::new(storage());
    let mut prepare = |spec| fixtures.prepare(&workload(spec), 0).unwrap();
    assert_eq!(
        prepare("cached-read:file=1M"),
        prepare("cached-read:file=1M,tasks=9")
    );
    assert_ne!(prepare("cached-read:file=1M"), prepare("cold-read:file=1M"));
}

#[test]
fn a_damaged_data_file_is_wrong_bytes() {
    let (reads, mut fixtures) = (workload("cached-read:file=4k"), Fixtures::new(storage()));
    let setting = fixtures.prepare(&reads, 0).unwrap();
    let file = data_file(&setting);
    for length in [4000, 4096] {
        file.set_len(length).unwrap();
        let outcome = run_in(&setting, &subject("tokio"), &reads, &[]);
        assert!(
            matches!(outcome, Err(Error::WrongBytes(_))),
            "at {length} bytes"
        );
    }
}

#[test]
fn a_missing_directory_is_explained_before_the_round() {
    for spec in ["fsync", "cached-read"] {
        let outcome = Fixtures::new(storage().join("absent")).prepare(&workload(spec), 0);
        assert!(matches!(outcome, Err(Error::MachineLimit(text)) if text.contains("--dir")));
    }
}

#[test]
fn appends_stay_within_their_stated_disk() {
    // Two blocks fill the file, so each slice stops there and the next one starts it afresh.
    let turns = [Turn::measured(Duration::from_secs(3600)); 2];
    let (summary, _) = round("tokio", "fsync:files=16,size=1M,append", &turns[..]);
    assert!((32..=64).contains(&summary.total.operations));
}

/// Only lower bounds are asserted, which no load on the machine can break.
#[test]
#[ignore = "needs RINGMARK_SLOW_DIR on `scripts/slow-fs.py --delay-ms 5`"]
fn slow_storage_is_really_reached() {
    const DELAY_NS: u64 = 4_990_000;
    let mut fixtures = Fixtures::new(std::env::var_os("RINGMARK_SLOW_DIR").unwrap());
    for work in [
        "cold-read:tasks=4,file=1M",
        "fsync:files=4",
        "fsync:files=4,append",
    ]
    .map(workload)
    {
        let setting = fixtures.prepare(&work, 0).unwrap();
        for subject in subjects()
            .iter()
            .filter(|subject| work.check_subject(subject).is_ok())
        {
            let turns = [Turn::measured(Duration::from_millis(20)); 2];
            let (summary, _) = run_in(&setting, subject, &work, &turns).unwrap();
            assert_eq!(summary.file_system.as_deref(), Some("fuse.slow-fs"));
            assert!(
                summary.latency.min() >= DELAY_NS,
                "{work} on {subject} missed the storage"
            );
            if subject.blocks_on_files() {
                assert!(
                    summary.stalls.unwrap().max() >= DELAY_NS / 2,
                    "{work} on {subject} hid a stall"
                );
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use ringmark_workloads::{Driver, Ready, Slice, Warning, run};
    use rustix::fs::{Advice, fadvise};

    use super::*;
    use crate::support::{SHORT, skip};

    fn evict(setting: &Setting) {
        fadvise(data_file(setting), 0, None, Advice::DontNeed).unwrap();
    }

    fn is_tmpfs(dir: impl AsRef<std::path::Path>) -> bool {
        rustix::fs::statfs(dir.as_ref()).is_ok_and(|about| about.f_type == 0x0102_1994)
    }

    #[test]
    fn scratch_never_has_a_name() {
        let dir = tempfile::tempdir_in(storage()).unwrap();
        let mut fixtures = Fixtures::new(dir.path());
        for work in ["cached-read:file=64k", "fsync:files=1"].map(workload) {
            let setting = fixtures.prepare(&work, 0).unwrap();
            let mut driver = AtReady(|| assert_eq!(fs::read_dir(&dir).unwrap().count(), 0));
            run(&subject("tokio"), &work, &setting, &mut driver).unwrap();
        }
    }

    #[test]
    fn an_evicted_file_is_reloaded_before_a_round_and_reported_after_one() {
        if is_tmpfs(storage()) {
            return skip(
                "eviction",
                &Error::Unsupported("the build directory is on tmpfs".into()),
            );
        }
        let (reads, mut fixtures) = (workload("cached-read:file=1M"), Fixtures::new(storage()));
        let setting = fixtures.prepare(&reads, 0).unwrap();
        let summary = run(
            &subject("tokio"),
            &reads,
            &setting,
            &mut AtReady(|| evict(&setting)),
        )
        .unwrap();
        assert!(matches!(summary.warnings[..], [Warning::Evicted { .. }]));
        let (summary, _) = run_in(&setting, &subject("tokio"), &reads, &[]).unwrap();
        assert_eq!(summary.warnings, []);
    }

    #[test]
    fn memory_is_not_mistaken_for_storage() {
        if !is_tmpfs("/dev/shm") {
            return skip("tmpfs", &Error::Unsupported("/dev/shm is not tmpfs".into()));
        }
        let mut fixtures = Fixtures::new("/dev/shm");
        let mut on_tmpfs = |spec| {
            let setting = fixtures.prepare(&workload(spec), 0)?;
            run_in(
                &setting,
                &subject("tokio"),
                &workload(spec),
                &[Turn::measured(SHORT)],
            )
        };
        let (summary, _) = on_tmpfs("fsync:files=1").unwrap();
        assert_eq!(
            summary.warnings,
            [Warning::HollowSync {
                file_system: "tmpfs".into()
            }]
        );
        assert!(
            matches!(on_tmpfs("cold-read:file=1M"), Err(Error::MachineLimit(text)) if text.contains("cold"))
        );
    }

    /// Acts once the workload is set up, and gives it no turn.
    struct AtReady<F>(F);

    impl<F: FnMut()> Driver for AtReady<F> {
        fn ready(&mut self, _: Ready) {
            self.0();
        }

        fn next_turn(&mut self) -> Option<Turn> {
            None
        }

        fn slice_begins(&mut self) {}

        fn slice_ends(&mut self, _: Slice) {}
    }
}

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
fn a_spelling_names_direct_io_and_the_scope_only_when_they_are_asked_for() {
    for (typed, spelled) in [
        (
            "fsync:direct=off,sync=all",
            "fsync:files=16,size=4KiB,append=off",
        ),
        (
            "fsync:Direct, sync=DATA",
            "fsync:files=16,size=4KiB,append=off,sync=data,direct=on",
        ),
        (
            "cold-read:direct=no",
            "cold-read:tasks=16,size=4KiB,file=64MiB",
        ),
    ] {
        assert_eq!(workload(typed).to_string(), spelled);
    }
}

#[cfg(not(target_os = "linux"))]
#[test]
fn direct_io_that_cannot_be_confirmed_is_refused() {
    let outcome = workload("fsync:direct").check_system();
    assert!(matches!(outcome, Err(Error::Unsupported(text)) if text.contains("Linux")));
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
    use crate::rounds::runs_everywhere;
    use crate::steady::assert_steady;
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

    #[test]
    fn direct_io_in_memory_is_refused_by_name_before_any_round() {
        if !is_tmpfs("/dev/shm") {
            return skip("tmpfs", &Error::Unsupported("/dev/shm is not tmpfs".into()));
        }
        for spec in ["fsync:direct", "cold-read:direct"] {
            let outcome = Fixtures::new("/dev/shm").prepare(&workload(spec), 0);
            let Err(Error::MachineLimit(text)) = outcome else {
                panic!("{spec}: {outcome:?}")
            };
            assert!(text.contains("on tmpfs in /dev/shm") && text.contains("point --dir"));
        }
    }

    fn has_direct_io() -> bool {
        let outcome = Fixtures::new(storage()).prepare(&workload("fsync:direct"), 0);
        outcome
            .inspect_err(|error| skip("direct I/O", error))
            .is_ok()
    }

    #[test]
    fn direct_io_runs_everywhere() {
        if has_direct_io() {
            runs_everywhere(&[
                "cold-read:tasks=3,file=1MiB,direct",
                "cold-read:tasks=2,size=100k,file=400k,direct",
                "fsync:files=2,direct",
                "fsync:files=2,size=12k,direct,append,sync=data",
            ]);
        }
    }

    #[test]
    fn a_misaligned_size_is_refused_with_one_that_works() {
        if !has_direct_io() {
            return;
        }
        let outcome = Fixtures::new(storage()).prepare(&workload("fsync:direct,size=100"), 0);
        let text = outcome.unwrap_err().to_string();
        let (_, advised) = text.split_once("use size=").expect(&text);
        for name in ["fsync:files=1", "cold-read:file=1MiB"] {
            let spec = format!("{name},direct,size={advised}");
            assert!(
                round("ring", &spec, &[Turn::measured(SHORT)])
                    .0
                    .total
                    .operations
                    > 0
            );
        }
    }

    #[test]
    fn direct_reads_keep_littles_law_and_outlast_the_file() {
        if !has_direct_io() {
            return;
        }
        let (reads, mut fixtures) = (
            workload("cold-read:tasks=4,file=32k,direct"),
            Fixtures::new(storage()),
        );
        let setting = fixtures.prepare(&reads, 0).unwrap();
        for subject in subjects()
            .iter()
            .filter(|it| reads.check_subject(it).is_ok())
        {
            assert_steady(&format!("{reads} on {subject}"), || {
                let turns = [Turn::measured(SHORT); 8];
                let (summary, _) = run_in(&setting, subject, &reads, &turns).unwrap();
                assert!(summary.total.operations + summary.total.uncounted > 8 * 8);
                summary
            });
        }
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

//! A driver that hands out a fixed list of turns, and the subjects that this machine has.

use std::path::Path;
use std::time::Duration;

use ringmark_workloads::{
    Driver, Error, Fixtures, Ready, Setting, Slice, Subject, Summary, Turn, Workload, probe, run,
};

pub const SHORT: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Script {
    pub turns: Vec<Turn>,
    pub ready: Option<Ready>,
    pub begun: usize,
    pub slices: Vec<Slice>,
}

impl Driver for Script {
    fn ready(&mut self, ready: Ready) {
        assert!(self.ready.replace(ready).is_none());
    }

    fn next_turn(&mut self) -> Option<Turn> {
        assert!(self.ready.is_some());
        self.turns.get(self.slices.len()).copied()
    }

    fn slice_begins(&mut self) {
        self.begun += 1;
    }

    fn slice_ends(&mut self, slice: Slice) {
        self.slices.push(slice);
        assert_eq!(self.begun, self.slices.len());
    }
}

pub fn workload(spec: &str) -> Workload {
    spec.parse().unwrap()
}

pub fn subject(spec: &str) -> Subject {
    spec.parse().unwrap()
}

/// On a disk, where the system's temporary directory may be in memory.
pub fn storage() -> &'static Path {
    env!("CARGO_TARGET_TMPDIR").as_ref()
}

pub fn skip(what: &str, why: &Error) {
    assert!(
        std::env::var_os("RINGMARK_NO_SKIPS").is_none(),
        "{what} would be skipped: {why}"
    );
    eprintln!("skipped {what}: {why}");
}

/// Every built-in subject, and each option that changes its path.
pub fn subjects() -> Vec<Subject> {
    let standing = [
        "tokio",
        "poll",
        "poll:selector=portable",
        "poll:edge=off,skip-drained=off,calls=std",
        "uring",
        "uring:files,direct-data,nowait=off,multishot-accept=off",
        "uring:files,direct-data,calls=std,depth=4,op-cost=100ns",
        "uring:multishot-recv,files,inline-write",
        "uring:kernel=5.19,direct-accept=off,edge=off",
        "threads",
        "threads:files=off",
        "threads:files,nowait=off",
        "ring",
        "mixed",
    ];
    let peers = [
        "compio",
        "compio:multishot-recv",
        "compio:multishot-recv=off,multishot-accept=off",
        "monoio",
        "raw-epoll",
        "raw-uring:multishot-recv",
        "raw-uring:multishot-recv=off",
        "raw-uring:fixed-files=off,bundles",
        "raw-uring:fixed-buffers,multishot-recv=off",
    ];
    let peers = peers
        .into_iter()
        .filter(|_| cfg!(all(feature = "peers", target_os = "linux")));
    let available = |subject: &Subject| match probe(subject) {
        Ok(_) => true,
        Err(error @ Error::Unavailable(_)) => {
            skip(&subject.to_string(), &error);
            false
        }
        Err(error) => panic!("{subject}: {error}"),
    };
    standing
        .into_iter()
        .chain(peers)
        .map(subject)
        .filter(available)
        .collect()
}

pub fn run_in(
    setting: &Setting,
    subject: &Subject,
    workload: &Workload,
    turns: &[Turn],
) -> Result<(Summary, Script), Error> {
    let mut script = Script {
        turns: turns.to_vec(),
        ..Script::default()
    };
    run(subject, workload, setting, &mut script).map(|summary| (summary, script))
}

pub fn round(subject_spec: &str, workload_spec: &str, turns: &[Turn]) -> (Summary, Script) {
    let (workload, mut fixtures) = (workload(workload_spec), Fixtures::new(storage()));
    let setting = fixtures.prepare(&workload, 1).unwrap();
    run_in(&setting, &subject(subject_spec), &workload, turns).unwrap()
}

//! What is measured when the user does not say.

use std::fmt::Debug;
use std::str::FromStr;

use ringmark_workloads::{Subject, SubjectKind, Workload, WorkloadKind};

use crate::stats::Tolerance;

/// Each with its rank: a short budget keeps the lowest.
const RUN: [(&str, u8); 11] = [
    ("socket:conns=1", 3),
    ("socket:conns=64", 0),
    ("socket:conns=1000", 5),
    ("socket:size=16KiB", 4),
    ("pipe:pairs=1", 4),
    ("pipe:pairs=64", 2),
    ("fsync:files=1", 6),
    ("fsync:files=16", 1),
    ("cached-read:tasks=1", 3),
    ("cached-read:tasks=64", 4),
    ("accept-burst", 7),
];

/// A workload that was scaled down comes last.
pub fn rank(workload: &Workload) -> u8 {
    let listed = RUN
        .iter()
        .find(|(spec, _)| spec.parse().is_ok_and(|it: Workload| it == *workload));
    listed.map_or(u8::MAX, |&(_, rank)| rank)
}

/// Outside programs get no burst unasked: few listen with a backlog that can hold one.
pub fn run_workloads(subjects: &[Subject]) -> Vec<Workload> {
    if any_outside(subjects) {
        possible_here(&["serve"])
    } else {
        possible_here(&RUN.map(|(spec, _)| spec))
    }
}

pub fn gate_workloads(subjects: &[Subject]) -> Vec<Workload> {
    possible_here(if any_outside(subjects) {
        &["serve"]
    } else {
        &["socket", "pipe"]
    })
}

/// On `socket` and `serve` the kernel does most of the work, so a build's layout hardly shows.
pub fn gate_tolerance(base: &Subject, head: &Subject, workloads: &[Workload]) -> Tolerance {
    let shows_layout = |workload: &Workload| workload.kind() != WorkloadKind::Sockets;
    if base.binary() != head.binary() && workloads.iter().any(shows_layout) {
        Tolerance::ACROSS_BUILDS
    } else {
        Tolerance::DEFAULT
    }
}

/// The backends and tokio, with the capabilities that matter to this workload.
pub fn subjects(workload: &Workload) -> Vec<Subject> {
    let (uring, threads): (&[&str], &[&str]) = match workload.kind() {
        WorkloadKind::Accepts => (&["uring:multishot-accept=off"], &[]),
        WorkloadKind::CachedReads => (&["uring:nowait=off"], &["threads:nowait=off"]),
        WorkloadKind::Sockets | WorkloadKind::Pipes | WorkloadKind::Bulk => {
            (&["uring:direct-data=on"], &[])
        }
        _ => (&[], &[]),
    };
    let on_linux = [&["poll", "uring"], uring, &["threads"], threads, &["tokio"]].concat();
    let specs: Vec<String> = on_linux.into_iter().filter_map(counterpart).collect();
    parsed(&specs.iter().map(String::as_str).collect::<Vec<_>>())
}

/// What stands for one of Linux's subjects on this system, if anything does.
fn counterpart(spec: &str) -> Option<String> {
    match spec.strip_prefix("uring") {
        _ if cfg!(target_os = "linux") => Some(spec.to_owned()),
        // No other system can try a read without blocking, so there is nothing to turn off.
        _ if spec.contains("nowait") => None,
        Some(options) => cfg!(windows).then(|| format!("iocp{options}")),
        None => Some(spec.to_owned()),
    }
}

fn possible_here(specs: &[&str]) -> Vec<Workload> {
    let mut workloads: Vec<Workload> = parsed(specs);
    workloads.retain(|workload| workload.check_system().is_ok());
    workloads
}

fn any_outside(subjects: &[Subject]) -> bool {
    subjects
        .iter()
        .any(|subject| subject.kind() == SubjectKind::Exec)
}

fn parsed<T: FromStr<Err: Debug>>(specs: &[&str]) -> Vec<T> {
    specs
        .iter()
        .map(|spec| spec.parse().expect("a default is a valid spec"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_subject_can_run_its_workload() {
        for workload in run_workloads(&[]) {
            for subject in subjects(&workload) {
                assert_eq!(workload.check_subject(&subject), Ok(()));
            }
        }
    }

    #[test]
    fn an_outside_subject_gets_workloads_that_it_can_run() {
        let outside: [Subject; 1] = ["exec:server".parse().unwrap()];
        for workload in [run_workloads(&outside), gate_workloads(&outside)].concat() {
            assert_eq!(workload.check_subject(&outside[0]), Ok(()));
        }
    }
}

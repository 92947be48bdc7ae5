//! What is measured when the user does not say.

use ringmark_engine::spec::{Affects, Capability, Mode, QueueKind, QueueSpec};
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
    possible_here(for_outside(subjects).unwrap_or(&RUN.map(|(spec, _)| spec)))
}

pub fn gate_workloads(subjects: &[Subject]) -> Vec<Workload> {
    possible_here(for_outside(subjects).unwrap_or(&["socket", "pipe"]))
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
    let telling = match workload.kind() {
        WorkloadKind::Accepts => Some(Capability::MultishotAccept),
        // No other system can try a read without blocking, so there is nothing to turn off.
        WorkloadKind::CachedReads if cfg!(target_os = "linux") => Some(Capability::Nowait),
        WorkloadKind::Sockets | WorkloadKind::Pipes | WorkloadKind::Bulk => {
            Some(Capability::DirectData)
        }
        _ => None,
    };
    let mut subjects = Vec::new();
    for &kind in QueueKind::HERE {
        let queue = QueueSpec::new(kind);
        // Threads are a choice for files, and only a fallback for the rest.
        // What the Ring chooses by itself is, forced one way, often the path that it has chosen.
        let varies = |it: &Capability| {
            kind.has(*it)
                && queue.mode(*it) != Mode::Auto
                && (kind != QueueKind::Threads || it.affects() == Affects::Files)
        };
        subjects.push(queue.into());
        subjects.extend(
            telling
                .filter(varies)
                .map(|it| Subject::from(queue.with(it, !it.is_default()))),
        );
    }
    subjects.push("tokio".parse().expect("it is in the catalogue"));
    subjects
}

fn possible_here(specs: &[&str]) -> Vec<Workload> {
    let parse = |spec: &&str| spec.parse::<Workload>().expect("a default is a valid spec");
    let workloads = specs.iter().map(parse);
    workloads.filter(|it| it.check_system().is_ok()).collect()
}

fn for_outside(subjects: &[Subject]) -> Option<&'static [&'static str]> {
    subjects.iter().find_map(|subject| match subject.kind() {
        SubjectKind::Exec => Some(&["serve"][..]),
        SubjectKind::Cmd => Some(&["command"]),
        _ => None,
    })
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
    fn no_default_subject_forces_what_the_ring_chooses() {
        let subjects = run_workloads(&[]).into_iter().flat_map(|it| subjects(&it));
        for queue in subjects.filter_map(|it| it.queue()) {
            let is_auto = |&it: &Capability| queue.kind.default_mode(it) == Mode::Auto;
            let mut chosen = Capability::ALL.into_iter().filter(is_auto);
            assert!(chosen.all(|it| queue.given(it).is_none()), "{queue}");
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

//! The record of where a run took place.

use std::env::consts::{ARCH, OS};

use ringmark_reports::Fact;

use crate::doctor;
use crate::plan::{CpuList, Plan};
use crate::result::{Machine, Setup};
use crate::sys::{self, affinity, facts};

pub fn describe(setup: &Setup) -> Machine {
    let profile = if cfg!(debug_assertions) {
        "debug"
    } else {
        "release"
    };
    let usable = affinity::allowed().map_or(0, |cpus| cpus.len());
    let [subject, client] = [setup.placement.subject(), setup.placement.client()];
    let client = match client {
        [] => String::new(),
        cpus => format!(", the load client on {}", CpuList(cpus.into())),
    };
    let places = if affinity::PINS {
        format!("subjects on {}{client}", CpuList(subject.into()))
    } else {
        "nothing is pinned".to_owned()
    };
    let mut all = vec![
        Fact::new("CPUs", format!("{usable} usable; {places}")),
        Fact::new(
            "build",
            format!("ringmark {}, {profile}", env!("CARGO_PKG_VERSION")),
        ),
    ];
    let storage = ("file system", sys::file_system(&setup.dir));
    let known = [storage].into_iter().chain(facts::details(subject[0]));
    all.extend(known.filter_map(|(name, value)| Some(Fact::new(name, value?))));
    Machine {
        os: OS.into(),
        arch: ARCH.into(),
        kernel: facts::kernel(),
        cpu: facts::cpu_model().unwrap_or("unknown".into()),
        facts: all,
    }
}

/// What would distort every figure of a run.
pub fn warnings(plan: &Plan, setup: &Setup, machine: &Machine) -> Vec<String> {
    let debug = "this is a debug build, whose figures say little; build with --release";
    let lacks = sys::shortcomings().into_iter().map(|lack| lack.effect);
    let all = cfg!(debug_assertions)
        .then_some(debug)
        .into_iter()
        .chain(lacks);
    let has_client = (plan.contests.iter()).any(|it| it.workload.needs().cpus() > 1);
    let (subject, client) = (setup.placement.subject(), setup.placement.client());
    let client = if has_client { client } else { &[] };
    all.map(str::to_owned)
        .chain(doctor::warnings(machine, subject, client))
        .collect()
}

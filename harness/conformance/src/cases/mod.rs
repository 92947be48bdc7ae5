//! The cases, group by group.

mod offload;
mod promises;
mod queue;
mod stack_memory;
mod stacks;
mod timer;
mod workers;

use crate::case::{Declaration, Group};

const fn group(name: &'static str, files: &'static [&'static [Declaration]]) -> Group {
    Group {
        name,
        files,
        runs_on_variants: false,
    }
}

const fn group_with_variants(
    name: &'static str,
    files: &'static [&'static [Declaration]],
) -> Group {
    Group {
        name,
        files,
        runs_on_variants: true,
    }
}

pub(crate) static GROUPS: &[Group] = &[
    group("queue", &[queue::CASES]),
    group_with_variants("timer", &[timer::CASES]),
    group("stack", &[stacks::CASES, stack_memory::CASES]),
    group("workers", &[workers::CASES]),
    group("offload", &[offload::CASES, promises::CASES]),
];

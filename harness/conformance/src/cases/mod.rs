//! The cases, group by group.

mod accept;
mod accept_linux;
mod adopt;
mod bare;
mod cancel;
mod child;
mod choice;
mod connect;
mod data;
mod data_linux;
mod depth;
mod direct;
mod environment;
mod fault;
mod fiber;
mod fiber_scopes;
mod fiber_thread_end;
mod file;
mod file_linux;
mod fork;
mod iocp;
mod lookup;
mod model;
mod multishot_recv;
mod notify;
mod offload;
mod orphan;
mod pipe;
mod promises;
mod queue;
mod registration;
mod select;
mod select_set;
mod sharing;
mod signal;
mod signal_sets;
mod special;
mod stack_memory;
mod stacks;
mod teardown;
mod teardown_linux;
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
    group("timer", &[timer::CASES]),
    group_with_variants("data", &[data::CASES, data_linux::CASES]),
    group_with_variants("pipe", &[pipe::CASES]),
    group_with_variants("adopt", &[adopt::CASES]),
    group_with_variants("special", &[special::CASES]),
    group("bare", &[bare::CASES]),
    group_with_variants("choice", &[choice::CASES]),
    group("connect", &[connect::CASES]),
    group("multishot-recv", &[multishot_recv::CASES]),
    group_with_variants("file", &[file::CASES, file_linux::CASES, direct::CASES]),
    group("lookup", &[lookup::CASES]),
    group("child", &[child::CASES]),
    group("signal", &[signal::CASES, signal_sets::CASES]),
    group_with_variants("cancel", &[cancel::CASES]),
    group_with_variants("orphan", &[orphan::CASES]),
    group("teardown", &[teardown::CASES, teardown_linux::CASES]),
    group("fork", &[fork::CASES]),
    group("notify", &[notify::CASES]),
    group("depth", &[depth::CASES]),
    group("registration", &[registration::CASES]),
    group("accept", &[accept::CASES, accept_linux::CASES]),
    group_with_variants("select", &[select::CASES, select_set::CASES]),
    group_with_variants("sharing", &[sharing::CASES]),
    group(
        "fiber",
        &[fiber::CASES, fiber_scopes::CASES, fiber_thread_end::CASES],
    ),
    group_with_variants("model", &[model::CASES]),
    group("iocp", &[iocp::CASES]),
    group("fault", &[fault::CASES]),
    group("environment", &[environment::CASES]),
    group("stack", &[stacks::CASES, stack_memory::CASES]),
    group("workers", &[workers::CASES]),
    group("offload", &[offload::CASES, promises::CASES]),
];

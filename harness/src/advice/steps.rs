//! What to write in order to follow the advice: on our engine, or in a loop of one's own.

use ringmark_engine::spec::{Affects, Capability, Mode, QueueKind, QueueSpec};

use super::capabilities::Judged;
use super::duel::Lead;
use super::words::on;
use super::work::Work;
use crate::result::Inquiry;

/// The lines that make a scheduler on this queue.
pub fn rust(queue: QueueSpec) -> String {
    let calls = |of_scheduler: bool| -> String {
        let chosen =
            (Capability::ALL.into_iter()).filter(|it| it.flag().is_empty() != of_scheduler);
        chosen
            .filter_map(|it| Some(forcing(it, queue.given(it)?)))
            .collect()
    };
    let (switches, mut options) = (calls(true), calls(false));
    if queue.kind == QueueKind::Threads {
        options.insert_str(0, ".backend(BackendKind::Threads)");
    }
    let ring = match options.as_str() {
        "" => "Ring::new()?".into(),
        options => format!("Ring::options(){options}.build()?"),
    };
    let queue = match queue.kind {
        QueueKind::Poll => "PollQueue::new()?".into(),
        QueueKind::Mixed => format!("MixedQueue::new(PollQueue::new()?, {ring})?"),
        _ => ring,
    };
    let scheduler = match switches.as_str() {
        "" => format!("Scheduler::new({queue})"),
        switches => format!("Scheduler::builder({queue}){switches}.build()?"),
    };
    let names = [
        "BackendKind",
        "Capabilities",
        "MixedQueue",
        "PollQueue",
        "Ring",
        "Scheduler",
    ];
    let used = Vec::from_iter(names.into_iter().filter(|it| scheduler.contains(it)));
    format!(
        "use ringmark_engine::{{{}}};\nlet scheduler = {scheduler};",
        used.join(", ")
    )
}

/// The call that forces a capability: on a scheduler's builder, or without a flag on the Ring's options.
pub fn forcing(capability: Capability, on: bool) -> String {
    match (capability.flag().iter_names().next(), on) {
        (Some((flag, _)), true) => format!(".enable(Capabilities::{flag})"),
        (Some((flag, _)), false) => format!(".disable(Capabilities::{flag})"),
        (None, _) => format!(".{}({on})", capability.name().replace('-', "_")),
    }
}

/// What the queue used on this work, as far as another loop can do the same.
pub fn own_loop(queue: QueueSpec, work: Work, inquiry: &Inquiry, judged: &[Judged]) -> Vec<String> {
    let has_io_uring = inquiry.io_uring_refusal.is_none() && inquiry.defers_task_work.is_some();
    let first = match queue.kind {
        QueueKind::Uring if inquiry.defers_task_work == Some(true) => {
            "Set the ring up with `IORING_SETUP_SINGLE_ISSUER` and `IORING_SETUP_DEFER_TASKRUN`."
        }
        QueueKind::Uring => "Set the ring up with `IORING_SETUP_COOP_TASKRUN`.",
        QueueKind::Iocp => "Use overlapped calls on a completion port.",
        QueueKind::Mixed if has_io_uring => {
            "Keep sockets on epoll, and have it watch a ring that does the file work."
        }
        QueueKind::Mixed | QueueKind::Threads => {
            "Wait for sockets by readiness, and give file calls to a pool of threads."
        }
        QueueKind::Poll | QueueKind::Ring => {
            "Wait for readiness, with epoll on Linux, and then make the system call yourself."
        }
    };
    let is_in_the_ring = |it: &Capability| match queue.kind {
        QueueKind::Mixed => has_io_uring && it.affects() == Affects::Files,
        kind => kind == QueueKind::Uring,
    };
    let used = (queue.kind.all_it_has().filter(is_in_the_ring))
        .filter(|&it| work.uses(it) && !it.in_io_uring().is_empty());
    let features = used.filter_map(|capability| {
        let judged = judged.iter().find(|it| it.name == capability.name());
        let forced = queue.given(capability).or(judged.and_then(Judged::forced));
        (forced != Some(false) && (forced.is_some() || queue.mode(capability) != Mode::Off))
            .then(|| feature(capability, judged))
    });
    [first.into()].into_iter().chain(features).collect()
}

fn feature(capability: Capability, judged: Option<&Judged>) -> String {
    let mut trials = judged.into_iter().flat_map(|it| &it.trials);
    let loss = trials.find_map(|(forced_on, it)| it.with(Lead::Behind).filter(|_| *forced_on));
    let but = loss.map(|it| format!(", but not on every stream: that loses {}", on(it)));
    format!(
        "Use {}{}.",
        capability.in_io_uring(),
        but.unwrap_or_default()
    )
}

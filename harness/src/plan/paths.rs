//! Which subjects are known, before any run, to do a workload in the same way.

use ringmark_engine::RingOptions;
use ringmark_engine::spec::{Affects, Capability, QueueSpec};
use ringmark_workloads::{Load, Subject, Workload};

/// Why the subject compares the baseline's path with itself. One that is spelled as the baseline
/// is none such: that is how the machine's noise is measured.
pub fn sameness(workload: &Workload, baseline: &Subject, subject: &Subject) -> Option<String> {
    let (first, second) = (baseline.queue()?, subject.queue()?);
    if baseline == subject || !baseline.is_measured_like(subject) {
        return None;
    }
    let needs = workload.needs();
    let only_files = needs.disk > 0 && needs.load == Load::Inside;
    let is_idle = |capability: Capability| match capability.affects() {
        Affects::Files => needs.disk == 0,
        Affects::Accepts => needs.load == Load::Inside,
        Affects::Data => only_files,
        Affects::Waits => false,
    };
    let agree = |&it: &Capability| is_idle(it) || first.mode(it) == second.mode(it);
    let made = |it: QueueSpec| {
        let depth = it.depth.unwrap_or(RingOptions::DEFAULT_DEPTH);
        (
            it.kind,
            it.selector.unwrap_or_default(),
            depth,
            it.kernel,
            it.lean,
        )
    };
    let why = if made(first) == made(second) && Capability::ALL.iter().all(agree) {
        "no option in which they differ changes this work"
    } else if only_files && baseline.blocks_on_files() && subject.blocks_on_files() {
        "both make their file calls on the loop, and give none to a queue"
    } else {
        return None;
    };
    Some(format!(
        "`{subject}` and `{baseline}` take the same path on {workload}: {why}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_workload_uses_sets_two_subjects_apart() {
        for (workload, baseline, subject, same) in [
            ("cold-read", "poll", "uring:files=off", true),
            ("fsync", "threads:files=off", "uring:files=off", true),
            ("fsync", "uring", "uring:files=on,direct-data=on", true),
            ("socket", "uring", "uring:files=off", true),
            ("pipe", "uring", "uring:multishot-accept=off", true),
            ("cold-read", "poll", "uring", false),
            ("cold-read", "poll", "uring:files=off,slow=3%", false),
            ("cold-read", "poll", "uring:files=off,plant=leak", false),
            ("pipe", "uring", "uring:depth=256,calls=owned", true),
            ("pipe", "uring", "uring:depth=4", false),
            ("cached-read", "uring", "uring:nowait=off", false),
            ("socket", "poll", "uring:files=off", false),
            ("socket", "uring", "uring:direct-data=on", false),
            ("socket", "uring", "uring:direct-data=off", false),
            ("accept-burst", "uring", "uring:multishot-accept=off", false),
            ("pipe", "poll", "poll", false),
            ("serve", "exec:one", "exec:other", false),
        ] {
            let [first, second] = [baseline, subject].map(|spec| spec.parse().unwrap());
            let found = sameness(&workload.parse().unwrap(), &first, &second);
            assert_eq!(found.is_some(), same, "{workload} {baseline} {subject}");
        }
    }
}

//! Which subjects are known, before any run, to do a workload in the same way.

use ringmark_workloads::{Load, Subject, Workload};

const ON_FILES: [&str; 3] = ["files", "nowait", "inline-write"];
const ON_LISTENERS: [&str; 2] = ["direct-accept", "multishot-accept"];
const ON_STREAMS: [&str; 3] = ["direct-data", "multishot-recv", "skip-drained"];
/// These change a subject whichever queue it has.
const ON_EVERY_PATH: [&str; 3] = ["calls", "slow", "binary"];

/// Why the subject compares the baseline's path with itself. One that is spelled as the baseline
/// is none such: that is how the machine's noise is measured.
pub fn sameness(workload: &Workload, baseline: &Subject, subject: &Subject) -> Option<String> {
    if baseline == subject || !baseline.kind().is_ours() || !subject.kind().is_ours() {
        return None;
    }
    let needs = workload.needs();
    let only_files = needs.disk > 0 && needs.load == Load::Inside;
    let is_idle = |key| {
        (needs.disk == 0 && ON_FILES.contains(&key))
            || (needs.load == Load::Inside && ON_LISTENERS.contains(&key))
            || (only_files && ON_STREAMS.contains(&key))
    };
    let agree = |key| baseline.option(key) == subject.option(key);
    let entries = Subject::catalogue().filter(|entry| entry.name == subject.name());
    let mut keys = entries.flat_map(|entry| entry.parameters).map(|it| it.key);
    let why = if baseline.kind() == subject.kind() && keys.all(|key| is_idle(key) || agree(key)) {
        "no option in which they differ changes this work"
    } else if only_files
        && baseline.blocks_on_files()
        && subject.blocks_on_files()
        && ON_EVERY_PATH.into_iter().all(agree)
    {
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
            ("cached-read", "uring", "uring:nowait=off", false),
            ("socket", "poll", "uring:files=off", false),
            ("socket", "uring", "uring:direct-data=on", false),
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

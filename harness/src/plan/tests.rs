//! Plans on scripted limits and budgets.

use std::time::Duration;

use ringmark_workloads::Subject;

use super::{Limits, Plan, budget, comparison, defaults};

const TWO_MINUTES: Duration = Duration::from_secs(120);

fn roomy() -> Limits {
    Limits {
        cpus: vec![0, 1],
        ..Limits::default()
    }
}

fn names(plan: &Plan) -> Vec<String> {
    let workloads = plan.contests.iter().map(|contest| &contest.workload);
    workloads.map(ToString::to_string).collect()
}

fn named(workload: &str, subjects: &[&str], budget: Duration) -> (Plan, Vec<String>) {
    let subjects: Vec<Subject> = subjects.iter().map(|it| it.parse().unwrap()).collect();
    let workloads = (!workload.is_empty()).then(|| vec![workload.parse().unwrap()]);
    comparison::plan(workloads, &subjects, &roomy(), budget)
}

#[test]
fn the_whole_default_plan_fits_the_default_budget_and_has_no_path_twice() {
    let (plan, notices) = named("", &[], TWO_MINUTES);
    assert_eq!(notices, [""; 0]);
    assert_eq!(plan.contests.len(), defaults::run_workloads(&[]).len());
}

#[test]
fn each_limit_scales_a_default_workload_or_leaves_it_out_by_name() {
    let (whole, _) = named("", &[], TWO_MINUTES);
    let limited = |change: fn(&mut Limits)| {
        let mut limits = roomy();
        change(&mut limits);
        limits
    };
    for (limits, said) in [
        (
            limited(|it| it.backlog = Some(128)),
            "scaled down to accept-burst:conns=125",
        ),
        (limited(|it| it.backlog = Some(0)), "left out: accept-burst"),
        (
            limited(|it| it.descriptors = Some(1024)),
            "scaled down to socket:conns=250",
        ),
        (limited(|it| it.descriptors = Some(100)), "ulimit -n"),
        (limited(|it| it.cpus.truncate(1)), "left out: accept-burst"),
        (limited(|it| it.memory = Some(100 << 20)), "file=32MiB"),
        (limited(|it| it.file_size = Some(10 << 20)), "file=8MiB"),
    ] {
        let (plan, notices) = comparison::plan(None, &[], &limits, TWO_MINUTES);
        let (notices, kept) = (notices.join("\n"), names(&plan));
        assert!(notices.contains(said), "{notices}");
        for (index, contest) in plan.contests.iter().enumerate() {
            assert_eq!(
                limits.refusal(&contest.workload, contest.subjects.len()),
                None
            );
            assert!(!kept[..index].contains(&kept[index]), "{kept:?}");
        }
        for name in names(&whole) {
            assert_ne!(
                kept.contains(&name),
                notices.contains(&name),
                "{name}: {notices}"
            );
        }
    }
}

#[test]
fn a_named_workload_is_never_changed() {
    let limits = Limits {
        backlog: Some(128),
        ..roomy()
    };
    let burst = vec!["accept-burst".parse().unwrap()];
    let (plan, _) = comparison::plan(Some(burst.clone()), &[], &limits, TWO_MINUTES);
    assert!(plan.contests[0].workload == burst[0] && !plan.contests[0].optional);
}

#[test]
fn a_short_budget_keeps_sockets_and_files_and_names_the_rest() {
    let (plan, notices) = named("", &[], Duration::from_secs(25));
    let kept = names(&plan).join(" ");
    assert!(kept.contains("socket:conns=64,size=64") && kept.contains("fsync:files=16"));
    assert!(!kept.contains("accept-burst") && notices[0].contains("accept-burst"));
    assert_eq!(named("", &[], Duration::from_millis(1)).0.contests.len(), 1);

    let (_, notices) = named("socket", &[], Duration::from_secs(1));
    assert!(notices[0].contains("too short for every verdict"));
}

#[test]
fn a_path_beside_itself_is_said_and_by_default_left_out() {
    let pair = ["poll", "threads:files=off"];
    let (plan, notices) = named("cold-read", &pair, TWO_MINUTES);
    assert!(plan.groups()[0].subjects[1].same_path && notices[0].contains("the same path"));
    let (plan, _) = named("", &pair, TWO_MINUTES);
    assert!(plan.contests.iter().all(|it| it.workload.needs().disk == 0));
}

#[test]
fn a_round_that_cannot_fit_the_budget_is_refused_with_its_time() {
    let (plan, _) = named("resolve:tasks=10000,delay=100ms", &["poll"], TWO_MINUTES);
    let refusal = budget::check(&plan, TWO_MINUTES).unwrap_err().to_string();
    assert!(refusal.contains("needs at least 50m"), "{refusal}");
    assert!(budget::check(&plan, Duration::from_secs(3600)).is_ok());
}

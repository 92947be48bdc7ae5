//! The RFC's claims.

use ringmark_engine::spec::{Capability, Mode, QueueKind};
use ringmark_reports::ClaimStatus::{self, Contradicted, Reproduced, Undecided};
use ringmark_workloads::{Subject, Workload};

use super::*;
use crate::advice::claims::experiments;

fn script(rules: &[Rule]) -> Script {
    Script::new(rules).asking(|it| matches!(it, Topic::Claim(_)))
}

fn status(advice: &Advice, words: &str) -> ClaimStatus {
    (advice.claims.iter().find(|it| it.claim.contains(words)))
        .unwrap()
        .status
}

#[test]
fn the_published_figures_reproduce_every_claim_and_each_names_what_ran() {
    let advice = script(&[]).advice();
    assert_eq!(
        Vec::from_iter(advice.claims.iter().map(|it| it.status)),
        [Reproduced; 9]
    );
    for (claim, (_, _, [baseline, subject])) in
        advice.claims.iter().zip(experiments(QueueKind::Uring))
    {
        assert_has(&claim.finding, &format!("`{subject}` against `{baseline}`"));
        assert_has(&claim.finding, "skip-drained=off");
    }
}

#[test]
fn claims_are_contradicted_only_on_proof() {
    let rules = [
        ("socket", "uring", Time, 1.2),
        ("pipe:", "uring", Time, 1.0 / 0.9),
        ("accept-burst", "uring", Time, 2.0),
    ];
    let statuses = |seed| {
        let advice = Script {
            noise: 0.01,
            seed,
            ..script(&rules)
        }
        .advice();
        ["on par", "on pipes", "cures"].map(|words| status(&advice, words))
    };
    // The third lies on its threshold, so one interval in twenty misses it.
    let right = (0..6).filter(|&seed| statuses(seed) == [Contradicted, Contradicted, Undecided]);
    assert!(right.count() >= 5);
}

#[test]
fn they_run_with_our_shortcuts_off_and_give_the_ring_files_only_where_they_are_about_files() {
    for (name, workload, queues) in experiments(QueueKind::Uring) {
        let blocks = Subject::from(queues[1]).blocks_on_files();
        assert_eq!(
            blocks,
            workload.parse::<Workload>().unwrap().needs().disk == 0,
            "{name:?}"
        );
        for queue in queues {
            let is_idle = |it| it == Capability::Nowait && !queue.uses(Capability::Files);
            let is_fixed = |it| is_idle(it) || queue.mode(it) != Mode::Auto;
            assert!(Capability::ALL.into_iter().all(is_fixed), "{queue}");
            assert!(!queue.uses(Capability::SkipDrained), "{queue}");
        }
    }
}

#[test]
fn without_io_uring_its_claims_stay_undecided_and_threads_take_the_files() {
    let refused = Script::new(&[]).mark(&["uring", "uring:kernel=5.19"], CaseStatus::Skip);
    let advice = refused.advice();
    assert_eq!(picks(&advice), ["poll", "threads", "threads"]);
    assert_eq!(
        [status(&advice, "on pipes"), status(&advice, "Threads")],
        [Undecided, Reproduced]
    );
}

#[test]
fn syncs_in_memory_test_no_claim() {
    let mut script = script(&[]);
    script.inquiry.memory_file_system = Some("tmpfs".into());
    assert_eq!(status(&script.advice(), "on fsync"), Undecided);
}

#[test]
fn the_cost_at_which_direct_data_flips_is_named() {
    let rules = [
        ("socket", "direct-data=on", Time, 0.75),
        (
            "socket",
            "direct-data=on,multishot-recv=off,skip-drained=off,fixed-files=off,op-cost=500",
            Time,
            1.3,
        ),
        (
            "socket",
            "direct-data=on,multishot-recv=off,skip-drained=off,fixed-files=off,op-cost=2500",
            Time,
            2.0,
        ),
    ];
    let advice = Script::new(&rules)
        .asking(|it| matches!(it, Topic::OpCost { .. }))
        .advice();
    let turn = "turn into a loss when each submitted operation costs between 100 ns and 500 ns";
    assert_has(&advice.op_cost.unwrap(), turn);
}

#[test]
fn a_short_backlog_scales_the_burst_of_the_capabilities_and_drops_its_claims() {
    let mut asked = Script::new(&[]).questions();
    let limits = crate::plan::Limits {
        cpus: vec![0, 1],
        backlog: Some(128),
        ..Default::default()
    };
    assert_eq!(questions::fit(&mut asked, &[], &limits).len(), 1);
    asked.retain(|question| question.workload.as_str().starts_with("accept-burst"));
    assert_eq!(asked.len(), 2);
    assert!(
        asked
            .iter()
            .all(|it| it.workload.as_str().contains("conns=125") && it.metric == Time)
    );
}

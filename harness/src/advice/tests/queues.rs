//! The choice of queue, and the budget that it gets.

use super::*;

#[test]
fn the_published_figures_keep_sockets_on_epoll_and_give_files_to_the_ring() {
    assert_eq!(Script::of_queues(&[]).picks(), ["poll", "uring", "uring"]);
}

#[test]
fn a_ring_is_recommended_only_for_a_clear_gain_and_no_clear_loss() {
    let pick = |rules: &[Rule]| {
        let script = Script::of_sockets(rules).on(&["serve:conns=8", "serve:conns=300"]);
        script.picks().remove(0)
    };
    assert_eq!(pick(&[("conns=8", "uring", Time, 0.85)]), "uring");
    assert_eq!(pick(&[("serve", "uring", Time, 0.95)]), "poll");
    let split = [
        ("conns=8", "uring", Time, 0.8),
        ("conns=300", "uring", Time, 1.2),
    ];
    assert_eq!(pick(&split), "poll");
}

#[test]
fn a_client_inside_the_subject_decides_nothing_unless_there_is_no_other() {
    let script = Script::of_sockets(&[("socket", "uring", Time, 0.5)]);
    assert_eq!(script.picks()[0], "poll");
    let has_client = false;
    let pick = Script {
        has_client,
        ..script
    }
    .advice()
    .queues
    .remove(0);
    assert_eq!(pick.subject.unwrap(), "uring");
    assert_has(&pick.notes.join(" "), "runs both ends of each connection");
}

#[test]
fn the_advice_says_at_which_load_the_choice_changes() {
    let rules = [
        ("serve", "uring", Time, 0.8),
        ("light serve", "uring", Metric::P50, 2.0),
    ];
    let pick = Script::of_sockets(&rules).advice().queues.remove(0);
    assert_eq!(pick.subject.unwrap(), "uring");
    let loads = pick
        .loads
        .iter()
        .map(|it| [&it.load, &it.subject].map(|it| it.as_deref().unwrap()));
    let expected = [
        ["saturation", "uring"],
        ["half load", "uring"],
        ["light load", "poll"],
    ];
    assert_eq!(Vec::from_iter(loads), expected);
    assert_has(&pick.notes[0], "The choice changes at light load, which is");
    assert_has(&pick.notes[0], "there, use epoll");

    let steady = Script::of_sockets(&rules[..1]).advice().queues.remove(0);
    assert_has(&steady.notes[0], "does not change with the load");
}

#[test]
fn a_lighter_load_decides_where_the_heavier_are_level() {
    let pick = Script::of_sockets(&[("half serve", "uring", Metric::CpuPerOp, 0.6)])
        .advice()
        .queues
        .remove(0);
    assert_eq!(pick.subject.unwrap(), "uring");
    assert_has(&pick.reason, "40% less CPU");
    assert_has(&pick.reason, "at half load");
}

#[test]
fn an_answer_that_the_client_limits_says_how_far_it_holds() {
    let script = Script::of_sockets(&[("serve", "uring", Time, 0.8)]);
    let client_ns = 20_000.0;
    let pick = Script {
        client_ns,
        ..script.clone()
    }
    .advice()
    .queues
    .remove(0);
    assert_eq!(pick.subject.unwrap(), "uring");
    assert_has(&pick.reason, "20% less CPU");
    assert_has(&pick.notes.join(" "), "holds up to 50.0k requests a second");
    assert!(
        !script.advice().queues[0]
            .notes
            .join(" ")
            .contains("holds up to")
    );
}

#[test]
fn another_ring_must_beat_the_one_that_won() {
    let picks = |rule| Script::of_queues(&[rule]).picks();
    assert_eq!(picks(("service", "mixed", Time, 0.9))[2], "uring");
    assert_eq!(picks(("service", "mixed", Time, 0.7))[2], "mixed");
    assert_eq!(picks(("service", "uring", Time, 2.0))[2], "mixed");
    assert_eq!(picks(("", "threads", Time, 0.7))[1..], ["threads"; 2]);
}

#[test]
fn the_service_is_measured_and_never_inferred() {
    let picks = Script::of_queues(&[("service", OFFLOADS, Time, 3.0)]).picks();
    assert_eq!(picks, ["poll", "uring", "poll"]);
    let without = Script::new(&[]).asking(|it| matches!(it, Topic::Sockets | Topic::Files));
    assert_eq!(without.picks(), ["poll", "uring", "none"]);
    assert_eq!(
        super::picks(&report(&without.begun()).advice.unwrap()),
        ["none"; 3]
    );
}

#[test]
fn the_users_work_replaces_the_default_and_comes_first() {
    let script = Script::of_queues(&[
        ("pipe", "uring", Time, 0.9),
        ("cached", "threads", Time, 1.5),
    ]);
    let advice = script.on(&["pipe:pairs=8", "cached-read:tasks=4"]).advice();
    assert_eq!(picks(&advice), ["uring", "poll", "uring"]);
    assert_eq!(advice.in_order()[2].work, "mixed");

    let asked = Script::new(&[]).on(&["service:writes=50%"]).questions();
    let services = || {
        asked
            .iter()
            .filter(|it| it.workload.as_str().starts_with("service"))
    };
    assert!(services().all(|it| it.workload.as_str().contains("writes=50%")));
    assert!(services().any(|it| matches!(it.topic, Topic::Capability { .. })));

    let at_a_rate = Script::of_sockets(&[]).on(&["serve:rate=20k"]).advice();
    assert_eq!(at_a_rate.queues[0].loads.len(), 1);
    assert_has(&at_a_rate.queues[0].reason, "median latency");
}

#[test]
fn wide_intervals_recommend_nothing_and_use_the_whole_budget() {
    let script = Script {
        noise: 1.0,
        budget_s: 20,
        ..Script::of_sockets(&[]).on(&["pipe:pairs=8", "pipe:pairs=9"])
    };
    let result = script.result();
    assert!(result.elapsed_s > 19.0, "{}", result.elapsed_s);
    let pick = report(&result).advice.unwrap().queues.remove(0);
    assert_eq!(pick.subject, None);
    assert_has(&pick.reason, "a longer `--budget`");
}

#[test]
fn clear_answers_end_the_run_early() {
    assert!(Script::new(&[]).result().elapsed_s < 100.0);
}

#[test]
fn a_short_budget_goes_to_the_first_work() {
    let budget_s = 25;
    assert_eq!(
        Script {
            budget_s,
            ..Script::new(&[])
        }
        .picks()[2],
        "uring"
    );
}

/// For several seeds, where each process's speed is off by 3%.
fn with_a_true_gain(gain: f64) -> impl Iterator<Item = ringmark_reports::Recommendation> {
    (0..6).map(move |seed| {
        let script = Script {
            noise: 0.03,
            budget_s: 30,
            seed,
            ..Script::of_sockets(&[("stream", "uring", Time, 1.0 / gain)]).on(&["stream"])
        };
        script.advice().queues.remove(0)
    })
}

#[test]
fn a_true_gain_near_the_margin_gives_the_same_advice_every_time() {
    for (gain, expected) in [(1.0, "poll"), (1.07, "poll"), (1.13, "uring")] {
        assert!(
            with_a_true_gain(gain).all(|it| it.subject.unwrap() == expected),
            "{gain}"
        );
    }
}

#[test]
fn a_gain_on_the_margin_is_called_close_every_time() {
    let is_close =
        |it: ringmark_reports::Recommendation| it.notes.join(" ").contains("This is a close call");
    assert!(with_a_true_gain(1.1).all(is_close));
    assert!(
        !with_a_true_gain(1.0)
            .chain(with_a_true_gain(1.3))
            .any(is_close)
    );
}

#[test]
fn a_close_call_does_not_displace_a_ring() {
    let pick = |gain: f64, seed| {
        let rules = [("fsync", "threads", Time, 1.0 / gain)];
        let script = Script {
            noise: 0.03,
            budget_s: 30,
            seed,
            ..Script::new(&rules)
                .asking(|it| *it == Topic::Files)
                .on(&["fsync"])
        };
        script.advice().queues.remove(1).subject.unwrap()
    };
    assert!((0..6).all(|seed| pick(1.26, seed) == "uring"));
    assert_eq!(pick(1.6, 0), "threads");
}

#[test]
fn a_queue_that_failed_conformance_is_never_recommended() {
    let failing = |subjects: &[&str]| {
        let rules = [("", "uring", Time, 0.1), ("", "mixed", Time, 0.01)];
        Script::of_queues(&rules).mark(subjects, CaseStatus::Fail)
    };
    assert_eq!(
        failing(&["uring:kernel=5.19"]).picks(),
        ["poll", "threads", "threads"]
    );
    assert_eq!(failing(&["poll"]).picks(), ["uring"; 3]);
    assert_eq!(failing(&["uring", "threads"]).picks(), ["poll"; 3]);
    assert_eq!(failing(&["poll", "uring", "threads"]).picks(), ["none"; 3]);
    let summary = report(&failing(&["uring"]).begun()).summary;
    assert_has(&summary.join(" "), "That rules out `uring`");
}

#[test]
fn a_subject_of_another_build_keeps_its_spelling_and_is_not_recommended() {
    let unknown = "uring:zero-copy=on";
    let result = Script::of_sockets(&[("serve", "uring", Time, 0.5)]).result();
    let stored = serde_json::to_string(&result)
        .unwrap()
        .replace("\"uring\"", &format!("\"{unknown}\""));
    let result: RunResult = serde_json::from_str(&stored).unwrap();
    assert!(serde_json::to_string(&result).unwrap().contains(unknown));
    assert_eq!(picks(&report(&result).advice.unwrap())[0], "none");

    // Its failure still counts against its backend.
    let mut cases = result.inquiry.unwrap().conformance;
    cases[1].status = CaseStatus::Fail;
    assert!(conforming(&cases).iter().all(|it| it.name() != "uring"));
}

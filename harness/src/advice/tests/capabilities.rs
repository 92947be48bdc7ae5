//! Each capability against its default, and their combination.

use ringmark_engine::spec::Capability;
use ringmark_reports::Setting;

use super::*;

fn on_sockets(rules: &[Rule]) -> Script {
    Script::new(rules).asking(|topic| match topic {
        Topic::Capability { name, .. } => {
            ["direct-data", "multishot-recv", "edge"].contains(&&**name)
        }
        other => *other == Topic::Sockets,
    })
}

#[test]
fn each_is_explained_from_the_table_and_keeps_a_default_that_nothing_beats() {
    let advice = Script::new(&[])
        .asking(|it| matches!(it, Topic::Capability { .. }))
        .advice();
    for known in Capability::ALL {
        let advised = capability(&advice, known.name());
        assert_eq!(advised.title, known.title());
        assert_has(&advised.meaning, known.meaning());
        assert!(
            advised.setting == advised.default && !advised.evidence.is_empty(),
            "{advised:?}"
        );
    }
    let settings =
        ["files", "direct-data", "inline-write"].map(|it| capability(&advice, it).setting);
    assert_eq!(settings, [Setting::On, Setting::Auto, Setting::Off]);
}

#[test]
fn one_that_depends_on_the_work_is_neither_recommended_nor_called_undecided() {
    let advice = on_sockets(&[("serve", "direct-data=on", Time, 0.7)]).advice();
    let advised = capability(&advice, "direct-data");
    assert_eq!(advised.setting, Setting::Auto);
    assert_has(
        &advised.reason,
        "gains on some work and loses on other work",
    );
    assert_eq!(picks(&advice)[0], "poll");
}

#[test]
fn small_messages_alone_force_multishot_receive_only_on_the_users_own_work() {
    let rules = [
        ("serve", "multishot-recv=on", Time, 0.8),
        ("128KiB", "multishot-recv=on", Time, 1.6),
    ];
    let setting = |script: Script| capability(&script.advice(), "multishot-recv").setting;
    assert_eq!(setting(on_sockets(&rules)), Setting::Auto);
    assert_eq!(setting(on_sockets(&rules).on(&["serve"])), Setting::On);
}

#[test]
fn a_combination_is_recommended_only_once_it_has_won_at_every_load_itself() {
    const BOTH: &str = "uring:multishot-recv=on,edge=off";
    let gains = [
        ("serve", "multishot-recv=on", Time, 0.8),
        ("serve", "edge=off", Time, 0.6),
    ];
    let advice = on_sockets(&gains).advice();
    let pick = &advice.queues[0];
    assert_eq!(pick.subject.as_deref(), Some(BOTH));
    assert_eq!(pick.loads.len(), 3);
    assert!(
        pick.evidence
            .iter()
            .all(|it| it.subject == BOTH && it.high.is_some())
    );
    assert!(
        ["multishot-recv", "edge"]
            .iter()
            .all(|it| capability(&advice, it).is_forced())
    );

    let clash = on_sockets(&[gains[0], gains[1], ("", BOTH, Time, 3.0)]).advice();
    assert_eq!(picks(&clash)[0], "poll");
    assert_has(
        &clash.queues[0].notes.join(" "),
        "no clear gain over it: io_uring with multishot receive",
    );
}

#[test]
fn a_combination_must_beat_the_plain_ring_too() {
    let rules = [
        ("serve", "uring", Time, 0.7),
        ("serve", "multishot-recv=on", Time, 0.8),
    ];
    let result = on_sockets(&rules).result();
    assert_eq!(
        picks(&report(&result).advice.unwrap())[0],
        "uring:multishot-recv=on"
    );

    // The latecomer's gaps survive in a file.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result.json");
    crate::result::save(&result, &path).unwrap();
    let again = report(&crate::result::load(&path).unwrap());
    assert_eq!(picks(&again.advice.unwrap())[0], "uring:multishot-recv=on");
}

#[test]
fn stalls_outweigh_time() {
    let advice = |stall| {
        let rules = [
            ("fsync", OFFLOADS, Time, 5.0),
            ("fsync", BLOCKS, Metric::StallP99, stall),
        ];
        let script = Script::new(&rules).on(&["fsync:files=1,append=on"]);
        script
            .asking(|it| *it == Topic::Files || *it == Topic::switching(Capability::Files, false))
            .advice()
    };
    let long = advice(314.0);
    assert_eq!(capability(&long, "files").setting, Setting::On);
    assert_eq!(picks(&long)[1], "uring");
    assert_has(&long.queues[1].reason, "µs in place of 15.");
    assert_has(&long.queues[1].reason, "33% fewer syncs a second");

    let brief = advice(5.0);
    assert_eq!(capability(&brief, "files").setting, Setting::Off);
    assert_eq!(picks(&brief)[1], "poll");
}

#[test]
fn nothing_proved_is_undecided() {
    let script = Script::new(&[]).asking(|it| matches!(it, Topic::Capability { .. }));
    let advice = Script {
        budget_s: 1,
        ..script
    }
    .advice();
    assert!(
        advice
            .capabilities
            .iter()
            .all(|it| it.setting == Setting::Undecided && !it.is_forced())
    );
}

#[test]
fn each_question_changes_one_capability() {
    for question in Script::new(&[]).questions() {
        if let Topic::Capability { .. } | Topic::OpCost { .. } = question.topic {
            let [baseline, subject] = [&question.baseline, &question.subject]
                .map(|it| it.spec().unwrap().queue().unwrap());
            let differs = |it: &&Capability| baseline.mode(**it) != subject.mode(**it);
            assert_eq!(
                Capability::ALL.iter().filter(differs).count(),
                1,
                "{question:?}"
            );
        }
    }
}

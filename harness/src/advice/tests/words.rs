//! The advice as it is read.

use super::*;

#[test]
fn every_format_opens_with_the_answer_and_says_what_to_write() {
    let report = Script::new(&[("service", OFFLOADS, Time, 1.6)]).report();
    let answer = "For a service that uses sockets and files, use io_uring.";
    let reason = "Against epoll, it completes 25% more requests a second (";
    let terminal = crate::terminal::text(&report);
    assert!(terminal.starts_with(answer), "{terminal}");
    assert!(
        terminal.ends_with("make the system call yourself.\n"),
        "{terminal}"
    );
    let page = ringmark_reports::html(&report);
    for text in [
        &terminal,
        &ringmark_reports::markdown(&report).replace('\\', ""),
        &page[page.find("<main").unwrap()..],
    ] {
        assert!(text.find(answer).unwrap() < text.find("Conformance").unwrap());

        assert_has(text, reason);
        assert_has(text, "let scheduler = Scheduler::new(Ring::new()?);");
        assert_has(text, "IORING_SETUP_DEFER_TASKRUN");
        assert_has(text, ringmark_engine::spec::Capability::Edge.meaning());
    }
    let details = crate::terminal::details(&report);
    for words in [
        "Forced off, the Ring",
        "skip-drained=off",
        "An interpreter pays",
    ] {
        assert!(!terminal.contains(words));
        assert_has(&details, words);
    }
    assert!(report.sentences()[0].starts_with(answer));
    let advice = report.advice.unwrap();
    assert!(
        advice
            .queues
            .iter()
            .all(|it| !it.sentences().contains(['=', '`']))
    );
}

#[test]
fn the_price_of_the_fallback_is_against_the_native_backend() {
    let rules = [("service", "threads", Time, 1.25)];
    let script = Script::new(&rules)
        .asking(|it| matches!(it, Topic::Service | Topic::Sockets | Topic::FallbackSockets));
    let summary = script.report().summary.join(" ");
    assert_has(&summary, "Where io_uring is refused");
    assert_has(&summary, "20% fewer requests a second");
    assert_has(&summary, "33% fewer requests a second");
}

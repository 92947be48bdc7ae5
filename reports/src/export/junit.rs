//! JUnit XML: worse is a failure, unmeasured is an error, and unproved is a skip.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::text::{Namer, one_line, unique};
use crate::{CaseOutcome, CaseStatus, Cause, Cell, GateVerdict, Report, Verdict, figures, fleet};

/// Beyond any watchdog, and small enough that no sum from a damaged result overflows.
const LONGEST_CASE_S: f64 = 1e6;

#[derive(Clone, Copy)]
enum Outcome {
    Pass,
    Failure,
    Error,
    Skip,
}

struct Test {
    suite: String,
    name: String,
    outcome: Outcome,
    message: String,
    time: Duration,
}

impl Test {
    /// Subjects take turns within a round, so it has no time of its own.
    fn new(suite: &str, name: String, outcome: Outcome, message: String) -> Self {
        Self {
            suite: suite.into(),
            name,
            outcome,
            message,
            time: Duration::ZERO,
        }
    }

    fn of_case(case: &CaseOutcome, suite: &str, name: String) -> Self {
        let outcome = match case.status {
            CaseStatus::Pass => Outcome::Pass,
            CaseStatus::Fail => Outcome::Failure,
            CaseStatus::Skip => Outcome::Skip,
        };
        Self {
            time: Duration::try_from_secs_f64(case.seconds.min(LONGEST_CASE_S)).unwrap_or_default(),
            ..Self::new(suite, name, outcome, case.detail.clone())
        }
    }
}

pub fn render(reports: &[Report]) -> String {
    let mut all = Vec::new();
    for (result, report) in fleet::names(reports).iter().zip(reports) {
        let prefix = match reports.len() {
            1 => String::new(),
            _ => format!("{result}: "),
        };
        // Some readers keep only the first of equal names, whatever their suites.
        let mut namer = Namer::default();
        let cases = report.conformance.iter().map(|case| {
            Test::of_case(
                case,
                "conformance",
                format!("{} on {}", case.id, case.subject),
            )
        });
        let tests = completion(report).into_iter().chain(comparisons(report));
        all.extend(tests.chain(cases).map(|test| Test {
            suite: format!("{prefix}{}", test.suite),
            name: namer.distinct(&format!("{prefix}{}", test.name)),
            ..test
        }));
    }
    document("ringmark", &all, reports.iter().map(|it| it.elapsed).sum())
}

/// A run of the conformance suite as JUnit XML, with a test suite for each subject.
pub fn conformance(cases: &[CaseOutcome], time: Duration) -> String {
    let subjects = unique(cases.iter().map(|case| &case.subject)).into_iter();
    let in_order = subjects.flat_map(|it| cases.iter().filter(move |case| case.subject == *it));
    let tests = in_order.map(|case| Test::of_case(case, &case.subject, case.id.clone()));
    document("ringmark conform", &Vec::from_iter(tests), time)
}

fn document(name: &str, tests: &[Test], time: Duration) -> String {
    let mut document = quick_junit::Report::new(name);
    for tests in tests.chunk_by(|one, next| one.suite == next.suite) {
        let mut suite = TestSuite::new(one_line(&tests[0].suite));
        suite.set_time(tests.iter().map(|test| test.time).sum());
        suite.add_test_cases(tests.iter().map(case));
        document.add_test_suite(suite);
    }
    document.set_time(time);
    document.to_string().expect("XML is written to memory")
}

fn case(test: &Test) -> TestCase {
    let mut status = match test.outcome {
        Outcome::Pass => TestCaseStatus::success(),
        Outcome::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Skip => TestCaseStatus::skipped(),
    };
    let message = Vec::from_iter(test.message.lines().map(one_line)).join("\n");
    status.set_message(&message).set_description(&message);
    let mut case = TestCase::new(one_line(&test.name), status);
    case.set_classname(one_line(&test.suite))
        .set_time(test.time);
    if matches!(test.outcome, Outcome::Pass) && !message.is_empty() {
        case.set_system_out(message);
    }
    case
}

/// Whether the run measured all that it set out to.
fn completion(report: &Report) -> Vec<Test> {
    let test = |name, outcome, message| Test::new("run", name, outcome, message);
    let (outcome, message) = if report.complete {
        (Outcome::Pass, &*report.command)
    } else {
        (Outcome::Error, Report::INCOMPLETE)
    };
    let missing = report.missing.iter().map(|missing| {
        let excused = missing.cause != Cause::Failed && report.gate.is_none();
        let outcome = if excused {
            Outcome::Skip
        } else {
            Outcome::Error
        };
        let workload = missing.workload.as_deref().unwrap_or("here");
        let name = format!("{} runs {workload}", missing.subject);
        test(name, outcome, missing.sentence(&report.names))
    });
    [test("the run is complete".into(), outcome, message.into())]
        .into_iter()
        .chain(missing)
        .collect()
}

/// A gate's checks, or else every cell that was judged.
fn comparisons(report: &Report) -> Vec<Test> {
    if let Some(gate) = &report.gate {
        let tests = gate.checks.iter().map(|check| {
            let outcome = match check.verdict {
                GateVerdict::Pass => Outcome::Pass,
                GateVerdict::Regression | GateVerdict::Error => Outcome::Failure,
                GateVerdict::Inconclusive => Outcome::Skip,
            };
            let name = format!("{} {}", check.workload, check.name);
            let message = check.explanation.join(" ") + "\nTo repeat: " + &report.command;
            Test::new(&check.workload, name, outcome, message)
        });
        return tests.collect();
    }
    let judged = report.cells().filter(|(_, _, cell)| cell.is_judged());
    let tests = judged.map(|(workload, measurement, cell)| {
        let outcome = match cell.verdict {
            Verdict::Slower => Outcome::Failure,
            Verdict::Undecided => Outcome::Skip,
            _ => Outcome::Pass,
        };
        let name = [&workload.name, &measurement.subject, cell.metric.name()].join(" ");
        let message = describe(cell, &workload.measurements[0].subject);
        Test::new(&workload.name, name, outcome, message)
    });
    tests.collect()
}

fn describe(cell: &Cell, baseline: &str) -> String {
    let estimate = figures::estimate(cell.ratio.unwrap_or(f64::NAN), cell.low, cell.high);
    let value = figures::value(cell.metric, cell.value);
    format!(
        "{}: {} is {value}, {estimate} against {baseline}",
        cell.verdict_word(),
        cell.metric.words()
    )
}

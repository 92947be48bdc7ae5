//! JUnit XML: worse is a failure, unmeasured is an error, and unproved is a skip.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::text::{Namer, one_line};
use crate::{CaseStatus, Cause, Cell, GateVerdict, Report, Verdict, figures, fleet};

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
}

pub fn render(reports: &[Report]) -> String {
    let mut document = quick_junit::Report::new("ringmark");
    for (result, report) in fleet::names(reports).iter().zip(reports) {
        let prefix = if reports.len() > 1 {
            format!("{result}: ")
        } else {
            String::new()
        };
        let tests = [completion(report), comparisons(report), conformance(report)];
        let tests: Vec<Test> = tests.into_iter().flatten().collect();
        let mut namer = Namer::default();
        for tests in tests.chunk_by(|one, next| one.suite == next.suite) {
            let name = one_line(&format!("{prefix}{}", tests[0].suite));
            let mut suite = TestSuite::new(&name);
            suite.set_time(Duration::ZERO);
            // Some readers keep only the first of equal names, whatever their suites.
            suite.add_test_cases(tests.iter().map(|test| {
                case(
                    &name,
                    &namer.distinct(&format!("{prefix}{}", test.name)),
                    test,
                )
            }));
            document.add_test_suite(suite);
        }
    }
    document.set_time(reports.iter().map(|report| report.elapsed).sum());
    document.to_string().expect("XML is written to memory")
}

fn case(suite: &str, name: &str, test: &Test) -> TestCase {
    let mut status = match test.outcome {
        Outcome::Pass => TestCaseStatus::success(),
        Outcome::Failure => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Skip => TestCaseStatus::skipped(),
    };
    let message = test
        .message
        .lines()
        .map(one_line)
        .collect::<Vec<_>>()
        .join("\n");
    status.set_message(&message).set_description(&message);
    let mut case = TestCase::new(one_line(name), status);
    // Subjects take turns within a round, so no case has a time of its own.
    case.set_classname(suite).set_time(Duration::ZERO);
    if matches!(test.outcome, Outcome::Pass) && !message.is_empty() {
        case.set_system_out(message);
    }
    case
}

/// Whether the run measured all that it set out to.
fn completion(report: &Report) -> Vec<Test> {
    let test = |name: String, outcome, message: String| Test {
        suite: "run".into(),
        name,
        outcome,
        message,
    };
    let (outcome, message) = if report.complete {
        (Outcome::Pass, &*report.command)
    } else {
        (Outcome::Error, Report::INCOMPLETE)
    };
    let missing = report.missing.iter().map(|missing| {
        let excused = missing.cause != Cause::Failed && report.gate.is_none();
        let name = format!(
            "{} runs {}",
            missing.subject,
            missing.workload.as_deref().unwrap_or("here")
        );
        test(
            name,
            if excused {
                Outcome::Skip
            } else {
                Outcome::Error
            },
            missing.sentence(),
        )
    });
    [test("the run is complete".into(), outcome, message.into())]
        .into_iter()
        .chain(missing)
        .collect()
}

/// A gate's checks, or else every cell that was judged.
fn comparisons(report: &Report) -> Vec<Test> {
    if let Some(gate) = &report.gate {
        let tests = gate.checks.iter().map(|check| Test {
            suite: check.workload.clone(),
            name: format!("{} {}", check.workload, check.name),
            outcome: match check.verdict {
                GateVerdict::Pass => Outcome::Pass,
                GateVerdict::Regression | GateVerdict::Error => Outcome::Failure,
                GateVerdict::Inconclusive => Outcome::Skip,
            },
            message: format!(
                "{}\nTo repeat: {}",
                check.explanation.join(" "),
                report.command
            ),
        });
        return tests.collect();
    }
    let judged = report.cells().filter(|(_, _, cell)| cell.is_judged());
    let tests = judged.map(|(workload, measurement, cell)| Test {
        suite: workload.name.clone(),
        name: format!(
            "{} {} {}",
            workload.name,
            measurement.subject,
            cell.metric.name()
        ),
        outcome: match cell.verdict {
            Verdict::Slower => Outcome::Failure,
            Verdict::Undecided => Outcome::Skip,
            _ => Outcome::Pass,
        },
        message: describe(cell, &workload.measurements[0].subject),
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

fn conformance(report: &Report) -> Vec<Test> {
    let tests = report.conformance.iter().map(|case| Test {
        suite: "conformance".into(),
        name: format!("{} on {}", case.id, case.subject),
        outcome: match case.status {
            CaseStatus::Pass => Outcome::Pass,
            CaseStatus::Fail => Outcome::Failure,
            CaseStatus::Skip => Outcome::Skip,
        },
        message: case.detail.clone(),
    });
    tests.collect()
}

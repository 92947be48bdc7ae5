//! The reports for programs.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::{Cell, Column, Matrix, Verdict};

impl Matrix {
    /// `{"cases": [{"id", "subject", "status", …}], "subjects": […], "summary": {…}}`
    pub fn to_json(&self) -> Value {
        let subject = |column: &Column| json!({"name": column.subject, "variant": column.is_variant, "unavailable": column.unavailable});
        let mut summary = json!(self.tally());
        summary["distinct"] = self.distinct_passes().into();
        summary["seconds"] = self.time.as_secs_f64().into();
        json!({
            "complete": true,
            "cases": self.cells.iter().map(Cell::to_json).collect::<Value>(),
            "subjects": self.columns.iter().map(subject).collect::<Value>(),
            "summary": summary,
        })
    }

    /// JUnit XML, with a test suite for each subject.
    pub fn to_junit(&self) -> String {
        let mut report = Report::new("ringmark conform");
        report.set_time(self.time);
        for column in &self.columns {
            let mut suite = TestSuite::new(&column.subject);
            suite.add_test_cases(self.cells_of(&column.subject).map(Cell::to_junit));
            report.add_test_suite(suite);
        }
        report.to_string().expect("writing to memory cannot fail")
    }
}

impl Cell {
    fn to_json(&self) -> Value {
        let mut cell = match &self.verdict {
            Verdict::Pass => json!({"status": "pass"}),
            Verdict::Skip(reason) => json!({"status": "skip", "reason": reason}),
            Verdict::Fail(failure) => json!({
                "status": "fail",
                "rule": self.case.rule(),
                "expected": failure.expected,
                "seen": failure.seen,
                "place": failure.place,
                "repeat": self.repeat,
            }),
        };
        cell["id"] = self.case.id().into();
        cell["subject"] = self.subject.as_str().into();
        cell["seconds"] = self.time.as_secs_f64().into();
        cell
    }

    fn to_junit(&self) -> TestCase {
        let mut status = TestCaseStatus::success();
        match &self.verdict {
            Verdict::Pass => {}
            Verdict::Skip(reason) => {
                status = TestCaseStatus::skipped();
                status.set_message(reason);
            }
            Verdict::Fail(failure) => {
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status
                    .set_message(self.case.rule())
                    .set_description(self.explain(failure));
            }
        }
        let mut case = TestCase::new(self.case.id(), status);
        case.set_classname(&self.subject).set_time(self.time);
        case
    }
}

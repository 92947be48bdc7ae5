//! The order in which `advise` spends its budget, so that a short one still gets the main answer.

use std::time::Duration;

use ringmark_workloads::{Subject, Workload};

use super::answers::Answers;
use super::work::Work;
use super::{questions, queues};
use crate::plan::{Plan, budget};
use crate::result::{Ending, Question, RunResult, Topic};

/// The share of the budget that a group may take beyond the usual rounds, while others wait.
const OVERTIME_SHARE: f64 = 0.005;

/// What adds rounds to a result, within one budget.
pub trait Measurer {
    fn time_left(&self) -> Duration;

    /// Measures the result's groups, which are the plan's first.
    fn measure(&mut self, plan: &Plan, result: &mut RunResult);
}

/// Measures the questions of a result that has no rounds yet: each kind of work, the capabilities,
/// the claims and the capabilities' combination. The rest of the budget goes to whatever is still open.
pub fn follow(result: &mut RunResult, own: &[Workload], measurer: &mut dyn Measurer) {
    let budget_s = measurer.time_left().as_secs_f64();
    let asked = questions_of(result).to_vec();
    if !asked.is_empty() {
        result.groups.clear();
    }
    let mut course = Course {
        result,
        own,
        measurer,
    };
    course.allow_overtime(budget_s * OVERTIME_SHARE);
    let mut done = 0;
    for stage in asked.chunk_by(|a, b| Stage::of(a) == Stage::of(b)) {
        done += stage.len();
        course.measure(questions::plan(&asked[..done], own).contests.len());
    }
    course.try_combinations();
    course.allow_overtime(budget_s);
    course.measure(course.result.groups.len());
    course.try_combinations();
}

#[derive(PartialEq)]
enum Stage {
    Queues(Work),
    Capabilities,
    Claims,
}

impl Stage {
    fn of(question: &Question) -> Self {
        match question.topic {
            Topic::Service => Self::Queues(Work::Service),
            Topic::Files => Self::Queues(Work::Files),
            Topic::Sockets | Topic::FallbackSockets | Topic::Embedding => {
                Self::Queues(Work::Sockets)
            }
            Topic::Capability { .. } => Self::Capabilities,
            Topic::Claim(_) | Topic::OpCost { .. } => Self::Claims,
        }
    }
}

fn questions_of(result: &RunResult) -> &[Question] {
    (result.inquiry.as_ref()).map_or(&[], |inquiry| &inquiry.questions)
}

struct Course<'a> {
    result: &'a mut RunResult,
    own: &'a [Workload],
    measurer: &'a mut dyn Measurer,
}

impl Course<'_> {
    fn allow_overtime(&mut self, seconds: f64) {
        self.result.inquiry.get_or_insert_default().overtime_s = seconds;
    }

    /// Measures that many of the plan's contests.
    fn measure(&mut self, contests: usize) {
        let result = &mut *self.result;
        let has_time = result.groups.is_empty() || !self.measurer.time_left().is_zero();
        let plan = questions::plan(questions_of(result), self.own);
        if result.ending != Ending::Finished || !has_time || plan.contests.is_empty() {
            return;
        }
        for (index, fresh) in plan.groups().into_iter().take(contests).enumerate() {
            let Some(group) = result.groups.get_mut(index) else {
                result.groups.push(fresh);
                continue;
            };
            let newcomers = fresh.subjects.into_iter().skip(group.subjects.len());
            group.subjects.extend(newcomers);
            for round in &mut group.rounds {
                round.figures.resize(group.subjects.len(), None);
            }
        }
        self.measurer.measure(&plan, result);
    }

    /// Capabilities that gain one by one may not gain together, or on other work. So a queue with
    /// all of them forced joins the candidates, and is recommended only if it beats them.
    fn try_combinations(&mut self) {
        for work in Work::ALL {
            let more = Answers::of(self.result).map_or(Vec::new(), |it| combination(&it, work));
            let contests = questions::plan(&more, self.own).contests;
            // One more subject widens the others' intervals until they have had another round.
            let needed = 2 * contests.iter().map(budget::usual_time).sum::<Duration>();
            if !more.is_empty() && needed < self.measurer.time_left() {
                let inquiry = self.result.inquiry.get_or_insert_default();
                inquiry.questions.extend(more);
                self.measure(self.result.groups.len());
            }
        }
    }
}

/// The questions of the work's first candidate, put to its combination, unless they have been.
fn combination(answers: &Answers, work: Work) -> Vec<Question> {
    let candidates = answers.candidates(work);
    let is_new = |queue: &_| candidates.iter().all(|it| it.queue != *queue);
    let Some((queue, first)) =
        (queues::combination(answers, work).filter(is_new)).zip(candidates.first())
    else {
        return Vec::new();
    };
    let again = |question: &&Question| Question {
        subject: (&Subject::from(queue)).into(),
        ..(*question).clone()
    };
    first.questions.iter().map(again).collect()
}

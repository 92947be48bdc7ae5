//! What a result has for each of its questions.

use std::collections::HashMap;

use ringmark_engine::spec::{QueueKind, QueueSpec};
use ringmark_reports::{CaseOutcome, CaseStatus};
use ringmark_workloads::SubjectKind;

use super::duel::Duel;
use super::finding::Finding;
use super::work::Work;
use crate::result::{Group, Inquiry, Question, RunResult, Topic};

pub struct Answers<'a> {
    pub result: &'a RunResult,
    pub inquiry: &'a Inquiry,
    /// By workload and baseline.
    groups: HashMap<[&'a str; 2], &'a Group>,
}

/// A queue that may take the Poll queue's place on some work.
#[derive(Clone)]
pub struct Candidate<'a> {
    pub queue: QueueSpec,
    /// As the result spells it.
    pub spelling: &'a str,
    pub questions: Vec<&'a Question>,
}

/// The queues that may be measured and recommended, the best Ring first: cases ran on each, and
/// none failed, whatever its options.
pub fn conforming(cases: &[CaseOutcome]) -> Vec<QueueKind> {
    let [passed, failed] = [CaseStatus::Pass, CaseStatus::Fail].map(|it| queues_with(it, cases));
    let backends = QueueKind::RINGS.into_iter().chain([QueueKind::Poll]);
    let mut queues =
        Vec::from_iter(backends.filter(|it| passed.contains(it) && !failed.contains(it)));
    // It takes the system's own backend wherever that works, even if that failed a case.
    if passed.contains(&QueueKind::Mixed) && failed.iter().all(|it| *it == QueueKind::Threads) {
        queues.push(QueueKind::Mixed);
    }
    queues
}

/// The queues on which some case ended in that way, with any of their options.
pub fn queues_with(status: CaseStatus, cases: &[CaseOutcome]) -> Vec<QueueKind> {
    let mut queues = Vec::new();
    for case in cases.iter().filter(|case| case.status == status) {
        if let Some(SubjectKind::Ours(kind)) = SubjectKind::named_in(&case.subject) {
            queues.push(kind);
        }
    }
    queues.sort_by_key(|kind| kind.name());
    queues.dedup();
    queues
}

pub fn best_ring(queues: &[QueueKind]) -> Option<QueueKind> {
    (queues.iter().copied()).find(|it| QueueKind::RINGS.contains(it))
}

impl<'a> Answers<'a> {
    /// `None` unless it is a result of `advise`.
    pub fn of(result: &'a RunResult) -> Option<Self> {
        let key = |group: &'a Group| [&*group.workload, group.subjects[0].subject.as_str()];
        Some(Self {
            result,
            inquiry: result.inquiry.as_ref()?,
            groups: result.groups.iter().map(|it| (key(it), it)).collect(),
        })
    }

    pub fn questions(&self, topic: Topic) -> impl Iterator<Item = &'a Question> + use<'a> {
        let all = self.inquiry.questions.iter();
        all.filter(move |question| question.topic == topic)
    }

    /// In the order in which they were asked about. A queue that this build does not know is none.
    pub fn candidates(&self, work: Work) -> Vec<Candidate<'a>> {
        let asked = Vec::from_iter(self.questions(work.topic()));
        let each = asked.chunk_by(|a, b| a.subject == b.subject);
        let candidates = each.filter_map(|questions| {
            Some(Candidate {
                queue: questions[0].queue()?,
                spelling: questions[0].subject.as_str(),
                questions: questions.into(),
            })
        });
        candidates.collect()
    }

    pub fn group(&self, question: &Question) -> Option<&'a Group> {
        let key = [question.workload.as_str(), question.baseline.as_str()];
        let group = *self.groups.get(&key)?;
        group.subjects[0].absence.is_none().then_some(group)
    }

    /// The question's subject against its baseline.
    pub fn answer(&self, question: &'a Question) -> Option<Duel<'a>> {
        self.duel(
            question,
            [&question.baseline, &question.subject].map(|it| it.as_str()),
        )
    }

    /// The second subject against the first, in the rounds of the question's group.
    pub fn duel(&self, question: &'a Question, sides: [&str; 2]) -> Option<Duel<'a>> {
        let group = self.group(question)?;
        let [other, subject] = sides.map(|spelling| place(group, spelling));
        Duel::new(self.result, question, group, [other?, subject?])
    }

    /// The subject of some questions against another.
    pub fn finding(&self, questions: &[&'a Question], other: &str) -> Finding<'a> {
        let duels = |loads: &[&'a Question]| {
            let duel = |it: &&'a Question| self.duel(it, [other, it.subject.as_str()]);
            loads.iter().map_while(duel).collect()
        };
        Finding(
            questions
                .chunk_by(|_, next| next.lighter)
                .map(duels)
                .collect(),
        )
    }

    /// The subject of a topic against its baseline.
    pub fn about(&self, topic: Topic) -> Finding<'a> {
        let asked = Vec::from_iter(self.questions(topic));
        let baseline = asked.first().map_or("", |it| it.baseline.as_str());
        self.finding(&asked, baseline)
    }
}

/// A subject's index in a group, unless it is absent.
pub fn place(group: &Group, spelling: &str) -> Option<usize> {
    (group.present()).find(|&it| group.subjects[it].subject.as_str() == spelling)
}

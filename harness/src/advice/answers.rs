//! The cells that answer each question, and which way several of them lean together.

use ringmark_engine::spec::{QueueKind, QueueSpec};
use ringmark_reports::{CaseOutcome, CaseStatus, Evidence, Measurement, Metric, Verdict, Workload};
use ringmark_workloads::SubjectKind;

use crate::result::{Inquiry, Question, Topic};
use crate::stats::Tolerance;

pub struct Answers<'a> {
    pub inquiry: &'a Inquiry,
    workloads: &'a [Workload],
    conforming: Vec<QueueKind>,
    /// The queues on which a conformance case failed, with any of their options.
    pub failed: Vec<QueueKind>,
    /// The Ring's best backend that conforms.
    pub ring: Option<QueueKind>,
}

/// The cells of one subject against one baseline, on one or more workloads.
#[derive(Default)]
pub struct Finding<'a> {
    pub evidence: Vec<Evidence>,
    /// The question that the first of them answers.
    pub first: Option<&'a Question>,
    /// Questions that got no figures.
    unmeasured: usize,
}

/// The subject beside its baseline, over all the workloads of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    /// Proved better somewhere, and nowhere worse than the tolerance.
    Better,
    Worse,
    Same,
    /// Proved better on one workload and worse on another.
    Split,
    Open,
}

/// The backends that may be measured and recommended, the best Ring first: cases ran on each, and
/// none failed, whatever its options.
pub fn conforming(cases: &[CaseOutcome]) -> Vec<QueueKind> {
    let [passed, failed] = [CaseStatus::Pass, CaseStatus::Fail].map(|it| queues_with(it, cases));
    let backends = QueueKind::RINGS.into_iter().chain([QueueKind::Poll]);
    Vec::from_iter(backends.filter(|it| passed.contains(it) && !failed.contains(it)))
}

fn queues_with(status: CaseStatus, cases: &[CaseOutcome]) -> Vec<QueueKind> {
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

pub fn best_ring(backends: &[QueueKind]) -> Option<QueueKind> {
    backends.iter().copied().find(|&it| it != QueueKind::Poll)
}

impl<'a> Answers<'a> {
    pub fn new(inquiry: &'a Inquiry, workloads: &'a [Workload]) -> Self {
        let conforming = conforming(&inquiry.conformance);
        Self {
            inquiry,
            workloads,
            failed: queues_with(CaseStatus::Fail, &inquiry.conformance),
            ring: best_ring(&conforming),
            conforming,
        }
    }

    pub fn conforms(&self, kind: QueueKind) -> bool {
        match kind {
            // It takes the system's own backend wherever that works, even if it failed conformance.
            QueueKind::Mixed => self.failed.iter().all(|it| *it == QueueKind::Threads),
            _ => self.conforming.contains(&kind),
        }
    }

    pub fn questions(&self, topic: Topic) -> impl Iterator<Item = &'a Question> + use<'a> {
        self.inquiry
            .questions
            .iter()
            .filter(move |question| question.topic == topic)
    }

    pub fn about(&self, topic: Topic) -> Finding<'a> {
        self.finding(self.questions(topic))
    }

    pub fn finding(&self, questions: impl Iterator<Item = &'a Question>) -> Finding<'a> {
        let mut finding = Finding::default();
        for question in questions {
            match self.evidence(question) {
                Some(evidence) => {
                    finding.evidence.push(evidence);
                    finding.first.get_or_insert(question);
                }
                None => finding.unmeasured += 1,
            }
        }
        finding
    }

    /// The baseline's measurement and the subject's.
    pub fn measurements(&self, question: &Question) -> Option<[&'a Measurement; 2]> {
        self.workloads
            .iter()
            .filter(|workload| workload.name == question.workload.as_str())
            .find_map(|workload| {
                let baseline = workload
                    .baseline()
                    .filter(|baseline| baseline.subject == question.baseline.as_str())?;
                Some([baseline, workload.measurement(question.subject.as_str())?])
            })
    }

    pub fn evidence(&self, question: &Question) -> Option<Evidence> {
        let [_, measurement] = self.measurements(question)?;
        let cell = match question.metric {
            Metric::TimePerOp => measurement.headline(),
            metric => measurement.cell(metric),
        }?;
        Some(Evidence {
            workload: question.workload.to_string(),
            subject: question.subject.to_string(),
            baseline: question.baseline.to_string(),
            metric: cell.metric,
            ratio: cell.ratio?,
            low: cell.low,
            high: cell.high,
            verdict: cell.verdict,
            old_way: cell.old_way,
        })
    }
}

fn limit(metric: Metric) -> f64 {
    match metric {
        Metric::P99 => Tolerance::TAIL.limit(),
        _ => Tolerance::DEFAULT.limit(),
    }
}

impl Finding<'_> {
    pub fn lean(&self) -> Lean {
        let harmless = || self.all(|it| it.high.is_some_and(|high| high < limit(it.metric)));
        let never_better = || self.all(|it| it.low.is_some_and(|low| low > 1.0 / limit(it.metric)));
        match (self.any(Verdict::Faster), self.any(Verdict::Slower)) {
            (true, true) => Lean::Split,
            (true, false) if harmless() => Lean::Better,
            (false, true) if never_better() => Lean::Worse,
            (false, false) if self.all(|it| it.verdict == Verdict::Same) => Lean::Same,
            _ => Lean::Open,
        }
    }

    pub fn any(&self, verdict: Verdict) -> bool {
        self.evidence.iter().any(|it| it.verdict == verdict)
    }

    /// What was not measured holds for nothing.
    pub fn all(&self, holds: impl Fn(&Evidence) -> bool) -> bool {
        self.unmeasured == 0 && !self.evidence.is_empty() && self.evidence.iter().all(holds)
    }

    pub fn queue(&self) -> Option<QueueSpec> {
        self.first?.queue()
    }
}

//! The cells that answer each question, and which way several of them lean together.

use ringmark_reports::figures::estimate;
use ringmark_reports::{Evidence, Measurement, Metric, Verdict, Workload, shortened};
use ringmark_workloads::Workload as Spec;

use crate::analysis::list;
use crate::result::{Inquiry, Question, Topic};
use crate::stats::Tolerance;

pub struct Answers<'a> {
    pub inquiry: &'a Inquiry,
    workloads: &'a [Workload],
}

/// The cells of one subject against one baseline, on one or more workloads.
#[derive(Default)]
pub struct Finding {
    pub evidence: Vec<Evidence>,
    /// Questions that got no figures.
    pub unmeasured: usize,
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

impl<'a> Answers<'a> {
    pub fn new(inquiry: &'a Inquiry, workloads: &'a [Workload]) -> Self {
        Self { inquiry, workloads }
    }

    pub fn questions(&self, topic: Topic) -> impl Iterator<Item = &'a Question> {
        self.inquiry
            .questions
            .iter()
            .filter(move |question| question.topic == topic)
    }

    pub fn about(&self, topic: Topic) -> Finding {
        self.finding(self.questions(topic))
    }

    pub fn finding(&self, questions: impl Iterator<Item = &'a Question>) -> Finding {
        let mut finding = Finding::default();
        for question in questions {
            match self.evidence(question) {
                Some(evidence) => finding.evidence.push(evidence),
                None => finding.unmeasured += 1,
            }
        }
        finding
    }

    /// The baseline's measurement and the subject's.
    pub fn measurements(&self, question: &Question) -> Option<[&'a Measurement; 2]> {
        self.workloads
            .iter()
            .filter(|workload| workload.name == question.workload)
            .find_map(|workload| {
                let baseline = workload
                    .baseline()
                    .filter(|baseline| baseline.subject == question.baseline)?;
                Some([baseline, workload.measurement(&question.subject)?])
            })
    }

    fn evidence(&self, question: &Question) -> Option<Evidence> {
        let [_, measurement] = self.measurements(question)?;
        let cell = match question.metric {
            Metric::TimePerOp => measurement.headline(),
            metric => measurement.cell(metric),
        }?;
        Some(Evidence {
            workload: question.workload.clone(),
            subject: question.subject.clone(),
            baseline: question.baseline.clone(),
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
    if metric == Metric::P99 {
        Tolerance::TAIL
    } else {
        Tolerance::DEFAULT
    }
    .limit()
}

impl Finding {
    pub fn lean(&self) -> Lean {
        let any = |verdict| self.evidence.iter().any(|it| it.verdict == verdict);
        let never_better = || self.all(|it| it.low.is_some_and(|low| low > 1.0 / limit(it.metric)));
        match (any(Verdict::Faster), any(Verdict::Slower)) {
            (true, true) => Lean::Split,
            (true, false) if self.is_harmless() => Lean::Better,
            (false, true) if never_better() => Lean::Worse,
            (false, false) if self.all(|it| it.verdict == Verdict::Same) => Lean::Same,
            _ => Lean::Open,
        }
    }

    /// Proved no worse than the tolerance on every workload.
    fn is_harmless(&self) -> bool {
        self.all(|it| it.high.is_some_and(|high| high < limit(it.metric)))
    }

    /// What was not measured holds for nothing.
    pub fn all(&self, holds: impl Fn(&Evidence) -> bool) -> bool {
        self.unmeasured == 0 && !self.evidence.is_empty() && self.evidence.iter().all(holds)
    }

    /// Such as "takes 0.94× (0.93 to 0.95) the time on `pipe:pairs=64`".
    pub fn costs(&self) -> String {
        let costs = self.evidence.iter().enumerate().map(|(index, it)| {
            let (verb, cost) = match it.metric {
                Metric::TimePerOp => ("takes", "time"),
                Metric::CpuPerOp => ("uses", "CPU"),
                _ if it.old_way => ("has", "latency, measured the old way,"),
                other => ("has", other.name()),
            };
            let (ratio, workload) = (estimate(it.ratio, it.low, it.high), brief(&it.workload));
            if index > 0 && self.evidence[index - 1].metric == it.metric {
                format!("{ratio} on `{workload}`")
            } else {
                format!("{verb} {ratio} the {cost} on `{workload}`")
            }
        });
        list(&costs.collect::<Vec<_>>())
    }

    /// The subject's costs against the baseline's, as a sentence.
    pub fn sentence(&self) -> String {
        match self.evidence.first() {
            Some(first) => format!(
                "Against `{}`, `{}` {}.",
                first.baseline,
                first.subject,
                self.costs()
            ),
            None => "It was not measured.".into(),
        }
    }
}

/// A workload's spelling with its first parameter, and those that are not at their defaults.
pub fn brief(workload: &str) -> String {
    let usual = || workload.parse::<Spec>().ok()?.name().parse::<Spec>().ok();
    let usual = usual().map(|it| it.to_string()).unwrap_or_default();
    shortened(&[workload, &usual], 1).swap_remove(0)
}

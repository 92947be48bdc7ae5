//! What `advise` measures. Each question sets two subjects side by side on one workload.

use std::time::Duration;

use ringmark_engine::spec::{Capability, Mode, QueueKind, QueueSpec};
use ringmark_reports::Metric;
use ringmark_workloads::{Load, SliceShape, Subject, Workload, WorkloadKind};

use super::answers::best_ring;
use super::claims;
use super::queues::POLL;
use super::work::{self, Work, Workloads, known};
use crate::plan::{Contest, Limits, Plan};
use crate::result::{Goal, Question, Topic};

/// Costs for each submitted operation, from none to an interpreter's.
const OP_COSTS_NS: [u64; 4] = [0, 100, 500, 2500];
/// A burst's p99 gets a verdict from this many connections on.
const SAMPLES_FOR_P99: u64 = 1000;
const OURS: &str = "advise spells its own specs";

#[derive(Default)]
struct Questions(Vec<Question>);

impl Questions {
    /// Sets the second subject against the first, on each workload that this system can run.
    fn ask(&mut self, topic: Topic, workloads: &[Workload], subjects: [impl Into<Subject>; 2]) {
        let [baseline, subject]: [Subject; 2] = subjects.map(Into::into);
        let has_loads = matches!(topic, Topic::Service | Topic::Sockets);
        for workload in workloads.iter().filter(|it| it.check_system().is_ok()) {
            let loads = work::loads(workload).enumerate();
            let loads = loads.filter(|(index, _)| has_loads || *index == 0);
            self.0.extend(loads.map(|(index, workload)| Question {
                topic: topic.clone(),
                workload: (&workload).into(),
                baseline: (&baseline).into(),
                subject: (&subject).into(),
                metric: metric(&workload),
                lighter: index > 0,
            }));
        }
    }

    /// The simpler candidate first, as a later one must beat it.
    fn about_queues(&mut self, workloads: &Workloads, ring: QueueKind, usable: &[QueueKind]) {
        let has_fallback = ring != QueueKind::Threads && usable.contains(&QueueKind::Threads);
        let threads = has_fallback.then_some(QueueKind::Threads);
        let mixed = Some(QueueKind::Mixed).filter(|it| usable.contains(it));
        for work in workloads.works() {
            let own = workloads.of(work);
            let others = match work {
                Work::Service => [mixed, threads],
                Work::Files => [threads, None],
                Work::Sockets => [None, None],
            };
            for kind in [ring].into_iter().chain(others.into_iter().flatten()) {
                self.ask(work.topic(), &own, [POLL, QueueSpec::new(kind)]);
            }
            if let (Work::Sockets, Some(threads)) = (work, threads) {
                let subjects = [POLL, QueueSpec::new(threads)];
                self.ask(Topic::FallbackSockets, &own[..1], subjects);
            }
        }
    }

    fn about_capabilities(&mut self, workloads: &Workloads, ring: QueueSpec) {
        for capability in ring.kind.all_it_has() {
            let ways: &[bool] = match ring.mode(capability) {
                Mode::Off => &[true],
                Mode::Auto => &[true, false],
                Mode::On => &[false],
            };
            for &on in ways {
                let (topic, forced) = (Topic::switching(capability, on), ring.with(capability, on));
                self.ask(topic, &workloads.showing(capability), [ring, forced]);
            }
        }
    }

    fn about_claims(&mut self, ring: QueueSpec, usable: &[QueueKind]) {
        for (name, workload, queues) in claims::experiments(ring.kind) {
            if queues.iter().all(|it| usable.contains(&it.kind)) {
                self.ask(Topic::Claim(name), &known(&[workload]), queues);
            }
        }
        if !ring.kind.has(Capability::DirectData) {
            return;
        }
        let plain = claims::as_in_the_rfc(ring).with(Capability::Files, false);
        for nanos in OP_COSTS_NS {
            let cost = (nanos > 0).then(|| Duration::from_nanos(nanos));
            let subjects = [plain, plain.with(Capability::DirectData, true)]
                .map(|it| Subject::costing(it, cost));
            self.ask(Topic::OpCost { nanos }, &known(&["socket"]), subjects);
        }
    }
}

/// A burst and a sleep are about the longest wait, and a fixed rate about the usual one.
fn metric(workload: &Workload) -> Metric {
    let needs = workload.needs();
    let large_burst =
        needs.slices == SliceShape::Burst && workload.concurrency() >= Some(SAMPLES_FOR_P99);
    if large_burst || workload.kind() == WorkloadKind::Timers {
        Metric::P99
    } else if needs.paced && needs.load == Load::Client {
        Metric::P50
    } else {
        Metric::TimePerOp
    }
}

/// Everything to ask of these queues, of which the best Ring is the first.
pub fn choose(usable: &[QueueKind], workloads: &Workloads, with_claims: bool) -> Vec<Question> {
    let Some(ring) = best_ring(usable).map(QueueSpec::new) else {
        return Vec::new();
    };
    let mut questions = Questions::default();
    questions.about_queues(workloads, ring.kind, usable);
    questions.about_capabilities(workloads, ring);
    if with_claims {
        questions.about_claims(ring, usable);
    }
    questions.0
}

/// Scales the default workloads to the machine's limits, and gives a sentence for each change. A
/// claim is checked at its own size or not at all.
pub fn fit(questions: &mut Vec<Question>, own: &[Workload], limits: &Limits) -> Vec<String> {
    let contests = plan(questions, own).contests;
    let most_subjects = contests.iter().map(|it| it.subjects.len()).max();
    let most_subjects = most_subjects.unwrap_or(0);
    let mut notices = Vec::new();
    questions.retain_mut(|question| {
        let workload = question.workload.spec().expect(OURS).clone();
        let refusal = limits.refusal(&workload, most_subjects);
        let Some(refusal) = refusal.filter(|_| !is_among(&workload, own)) else {
            return true;
        };
        let fitted = limits.fit(&workload, most_subjects);
        let notice = Limits::notice(fitted.as_ref(), &refusal);
        if !question.lighter && !notices.contains(&notice) {
            notices.push(notice);
        }
        let Some(scaled) = fitted.filter(|_| !matches!(question.topic, Topic::Claim(_))) else {
            return false;
        };
        (question.workload, question.metric) = ((&scaled).into(), metric(&scaled));
        true
    });
    notices
}

fn is_among(workload: &Workload, own: &[Workload]) -> bool {
    own.iter().flat_map(work::loads).any(|it| it == *workload)
}

/// Questions with the same workload and baseline share their rounds. Further questions change no
/// contest's place, and no subject's.
pub fn plan(questions: &[Question], own: &[Workload]) -> Plan {
    let mut contests: Vec<Contest> = Vec::new();
    for question in questions {
        let workload = question.workload.spec().expect(OURS).clone();
        let [baseline, subject] =
            [&question.baseline, &question.subject].map(|it| it.spec().expect(OURS).clone());
        let is_about_queues = Work::ALL.iter().any(|it| it.topic() == question.topic);
        match contests
            .iter_mut()
            .find(|it| it.workload == workload && it.subjects[0] == baseline)
        {
            Some(contest) if contest.subjects.contains(&subject) => {}
            Some(contest) => contest.subjects.push(subject),
            None => contests.push(Contest {
                // Without the user's own workloads there is no advice on the queues.
                optional: !(is_about_queues && own.contains(&workload)),
                workload,
                subjects: vec![baseline, subject],
                awaited: vec![question.metric],
            }),
        }
    }
    Plan {
        goal: Goal::Compare { narrow: false },
        contests,
        subjects_named: false,
    }
}

//! What `advise` measures. Each question sets two subjects side by side that differ in one thing.

use std::time::Duration;

use ringmark_engine::spec::{Affects, Capability, QueueKind, QueueSpec};
use ringmark_reports::Metric;
use ringmark_workloads::{SliceShape, Subject, Workload, WorkloadKind};

use super::answers::best_ring;
use super::claims;
use crate::plan::{Contest, Limits, Plan};
use crate::result::{Goal, Inquiry, Question, Topic};

/// Costs for each submitted operation, from none to an interpreter's.
const OP_COSTS_NS: [u64; 4] = [0, 100, 500, 2500];
/// A burst's p99 gets a verdict from this many connections on.
const SAMPLES_FOR_P99: u64 = 1000;
const OURS: &str = "advise spells its own specs";

/// The workloads that stand for each kind of work.
struct Work {
    sockets: Vec<Workload>,
    files: Vec<Workload>,
    cached: Vec<Workload>,
    bursts: Vec<Workload>,
    /// The user gave no socket-bound workload.
    is_default: bool,
}

impl Work {
    /// The user's workloads replace the defaults of their own kind.
    fn new(own: &[Workload], in_memory: bool) -> Self {
        let choose = |is_kind: &dyn Fn(&Workload) -> bool, defaults: &[&str]| {
            let own = Vec::from_iter(own.iter().filter(|it| is_kind(it)).cloned());
            if own.is_empty() { known(defaults) } else { own }
        };
        let blocks = |it: &Workload| it.needs().disk > 0 || it.kind() == WorkloadKind::Lookups;
        let is_cached = |it: &Workload| it.kind() == WorkloadKind::CachedReads;
        let is_burst = |it: &Workload| it.needs().slices == SliceShape::Burst;
        let on_sockets = |it: &Workload| !blocks(it) && !is_burst(it);
        let files: &[&str] = match in_memory {
            true => &["fsync"],
            false => &["fsync", "cold-read"],
        };
        Self {
            sockets: choose(&on_sockets, &["socket:conns=64", "socket:conns=1000"]),
            files: choose(&blocks, files),
            cached: choose(&is_cached, &["cached-read"]),
            bursts: choose(&is_burst, &["accept-burst"]),
            is_default: !own.iter().any(on_sockets),
        }
    }

    /// Multishot receive copies every byte, so small messages alone would flatter it.
    fn large_messages(&self) -> Vec<Workload> {
        known(
            self.is_default
                .then_some("socket:conns=8,size=128KiB")
                .as_slice(),
        )
    }

    /// The workloads on which a capability is set against its default.
    fn showing(&self, capability: Capability) -> Vec<Workload> {
        // A round at 1,000 connections is too dear to repeat for every capability.
        let sockets = if self.is_default {
            &self.sockets[..1]
        } else {
            &self.sockets
        };
        match (capability, capability.affects()) {
            (Capability::Nowait, _) => self.cached.clone(),
            // It buys time with stalls, so time alone cannot judge it.
            (Capability::InlineWrite, _) => Vec::new(),
            (Capability::DirectData, _) if self.is_default => {
                [sockets, &known(&[claims::DATA_IS_THERE])].concat()
            }
            (Capability::MultishotRecv, _) => [sockets, &self.large_messages()].concat(),
            // Lookups are offloaded whatever is switched.
            (_, Affects::Files) => {
                Vec::from_iter(self.files.iter().filter(|it| it.needs().disk > 0).cloned())
            }
            (_, Affects::Accepts) => self.bursts.clone(),
            (_, Affects::Data | Affects::Waits) => sockets.to_vec(),
        }
    }
}

fn known(specs: &[&str]) -> Vec<Workload> {
    specs.iter().map(|it| it.parse().expect(OURS)).collect()
}

#[derive(Default)]
struct Questions(Vec<Question>);

impl Questions {
    /// Sets the second subject against the first, on each workload that this system can run.
    fn ask(&mut self, topic: Topic, workloads: &[Workload], subjects: [impl Into<Subject>; 2]) {
        let [baseline, subject]: [Subject; 2] = subjects.map(Into::into);
        let possible = workloads.iter().filter(|it| it.check_system().is_ok());
        self.0.extend(possible.map(|workload| Question {
            topic: topic.clone(),
            workload: workload.into(),
            baseline: (&baseline).into(),
            subject: (&subject).into(),
            metric: metric(workload),
        }));
    }

    fn about_queues(&mut self, work: &Work, ring: QueueSpec, has_threads: bool) {
        let [poll, threads, mixed] =
            [QueueKind::Poll, QueueKind::Threads, QueueKind::Mixed].map(QueueSpec::new);
        self.ask(Topic::Sockets, &work.sockets, [poll, ring]);
        // A Ring that opts in to another path for data is a candidate of its own.
        for it in ring.kind.all_it_has() {
            if it.affects() == Affects::Data && !it.is_default() {
                let subjects = [poll, ring.with(it, true)];
                self.ask(Topic::Sockets, &work.sockets, subjects);
                if it == Capability::MultishotRecv {
                    self.ask(Topic::Sockets, &work.large_messages(), subjects);
                }
            }
        }
        self.ask(Topic::Embedding, &work.sockets[..1], [poll, mixed]);
        self.ask(Topic::Files, &work.files, [poll, ring]);
        if has_threads {
            self.ask(Topic::FallbackSockets, &work.sockets[..1], [poll, threads]);
            if ring != threads {
                self.ask(Topic::FallbackFiles, &work.files, [ring, threads]);
            }
        }
    }

    fn about_claims(&mut self, ring: QueueSpec, backends: &[QueueKind]) {
        for (name, workload, queues) in claims::experiments(ring.kind) {
            if queues.iter().all(|it| backends.contains(&it.kind)) {
                self.ask(Topic::Claim(name), &known(&[workload]), queues);
            }
        }
        if !ring.kind.has(Capability::DirectData) {
            return;
        }
        let plain = claims::as_in_the_rfc(ring);
        for nanos in OP_COSTS_NS {
            let cost = (nanos > 0).then(|| Duration::from_nanos(nanos));
            let subjects = [plain, plain.with(Capability::DirectData, true)]
                .map(|it| Subject::costing(it, cost));
            self.ask(Topic::OpCost { nanos }, &known(&["socket"]), subjects);
        }
    }
}

/// A burst and a sleep are about the longest wait.
fn metric(workload: &Workload) -> Metric {
    let large_burst = workload.needs().slices == SliceShape::Burst
        && workload.concurrency() >= Some(SAMPLES_FOR_P99);
    if large_burst || workload.kind() == WorkloadKind::Timers {
        Metric::P99
    } else {
        Metric::TimePerOp
    }
}

/// Everything to ask of these backends, the best Ring first. `own` are the user's workloads.
pub fn choose(
    backends: &[QueueKind],
    inquiry: &Inquiry,
    own: &[Workload],
    with_claims: bool,
) -> Vec<Question> {
    let Some(ring) = best_ring(backends).map(QueueSpec::new) else {
        return Vec::new();
    };
    let work = Work::new(own, inquiry.memory_file_system.is_some());
    let mut questions = Questions::default();
    questions.about_queues(&work, ring, backends.contains(&QueueKind::Threads));
    for capability in ring.kind.all_it_has() {
        let on = !capability.is_default();
        let (topic, switched) = (Topic::switching(capability, on), ring.with(capability, on));
        questions.ask(topic, &work.showing(capability), [ring, switched]);
    }
    if with_claims {
        questions.about_claims(ring, backends);
    }
    questions.0
}

/// Scales the default workloads to the machine's limits, and gives a sentence for each change. A
/// claim is checked at its own size or not at all.
pub fn fit(questions: &mut Vec<Question>, own: &[Workload], limits: &Limits) -> Vec<String> {
    let contests = plan(questions).contests;
    let most_subjects = contests
        .iter()
        .map(|it| it.subjects.len())
        .max()
        .unwrap_or(0);
    let mut notices = Vec::new();
    questions.retain_mut(|question| {
        let workload = question.workload.spec().expect(OURS).clone();
        let refusal = limits.refusal(&workload, most_subjects);
        let Some(refusal) = refusal.filter(|_| !own.contains(&workload)) else {
            return true;
        };
        let fitted = limits.fit(&workload, most_subjects);
        let notice = Limits::notice(fitted.as_ref(), &refusal);
        if !notices.contains(&notice) {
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

/// How many of the plan's contests are needed for the queues, then for the capabilities too, then
/// for all. Measured in that order, a short budget or slow storage still gets the main answer.
pub fn stages(questions: &[Question]) -> [usize; 3] {
    let until = |is_last: fn(&Topic) -> bool| {
        let last = questions.iter().rposition(|it| is_last(&it.topic));
        plan(&questions[..last.map_or(0, |last| last + 1)])
            .contests
            .len()
    };
    [
        until(|topic| *topic == Topic::Files),
        until(|topic| matches!(topic, Topic::Capability { .. })),
        until(|_| true),
    ]
}

/// Questions with the same workload and baseline share their rounds.
pub fn plan(questions: &[Question]) -> Plan {
    let mut contests: Vec<Contest> = Vec::new();
    for question in questions {
        let workload = question.workload.spec().expect(OURS).clone();
        let [baseline, subject] =
            [&question.baseline, &question.subject].map(|it| it.spec().expect(OURS).clone());
        match contests
            .iter_mut()
            .find(|it| it.workload == workload && it.subjects[0] == baseline)
        {
            Some(contest) if contest.subjects.contains(&subject) => {}
            Some(contest) => contest.subjects.push(subject),
            None => contests.push(Contest {
                workload,
                subjects: vec![baseline, subject],
                awaited: vec![question.metric],
                optional: true,
            }),
        }
    }
    Plan {
        goal: Goal::Compare { narrow: false },
        contests,
        subjects_named: false,
    }
}

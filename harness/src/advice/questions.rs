//! What `advise` measures. Each question sets two subjects side by side that differ in one thing.

use ringmark_reports::Metric;
use ringmark_workloads::{SliceShape, Subject, Workload, WorkloadKind};

use super::{backend, claims, conforming, with_option};
use crate::plan::{Contest, Limits, Plan};
use crate::result::{Goal, Inquiry, Question, Topic};

/// Costs for each submitted operation, from none to an interpreter's.
const OP_COSTS_NS: [u64; 4] = [0, 100, 500, 2500];
/// A Ring with one of these is a candidate of its own for socket-bound work.
const OPT_IN_ON_SOCKETS: [&str; 2] = ["direct-data", "multishot-recv"];
/// Multishot receive copies every byte, so small messages alone would flatter it.
const LARGE_MESSAGES: &str = "socket:conns=8,size=128KiB";
/// A burst's p99 gets a verdict from this many connections on.
const SAMPLES_FOR_P99: u64 = 1000;

/// The workloads that stand for each kind of work.
struct Work {
    sockets: Vec<Workload>,
    files: Vec<Workload>,
    cached: Vec<Workload>,
    bursts: Vec<Workload>,
}

impl Work {
    /// The user's workloads replace the defaults of their own kind.
    fn new(own: &[Workload], in_memory: bool) -> Self {
        let choose = |is_kind: &dyn Fn(&Workload) -> bool, defaults: &[&str]| {
            let own: Vec<Workload> = own
                .iter()
                .filter(|workload| is_kind(workload))
                .cloned()
                .collect();
            if own.is_empty() {
                defaults.iter().map(|spec| known(spec)).collect()
            } else {
                own
            }
        };
        let blocks = |workload: &Workload| {
            workload.needs().disk > 0 || workload.kind() == WorkloadKind::Lookups
        };
        let is_burst = |workload: &Workload| workload.needs().slices == SliceShape::Burst;
        Self {
            sockets: choose(
                &|it| !blocks(it) && !is_burst(it),
                &["socket:conns=64", "socket:conns=1000"],
            ),
            files: choose(
                &blocks,
                if in_memory {
                    &["fsync"]
                } else {
                    &["fsync", "cold-read"]
                },
            ),
            cached: choose(
                &|it| it.kind() == WorkloadKind::CachedReads,
                &["cached-read"],
            ),
            bursts: choose(&is_burst, &["accept-burst"]),
        }
    }
}

fn known<T: std::str::FromStr<Err: std::fmt::Debug>>(spec: &str) -> T {
    spec.parse().expect("advise spells its own specs")
}

#[derive(Default)]
struct Questions(Vec<Question>);

impl Questions {
    /// Asks nothing where the backend lacks an option that the subjects name, or the system a workload.
    fn ask(&mut self, topic: Topic, workloads: &[Workload], baseline: &str, subject: &str) {
        let (Ok(baseline), Ok(subject)) = (baseline.parse::<Subject>(), subject.parse::<Subject>())
        else {
            return;
        };
        let possible = workloads.iter().filter(|it| it.check_system().is_ok());
        self.0.extend(possible.map(|workload| Question {
            topic: topic.clone(),
            workload: workload.to_string(),
            baseline: baseline.to_string(),
            subject: subject.to_string(),
            metric: metric(workload),
        }));
    }

    /// Sets the capability against its default.
    fn switch(&mut self, name: &str, workloads: &[Workload], baseline: &str) {
        let entry = Subject::catalogue().filter(|entry| entry.name == backend(baseline));
        let mut options = entry.flat_map(|entry| entry.parameters);
        let Some(option) = options.find(|option| option.key == name) else {
            return;
        };
        let on = option.default != Some("on");
        let subject = with_option(
            baseline,
            &format!("{name}={}", if on { "on" } else { "off" }),
        );
        self.ask(
            Topic::Capability {
                name: name.into(),
                subject_has_it: on,
            },
            workloads,
            baseline,
            &subject,
        );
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

/// The Ring's best backend that conforms here.
pub fn ring(inquiry: &Inquiry) -> Option<&'static str> {
    best_ring(&conforming(&inquiry.conformance))
}

fn best_ring<'a>(backends: &[&'a str]) -> Option<&'a str> {
    backends.iter().copied().find(|backend| *backend != "poll")
}

/// Everything to ask of these backends, the best Ring first. `own` are the user's workloads.
pub fn choose(
    backends: &[&str],
    inquiry: &Inquiry,
    own: &[Workload],
    with_claims: bool,
) -> Vec<Question> {
    let Some(ring) = best_ring(backends) else {
        return Vec::new();
    };
    let Work {
        sockets,
        files,
        cached,
        bursts,
    } = Work::new(own, inquiry.memory_file_system.is_some());
    let is_default = !own.contains(&sockets[0]);
    let large = Vec::from_iter(is_default.then(|| known(LARGE_MESSAGES)));
    let mut questions = Questions::default();

    questions.ask(Topic::Sockets, &sockets, "poll", ring);
    for capability in OPT_IN_ON_SOCKETS {
        questions.ask(
            Topic::Sockets,
            &sockets,
            "poll",
            &with_option(ring, &format!("{capability}=on")),
        );
    }
    let multishot = with_option(ring, "multishot-recv=on");
    questions.ask(Topic::Sockets, &large, "poll", &multishot);
    questions.ask(Topic::Embedding, &sockets[..1], "poll", "mixed");
    questions.ask(Topic::Files, &files, "poll", ring);
    if backends.contains(&"threads") {
        questions.ask(Topic::FallbackSockets, &sockets[..1], "poll", "threads");
        if ring != "threads" {
            questions.ask(Topic::FallbackFiles, &files, ring, "threads");
        }
    }

    // Lookups are offloaded with or without Files.
    let stored: Vec<Workload> = files
        .into_iter()
        .filter(|workload| workload.needs().disk > 0)
        .collect();
    questions.switch("files", &stored, ring);
    // A round at 1,000 connections is too dear to repeat for every capability.
    let sockets = if is_default { &sockets[..1] } else { &sockets };
    questions.switch("direct-data", sockets, ring);
    if is_default {
        questions.switch("direct-data", &[known(claims::DATA_IS_THERE)], ring);
    }
    questions.switch("direct-accept", &bursts, ring);
    questions.switch("multishot-accept", &bursts, ring);
    questions.switch("edge", sockets, ring);
    questions.switch("multishot-recv", sockets, ring);
    questions.switch("multishot-recv", &large, ring);
    questions.switch("fixed-files", sockets, ring);
    questions.switch("skip-drained", sockets, ring);
    questions.switch("nowait", &cached, ring);

    if with_claims {
        for (name, workloads, [baseline, subject]) in claims::experiments(ring) {
            if [&baseline, &subject]
                .iter()
                .all(|subject| backends.contains(&backend(subject)))
            {
                let workloads: Vec<Workload> = workloads.iter().map(|spec| known(spec)).collect();
                questions.ask(Topic::Claim(name), &workloads, &baseline, &subject);
            }
        }
        for nanos in OP_COSTS_NS {
            let plain = with_option(ring, claims::AS_IN_THE_RFC);
            let baseline = if nanos == 0 {
                plain
            } else {
                with_option(&plain, &format!("op-cost={nanos}ns"))
            };
            questions.ask(
                Topic::OpCost { nanos },
                &[known(OP_COST_WORKLOAD)],
                &baseline,
                &with_option(&baseline, "direct-data=on"),
            );
        }
    }
    questions.0
}

/// No workload has more in one round.
const MOST_SUBJECTS: usize = 6;

/// Scales the default workloads to the machine's limits, and gives a sentence for each change. A
/// claim is checked at its own size or not at all.
pub fn fit(questions: &mut Vec<Question>, own: &[Workload], limits: &Limits) -> Vec<String> {
    let mut notices = Vec::new();
    questions.retain_mut(|question| {
        let workload = known(&question.workload);
        let refusal = limits.refusal(&workload, MOST_SUBJECTS);
        let Some(refusal) = refusal.filter(|_| !own.contains(&workload)) else {
            return true;
        };
        let fitted = limits.fit(&workload, MOST_SUBJECTS);
        let notice = Limits::notice(fitted.as_ref(), &refusal);
        if !notices.contains(&notice) {
            notices.push(notice);
        }
        let Some(scaled) = fitted.filter(|_| !matches!(question.topic, Topic::Claim(_))) else {
            return false;
        };
        (question.workload, question.metric) = (scaled.to_string(), metric(&scaled));
        true
    });
    notices
}

const OP_COST_WORKLOAD: &str = "socket";

/// How many of the plan's contests are needed for the queues, then for the capabilities too, then
/// for all. Measured in that order, a short budget or slow storage still gets the main answer.
pub fn stages(questions: &[Question]) -> [usize; 3] {
    let until = |is_last: fn(&Topic) -> bool| {
        let end = questions
            .iter()
            .rposition(|question| is_last(&question.topic))
            .map_or(0, |last| last + 1);
        plan(&questions[..end]).contests.len()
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
        let (workload, baseline, subject) = (
            known(&question.workload),
            known(&question.baseline),
            known(&question.subject),
        );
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

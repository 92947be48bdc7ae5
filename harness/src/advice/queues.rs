//! The queue to use for each kind of work. The Poll queue is the simpler one, so a Ring is
//! recommended only on proof.

use ringmark_engine::spec::{Capability, QueueKind, QueueSpec};
use ringmark_reports::{Evidence, Metric, Verdict};

use super::answers::{Answers, Finding, Lean};
use crate::result::{Question, Topic};
use crate::stats::Tolerance;

/// The Poll queue is given up only for a ratio proved below this. A smaller gain does not pay for a
/// second interface, and would come and go between runs.
pub const RING_WINS_BELOW: f64 = 0.95;
/// Storage drifts, so threads displace the native backend only when proved below this share of its time.
const THREADS_WIN_BELOW: f64 = 0.9;
/// A loop that blocks on files is fit for mixed work only if it stalls less than this many times
/// as long as one that offloads them.
const NOTABLE_STALL: f64 = 2.0;

const POLL: QueueSpec = QueueSpec::new(QueueKind::Poll);

#[derive(Default)]
pub struct Pick<'a> {
    /// `None` when nothing can be recommended.
    pub queue: Option<QueueSpec>,
    pub reasons: Vec<Reason<'a>>,
    pub evidence: Vec<Evidence>,
}

pub enum Reason<'a> {
    Ring(Standing, Finding<'a>),
    GainsInPart(Finding<'a>),
    ThreadsAreFaster(Finding<'a>),
    FilesInMemory(&'a str),
    Stalls(Stalls<'a>),
    OthersUndecided,
    OffloadingGainsNothing,
    RingWinsBoth,
    RingTakesBoth(Finding<'a>),
    EmbedTheRing(Finding<'a>),
    NoneConforms,
    NoRingConforms,
    PollDoesNotConform,
    FastestDoesNotConform(QueueSpec),
}

/// Where a Ring stands against the Poll queue.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// Proved well ahead on one workload, and harmless on all.
    Wins,
    GainsTooLittle,
    Same,
    Slower,
    Split,
    PartlySlower,
    NotFaster,
    Undecided,
}

/// The loop's p99 stalls on a workload, in nanoseconds.
pub struct Stalls<'a> {
    pub workload: &'a str,
    pub poll: f64,
    pub ring: f64,
}

/// Each kind of work, with its pick. Whatever the figures say, a backend that did not pass
/// conformance is never recommended.
pub fn picks<'a>(answers: &Answers<'a>) -> [(&'static str, Pick<'a>); 3] {
    let [sockets, files, mixed] = match (answers.conforms(QueueKind::Poll), answers.ring) {
        (false, None) => [None; 3].map(|none| Pick::new(none, Reason::NoneConforms)),
        (true, None) => [Some(POLL); 3].map(|poll| Pick::new(poll, Reason::NoRingConforms)),
        (false, Some(ring)) => {
            let ring = QueueSpec::new(ring);
            [ring, with_files(answers, ring), with_files(answers, ring)]
                .map(|ring| Pick::new(Some(ring), Reason::PollDoesNotConform))
        }
        (true, Some(ring)) => {
            let ring = QueueSpec::new(ring);
            let (sockets, files) = (sockets(answers, ring), files(answers));
            let mixed = mixed(answers, ring, &sockets, &files);
            [sockets, files, mixed].map(|pick| match pick.queue {
                Some(queue) if !answers.conforms(queue.kind) => {
                    Pick::new(None, Reason::FastestDoesNotConform(queue))
                }
                _ => pick,
            })
        }
    };
    [
        ("socket-bound", sockets),
        ("file-bound", files),
        ("mixed", mixed),
    ]
}

impl<'a> Pick<'a> {
    fn new(queue: Option<QueueSpec>, reason: Reason<'a>) -> Self {
        Self {
            queue,
            reasons: vec![reason],
            evidence: Vec::new(),
        }
    }

    fn add(&mut self, reason: impl Fn(Finding<'a>) -> Reason<'a>, finding: Finding<'a>) {
        self.evidence.extend(finding.evidence.clone());
        self.reasons.push(reason(finding));
    }

    /// Chooses between the Poll queue and the subject of a finding.
    fn against_poll(finding: Finding<'a>) -> Self {
        let (mut pick, standing) = (Self::default(), standing(&finding));
        pick.queue = match standing {
            Standing::Wins => finding.queue(),
            Standing::Undecided => None,
            _ => Some(POLL),
        };
        pick.add(|finding| Reason::Ring(standing, finding), finding);
        pick
    }
}

fn standing(finding: &Finding) -> Standing {
    let is_well_ahead = |it: &Evidence| it.high.is_some_and(|high| high < RING_WINS_BELOW);
    match finding.lean() {
        Lean::Better if finding.evidence.iter().any(is_well_ahead) => Standing::Wins,
        Lean::Better => Standing::GainsTooLittle,
        Lean::Same => Standing::Same,
        Lean::Worse => Standing::Slower,
        Lean::Split => Standing::Split,
        Lean::Open if finding.any(Verdict::Slower) => Standing::PartlySlower,
        Lean::Open if finding.any(Verdict::Same) && !finding.any(Verdict::Faster) => {
            Standing::NotFaster
        }
        Lean::Open => Standing::Undecided,
    }
}

/// The Ring as it comes, unless it needs a capability to win or is proved better with one.
fn sockets<'a>(answers: &Answers<'a>, ring: QueueSpec) -> Pick<'a> {
    let candidates = || {
        answers
            .questions(Topic::Sockets)
            .filter_map(Question::queue)
    };
    let wins = |it: &QueueSpec| standing(&on_sockets(answers, *it)) == Standing::Wins;
    let helps = |&it: &Capability| answers.about(Topic::switching(it, true)).lean() == Lean::Better;
    let is_helped = |queue: &QueueSpec| {
        let mut added = Capability::ALL
            .iter()
            .filter(|&&it| queue.given(it) == Some(true));
        added.any(helps)
    };
    let winners = || candidates().filter(wins);
    if let Some(best) = winners().find(is_helped).or_else(|| winners().next()) {
        return Pick::against_poll(on_sockets(answers, best));
    }
    let mut pick = Pick::against_poll(on_sockets(answers, ring));
    let others = candidates().filter(|it| *it != ring);
    let mut others = others.map(|it| on_sockets(answers, it));
    if let Some(partly) = others.find(|finding| finding.any(Verdict::Faster)) {
        pick.add(Reason::GainsInPart, partly);
    }
    pick
}

fn on_sockets<'a>(answers: &Answers<'a>, queue: QueueSpec) -> Finding<'a> {
    let asked = answers.questions(Topic::Sockets);
    answers.finding(asked.filter(|question| question.queue() == Some(queue)))
}

/// The Ring if it wins, and then on threads if they are well ahead of its own backend.
fn files<'a>(answers: &Answers<'a>) -> Pick<'a> {
    let mut pick = Pick::against_poll(answers.about(Topic::Files));
    let threads = answers.about(Topic::FallbackFiles);
    if pick.queue.is_some_and(|queue| queue != POLL)
        && threads.all(|it| it.high.is_some_and(|high| high < THREADS_WIN_BELOW))
    {
        pick.queue = threads.queue();
        pick.add(Reason::ThreadsAreFaster, threads);
    }
    let memory = answers.inquiry.memory_file_system.as_deref();
    pick.reasons.extend(memory.map(Reason::FilesInMemory));
    pick
}

/// No workload mixes the two, so this follows from the costs on sockets and the stalls on files.
fn mixed<'a>(answers: &Answers<'a>, ring: QueueSpec, sockets: &Pick, files: &Pick) -> Pick<'a> {
    let stalls = longest_stalls(answers);
    let should_offload = match &stalls {
        Some(stalls) if stalls.poll >= NOTABLE_STALL * stalls.ring => Some(true),
        _ => files.queue.map(|queue| queue != POLL),
    };
    let as_for_sockets = |queue, reason| Pick {
        evidence: sockets.evidence.clone(),
        ..Pick::new(queue, reason)
    };
    let mut pick = match (sockets.queue, should_offload) {
        (None, _) | (_, None) => as_for_sockets(None, Reason::OthersUndecided),
        (queue, Some(false)) => as_for_sockets(queue, Reason::OffloadingGainsNothing),
        (Some(POLL), Some(true)) => embedded_or_whole(answers, ring),
        (Some(ring), Some(true)) => {
            as_for_sockets(Some(with_files(answers, ring)), Reason::RingWinsBoth)
        }
    };
    pick.reasons.splice(..0, stalls.map(Reason::Stalls));
    pick.evidence.extend(files.evidence.clone());
    pick
}

/// On the workload that stalled the Poll queue longest.
fn longest_stalls<'a>(answers: &Answers<'a>) -> Option<Stalls<'a>> {
    let stalls = answers.questions(Topic::Files).filter_map(|question| {
        let [poll, ring] = answers.measurements(question)?;
        Some(Stalls {
            workload: question.workload.as_str(),
            poll: poll.cell(Metric::StallP99)?.value,
            ring: ring.cell(Metric::StallP99)?.value,
        })
    });
    stalls.max_by(|a, b| a.poll.total_cmp(&b.poll))
}

/// Files need a Ring, and sockets do not. It is embedded unless that costs sockets more than it does itself.
fn embedded_or_whole<'a>(answers: &Answers<'a>, ring: QueueSpec) -> Pick<'a> {
    let (whole, embedded) = (on_sockets(answers, ring), answers.about(Topic::Embedding));
    // Both stand against the same baseline, so intervals that lie well apart order the two.
    let costs_more = embedded.all(|embedded| {
        let beside = whole
            .evidence
            .iter()
            .find(|it| it.workload == embedded.workload);
        let edges = beside.and_then(|it| it.high.zip(embedded.low));
        edges.is_some_and(|(high, low)| high * Tolerance::DEFAULT.limit() < low)
    });
    let mut pick = Pick::default();
    if costs_more || embedded.evidence.is_empty() || !answers.conforms(QueueKind::Mixed) {
        pick.queue = Some(with_files(answers, ring));
        pick.add(Reason::RingTakesBoth, whole);
        pick.evidence.extend(embedded.evidence);
    } else {
        pick.queue = Some(QueueSpec::new(QueueKind::Mixed));
        pick.add(Reason::EmbedTheRing, embedded);
        pick.evidence.extend(whole.evidence);
    }
    pick
}

/// The Ring with its file work switched on, if that took an option when the result was measured.
fn with_files(answers: &Answers, ring: QueueSpec) -> QueueSpec {
    let mut asked = answers.questions(Topic::Files).filter_map(Question::queue);
    ring.with(
        Capability::Files,
        asked.find_map(|it| it.given(Capability::Files)),
    )
}

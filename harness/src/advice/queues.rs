//! The queue to use for each kind of work. The Poll queue is the simplest, so it holds the place
//! until a candidate wins it, and then that one does.

use ringmark_engine::spec::{Affects, Capability, QueueKind, QueueSpec};

use super::answers::{Answers, Candidate, best_ring, conforming};
use super::capabilities;
use super::duel::Duel;
use super::finding::{Finding, Standing};
use super::work::Work;
use crate::result::Question;

pub const POLL: QueueSpec = QueueSpec::new(QueueKind::Poll);

pub enum Pick<'a> {
    Measured(Ladder<'a>),
    /// Whatever the figures say, a queue that did not pass conformance is never recommended.
    OnlyPollConforms,
    NoneConforms,
    NotMeasured,
}

/// Each candidate in turn against the queue that held the place.
pub struct Ladder<'a> {
    pub rungs: Vec<Rung<'a>>,
    /// The Poll queue failed conformance, so the first candidate needs no win.
    pub is_forced: bool,
}

pub struct Rung<'a> {
    pub candidate: Candidate<'a>,
    pub holder: &'a str,
    pub finding: Finding<'a>,
    pub is_taken: bool,
}

/// The recommended queue at one load.
pub struct AtLoad<'a> {
    /// The leading Ring against the Poll queue.
    pub duel: Duel<'a>,
    /// Each other queue against the recommended one.
    pub rivals: Vec<Duel<'a>>,
}

pub fn pick<'a>(answers: &Answers<'a>, work: Work) -> Pick<'a> {
    let usable = conforming(&answers.inquiry.conformance);
    match (usable.contains(&POLL.kind), best_ring(&usable)) {
        (false, None) => return Pick::NoneConforms,
        (true, None) => return Pick::OnlyPollConforms,
        (_, Some(_)) => {}
    }
    let mut ladder = Ladder {
        rungs: Vec::new(),
        is_forced: !usable.contains(&POLL.kind),
    };
    for candidate in answers.candidates(work) {
        if usable.contains(&candidate.queue.kind) {
            ladder.challenge(answers, candidate);
        }
    }
    match ladder
        .rungs
        .first()
        .and_then(|it| it.finding.duels().next())
    {
        Some(_) => Pick::Measured(ladder),
        None => Pick::NotMeasured,
    }
}

impl<'a> Ladder<'a> {
    fn challenge(&mut self, answers: &Answers<'a>, candidate: Candidate<'a>) {
        let baseline = candidate.questions[0].baseline.as_str();
        let holder = self.winner().map_or(baseline, |it| it.candidate.spelling);
        // Format 1 set the thread backend against the Ring alone, which may not hold the place.
        if self.winner().is_none() && holder != POLL.kind.name() {
            return;
        }
        let finding = answers.finding(&candidate.questions, holder);
        let is_clear = self.winner().is_none() || finding.deciding().any(Duel::leads_clearly);
        let wins = finding.standing() == Standing::Wins
            && is_clear
            && is_as_advised(answers, candidate.queue);
        self.rungs.push(Rung {
            is_taken: wins || (self.is_forced && self.rungs.is_empty()),
            candidate,
            holder,
            finding,
        });
    }

    pub fn winner(&self) -> Option<&Rung<'a>> {
        self.rungs.iter().rfind(|it| it.is_taken)
    }

    /// The winner, or else the first candidate.
    pub fn leading(&self) -> &Rung<'a> {
        self.winner().unwrap_or(&self.rungs[0])
    }

    /// `None` while too little is known.
    pub fn queue(&self) -> Option<QueueSpec> {
        match self.winner() {
            Some(winner) => Some(winner.candidate.queue),
            None => (self.rungs[0].finding.standing() != Standing::Open).then_some(POLL),
        }
    }

    /// The leading Ring against the Poll queue.
    pub fn against_poll(&self, answers: &Answers<'a>) -> Finding<'a> {
        let leading = self.leading();
        let finding = answers.finding(&leading.candidate.questions, POLL.kind.name());
        if finding.duels().next().is_some() {
            return finding;
        }
        // In format 1 the thread backend never met the Poll queue on files.
        answers.finding(&leading.candidate.questions, leading.holder)
    }

    pub fn loads(&self, answers: &Answers<'a>) -> Vec<AtLoad<'a>> {
        let chosen = (self.winner()).map_or(POLL.kind.name(), |it| it.candidate.spelling);
        let poll = (!self.is_forced).then_some(POLL.kind.name());
        let others = poll
            .into_iter()
            .chain(self.rungs.iter().map(|it| it.candidate.spelling));
        let rivals = |question: &'a Question| {
            let others = others.clone().filter(|it| *it != chosen);
            Vec::from_iter(others.filter_map(|other| answers.duel(question, [chosen, other])))
        };
        let duels = self.against_poll(answers).0.into_iter().flatten();
        let at_load = |duel: Duel<'a>| AtLoad {
            rivals: rivals(duel.question),
            duel,
        };
        duels.map(at_load).collect()
    }
}

impl<'a> AtLoad<'a> {
    /// The simplest queue that beats the recommended one here.
    pub fn exception(&self) -> Option<&Duel<'a>> {
        self.rivals.iter().find(|it| it.leads_clearly())
    }
}

/// A queue is never recommended with a setting that the capability's own advice is against.
fn is_as_advised(answers: &Answers, queue: QueueSpec) -> bool {
    Capability::ALL.into_iter().all(|it| match queue.given(it) {
        Some(on) if queue.with(it, None).mode(it) != queue.mode(it) => {
            capabilities::judge(answers, it.name()).forced() == Some(on)
        }
        _ => true,
    })
}

/// The leading Ring with every capability forced that gains by itself, if any does.
pub fn combination(answers: &Answers, work: Work) -> Option<QueueSpec> {
    let Pick::Measured(ladder) = pick(answers, work) else {
        return None;
    };
    let plain = QueueSpec::new(ladder.leading().candidate.queue.kind);
    let mut queue = plain;
    for capability in plain.kind.all_it_has().filter(|&it| work.uses(it)) {
        let is_idle = match capability.affects() {
            // The connections of these workloads are made before they are measured.
            Affects::Accepts => true,
            Affects::Files => !queue.uses(Capability::Files),
            Affects::Data | Affects::Waits => false,
        };
        if !is_idle {
            queue = queue.with(
                capability,
                capabilities::judge(answers, capability.name()).forced(),
            );
        }
    }
    (queue != plain).then_some(queue)
}

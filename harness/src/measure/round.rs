//! One round: a fresh process for each subject, then many short turns in shuffled order.

use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{Error, SliceShape, SubjectKind, Turn};

use super::{Contender, Stage};
use crate::plan::Contest;
use crate::result::{Figures, Goal, Group, Round, Setup};

/// The machine's speed drifts over tens of milliseconds; taking turns faster cancels that. A slice
/// this short also fits inside one grant of the kernel's scheduler, so neighbours run between slices.
const SHORT_SLICE: Duration = Duration::from_micros(500);
/// The measured time that a subject should get in a round of short slices.
const ROUND_SHARE: Duration = Duration::from_millis(40);
/// A gate's two subjects are cheap to set up, so it takes more and shorter rounds: a busy neighbour
/// then spoils fewer of them.
const GATE_SHARE: Duration = Duration::from_millis(16);
/// A gate's round goes on for a slow subject, up to this long, until it has the samples for a p99.
const LONGEST_GATE_SHARE: Duration = Duration::from_millis(80);
const GATE_OPERATIONS: u64 = 1500;
/// Even where one pass is long, many turns matter more than a short round.
const FEWEST_SHORT_TURNS: u32 = 16;
const LONG_TURNS: u32 = 8;
const BURST_TURNS: u32 = 4;
/// Turns are cut back when they would take one subject longer than this.
const LONGEST_SHARE: Duration = Duration::from_millis(500);
/// A just-in-time compiler needs this long to settle.
const OUTSIDE_WARM_UP: Duration = Duration::from_millis(200);

/// A subject needs a moment after its turn to go back to sleep.
const HAND_OVER: Duration = Duration::from_micros(30);
/// The share of the others' time that a subject may use beyond that.
const STILLNESS: f64 = 0.005;

pub struct Call<'a> {
    pub contest: &'a Contest,
    pub goal: Goal,
    pub setup: &'a Setup,
    /// Who takes part, by index.
    pub subjects: Vec<usize>,
    pub seed: u64,
    pub at_s: f64,
    /// When the budget ends, on the stage's clock.
    pub deadline: Duration,
}

pub enum Outcome {
    Measured(Round),
    /// These subjects used CPU during the turns of others, which spoils the round.
    Restless(Vec<usize>),
    OutOfTime,
}

pub struct Fault {
    /// `None` when no one subject is to blame.
    pub subject: Option<usize>,
    pub error: Error,
}

struct Player {
    subject: usize,
    contender: Box<dyn Contender>,
    suspended: bool,
    warm_up_left: Duration,
    slice: Duration,
    on_turn: Duration,
    operations: u64,
    cpu_after_turn: Option<Duration>,
    cpu_off_turn: Duration,
}

pub fn run(call: &Call, group: &mut Group, stage: &mut dyn Stage) -> Result<Outcome, Fault> {
    let began = stage.now();
    let mut rng = Rng::with_seed(call.seed);
    let mut order = call.subjects.clone();
    rng.shuffle(&mut order);

    let started = order
        .iter()
        .map(|&subject| Player::start(call, subject, group, stage));
    let mut players = started.collect::<Result<Vec<_>, _>>()?;

    let shape = call.contest.workload.needs().slices;
    let length = match shape {
        SliceShape::AtLeast(length) => length,
        SliceShape::Short | SliceShape::Burst => SHORT_SLICE,
    };
    // Being stopped upsets the slice that follows. All get the lead-in, or it would be an advantage.
    let lead_in = (shape != SliceShape::Burst && players.iter().any(|player| player.suspended))
        .then_some(Turn::lead_in(SHORT_SLICE));
    let over = || stage.interrupted() || stage.now() >= call.deadline;

    while !over() && players.iter().any(|player| !player.warm_up_left.is_zero()) {
        for player in players
            .iter_mut()
            .filter(|player| !player.warm_up_left.is_zero())
        {
            let elapsed = player.play(None, Turn::lead_in(length))?;
            player.warm_up_left = player.warm_up_left.saturating_sub(elapsed);
        }
    }
    for player in &mut players {
        player.slice = match call.setup.stretch {
            1 => length,
            // A slice may be longer than asked, where one pass is.
            stretch => player.play(None, Turn::lead_in(length))? * stretch,
        };
    }
    for player in &mut players {
        player.begin()?;
    }
    let mut turns = 0;
    while turns == 0 || !enough(call.goal, shape, turns, &players) {
        if turns > 0 && over() {
            // A workload's first round is only cut short, so that every subject has a figure.
            if group.spent_s() > 0.0 {
                return Ok(Outcome::OutOfTime);
            }
            break;
        }
        rng.shuffle(&mut players);
        for player in &mut players {
            player.play(lead_in, Turn::measured(player.slice))?;
        }
        turns += 1;
    }

    let restless = restless(&mut players, turns);
    if !restless.is_empty() {
        return Ok(Outcome::Restless(restless));
    }
    let mut figures = vec![None; group.subjects.len()];
    for mut player in players {
        player.wake();
        let peak_memory = player.contender.memory().map(|memory| memory.peak);
        let own = player.contender.finish().map_err(blame(player.subject))?;
        figures[player.subject] = Some(Figures { peak_memory, ..own });
    }
    let took_s = (stage.now() - began).as_secs_f64();
    Ok(Outcome::Measured(Round {
        at_s: call.at_s,
        took_s,
        seed: call.seed,
        turns,
        order,
        figures,
    }))
}

fn enough(goal: Goal, shape: SliceShape, turns: u32, players: &[Player]) -> bool {
    let wanted = match shape {
        SliceShape::Burst => turns >= BURST_TURNS,
        SliceShape::AtLeast(_) => turns >= LONG_TURNS,
        SliceShape::Short => {
            turns >= FEWEST_SHORT_TURNS
                && players.iter().all(|player| player.has_had_its_share(goal))
        }
    };
    wanted || players.iter().any(|player| player.on_turn >= LONGEST_SHARE)
}

fn restless(players: &mut [Player], turns: u32) -> Vec<usize> {
    let total: Duration = players.iter().map(|player| player.on_turn).sum();
    let unsuspended = players.iter_mut().filter(|player| !player.suspended);
    unsuspended
        .filter_map(|player| {
            player.count_off_turn();
            let others = total - player.on_turn;
            let allowed = HAND_OVER * (turns + 2) + others.mul_f64(STILLNESS);
            (!others.is_zero() && player.cpu_off_turn > allowed).then_some(player.subject)
        })
        .collect()
}

fn blame(subject: usize) -> impl Fn(Error) -> Fault {
    move |error| Fault {
        subject: Some(subject).filter(|_| !matches!(error, Error::MachineLimit(_))),
        error,
    }
}

impl Player {
    fn start(
        call: &Call,
        index: usize,
        group: &mut Group,
        stage: &mut dyn Stage,
    ) -> Result<Self, Fault> {
        let (workload, subject) = (&call.contest.workload, &call.contest.subjects[index]);
        // With one seed, subjects would read the same blocks in step and warm the cache for each other.
        let seed = Rng::with_seed(call.seed.wrapping_add(1 + index as u64)).u64(..);
        let mut contender = stage.start(workload, subject, seed).map_err(blame(index))?;
        let identity = contender.identity();
        if let Some(own) = &identity.definition
            && own != group.definition.get_or_insert_with(|| own.clone())
        {
            let why = "the builds define this workload differently, so they are not comparable; \
                       compare builds that have the same code for it";
            return Err(Fault {
                subject: None,
                error: Error::Failed(why.into()),
            });
        }
        let entry = &mut group.subjects[index];
        if !entry.backend.is_empty() && entry.backend != identity.backend {
            let change = format!(
                "its backend changed from {} to {}",
                entry.backend, identity.backend
            );
            return Err(blame(index)(Error::Failed(change)));
        }
        entry.backend.clone_from(&identity.backend);
        entry.fallback.clone_from(&identity.fallback);
        if entry.suspended {
            contender.suspend();
        }
        // Our own workers warm up as part of their set-up.
        let outside = subject.kind() == SubjectKind::Exec;
        let warm_up = call
            .setup
            .warm_up_s
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Self {
            subject: index,
            contender,
            suspended: entry.suspended,
            warm_up_left: warm_up.unwrap_or(if outside {
                OUTSIDE_WARM_UP
            } else {
                Duration::ZERO
            }),
            slice: Duration::ZERO,
            on_turn: Duration::ZERO,
            operations: 0,
            cpu_after_turn: None,
            cpu_off_turn: Duration::ZERO,
        })
    }

    fn begin(&mut self) -> Result<(), Fault> {
        self.wake();
        self.contender.begin().map_err(blame(self.subject))?;
        self.rest();
        self.cpu_off_turn = Duration::ZERO;
        Ok(())
    }

    /// Gives the time of the turn, without the lead-in.
    fn play(&mut self, lead_in: Option<Turn>, turn: Turn) -> Result<Duration, Fault> {
        self.count_off_turn();
        self.wake();
        if let Some(lead_in) = lead_in {
            self.contender
                .take_turn(lead_in)
                .map_err(blame(self.subject))?;
        }
        let slice = self
            .contender
            .take_turn(turn)
            .map_err(blame(self.subject))?;
        self.rest();
        if slice.operations == 0 || slice.elapsed.is_zero() {
            return Err(blame(self.subject)(Error::Failed(
                "it reported an empty slice".into(),
            )));
        }
        if !turn.lead_in {
            self.on_turn += slice.elapsed;
            self.operations += slice.operations;
        }
        Ok(slice.elapsed)
    }

    fn has_had_its_share(&self, goal: Goal) -> bool {
        self.on_turn
            >= match goal {
                Goal::Compare { .. } => ROUND_SHARE,
                Goal::Gate { .. } if self.operations >= GATE_OPERATIONS => GATE_SHARE,
                Goal::Gate { .. } => LONGEST_GATE_SHARE,
            }
    }

    fn wake(&mut self) {
        if self.suspended {
            self.contender.resume();
        }
    }

    fn rest(&mut self) {
        if self.suspended {
            self.contender.suspend();
        }
        self.cpu_after_turn = Some(self.contender.cpu());
    }

    fn count_off_turn(&mut self) {
        if let Some(before) = self.cpu_after_turn.take() {
            self.cpu_off_turn += self.contender.cpu().saturating_sub(before);
        }
    }
}

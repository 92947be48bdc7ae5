//! One subject's process in one round: starting it, giving it turns, and keeping it still between them.

use std::time::Duration;

use fastrand::Rng;
use ringmark_workloads::{Error, Slice, Turn};

use super::{Control, Fault, RoundPlan, Stage};
use crate::result::{Figures, Group};

/// A subject needs a moment after its turn to go back to sleep.
const HAND_OVER: Duration = Duration::from_micros(30);
/// The share of the others' time that a subject may use beyond that.
const STILLNESS: f64 = 0.005;

pub struct Instance {
    pub subject: usize,
    pub control: Box<dyn Control>,
    /// On the stage's clock.
    pub born: Duration,
    /// It is stopped between its turns.
    pub suspended: bool,
    /// Of its measured turns.
    pub on_turn: Duration,
    pub operations: u64,
    cpu_after_turn: Option<Duration>,
    cpu_off_turn: Duration,
}

/// Starts a fresh process for each subject of the round, in random order.
pub fn start_all(
    plan: &RoundPlan,
    group: &mut Group,
    stage: &mut dyn Stage,
    rng: &mut Rng,
) -> Result<Vec<Instance>, Fault> {
    super::capacity::settle_rate(plan, group, stage)?;
    let mut order = plan.subjects.clone();
    rng.shuffle(&mut order);
    let start = |subject| Instance::start(plan, subject, group, stage);
    order.into_iter().map(start).collect()
}

/// The subjects that have used CPU during the turns of others.
pub fn restless(instances: &mut [Instance], turns: u32) -> Vec<usize> {
    let total: Duration = instances.iter().map(|instance| instance.on_turn).sum();
    let unsuspended = instances.iter_mut().filter(|instance| !instance.suspended);
    unsuspended
        .filter_map(|instance| {
            instance.count_off_turn();
            let others = total - instance.on_turn;
            let allowed = HAND_OVER * (turns + 2) + others.mul_f64(STILLNESS);
            (!others.is_zero() && instance.cpu_off_turn > allowed).then_some(instance.subject)
        })
        .collect()
}

pub fn blame(subject: usize) -> impl Fn(Error) -> Fault {
    move |error| Fault {
        subject: Some(subject).filter(|_| !matches!(error, Error::MachineLimit(_))),
        error,
    }
}

impl Instance {
    fn start(
        plan: &RoundPlan,
        index: usize,
        group: &mut Group,
        stage: &mut dyn Stage,
    ) -> Result<Self, Fault> {
        let (workload, subject) = (&plan.contest.workload, &plan.contest.subjects[index]);
        // With one seed, subjects would read the same blocks in step and warm the cache for each other.
        let seed = Rng::with_seed(plan.seed.wrapping_add(1 + index as u64)).u64(..);
        plan.check_grace(stage)?;
        let at_rate = group.rate.map(|rate| workload.at_rate(rate));
        let (workload, born) = (at_rate.as_ref().unwrap_or(workload), stage.now());
        let control = stage.start(workload, subject, seed).map_err(blame(index))?;
        let identity = control.identity();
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
        let mut instance = Self {
            subject: index,
            control,
            born,
            suspended: false,
            on_turn: Duration::ZERO,
            operations: 0,
            cpu_after_turn: None,
            cpu_off_turn: Duration::ZERO,
        };
        if entry.suspended {
            instance.suspend_between_turns();
        }
        Ok(instance)
    }

    pub fn suspend_between_turns(&mut self) {
        self.suspended = true;
        self.control.suspend();
    }

    /// The warm-up is over.
    pub fn begin(&mut self) -> Result<(), Fault> {
        self.wake();
        self.control.begin().map_err(blame(self.subject))?;
        self.rest();
        self.cpu_off_turn = Duration::ZERO;
        Ok(())
    }

    /// Gives the slice of the turn, without the lead-in.
    pub fn play(&mut self, lead_in: Option<Turn>, turn: Turn) -> Result<Slice, Fault> {
        self.count_off_turn();
        self.wake();
        if let Some(lead_in) = lead_in {
            self.control
                .take_turn(lead_in)
                .map_err(blame(self.subject))?;
        }
        let slice = self.control.take_turn(turn).map_err(blame(self.subject))?;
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
        Ok(slice)
    }

    pub fn finish(mut self) -> Result<Figures, Fault> {
        self.wake();
        let peak_memory = self.control.memory().map(|memory| memory.peak);
        let figures = self.control.finish().map_err(blame(self.subject))?;
        Ok(Figures {
            peak_memory,
            ..figures
        })
    }

    fn wake(&mut self) {
        if self.suspended {
            self.control.resume();
        }
    }

    fn rest(&mut self) {
        if self.suspended {
            self.control.suspend();
        }
        self.cpu_after_turn = Some(self.control.cpu());
    }

    fn count_off_turn(&mut self) {
        if let Some(before) = self.cpu_after_turn {
            let now = self.control.cpu();
            self.cpu_off_turn += now.saturating_sub(before);
            self.cpu_after_turn = Some(now);
        }
    }
}

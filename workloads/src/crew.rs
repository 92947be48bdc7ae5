//! The tasks of a workload. They are spawned once a round, so a slice pays for no spawn.

use std::cell::{Cell, RefCell};
use std::f64::consts::GOLDEN_RATIO;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::error::{Doing, Result};
use crate::planted::Planted;
use crate::round::{Round, Work};
use crate::runtime::{Runtime, Signal};
use crate::tally::Tally;
use crate::window::Rest;
use crate::{Error, Slice, Summary, Turn};

const TICK: Duration = Duration::from_millis(1);
/// The ticker, among the indices of the tasks.
const TICKER: usize = usize::MAX;

/// What one step of a task did.
pub struct Done {
    pub operations: u64,
    /// Where latency runs from, if not from the end of the task's last step.
    pub since: Option<Instant>,
    /// There is no work left for this slice, for any task.
    pub exhausted: bool,
}

impl Done {
    pub const ONE: Self = Self {
        operations: 1,
        since: None,
        exhausted: false,
    };
}

/// Something that repeats an operation for as long as a slice lasts.
pub trait Task: 'static {
    /// Whether a subject may do a whole step without waiting. The task then yields, or it would keep
    /// the loop to itself and the others' wait would be nobody's latency.
    const MAY_NOT_WAIT: bool = false;

    /// `began` is the present, which saves a look at the clock.
    async fn step(&mut self, began: Instant) -> Result<Done>;

    /// Waits for whatever the last step left in flight.
    async fn drain(&mut self) {}
}

struct Shared<S> {
    tally: RefCell<Tally>,
    /// Whether the tasks go on through the end of a slice.
    pausing: Cell<bool>,
    /// Tasks that have not come to rest.
    working: Cell<usize>,
    last_to_run: Cell<usize>,
    slice_began: Cell<Instant>,
    slice_ended: Cell<Option<Instant>>,
    ticking: Cell<bool>,
    /// Tasks and helpers that have not returned.
    alive: Cell<usize>,
    dismissed: Cell<bool>,
    failure: RefCell<Option<Error>>,
    changed: S,
    planted: Option<RefCell<Planted>>,
}

pub struct Crew<R: Runtime> {
    runtime: R,
    shared: Rc<Shared<R::Signal>>,
    starts: Vec<Rc<R::Signal>>,
    ticker: Option<Rc<R::Signal>>,
    slices: u32,
    prepare: Box<dyn FnMut() -> Result<()>>,
}

impl<R: Runtime> Crew<R> {
    /// A crew that will be given exactly `tasks` tasks.
    pub fn new(runtime: &R, round: &Round<'_>, tasks: usize, rest: Rest) -> Self {
        let shared = Shared {
            tally: RefCell::new(Tally::new(tasks, rest, round.heartbeat())),
            pausing: Cell::new(rest == Rest::Paused),
            last_to_run: Cell::new(TICKER),
            working: Cell::new(0),
            slice_began: Cell::new(Instant::now()),
            slice_ended: Cell::new(None),
            ticking: Cell::new(false),
            alive: Cell::new(0),
            dismissed: Cell::new(false),
            failure: RefCell::new(None),
            changed: R::Signal::default(),
            planted: round.plant.map(|plant| RefCell::new(Planted::new(plant))),
        };
        Self {
            runtime: runtime.clone(),
            shared: Rc::new(shared),
            starts: Vec::with_capacity(tasks),
            ticker: None,
            slices: 0,
            prepare: Box::new(|| Ok(())),
        }
    }

    /// Adds the far end of a task: a server, say. It must return once the tasks are dropped.
    pub fn add_helper(&self, helper: impl Future<Output = Result<()>> + 'static) {
        let shared = self.shared.clone();
        shared.alive.update(|alive| alive + 1);
        let spawned = self.runtime.spawn(async move {
            // A connection that is being torn down may fail as it likes.
            if let Some(error) = helper.await.err().filter(|_| !shared.dismissed.get()) {
                shared.fail(error);
            }
            shared.alive.update(|alive| alive - 1);
            shared.changed.raise();
        });
        if let Err(error) = spawned.doing("spawning a task") {
            self.shared.fail(error);
        }
    }

    pub fn add_task(&mut self, mut task: impl Task) {
        let (shared, start) = (self.shared.clone(), Rc::new(R::Signal::default()));
        let (runtime, index) = (self.runtime.clone(), self.starts.len());
        self.starts.push(start.clone());
        self.add_helper(async move {
            while shared.next_slice(&start).await {
                // Filed before the task is dropped, or its far end could fail first and hide the cause.
                if let Err(error) = shared.work(&runtime, index, &mut task).await {
                    shared.fail(error);
                    break;
                }
            }
            Ok(())
        });
    }

    /// Adds a task that wakes every millisecond. How late it wakes shows how long the loop stalls.
    pub fn add_ticker(&mut self) {
        let (runtime, shared) = (self.runtime.clone(), self.shared.clone());
        let start = self.ticker.insert(Rc::default()).clone();
        shared.tally.borrow_mut().ledger.expect_stalls();
        self.add_helper(async move {
            while shared.next_slice(&start).await {
                shared.tick(&runtime).await;
            }
            Ok(())
        });
    }

    /// Sets what is done, untimed, before every slice.
    pub fn before_each_slice(&mut self, prepare: impl FnMut() -> Result<()> + 'static) {
        self.prepare = Box::new(prepare);
    }

    pub async fn take_turns(mut self, round: Round<'_>) -> Result<Summary> {
        let total = round.take_turns(&mut self).await?;
        self.shared.dismissed.set(true);
        self.wake_all();
        self.shared.until(|shared| shared.alive.get() == 0).await?;
        Ok(self.shared.tally.borrow().ledger.summary(total))
    }

    fn wake_all(&self) {
        let (late, early) = self.starts.split_at(lead(self.slices, self.starts.len()));
        self.ticker
            .iter()
            .chain(early)
            .chain(late)
            .for_each(|start| start.raise());
    }
}

impl<R: Runtime> Work for Crew<R> {
    fn prepare(&mut self) -> Result<()> {
        (self.prepare)()
    }

    async fn slice(&mut self, turn: Turn) -> Result<Slice> {
        self.slices += 1;
        let (shared, began) = (&self.shared, Instant::now());
        shared.tally.borrow_mut().begin(turn, began);
        if shared.working.get() == 0 {
            shared.working.set(self.starts.len());
            shared.ticking.set(self.ticker.is_some());
            shared.slice_began.set(began);
            shared.slice_ended.set(None);
            self.wake_all();
        }
        if shared.pausing.get() {
            shared.until(|it| it.tally.borrow().is_over()).await?;
        } else {
            shared.until(Shared::is_at_rest).await?;
        }
        let ended = shared.slice_ended.get().unwrap_or_else(Instant::now);
        Ok(shared.tally.borrow_mut().end(ended))
    }

    async fn finish(&mut self) -> Result<()> {
        self.shared.pausing.set(false);
        self.shared.until(Shared::is_at_rest).await
    }

    fn system_calls(&self) -> Option<u64> {
        self.runtime.system_calls()
    }
}

impl<S: Signal> Shared<S> {
    /// The first failure is the cause, and the rest are its effects.
    fn fail(&self, error: Error) {
        self.failure.borrow_mut().get_or_insert(error);
    }

    async fn until(&self, condition: impl Fn(&Self) -> bool) -> Result<()> {
        loop {
            if let Some(error) = self.failure.take() {
                return Err(error);
            }
            if condition(self) {
                return Ok(());
            }
            self.changed.wait().await;
        }
    }

    fn is_at_rest(&self) -> bool {
        self.working.get() == 0 && !self.ticking.get()
    }

    async fn next_slice(&self, start: &S) -> bool {
        start.wait().await;
        !self.dismissed.get()
    }

    /// One task's work until it comes to rest. One look at the clock ends a step and begins the next.
    async fn work<T: Task>(
        &self,
        runtime: &impl Runtime,
        index: usize,
        task: &mut T,
    ) -> Result<()> {
        let mut began = Instant::now();
        loop {
            let (done, waited) = if T::MAY_NOT_WAIT {
                self.watch(index, task.step(began)).await?
            } else {
                (task.step(began).await?, true)
            };
            if let Some(planted) = &self.planted {
                planted.borrow_mut().operation();
            }
            began = Instant::now();
            if self.record(index, &done, began) {
                if !self.pausing.get() {
                    break;
                }
                self.changed.raise();
            }
            if !waited && (self.working.get() > 1 || self.ticking.get()) {
                runtime.yield_now().await;
                if self.tally.borrow().is_over() {
                    break;
                }
            }
        }
        task.drain().await;
        self.working.update(|working| working - 1);
        if self.working.get() == 0 {
            self.slice_ended.set(Some(Instant::now()));
            self.changed.raise();
        }
        Ok(())
    }

    /// Says whether the slice is over.
    #[inline]
    fn record(&self, index: usize, done: &Done, now: Instant) -> bool {
        let mut tally = self.tally.borrow_mut();
        if done.exhausted {
            tally.run_out();
        }
        let latency = done.since.map(|since| now - since);
        tally.record(index, done.operations, latency, now);
        tally.is_over()
    }

    /// Also says whether the step waited. A fiber's future does not show that, but another's run does.
    #[inline]
    async fn watch(
        &self,
        index: usize,
        step: impl Future<Output = Result<Done>>,
    ) -> Result<(Done, bool)> {
        self.last_to_run.set(index);
        let (mut step, mut polls) = (pin!(step), 0);
        let done = poll_fn(|context| {
            polls += 1;
            step.as_mut().poll(context)
        })
        .await?;
        Ok((done, self.last_to_run.replace(index) != index || polls > 1))
    }

    async fn tick(&self, runtime: &impl Runtime) {
        let mut due = self.slice_began.get() + TICK;
        loop {
            runtime.sleep_until(due).await;
            self.last_to_run.set(TICKER);
            let ended = self.slice_ended.get();
            // A tick that was overdue at the end counts, or a loop that never turned would look perfect.
            let woke = ended.unwrap_or_else(Instant::now);
            if let Some(lateness) = woke.checked_duration_since(due) {
                self.tally.borrow_mut().ledger.note_stall(lateness);
            }
            if ended.is_some() {
                break;
            }
            due = woke + TICK;
        }
        self.ticking.set(false);
        self.changed.raise();
    }
}

/// The task that is woken first. The lead changes, so that no task is favoured; steps of the golden
/// ratio spread it evenly, however few slices there are.
fn lead(slice: u32, tasks: usize) -> usize {
    ((f64::from(slice) * GOLDEN_RATIO).fract() * tasks as f64) as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn sixteen_slices_lead_from_every_eighth_of_the_tasks() {
        let leads: Vec<_> = (0..16).map(|slice| super::lead(slice, 64) / 8).collect();
        assert!((0..8).all(|eighth| leads.contains(&eighth)), "{leads:?}");
    }
}

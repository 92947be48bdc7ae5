//! Which part of a closed loop's turn counts, and when the turn is over.
//!
//! A loop completes its operations in batches, so a window cut by the clock would catch too many or
//! too few. This one is made of whole laps, in each of which every task ends an operation.

use std::time::Duration;

use crate::Turn;
use crate::figures::nanoseconds;

/// What becomes of the load between two turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// It stays in flight, and the subject's clock stops. Only for work that stops with the loop.
    Paused,
    /// It is let run out, as a device, a timer, a thread or a server would go on with it.
    Drained,
}

/// Up to this many paused tasks, the operations that meet cold caches would be a tail of their own.
/// Beyond it they are a small part of every wait, and a lead-in would cost whole laps.
const FEW_TASKS: usize = 8;
const LONGEST_LEAD_IN: Duration = Duration::from_millis(5);
/// A lap that has lasted this long, while the other tasks went round several times, goes on without
/// the task that is starved.
const PATIENCE: u64 = nanoseconds(Duration::from_millis(50));
const PATIENT_LAPS: usize = 4;
/// No lap this long is added for precision's sake.
const LONG_LAP: u64 = nanoseconds(Duration::from_millis(100));

/// A part of a turn. It ends with a lap, once it has lasted `least` and has `laps` or has lasted `ample`.
#[derive(Clone, Copy, Default)]
struct Part {
    least: u64,
    laps: u32,
    ample: u64,
}

impl Part {
    fn new(least: Duration, laps: u32, ample_ms: u64) -> Self {
        Self {
            least: nanoseconds(least),
            laps,
            ample: nanoseconds(Duration::from_millis(ample_ms)),
        }
    }

    /// The lead-in, if there is one, and the part that counts.
    fn of(turn: Turn, rest: Rest, tasks: usize) -> (Option<Self>, Self) {
        let lead_in = (turn.length / 8).min(LONGEST_LEAD_IN);
        let one_lap = |least| Self::new(least, 1, 0);
        match rest {
            _ if turn.lead_in => (None, one_lap(turn.length)),
            Rest::Paused if turn.sustained => (None, one_lap(turn.length)),
            // Filling and draining lose half a lap of waiting, which is 3% of sixteen.
            Rest::Drained if turn.sustained => (None, Self::new(turn.length, 16, 1000)),
            Rest::Paused if tasks > FEW_TASKS => (None, Self::new(turn.length, 2, 100)),
            Rest::Paused => (Some(one_lap(lead_in)), one_lap(turn.length)),
            // The first lap fills the loop, and is slow. Whatever counts began after it.
            Rest::Drained => (
                Some(Self::new(lead_in, 2, 100)),
                // Where a thread's batches make laps uneven, the two ends of a window differ by a
                // third of a lap, which Little's law would show in fewer laps than these.
                Self::new(turn.length, 8, 20),
            ),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    LeadIn,
    Open,
    Over,
}

/// Times are nanoseconds on the subject's clock.
pub struct Window {
    phase: Phase,
    /// It counts from the turn's first moment to its last.
    whole: bool,
    part: Part,
    next_part: Part,
    part_began: u64,
    laps: u32,
    turn_began: u64,
    opened: u64,
    closed: u64,
    lap: Lap,
}

struct Lap {
    number: u32,
    began: u64,
    steps: usize,
    /// The tasks that have yet to end an operation in it.
    lagging: usize,
    /// The last lap in which each task did.
    latest: Vec<u32>,
}

impl Lap {
    #[inline]
    fn start(&mut self, now: u64) {
        self.number = self.number.wrapping_add(1);
        (self.began, self.steps, self.lagging) = (now, 0, self.latest.len());
    }

    #[inline]
    fn ends_with(&mut self, task: usize, now: u64) -> bool {
        self.steps += 1;
        let latest = std::mem::replace(&mut self.latest[task], self.number);
        self.lagging -= usize::from(latest != self.number);
        self.lagging == 0
            || (now - self.began > PATIENCE && self.steps > PATIENT_LAPS * self.latest.len())
    }
}

impl Window {
    pub fn new(tasks: usize) -> Self {
        Self {
            phase: Phase::Over,
            whole: false,
            part: Part::default(),
            next_part: Part::default(),
            part_began: 0,
            laps: 0,
            turn_began: 0,
            opened: 0,
            closed: 0,
            lap: Lap {
                number: 0,
                began: 0,
                steps: 0,
                lagging: 0,
                latest: vec![0; tasks],
            },
        }
    }

    pub fn begin(&mut self, turn: Turn, rest: Rest, now: u64) {
        let (lead_in, counted) = Part::of(turn, rest, self.lap.latest.len());
        self.whole = lead_in.is_none();
        self.phase = lead_in.map_or(Phase::Open, |_| Phase::LeadIn);
        (self.part, self.next_part) = (lead_in.unwrap_or(counted), counted);
        (self.turn_began, self.part_began, self.laps) = (now, now, 0);
        self.lap.start(now);
    }

    /// Whether an operation that began then, and is ending now, counts. One that outlasted a whole
    /// window does, or a starved task would never show.
    #[inline]
    pub fn counts(&self, since: u64) -> bool {
        self.is_open() || since < self.opened
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.phase == Phase::Open || self.whole
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.phase == Phase::Over
    }

    /// A task has ended an operation.
    #[inline]
    pub fn advance(&mut self, task: usize, now: u64) {
        if self.is_over() || !self.lap.ends_with(task, now) {
            return;
        }
        // A window goes on for a lap after the one that uses its time up. If a stall could close it,
        // the tasks that had been round already would take their wait outside.
        let at_once = self.whole || now - self.lap.began > LONG_LAP;
        let lasted = if at_once { now } else { self.lap.began } - self.part_began;
        self.lap.start(now);
        self.laps = self.laps.saturating_add(1);
        let Part { least, laps, ample } = self.part;
        if now == self.part_began || lasted < least || (self.laps < laps && lasted < ample) {
            return;
        }
        if self.phase == Phase::LeadIn {
            (self.phase, self.part) = (Phase::Open, self.next_part);
            (self.opened, self.part_began, self.laps) = (now, now, 0);
        } else {
            (self.phase, self.closed) = (Phase::Over, now);
        }
    }

    /// Ends a turn whose window cannot be completed, and makes all of it count.
    pub fn give_up(&mut self) {
        (self.phase, self.whole) = (Phase::Over, true);
    }

    /// The time that counts, in a turn that ended then.
    pub fn length(&self, ended: u64) -> Duration {
        Duration::from_nanos(if self.whole {
            ended - self.turn_began
        } else {
            self.closed - self.opened
        })
    }
}

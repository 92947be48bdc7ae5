//! The score of a closed loop. A task's operation begins when its last one ended, so its latency
//! includes every wait for the loop.

use std::time::{Duration, Instant};

use crate::figures::nanoseconds;
use crate::heartbeat::Heartbeat;
use crate::ledger::Ledger;
use crate::window::{Rest, Window};
use crate::{Slice, Turn};

pub struct Tally {
    pub ledger: Ledger,
    rest: Rest,
    window: Window,
    heartbeat: Heartbeat,
    /// The subject's clock runs only in its turns: this one began at `resumed`, with `stopped_at` on it.
    resumed: Instant,
    stopped_at: u64,
    /// When each task's operation began, and when any last ended.
    since: Vec<u64>,
    last_end: u64,
    /// The task, operations and latency of each step of this turn that has not counted.
    left_out: Vec<(usize, u64, u64)>,
}

impl Tally {
    pub fn new(tasks: usize, rest: Rest, heartbeat: Heartbeat) -> Self {
        Self {
            ledger: Ledger::new(tasks),
            rest,
            window: Window::new(tasks),
            heartbeat,
            resumed: Instant::now(),
            stopped_at: 0,
            since: vec![0; tasks],
            last_end: 0,
            left_out: Vec::new(),
        }
    }

    pub fn begin(&mut self, turn: Turn, now: Instant) {
        if self.rest == Rest::Drained {
            self.since.fill(self.stopped_at);
            self.last_end = self.stopped_at;
        }
        self.resumed = now;
        self.left_out.clear();
        self.heartbeat.postpone(now);
        self.ledger.begin(!turn.lead_in);
        self.window.begin(turn, self.rest, self.stopped_at);
    }

    #[inline]
    fn clock(&self, now: Instant) -> u64 {
        self.stopped_at + nanoseconds(now - self.resumed)
    }

    /// Scores a task's step. `latency` is given where it is less than the time since its last.
    #[inline]
    pub fn record(
        &mut self,
        task: usize,
        operations: u64,
        latency: Option<Duration>,
        now: Instant,
    ) {
        self.heartbeat.progress(now);
        let now = self.clock(now);
        let since = std::mem::replace(&mut self.since[task], now);
        let latency = latency.map_or(now - since, nanoseconds);
        let gap = now - std::mem::replace(&mut self.last_end, now);
        self.ledger.note_silence(gap.min(latency));
        if self.window.counts(since) {
            self.ledger.count(task, operations, latency);
        } else {
            self.ledger.leave_out(operations);
            self.left_out.push((task, operations, latency));
        }
        self.window.advance(task, now);
    }

    /// Whether what ends now counts.
    pub fn is_counting(&self) -> bool {
        self.window.is_open()
    }

    /// Whether the turn has had all that it needs.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.window.is_over()
    }

    /// The work has run out. If that cuts the window short, the whole turn counts in its place.
    pub fn run_out(&mut self) {
        if !self.is_over() {
            self.window.give_up();
            for (task, operations, latency) in self.left_out.drain(..) {
                self.ledger.count_after_all(task, operations, latency);
            }
        }
    }

    /// Stops the clock.
    pub fn end(&mut self, now: Instant) -> Slice {
        self.stopped_at = self.clock(now);
        self.resumed = now;
        self.ledger.end(self.window.length(self.stopped_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: Duration = Duration::from_micros(2);
    const TURN: Duration = Duration::from_micros(500);

    /// A scripted loop that goes round its tasks in two passes: one ends nothing, and one ends them all.
    struct Loop {
        tally: Tally,
        now: Instant,
        tasks: usize,
    }

    impl Loop {
        fn new(tasks: usize, rest: Rest) -> Self {
            Self {
                tally: Tally::new(tasks, rest, Heartbeat::new(|| {})),
                now: Instant::now(),
                tasks,
            }
        }

        fn lap(&self) -> Duration {
            STEP * 2 * self.tasks as u32
        }

        fn go_round(&mut self, tasks: usize) {
            self.now += STEP * tasks as u32;
            for task in 0..tasks {
                self.now += STEP;
                self.tally.record(task, 1, None, self.now);
            }
        }

        fn take(&mut self, turn: Turn, freeze: Duration) -> Slice {
            self.now += Duration::from_secs(1);
            self.tally.begin(turn, self.now);
            self.now += freeze;
            while !self.tally.is_over() {
                self.go_round(self.tasks);
            }
            self.tally.end(self.now)
        }
    }

    #[test]
    fn every_wait_is_one_lap_however_short_the_turn() {
        for rest in [Rest::Paused, Rest::Drained] {
            for tasks in [1, 7, 64, 1000] {
                let mut subject = Loop::new(tasks, rest);
                subject.take(Turn::lead_in(TURN), Duration::ZERO);
                let slice = subject.take(Turn::measured(TURN), Duration::ZERO);
                let lap = subject.lap();
                assert_eq!((slice.mean_latency, slice.slowest), (lap, lap));
                assert_eq!(slice.elapsed, STEP * 2 * slice.operations as u32);
                assert_eq!(slice.longest_silence, lap / 2 + STEP);
            }
        }
    }

    #[test]
    fn a_freeze_at_the_start_of_a_sustained_turn_counts() {
        let freeze = Duration::from_millis(300);
        for rest in [Rest::Paused, Rest::Drained] {
            let slice = Loop::new(4, rest).take(Turn::sustained(TURN), freeze);
            assert_eq!(slice.uncounted, 0);
            assert!(slice.elapsed.min(slice.slowest).min(slice.longest_silence) > freeze);
        }
    }

    #[test]
    fn a_stall_that_uses_a_window_up_is_in_every_task_s_latency() {
        let (mut subject, stall) = (Loop::new(4, Rest::Drained), Duration::from_millis(30));
        subject.tally.begin(Turn::measured(TURN), subject.now);
        (0..12).for_each(|_| subject.go_round(4));
        subject.go_round(3);
        subject.now += stall;
        subject.tally.record(3, 1, None, subject.now);
        while !subject.tally.is_over() {
            subject.go_round(4);
        }
        let slice = subject.tally.end(subject.now);
        assert!(slice.mean_latency * slice.operations as u32 > stall * 4);
    }

    #[test]
    fn a_starved_task_neither_holds_the_turn_up_nor_escapes() {
        let mut subject = Loop::new(4, Rest::Drained);
        let began = subject.now;
        subject.tally.begin(Turn::measured(TURN), began);
        while !subject.tally.is_over() {
            subject.go_round(3);
        }
        subject.tally.record(3, 1, None, subject.now);
        assert_eq!(subject.tally.end(subject.now).slowest, subject.now - began);
    }

    #[test]
    fn a_turn_whose_work_runs_out_counts_whole() {
        let mut subject = Loop::new(4, Rest::Drained);
        subject.tally.begin(Turn::measured(TURN), subject.now);
        subject.go_round(4);
        subject.tally.run_out();
        subject.go_round(4);
        let slice = subject.tally.end(subject.now);
        assert_eq!((slice.operations, slice.uncounted), (8, 0));
        assert_eq!(slice.elapsed, subject.lap() * 2);
    }
}

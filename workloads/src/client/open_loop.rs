//! Requests at a fixed rate. Latency runs from when a request was due, not from when a connection
//! was free to send it, so a stall counts against every request that it held up.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::demand::{Demand, Traffic};
use super::flow::{Flow, Rate};
use super::lane::{Lane, Shared};
use super::pace::{Effort, Pace};
use crate::error::Result;
use crate::figures::{self, Histogram, nanoseconds};
use crate::ledger::Ledger;
use crate::{Slice, Summary, Turn, Warning};

/// A slice that takes this much longer than its schedule has fallen behind.
const BEHIND: f64 = 1.1;
/// The requests sent between two looks for replies.
const BATCH: usize = 16;
/// A lane with nothing to do looks at the schedule this often.
const LONGEST_GAP: Duration = Duration::from_millis(1);

/// All the lanes draw their requests from one.
pub struct Schedule {
    rate: Rate,
    flow: Flow,
    /// The number in its slice of each connection's request, and when that was due.
    requests: Vec<(u64, Instant)>,
    lateness: Histogram,
    slices: u32,
    slices_behind: u32,
}

impl Shared {
    pub fn with_schedule<T>(&self, work: impl FnOnce(&mut Schedule, &mut Ledger) -> T) -> T {
        let score = &mut *self.score();
        let schedule = score.schedule.as_mut().expect("the loop is open");
        work(schedule, &mut score.tally.ledger)
    }
}

impl Lane {
    /// Its part of a turn that the schedule has begun.
    pub fn open_loop(&mut self) -> Result<Effort> {
        self.watch.catch_up(&mut self.connections)?;
        let began = self.shared.with_schedule(|schedule, _| schedule.flow.began);
        // Free connections, and since when.
        let mut idle = VecDeque::from_iter((0..self.connections.len()).map(|index| (index, began)));
        idle.rotate_left(self.next_free);
        let (mut pace, mut next_look) = (Pace::new(), Some(began));
        let (mut replied, mut to_send) = (Vec::new(), Vec::new());
        while let Some(look) = next_look.filter(|_| !self.shared.has_failed()) {
            let patience = self.patience(look.saturating_duration_since(pace.now));
            let mut worked =
                (self.watch).pass(&mut self.connections, patience, |index| replied.push(index))?;
            if !replied.is_empty() || pace.now >= look {
                next_look = self.shared.with_schedule(|schedule, ledger| {
                    let now = Instant::now();
                    for index in replied.drain(..) {
                        schedule.answer(self.connections[index].number, now, ledger);
                        idle.push_back((index, now));
                    }
                    schedule.flow.steer(now, ledger.longest_silence());
                    while to_send.len() < BATCH
                        && let Some((index, free)) = idle.pop_front_if(|_| schedule.is_due(now))
                    {
                        schedule.send(self.connections[index].number, free, now);
                        to_send.push(index);
                    }
                    if schedule.flow.is_owed_a_reply() {
                        pace.check_silence(schedule.flow.silent_since)?;
                    }
                    Ok(schedule.next_look(now, !idle.is_empty()))
                })?;
                worked |= !to_send.is_empty();
                to_send.drain(..).try_for_each(|index| self.send(index))?;
            }
            pace.note(worked);
        }
        self.next_free = idle.front().map_or(0, |(index, _)| *index);
        Ok(pace.effort)
    }
}

impl Schedule {
    pub fn of(demand: &Demand) -> Option<Self> {
        let Traffic::OpenLoop { rate: requests } = demand.traffic else {
            return None;
        };
        let together = demand.pipeline as u64;
        let rate = Rate { requests, together };
        Some(Self {
            rate,
            flow: Flow::new(rate, Turn::lead_in(Duration::ZERO)),
            requests: vec![(0, Instant::now()); demand.connections],
            lateness: figures::histogram(),
            slices: 0,
            slices_behind: 0,
        })
    }

    pub fn begin(&mut self, turn: Turn, ledger: &mut Ledger) {
        ledger.begin(!turn.lead_in);
        self.flow = Flow::new(self.rate, turn);
    }

    fn is_due(&self, now: Instant) -> bool {
        self.flow.sending && self.flow.next_due() <= now
    }

    /// Gives the next request to a connection that has been `free` since then.
    fn send(&mut self, connection: usize, free: Instant, now: Instant) {
        let due = self.flow.next_due();
        let number = self.flow.send(now);
        if !self.flow.turn.lead_in && self.flow.counts(number) {
            figures::record(&mut self.lateness, nanoseconds(now - due.max(free)), 1);
        }
        self.requests[connection] = (number, due);
    }

    fn answer(&mut self, connection: usize, now: Instant, ledger: &mut Ledger) {
        let (number, due) = self.requests[connection];
        ledger.note_silence(nanoseconds(self.flow.answer(number, now - due, now)));
        if self.flow.counts(number) {
            ledger.count(connection, self.rate.together, nanoseconds(now - due));
        } else {
            ledger.leave_out(self.rate.together);
        }
    }

    /// When a lane must look again if no reply comes first. `None` ends its turn.
    fn next_look(&self, now: Instant, can_send: bool) -> Option<Instant> {
        let (flow, soon) = (&self.flow, now + LONGEST_GAP);
        let waits_for_the_clock = if flow.sending {
            can_send
        } else {
            !flow.is_owed_a_reply()
        };
        let look = if waits_for_the_clock {
            flow.next_due().min(soon)
        } else {
            soon
        };
        (!flow.is_over(now)).then_some(look)
    }

    pub fn end(&mut self, ledger: &mut Ledger) -> Slice {
        let flow = &self.flow;
        let (requests, elapsed) = flow.counted();
        if !flow.turn.lead_in {
            self.slices += 1;
            // Even a server that keeps up answers the last request one service time late.
            let late = elapsed.saturating_sub(flow.quickest);
            self.slices_behind +=
                u32::from(requests < flow.share || late > flow.time_for(requests).mul_f64(BEHIND));
        }
        ledger.end(elapsed)
    }

    /// Adds its warnings, and returns the client's own lateness.
    pub fn finish(self, summary: &mut Summary) -> Histogram {
        // At a low rate some connections are simply not needed.
        summary
            .warnings
            .retain(|warning| !matches!(warning, Warning::Starved { .. }));
        let late = self.lateness.value_at_quantile(0.99);
        // One slice behind is a stall, which belongs in the tail; most of them is an overload.
        if self.slices_behind * 2 > self.slices {
            let achieved = summary.total.operations as f64 / summary.total.elapsed.as_secs_f64();
            summary.warnings.push(Warning::Overloaded {
                offered: self.rate.requests as f64,
                achieved,
            });
        } else if late * 2 > summary.latency.value_at_quantile(0.99) {
            summary.warnings.push(Warning::ClientLate {
                p99: Duration::from_nanos(late),
            });
        }
        self.lateness
    }
}

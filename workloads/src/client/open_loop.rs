//! Requests at a fixed rate. Latency runs from when a request was due, not from when a connection
//! was free to send it, so a stall counts against every request that it held up.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::Driven;
use super::connection::Connection;
use super::watch::{Pace, Watch};
use crate::error::Result;
use crate::figures::{self, Histogram};
use crate::round::Tally;
use crate::{Summary, Turn, Warning};

/// A slice that takes this much longer than its schedule has fallen behind.
const BEHIND: f64 = 1.1;
/// After this many times its length, not counting one stall, a slice abandons its backlog.
const GIVE_UP: u32 = 3;

pub struct Schedule {
    rate: u64,
    /// Free connections, and since when.
    idle: VecDeque<(usize, Instant)>,
    lateness: Histogram,
    slices: u32,
    slices_behind: u32,
}

impl Schedule {
    pub fn new(rate: u64, connections: usize) -> Self {
        let now = Instant::now();
        Self {
            rate,
            idle: (0..connections).map(|index| (index, now)).collect(),
            lateness: figures::histogram(),
            slices: 0,
            slices_behind: 0,
        }
    }

    fn offset(&self, request: u64) -> Duration {
        Duration::from_nanos(request * 1_000_000_000 / self.rate)
    }

    pub fn run(
        &mut self,
        turn: Turn,
        watch: &mut Watch,
        connections: &mut [Connection],
        tally: &mut Tally,
    ) -> Result<Driven> {
        let mut requests = ((turn.length.as_secs_f64() * self.rate as f64).round() as u64).max(1);
        let length = self.offset(requests);
        let (mut sent, mut quickest) = (0, Duration::MAX);
        let mut pace = Pace::new();
        let began = tally.begin(turn);
        while sent < requests || self.idle.len() < connections.len() || pace.now < began + length {
            let sent_before = sent;
            while sent < requests.min(sent_before + 16) {
                let (due, now) = (began + self.offset(sent), Instant::now());
                let Some((index, free)) = self.idle.pop_front_if(|_| due <= now) else {
                    break;
                };
                if !turn.lead_in {
                    figures::record(&mut self.lateness, now - due.max(free), 1);
                }
                connections[index].send(due)?;
                sent += 1;
            }
            let worked = watch.pass(connections, |index, connection| {
                let now = Instant::now();
                tally.record(index, 1, connection.since, now);
                quickest = quickest.min(now - connection.since);
                self.idle.push_back((index, now));
                Ok(())
            })?;
            pace.note(worked || sent > sent_before)?;
            if sent > 0 && pace.now > began + length * GIVE_UP + pace.longest_wait {
                requests = sent;
            }
        }

        let elapsed = pace.now - began;
        if !turn.lead_in {
            self.slices += 1;
            // Even a server that keeps up answers the last request one service time late.
            self.slices_behind +=
                u32::from(elapsed.saturating_sub(quickest) > length.mul_f64(BEHIND));
        }
        Ok(Driven {
            elapsed,
            busy: pace.busy,
        })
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
                offered: self.rate as f64,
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

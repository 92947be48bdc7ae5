//! Requests at a fixed rate. Latency runs from when a request was due, not from when a connection
//! was free to send it, so a stall counts against every request that it held up.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::Driven;
use super::connection::Connection;
use super::watch::{LONGEST_SILENCE, Pace, Watch, check_silence};
use crate::error::Result;
use crate::figures::{self, Histogram, nanoseconds};
use crate::ledger::Ledger;
use crate::{Summary, Turn, Warning};

/// A slice that takes this much longer than its schedule has fallen behind.
const BEHIND: f64 = 1.1;
/// After this many times its length, not counting one stall, a slice abandons its backlog.
const GIVE_UP: u32 = 3;
/// A server that is 90% busy needs this many times a freeze's length to serve its backlog.
const RECOVERY: u32 = 9;
/// The requests sent between two looks for replies.
const BATCH: u64 = 16;

pub struct Schedule {
    rate: u64,
    /// Free connections, and since when.
    idle: VecDeque<(usize, Instant)>,
    /// The number, in its slice, of each connection's request.
    numbers: Vec<u64>,
    lateness: Histogram,
    slices: u32,
    slices_behind: u32,
}

/// One slice's requests, numbered as they fall due.
struct Flow {
    rate: u64,
    turn: Turn,
    began: Instant,
    /// How many the turn's length holds.
    share: u64,
    /// The load is held until these are answered. `None` during the lead-in.
    awaited: Option<Range<u64>>,
    unanswered: u64,
    sent: u64,
    answered: u64,
    sending: bool,
    abandoned: bool,
    /// Since when a reply has been owed and none has come.
    silent_since: Instant,
    quickest: Duration,
    /// When as many replies had come as the lead-in has requests, and then `share` more.
    opened: Instant,
    closed: Instant,
}

impl Flow {
    fn new(rate: u64, turn: Turn) -> Self {
        let share = ((turn.length.as_secs_f64() * rate as f64).round() as u64).max(1);
        // With so few requests, none finds another before it.
        let leads_in = !turn.lead_in && !turn.sustained && share >= 8;
        let began = Instant::now();
        Self {
            rate,
            turn,
            began,
            share,
            awaited: (!leads_in).then_some(0..share),
            unanswered: share,
            sent: 0,
            answered: 0,
            sending: true,
            abandoned: false,
            silent_since: began,
            quickest: Duration::MAX,
            opened: began,
            closed: began,
        }
    }

    fn time_for(&self, requests: u64) -> Duration {
        Duration::from_nanos((u128::from(requests) * 1_000_000_000 / u128::from(self.rate)) as u64)
    }

    fn next_due(&self) -> Instant {
        self.began + self.time_for(self.sent)
    }

    fn length(&self) -> Duration {
        self.time_for(self.share)
    }

    fn is_owed_a_reply(&self) -> bool {
        self.answered < self.sent
    }

    fn awaits(&self, number: u64) -> bool {
        (self.awaited.as_ref()).is_some_and(|awaited| awaited.contains(&number))
    }

    fn counts(&self, number: u64) -> bool {
        self.turn.sustained || self.turn.lead_in || self.awaits(number)
    }

    /// Numbers the request that is being sent.
    fn send(&mut self, now: Instant) -> u64 {
        if !self.is_owed_a_reply() {
            self.silent_since = self.silent_since.max(self.next_due());
        }
        if self.awaited.is_none() && self.answered > 0 && now > self.began + self.length() / 8 {
            self.awaited = Some(self.sent..self.sent + self.share);
        }
        self.sent += 1;
        self.sent - 1
    }

    /// Takes a reply, and gives the silence that it ended.
    fn answer(&mut self, number: u64, latency: Duration, now: Instant) -> Duration {
        self.answered += 1;
        self.unanswered -= u64::from(self.awaits(number));
        self.quickest = self.quickest.min(latency);
        match &self.awaited {
            Some(awaited) if self.answered > awaited.end => {}
            Some(awaited) if self.answered > awaited.start => self.closed = now,
            _ => self.opened = now,
        }
        now - std::mem::replace(&mut self.silent_since, now)
    }

    /// Decides whether requests go on falling due.
    fn steer(&mut self, now: Instant, longest_silence: Duration) {
        let silence = match self.is_owed_a_reply() {
            true => now.saturating_duration_since(self.silent_since),
            false => Duration::ZERO,
        };
        let mut allowance = self.length() * GIVE_UP + longest_silence.max(silence);
        if self.answered > 0 {
            allowance += self.quickest * 2;
        }
        if self.turn.sustained {
            allowance += (longest_silence * RECOVERY).min(LONGEST_SILENCE);
        }
        let has_counted = (self.awaited.as_ref()).is_some_and(|awaited| self.sent > awaited.start);
        self.abandoned |= has_counted && self.sending && now > self.began + allowance;
        let backlog = self.turn.sustained && self.sending && self.next_due() <= now;
        // A freeze that catches the last few requests holds up those that would have followed.
        let frozen = self.turn.sustained && silence > self.length().saturating_add(self.quickest);
        self.sending = !self.abandoned && (self.unanswered > 0 || backlog || frozen);
    }

    /// The requests that count, and the time that they took.
    fn counted(&self) -> (u64, Duration) {
        match &self.awaited {
            Some(awaited) if awaited.start > 0 => (
                self.sent.min(awaited.end) - awaited.start,
                self.closed - self.opened,
            ),
            _ => {
                let (requests, last_reply) = match self.counts(self.sent - 1) {
                    true => (self.sent, self.silent_since),
                    false => (self.share, self.closed),
                };
                let elapsed = (last_reply - self.began).max(self.time_for(requests));
                (requests, elapsed)
            }
        }
    }
}

impl Schedule {
    pub fn new(rate: u64, connections: usize) -> Self {
        let now = Instant::now();
        Self {
            rate,
            idle: (0..connections).map(|index| (index, now)).collect(),
            numbers: vec![0; connections],
            lateness: figures::histogram(),
            slices: 0,
            slices_behind: 0,
        }
    }

    pub fn run(
        &mut self,
        turn: Turn,
        watch: &mut Watch,
        connections: &mut [Connection],
        ledger: &mut Ledger,
    ) -> Result<Driven> {
        ledger.begin(!turn.lead_in);
        let (mut pace, mut flow) = (Pace::new(), Flow::new(self.rate, turn));
        while flow.sending || flow.is_owed_a_reply() || pace.now < flow.next_due() {
            let sent = self.send_those_due(&mut flow, connections)?;
            let worked = watch.pass(connections, |index, connection| {
                let (now, number) = (Instant::now(), self.numbers[index]);
                let latency = now - connection.since;
                ledger.note_silence(nanoseconds(flow.answer(number, latency, now)));
                if flow.counts(number) {
                    ledger.count(index, 1, nanoseconds(latency));
                } else {
                    ledger.leave_out(1);
                }
                self.idle.push_back((index, now));
                Ok(())
            })?;
            if flow.is_owed_a_reply() && !worked {
                check_silence(pace.now.saturating_duration_since(flow.silent_since))?;
            }
            pace.note(worked || sent)?;
            flow.steer(pace.now, ledger.longest_silence());
        }

        let (requests, elapsed) = flow.counted();
        if !turn.lead_in {
            self.slices += 1;
            // Even a server that keeps up answers the last request one service time late.
            let late = elapsed.saturating_sub(flow.quickest);
            self.slices_behind +=
                u32::from(requests < flow.share || late > flow.time_for(requests).mul_f64(BEHIND));
        }
        Ok(pace.driven(ledger.end(elapsed)))
    }

    /// Says whether it sent any.
    fn send_those_due(&mut self, flow: &mut Flow, connections: &mut [Connection]) -> Result<bool> {
        let sent_before = flow.sent;
        while flow.sending && flow.sent < sent_before + BATCH {
            let (due, now) = (flow.next_due(), Instant::now());
            let Some((index, free)) = self.idle.pop_front_if(|_| due <= now) else {
                break;
            };
            self.numbers[index] = flow.send(now);
            if !flow.turn.lead_in && flow.counts(self.numbers[index]) {
                figures::record(&mut self.lateness, nanoseconds(now - due.max(free)), 1);
            }
            connections[index].send(due)?;
        }
        Ok(flow.sent > sent_before)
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

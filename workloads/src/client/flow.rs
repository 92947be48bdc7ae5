//! When an open loop's requests fall due, which of them count, and when its slice is over. Requests
//! that are sent together are one request here.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::pace::LONGEST_SILENCE;
use crate::Turn;

/// After this many times its length, not counting one stall, a slice abandons its backlog.
const GIVE_UP: u32 = 3;
/// A server that is 90% busy needs this many times a freeze's length to serve its backlog.
const RECOVERY: u32 = 9;

#[derive(Clone, Copy)]
pub struct Rate {
    /// In a second.
    pub requests: u64,
    pub together: u64,
}

/// One slice's requests, numbered as they fall due.
pub struct Flow {
    rate: Rate,
    pub turn: Turn,
    pub began: Instant,
    /// How many the turn's length holds.
    pub share: u64,
    /// The load is held until these are answered. `None` during the lead-in.
    awaited: Option<Range<u64>>,
    unanswered: u64,
    pub sent: u64,
    answered: u64,
    pub sending: bool,
    abandoned: bool,
    /// Since when a reply has been owed and none has come.
    pub silent_since: Instant,
    pub quickest: Duration,
    /// When as many replies had come as the lead-in has requests, and then `share` more.
    opened: Instant,
    closed: Instant,
}

impl Flow {
    pub fn new(rate: Rate, turn: Turn) -> Self {
        let batches = turn.length.as_secs_f64() * rate.requests as f64 / rate.together as f64;
        let share = (batches.round() as u64).max(1);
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

    pub fn time_for(&self, requests: u64) -> Duration {
        let nanoseconds = u128::from(requests * self.rate.together) * 1_000_000_000;
        Duration::from_nanos((nanoseconds / u128::from(self.rate.requests)) as u64)
    }

    pub fn next_due(&self) -> Instant {
        self.began + self.time_for(self.sent)
    }

    fn length(&self) -> Duration {
        self.time_for(self.share)
    }

    pub fn is_owed_a_reply(&self) -> bool {
        self.answered < self.sent
    }

    pub fn is_over(&self, now: Instant) -> bool {
        !self.sending && !self.is_owed_a_reply() && now >= self.next_due()
    }

    fn awaits(&self, number: u64) -> bool {
        (self.awaited.as_ref()).is_some_and(|awaited| awaited.contains(&number))
    }

    pub fn counts(&self, number: u64) -> bool {
        self.turn.sustained || self.turn.lead_in || self.awaits(number)
    }

    /// Numbers the request that is being sent.
    pub fn send(&mut self, now: Instant) -> u64 {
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
    pub fn answer(&mut self, number: u64, latency: Duration, now: Instant) -> Duration {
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
    pub fn steer(&mut self, now: Instant, longest_silence: Duration) {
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
    pub fn counted(&self) -> (u64, Duration) {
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

//! How hard the client works, and whether the server still answers.

use std::time::{Duration, Instant};

use crate::Error;
use crate::error::Result;

/// A server that owes a reply and completes none for this long has hung, whatever bytes it sends.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A pass this long was not the server's doing: the client itself was stopped.
const LONGEST_PASS: Duration = Duration::from_secs(2);

/// One thread's time, apart from that in which it looked for work and found none.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub working: Duration,
    /// The part of that, and of all its time, in which replies counted.
    pub busy: Duration,
    pub watched: Duration,
}

impl Effort {
    pub fn add(&mut self, other: Self) {
        self.working += other.working;
        self.busy += other.busy;
        self.watched += other.watched;
    }

    pub fn busy_share(&self) -> f64 {
        let watched = self.watched.max(Duration::from_nanos(1));
        self.busy.div_duration_f64(watched).min(1.0)
    }
}

/// Splits a thread's time into working and waiting.
pub struct Pace {
    /// When the last pass ended.
    pub now: Instant,
    /// Whether the next pass is part of what is measured.
    pub counting: bool,
    pub effort: Effort,
    /// Since when it has run without being stopped, and without a reply.
    quiet_since: Instant,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            now,
            counting: true,
            effort: Effort::default(),
            quiet_since: now,
        }
    }

    /// Accounts for the pass that has just ended.
    pub fn note(&mut self, worked: bool) {
        let began = std::mem::replace(&mut self.now, Instant::now());
        let took = self.now - began;
        let watched = took * u32::from(self.counting);
        self.effort.watched += watched;
        if took > LONGEST_PASS {
            self.quiet_since = self.now;
        }
        if worked {
            self.effort.working += took;
            self.effort.busy += watched;
        }
    }

    /// The same, in a loop that is always owed a reply.
    pub fn note_owed(&mut self, worked: bool, replied: bool) -> Result<()> {
        self.note(worked);
        if replied {
            self.quiet_since = self.now;
        }
        self.check_silence(self.quiet_since)
    }

    /// A reply has been owed since then.
    pub fn check_silence(&self, since: Instant) -> Result<()> {
        if self.now - since.max(self.quiet_since) > LONGEST_SILENCE {
            return Err(Error::Failed(format!(
                "the server has not answered for {LONGEST_SILENCE:?}, or its reply does not end"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_ends_no_reply_is_given_up_on() {
        for sends_bytes in [false, true] {
            let mut pace = Pace::new();
            pace.note_owed(false, false).unwrap();
            assert_eq!(pace.effort.busy, Duration::ZERO);
            pace.quiet_since -= LONGEST_SILENCE * 2;
            assert!(matches!(
                pace.note_owed(sends_bytes, false),
                Err(Error::Failed(_))
            ));
        }
    }

    #[test]
    fn a_client_that_was_stopped_does_not_blame_the_server() {
        let mut pace = Pace::new();
        pace.now -= LONGEST_SILENCE * 2;
        pace.quiet_since = pace.now;
        assert_eq!(pace.note_owed(true, false), Ok(()));
    }
}

//! How the caller hands out turns, and hears when a slice begins and ends.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{LogFile, Slice};

/// A request for one slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    /// The least time that counts. A turn is longer where steady load needs it, and every task
    /// performs at least one operation. A burst ignores it.
    pub length: Duration,
    /// A lead-in is run and verified, but stays out of the [`Summary`](crate::Summary).
    pub lead_in: bool,
    /// Nothing escapes the count, so a freeze at any moment of the turn shows.
    #[serde(default)]
    pub sustained: bool,
}

impl Turn {
    /// A slice that counts.
    pub fn measured(length: Duration) -> Self {
        Self {
            length,
            lead_in: false,
            sustained: false,
        }
    }

    /// A slice of a sustained round.
    pub fn sustained(length: Duration) -> Self {
        Self {
            sustained: true,
            ..Self::measured(length)
        }
    }

    /// A slice that does not count.
    pub fn lead_in(length: Duration) -> Self {
        Self {
            length,
            lead_in: true,
            sustained: false,
        }
    }
}

/// What a subject says once it can take turns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ready {
    /// The interface that really runs: `epoll`, `polling`, `io_uring`, `threads` and so on.
    pub backend: String,
    /// Why a subject that picks its own backend passed over its first choice.
    pub fallback: Option<String>,
    /// Where a server listens on 127.0.0.1.
    pub port: Option<u16>,
}

/// Directs [`run`](crate::run). Every method is called on the subject's thread, possibly on a
/// fiber's stack, while its loop stands still.
pub trait Driver {
    /// Set-up and warm-up are over.
    fn ready(&mut self, ready: Ready);

    /// Blocks until the subject's next turn. `None` ends the round.
    fn next_turn(&mut self) -> Option<Turn>;

    /// The turn's untimed preparation is over: the moment to read CPU clocks.
    fn slice_begins(&mut self);

    /// The slice is over. The subject uses no CPU until [`Self::next_turn`] returns.
    fn slice_ends(&mut self, slice: Slice);

    /// What to call about ten times a second while a long set-up or turn is making progress.
    fn heartbeat(&self) -> fn() {
        || {}
    }
}

/// The process behind the port that a [`Client`](crate::Client) drives.
pub trait Server {
    /// The log that it was given, if its workload keeps one.
    fn log(&self) -> Option<LogFile> {
        None
    }

    /// Returns once the server has stopped running, so that a burst can be queued.
    fn pause(&mut self) -> io::Result<()>;

    /// Lets a paused server run again. The burst's clock is already running.
    fn resume(&mut self) -> io::Result<()>;

    /// The moment to read the server's CPU clocks. In a burst the server is still paused.
    fn slice_begins(&mut self);

    /// The moment to read them again. After a burst the server still has connections to close.
    fn slice_ends(&mut self);
}

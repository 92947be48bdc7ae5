//! Something that happens once.

use std::fmt;
use std::time::Duration;

use super::WaitError;
use super::line::{ENDLESS, Line};
use super::waiting::{Monitor, Patience, State, Supply};

/// A flag that any number can wait for. Once it is set it stays so, and nobody can miss it.
///
/// For a wake-up that repeats, use [`try_send`](super::Sender::try_send) on a channel of capacity 1.
pub struct Event(Monitor<Flag>);

#[derive(Default)]
pub struct Flag {
    is_set: bool,
    line: Line,
}

impl State for Flag {
    fn lines(&mut self) -> impl Iterator<Item = (&mut Line, usize)> {
        std::iter::once(Event::line(self))
    }
}

impl Supply for Event {
    type State = Flag;

    fn change<R>(&self, change: impl FnOnce(&mut Flag) -> R) -> R {
        self.0.change(change)
    }

    fn line(flag: &mut Flag) -> (&mut Line, usize) {
        (&mut flag.line, if flag.is_set { ENDLESS } else { 0 })
    }
}

impl Event {
    /// An event that is not set.
    pub fn new() -> Self {
        Self(Monitor::new(Flag::default()))
    }

    /// Ends every wait, now and from now on. It never suspends.
    pub fn set(&self) {
        self.change(|flag| flag.is_set = true);
    }

    /// Whether it has been set.
    pub fn is_set(&self) -> bool {
        self.change(|flag| flag.is_set)
    }

    /// Waits until it is set.
    pub fn wait(&self) -> Result<(), WaitError> {
        self.take(Patience::Endless, |_, _| ())
    }

    /// Like [`wait`](Self::wait), but for at most `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<(), WaitError> {
        self.take(Patience::For(timeout), |_, _| ())
    }
}

impl Default for Event {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.is_set()).finish()
    }
}

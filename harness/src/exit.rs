//! How the program ends. Scripts depend on the codes.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// A regression, or a conformance failure.
    Failure = 1,
    WrongCall = 2,
    Inconclusive = 3,
    CouldNotMeasure = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl Exit {
    /// An error means that we could not measure, unless it was made by [`wrong_call`].
    pub fn of(error: &anyhow::Error) -> Self {
        if error.is::<WrongCall>() {
            Self::WrongCall
        } else {
            Self::CouldNotMeasure
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

/// An error in what the user asked for.
pub fn wrong_call(message: impl Into<String>) -> anyhow::Error {
    WrongCall(message.into()).into()
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C, SIGTERM and SIGHUP ask for an orderly end; a second one ends us at once.
pub fn catch_interrupts() -> anyhow::Result<()> {
    let handler = || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(Exit::Interrupted as i32);
        }
    };
    match ctrlc::set_handler(handler) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

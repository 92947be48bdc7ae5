//! How the program ends. Scripts depend on the codes.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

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

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C and SIGTERM ask for an orderly end. SIGHUP is left alone, for `nohup`.
pub fn catch_interrupts() -> std::io::Result<()> {
    interrupt_on(&[SIGINT, SIGTERM])
}

pub fn interrupt_on(signals: &[i32]) -> std::io::Result<()> {
    for &signal in signals {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

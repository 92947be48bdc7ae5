//! Runs each trial in a process of its own, since a seccomp filter may kill whoever calls io_uring.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use ringmark_engine::ring::Refusal;
use serde::{Deserialize, Serialize};

use super::trials::{TRIALS, Trial};
use crate::terminal;

/// A trial takes a few milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Works,
    /// This kernel lacks the feature, and the Ring does without.
    Absent,
    Refused {
        symptom: Symptom,
        error: String,
    },
    Failed {
        error: String,
    },
}

/// How io_uring was refused.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    Forbidden,
    OtherSystem,
    OldKernel,
    Killed,
    Setup(Errno),
    Enter(Errno),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errno {
    NotPermitted,
    Denied,
    NoSuchCall,
    NoMemory,
    Other,
}

impl Errno {
    fn of(error: &io::Error) -> Self {
        const EPERM: i32 = 1;
        match error.kind() {
            io::ErrorKind::PermissionDenied if error.raw_os_error() == Some(EPERM) => {
                Self::NotPermitted
            }
            io::ErrorKind::PermissionDenied => Self::Denied,
            io::ErrorKind::Unsupported => Self::NoSuchCall,
            io::ErrorKind::OutOfMemory => Self::NoMemory,
            _ => Self::Other,
        }
    }
}

impl From<Refusal> for Outcome {
    fn from(refusal: Refusal) -> Self {
        // The engine's own guess at the cause is left out: the evidence follows.
        let (symptom, error) = match &refusal {
            Refusal::Setup(error) => (
                Symptom::Setup(Errno::of(error)),
                format!("making a ring failed: {error}"),
            ),
            Refusal::Enter(error) => (
                Symptom::Enter(Errno::of(error)),
                format!("io_uring_enter failed: {error}"),
            ),
            Refusal::Forbidden => (Symptom::Forbidden, refusal.to_string()),
            Refusal::OldKernel => (Symptom::OldKernel, refusal.to_string()),
            Refusal::OtherSystem(_) => (Symptom::OtherSystem, refusal.to_string()),
            _ => (Symptom::Other, refusal.to_string()),
        };
        Self::Refused { symptom, error }
    }
}

pub fn in_own_process(trial: &Trial) -> Result<Outcome> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command
        .args(["probe", trial.name])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| crate::stage::obstacles::cannot_start("a probe", &error))?;
    Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        let error = format!("the probe ended with {}", output.status);
        if error.contains("SIGSYS") {
            Outcome::Refused {
                symptom: Symptom::Killed,
                error,
            }
        } else {
            Outcome::Failed {
                error: format!("{error} {}", String::from_utf8_lossy(&output.stderr).trim()),
            }
        }
    }))
}

/// The probe's own process: makes one trial, and prints its outcome.
pub fn serve(name: &str) -> Result<()> {
    let trial = TRIALS
        .iter()
        .find(|trial| trial.name == name)
        .context("no such trial")?;
    let print = |outcome: &Outcome| terminal::print(&serde_json::to_string(outcome)?);
    let watchdog = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(PATIENCE);
        let _ = print(&Outcome::Failed {
            error: format!("no answer within {PATIENCE:?}"),
        });
        std::process::exit(0);
    });
    watchdog.map_err(|error| crate::stage::obstacles::cannot_start("a thread", &error))?;
    print(&trial.make())
}

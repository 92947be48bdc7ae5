//! What works on this machine, what does not and why, and what would distort a benchmark.

mod causes;
mod distortions;
mod host;
pub mod probe;
pub mod trials;

use anyhow::Result;
use serde::Serialize;

use causes::Cause;
use distortions::Distortion;
pub use distortions::is_in_memory;
use host::Host;
use probe::Outcome;
use trials::{IO_URING, TRIALS};

use crate::result::{Machine, Setup};

/// What would silently distort a run on these CPUs. Without a load client, its list is empty.
pub fn warnings(machine: &Machine, subject: &[usize], client: &[usize]) -> Vec<String> {
    let bench = distortions::Bench {
        host: &Host::Real,
        subject,
        client,
        facts: &machine.facts,
        busy: None,
    };
    bench
        .silent_distortions()
        .map(|it| it.to_string())
        .collect()
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub machine: Machine,
    /// The Poll queue, and each backend of the Ring.
    pub backends: Vec<Tried>,
    /// The parts of io_uring; none when it is refused.
    pub features: Vec<Tried>,
    /// Why io_uring is refused; none when it works.
    pub causes: Vec<Cause>,
    pub distortions: Vec<Distortion>,
}

#[derive(Serialize)]
pub struct Tried {
    pub name: &'static str,
    /// What it is, and for a feature the Linux release that brought it.
    pub about: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Diagnosis {
    /// For a run on the setup's CPUs and directory.
    pub fn make(setup: &Setup) -> Result<Self> {
        let host = Host::Real;
        let machine = crate::session::machine::describe(setup);
        let busy = distortions::watch(&host, setup.placement.subject()[0]);
        let mut distortions = distortions::Bench {
            host: &host,
            subject: setup.placement.subject(),
            client: setup.placement.client(),
            facts: &machine.facts,
            busy,
        }
        .distortions();
        distortions.extend(distortions::obstacles().chain(distortions::of_system()));
        let try_all = |features: bool| {
            let trials = TRIALS.iter().filter(|trial| trial.is_feature() == features);
            trials
                .map(|trial| {
                    Ok(Tried {
                        name: trial.name,
                        about: trial.about,
                        outcome: probe::in_own_process(trial)?,
                    })
                })
                .collect::<Result<_>>()
        };
        let mut diagnosis = Self {
            machine,
            backends: try_all(false)?,
            features: Vec::new(),
            causes: Vec::new(),
            distortions,
        };
        match diagnosis.io_uring() {
            Some(Outcome::Works) => diagnosis.features = try_all(true)?,
            Some(Outcome::Refused { symptom, .. }) => {
                diagnosis.causes = causes::explain(*symptom, &host)
            }
            _ => {}
        }
        Ok(diagnosis)
    }

    pub fn io_uring(&self) -> Option<&Outcome> {
        self.backends
            .iter()
            .find(|tried| tried.name == IO_URING)
            .map(|tried| &tried.outcome)
    }
}

//! Whole runs and gates on scripted subjects.

mod budget;
mod gate;
mod lasting;
mod other_tools;
mod run;

use std::time::Duration;

use ringmark_reports::{Cell, GateVerdict, Metric, Report};

use super::fake::{FakeStage, Script, Weather};
use crate::analysis;
use crate::plan::{Contest, Plan};
use crate::result::{Goal, RunResult, Setup};
use crate::stats::Tolerance;

const NAMES: [&str; 3] = ["poll", "uring", "threads"];

#[derive(Clone)]
struct Scene {
    goal: Goal,
    workloads: Vec<&'static str>,
    scripts: Vec<Script>,
    subjects_named: bool,
    workloads_named: bool,
    weather: Weather,
    budget: Duration,
    /// Without it a gate has quick rounds alone.
    sustain: Option<Duration>,
    /// The subjects are outside programs.
    outside: bool,
    seed: u64,
}

impl Scene {
    fn run(scripts: impl Into<Vec<Script>>) -> Self {
        Self {
            goal: Goal::Compare { narrow: true },
            workloads: vec!["pipe"],
            scripts: scripts.into(),
            subjects_named: true,
            workloads_named: true,
            weather: Weather {
                process_noise: 0.007,
                ..Weather::default()
            },
            budget: Duration::from_secs(20),
            sustain: None,
            outside: false,
            seed: 1,
        }
    }

    /// Gates this head against the default script.
    fn gate(head: Script) -> Self {
        Self {
            goal: Goal::Gate {
                tolerance: Tolerance::DEFAULT,
            },
            ..Self::run([Script::default(), head])
        }
    }

    fn noise(mut self, process_noise: f64) -> Self {
        self.weather.process_noise = process_noise;
        self
    }

    fn plan(&self) -> Plan {
        let kind = if self.outside { "exec:" } else { "" };
        let subjects = || {
            NAMES[..self.scripts.len()]
                .iter()
                .map(|name| format!("{kind}{name}").parse().unwrap())
                .collect()
        };
        let contests = self.workloads.iter().map(|name| Contest {
            optional: !self.workloads_named,
            ..Contest::new(name.parse().unwrap(), subjects())
        });
        Plan {
            goal: self.goal,
            contests: contests.collect(),
            subjects_named: self.subjects_named,
        }
    }

    fn result(&self) -> RunResult {
        let setup = Setup {
            seed: self.seed,
            stretch: 1,
            sustain_s: self.sustain.map(|load| load.as_secs_f64()),
            placement: crate::result::Placement {
                cpus: vec![0],
                ..Default::default()
            },
            ..Setup::default()
        };
        let mut result = RunResult::new(self.goal, setup, self.plan().groups());
        self.add_rounds(&mut result);
        result
    }

    fn add_rounds(&self, result: &mut RunResult) {
        let plan = self.plan();
        let scripts = plan.contests[0]
            .subjects
            .iter()
            .cloned()
            .zip(self.scripts.clone());
        let mut stage = FakeStage::new(scripts.collect(), self.weather.clone(), self.seed);
        super::measure(&plan, result, &mut stage, self.budget, &mut |_| Ok(()));
    }

    fn report(&self) -> Report {
        analysis::report(&self.result())
    }

    fn verdict(&self) -> GateVerdict {
        verdict(&self.report())
    }

    /// How many of this many seeds give the verdict.
    fn count(&self, seeds: u64, wanted: GateVerdict) -> usize {
        (0..seeds)
            .filter(|&seed| {
                Self {
                    seed,
                    ..self.clone()
                }
                .verdict()
                    == wanted
            })
            .count()
    }
}

fn costing(ratio: f64) -> Script {
    Script {
        work_ns: Script::default().work_ns * ratio,
        ..Script::default()
    }
}

fn verdict(report: &Report) -> GateVerdict {
    report.gate.as_ref().unwrap().verdict
}

fn cell(report: &Report, subject: usize, metric: Metric) -> &Cell {
    report.workloads[0].measurements[subject]
        .cell(metric)
        .unwrap()
}

#[track_caller]
fn assert_says(report: &Report, words: &str) {
    let text = crate::terminal::text(report)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(text.contains(words), "no {words:?} in: {text}");
}

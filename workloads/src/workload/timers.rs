//! `timers`: sleeps, and how late they end.

use std::time::{Duration, Instant};

use super::{Definition, Plan, tasks};
use crate::crew::{Crew, Done, Task};
use crate::error::Result;
use crate::round::Round;
use crate::runtime::Runtime;
use crate::window::Rest;
use crate::{Accepts, Entry, Error, Needs, Parameter, Summary, WorkloadKind};

const TASKS: Parameter = tasks("Tasks that sleep at once").spelled("64");
const SLEEP: Parameter = Parameter::new(
    "sleep",
    Accepts::Time(Duration::from_millis(100)),
    "The length of a sleep",
)
.implied("1ms")
.words("sleeps of {}");

pub const DEFINITIONS: &[Definition] = &[Definition {
    entry: Entry {
        name: "timers",
        summary: "A sleep; latency is how late it ends",
        parameters: &[&TASKS, &SLEEP],
    },
    title: "Timers",
    kind: WorkloadKind::Timers,
    unit: "sleeps/s",
    concurrency: Some(&TASKS),
    plan: |values| {
        Ok(Plan::Timers(Timers {
            tasks: values.get(&TASKS),
            sleep: values.get(&SLEEP),
        }))
    },
}];

#[derive(Clone, Copy, Debug)]
pub struct Timers {
    tasks: usize,
    sleep: Duration,
}

impl Timers {
    pub fn needs(&self) -> Needs {
        Needs {
            paced: true,
            least_lap: self.sleep,
            ..Needs::inside(0, 0).with_timers()
        }
    }

    pub async fn run<R: Runtime>(&self, runtime: &R, round: Round<'_>) -> Result<Summary> {
        let mut crew = Crew::new(runtime, &round, self.tasks, Rest::Drained);
        for _ in 0..self.tasks {
            crew.add_task(Sleeper {
                runtime: runtime.clone(),
                sleep: self.sleep,
            });
        }
        crew.take_turns(round).await
    }
}

struct Sleeper<R> {
    runtime: R,
    sleep: Duration,
}

impl<R: Runtime> Task for Sleeper<R> {
    async fn step(&mut self, began: Instant) -> Result<Done> {
        let due = began + self.sleep;
        self.runtime.sleep_until(due).await;
        // Waking early would otherwise score as perfectly punctual.
        match due.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Ok(Done {
                since: Some(due),
                ..Done::ONE
            }),
            early => Err(Error::Failed(format!("a sleep ended {early:?} early"))),
        }
    }
}

//! What an adapter is asked to do once its runtime is up.

use std::task::{Context, Poll, Waker};

use super::{Runtime, Shape};
use crate::error::Result;
use crate::round::Round;
use crate::workload::Plan;
use crate::{Driver, Plant, Ready, Setting, Summary};

pub struct Job<'a> {
    pub shape: Shape,
    pub slow: Option<f64>,
    pub plant: Option<Plant>,
    pub duty: Duty<'a>,
}

pub enum Duty<'a> {
    Probe,
    Round(&'a Plan, &'a Setting, &'a mut dyn Driver),
}

pub enum Outcome {
    Probed(Ready),
    Ran(Box<Summary>),
}

impl Outcome {
    pub fn into_summary(self) -> Summary {
        match self {
            Self::Ran(summary) => *summary,
            Self::Probed(_) => unreachable!("a round ends in a summary"),
        }
    }
}

impl Job<'_> {
    pub async fn run<R: Runtime>(self, runtime: R, ready: Ready) -> Result<Outcome> {
        let Self { slow, plant, .. } = self;
        match self.duty {
            Duty::Probe => Ok(Outcome::Probed(ready)),
            Duty::Round(plan, setting, driver) => {
                let round = Round {
                    setting,
                    driver,
                    ready,
                    slow,
                    plant,
                };
                Ok(Outcome::Ran(Box::new(plan.run(&runtime, round).await?)))
            }
        }
    }
}

/// Drives a future that never waits: that of a subject which blocks inside its calls.
pub fn in_one_poll<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a workload awaits nothing but its runtime"),
    }
}
